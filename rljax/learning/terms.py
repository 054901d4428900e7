"""Running an agent's extra terms: their losses, and their intrinsic rewards."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from chex import PRNGKey
from jax import Array, lax

from rljax.hyper import Hyper
from rljax.learning import moments
from rljax.learning.architecture import torso
from rljax.learning.bound import Bound
from rljax.learning.custom.custom_loss import checked, loss_and_metrics
from rljax.learning.custom.custom_term import Term, arguments_of
from rljax.learning.objective import Loss, averaged
from rljax.learning.options.agent_options import AgentOptions
from rljax.learning.state import Report, Task, TermState
from rljax.replay import Later, Ring, Transition, transitions_at
from rljax.replay.frames import without_past
from rljax.replay.samplers import Bonus
from rljax.streams import Purpose, key_for


class Terms:
    """The `inputs` of its methods are what the model offers to a term."""

    def __init__(self, options: AgentOptions, task: Task) -> None:
        self.modules, self._spec = options.make_terms(task), task.spec
        self._torso = partial(torso, options, task.spec)

    def init(self, given: dict[str, Any], inputs: dict[str, Any], key: PRNGKey) -> dict[str, Any]:
        """Each term's variables: those `given`, or else fresh ones. NaN stands for not given."""
        variables = {}
        for name, term in self.modules.items():
            own = inputs | {"batch": self._example(term), "key": key_for(Purpose.LOSS, key)}
            variables[name] = term.init(key, **self._arguments(term, "__call__", own, False))
            if name in given:
                variables[name] = jax.tree.map(
                    lambda old, new: jnp.where(jnp.isnan(old), new, old).astype(new.dtype),
                    given[name],
                    variables[name],
                )
            key = key_for(Purpose.TERMS, key)
        return variables

    def losses(
        self, variables: dict[str, Any], inputs: dict[str, Any], key: PRNGKey
    ) -> tuple[Report, dict[str, Any]]:
        """A report whose `vital` are the mean losses, and each term's new statistics."""
        report, statistics, weight = Report(), {}, inputs["batch"].weight
        for index, (name, own) in enumerate(variables.items()):
            term, label = self.modules[name], type(self.modules[name]).__name__
            own_key, dropout_key = jax.random.split(jax.random.fold_in(key, index))
            batch = _as_a_term_sees(inputs["batch"], term.later_steps)
            arguments = self._arguments(
                term, "__call__", inputs | {"batch": batch, "key": own_key}, True
            )
            bound = Bound(term, own, dropout_key=dropout_key)
            each, metrics = loss_and_metrics(label, bound.apply("__call__", **arguments))
            metrics = {
                f"{name}_{metric}": checked(label, metric, x, weight.shape, ())
                for metric, x in metrics.items()
            }
            each = checked(label, "a loss", each, weight.shape)
            mean, logged = averaged(Loss(each, metrics), weight)
            report = report.join(logged._replace(vital={f"{name}_loss": mean}))
            statistics[name] = bound.statistics
        return report, statistics

    def bonus(
        self,
        states: dict[str, TermState],
        inputs: dict[str, Any],
        ring: Ring,
        hyper: Hyper,
        key: PRNGKey,
    ) -> Bonus | None:
        """Each term's rewards are standardised over the steps that are asked about together."""
        paying = {name: term for name, term in self.modules.items() if term.pays}

        def rewards(step: tuple[Array, Array, PRNGKey]) -> dict[str, Array]:
            time, env, key = step
            batch, result = transitions_at(ring, time, env, 1, hyper.gamma), {}
            for index, (name, term) in enumerate(paying.items()):
                own = inputs | {"batch": batch, "key": jax.random.fold_in(key, index)}
                arguments = self._arguments(term, "reward", own, False)
                reward = Bound(term, states[name].params).apply("reward", **arguments)
                result[name] = checked(type(term).__name__, "a reward", reward, time.shape)
            return result

        def bonus(time: Array, env: Array, valid: Array) -> Array:
            raw = lax.map(rewards, (time, env, jax.random.split(key, len(time))))
            each = (hyper.values[paying[x].strength] * moments.within(raw[x], valid) for x in raw)
            return jnp.asarray(sum(each))

        return bonus if paying else None

    def _arguments(
        self, term: Term, method: str, inputs: dict[str, Any], train: bool
    ) -> dict[str, Any]:
        offered = inputs | {"spec": self._spec, "torso": self._torso, "train": train}
        return {name: offered[name] for name in arguments_of(term, method)}

    def _example(self, term: Term) -> Transition:
        """One transition of zeros."""
        observation, action = self._spec.observations(1), self._spec.actions.zeros(1)
        zeros, flags, index = jnp.zeros(1), jnp.zeros(1, bool), jnp.zeros((1, 2), jnp.int32)
        batch = Transition(observation, action, zeros, flags, zeros, observation, zeros, index)
        step = Later(action, zeros, observation, flags)
        later = jax.tree.map(lambda x: jnp.repeat(x[:, None], term.later_steps, 1), step)
        return batch._replace(first=flags, later=later if term.later_steps else None)


def _as_a_term_sees(batch: Transition, count: int) -> Transition:
    """With plain observations, and only `count` of the later steps that all terms ask for."""
    return batch._replace(
        observation=without_past(batch.observation),
        next_observation=without_past(batch.next_observation),
        later=jax.tree.map(lambda x: x[:, :count], batch.later) if count else None,
    )
