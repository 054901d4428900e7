"""What an env with goals would pay for any goal, and whether it would then end the episode."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rljax.envs.batch import shaped
from rljax.envs.env_options import EnvOptions
from rljax.envs.interface import GoalRules
from rljax.envs.spec import EnvSpec, Field, describe
from rljax.errors import EnvError, UsageError
from rljax.replay.hindsight import ACHIEVED, DESIRED

_OnGoals = Callable[[Any, Any], Any]  # of achieved and desired goals


def has_goals(spec: EnvSpec) -> bool:
    """Whether its observations are those of Gymnasium's goal envs."""
    parts = spec.frame if isinstance(spec.frame, dict) else {}
    achieved, desired = parts.get(ACHIEVED), parts.get(DESIRED)
    return isinstance(achieved, Field) and achieved == desired


def checked_rules(spec: EnvSpec, rules: GoalRules | None, options: EnvOptions) -> GoalRules:
    """Refuse an env whose stored steps cannot be given other goals."""
    if not has_goals(spec):
        raise UsageError(
            f"hindsight needs observations with an {ACHIEVED} and a {DESIRED} of one shape, but "
            f"{spec.name} shows {describe(spec.frame)}."
        )
    if rules is None:
        raise UsageError(
            f"hindsight needs a method compute_reward({ACHIEVED}, {DESIRED}, info), which "
            f"{spec.name} does not have on this back end."
        )
    changes_goals = {
        "action_repeat": options.action_repeat > 1,  # which sums rewards at unseen goals
        "observation_noise": options.observation_noise > 0,
        "observation_function": options.observation_function is not None,
        "a crop or grey": spec.frame[ACHIEVED] != spec.raw[ACHIEVED],  # type: ignore[index, call-overload]
    }
    for name in filter(changes_goals.get, changes_goals):
        raise UsageError(f"hindsight needs each goal as the env gave it, so not with {name}.")
    return rules


class Goals:
    """Calls the env's methods in the quickest way that gives their results on some real steps.

    That is inside the program if JAX can trace them, or else once for each batch, or else once for
    each pair of goals.

    Attributes:
        best: The reward for reaching a goal, as an agent learns from it.
        knows_endings: Whether the env has `compute_terminated`. Without it, `__call__` tells
            where a goal is reached, which may or may not end an episode.
    """

    def __init__(
        self,
        rules: GoalRules,
        options: EnvOptions,
        achieved: np.ndarray,
        desired: np.ndarray,
        rewards: np.ndarray,
    ) -> None:
        """The last three are of steps that the env has taken."""
        self._options, self._dtype, name = options, rules.dtype, options.label
        self._error: BaseException | None = None
        methods = [rules.compute_reward, *filter(None, [rules.compute_terminated])]
        self.knows_endings = rules.compute_terminated is not None
        pairs = np.concatenate([achieved, achieved]), np.concatenate([desired, achieved])
        try:
            results = [self._one_by_one(method, *pairs) for method in methods]
        except Exception as error:
            raise UsageError(
                f"hindsight asks {name} about other goals with an empty info, and it raised "
                f"{error!r}. Have it go by the two goals alone."
            ) from error
        paid, at_goal = np.split(results[0], 2)
        self._at_goal, self.best = at_goal.min(), float(shaped(at_goal.min(), options))
        # One may differ, where rounding to 32 bits has moved a goal across a threshold.
        if (~np.isclose(paid, rewards, 1e-3, 1e-4)).sum() > 1:
            raise UsageError(
                f"{name} pays other rewards than its compute_reward gives, so hindsight would "
                "learn wrong ones. Remove any wrapper that changes rewards or goals."
            )
        is_sparse = len(np.unique(results[0])) == 2 and self._at_goal == results[0].max()
        if not (self.knows_endings or is_sparse):
            raise UsageError(
                f"The rewards of {name} do not tell hindsight when a goal is reached. Give it a "
                f"method compute_terminated({ACHIEVED}, {DESIRED}, info), which returns False if "
                "that ends no episode."
            )
        self._calls = [self._quickest(*both, pairs) for both in zip(methods, results, strict=True)]

    def __call__(self, achieved: Array, desired: Array) -> tuple[Array, Array, Array]:
        """Each pair's reward and termination, and whether the env answered. All are `[pairs]`."""
        reward, *endings = (call(achieved, desired) for call in self._calls)
        answered = jnp.isfinite(reward + sum(endings))
        terminated = endings[0] > 0 if endings else reward >= self._at_goal
        return shaped(jnp.where(answered, reward, 0), self._options), terminated, answered

    def raise_error(self) -> None:
        """An exception that crossed into XLA would lose the run's state, so it has waited."""
        if self._error is not None:
            message = f"{self._options.label} raised {self._error!r} for a goal in hindsight."
            raise EnvError(message) from self._error

    def _quickest(self, method: Callable, expected: np.ndarray, pairs: tuple) -> _OnGoals:
        def agrees(call: _OnGoals) -> bool:
            with suppress(Exception):  # whatever NumPy code makes of a tracer or a batch
                return bool(np.isclose(call(*pairs), expected, 1e-4, 1e-5).mean() > 0.99)
            return False

        def one_pair(*goals: Array) -> Array:
            dtype = jax.dtypes.canonicalize_dtype(self._dtype)
            return jnp.float32(method(*(x.astype(dtype) for x in goals), {})).reshape(())

        if agrees(jax.jit(jax.vmap(one_pair))):
            return jax.vmap(one_pair)
        together = partial(self._together, method)
        call = together if agrees(together) else partial(self._one_by_one, method)
        return partial(self._called_back, call)

    def _one_by_one(self, method: Callable, achieved: np.ndarray, desired: np.ndarray) -> Any:
        pairs = zip(achieved.astype(self._dtype), desired.astype(self._dtype), strict=True)
        return np.array([method(*pair, {}) for pair in pairs], np.float32).reshape(len(achieved))

    def _together(self, method: Callable, achieved: np.ndarray, desired: np.ndarray) -> Any:
        infos = np.full(len(achieved), {})
        result = method(achieved.astype(self._dtype), desired.astype(self._dtype), infos)
        return np.broadcast_to(np.ravel(result).astype(np.float32), len(achieved))

    def _called_back(self, call: _OnGoals, achieved: Array, desired: Array) -> Array:
        """One call serves all seeds. After an exception it gives NaN."""
        axes = achieved.ndim - 1  # of one goal

        def on_host(*goals: Any) -> np.ndarray:
            batch = goals[0].shape[: goals[0].ndim - axes]
            try:
                result = call(
                    *(np.reshape(np.asarray(x), (-1, *achieved.shape[1:])) for x in goals)
                )
                if not np.isfinite(result).all():
                    raise ValueError("The reward is NaN or infinite.")
                return result.reshape(batch)
            except BaseException as error:
                self._error = self._error or error
                return np.full(batch, np.nan, np.float32)

        like = jax.ShapeDtypeStruct(achieved.shape[:1], np.float32)
        return jax.pure_callback(on_host, like, achieved, desired, vmap_method="broadcast_all")
