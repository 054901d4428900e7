"""A trained thing: a network with its target, its optimiser, and what the user adds to its loss."""

from collections.abc import Collection, Mapping
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from chex import PRNGKey
from jax import Array, lax
from jax.typing import ArrayLike

from rljax.hyper import Hyper
from rljax.learning.bound import Bound, replaced, statistics_of, trained
from rljax.learning.objective import LossFunction, averaged, objective
from rljax.learning.optimizer import Optimizer
from rljax.learning.options.agent_options import AgentOptions
from rljax.learning.state import Report, State, Task, TermState
from rljax.learning.terms import Terms
from rljax.replay import Transition, legal_actions
from rljax.streams import Purpose, key_for


class Model:
    """Keeps a network's part of a `State`, and honours the user's `optimizer`, `loss` and `terms`.

    Args:
        options: The agent's.
        task: What it faces.
        network: A flax module that takes a batch of observations.
        has_target: Whether to keep a target network.
        example: Any other arguments that the network needs in order to make its variables.
    """

    main = "network"  # the part whose loss is logged as `loss`, and that terms join

    def __init__(
        self,
        options: AgentOptions,
        task: Task,
        network: nn.Module,
        *,
        has_target: bool = True,
        example: tuple = (),
    ) -> None:
        self.options, self.task, self.network = options, task, network
        self.terms = Terms(options, task)
        self._has_target, self._example = has_target, example

    def init(
        self,
        weights: dict[str, Any] | None,
        hyper: Hyper,
        key: PRNGKey,
        terms_key: PRNGKey | None = None,
    ) -> State:
        """The state before any learning, in which the target equals the online network.

        Args:
            weights: Those to begin with, as in `State.weights`, or None to draw them.
            hyper: The traced options.
            key: A random key.
            terms_key: One for the terms, if it is not to come from `key`.
        """
        params = self._draw(key) if weights is None else weights["params"]
        parts = self._parts(params)
        opt_state = {name: self._optimizer(name).init(x, hyper) for name, x in parts.items()}
        state = State(params, self._whole(opt_state), self._followed(params))
        terms = self.terms.init(
            (weights or {}).get("terms", {}),
            self._inputs(state, hyper),
            key_for(Purpose.TERMS, key) if terms_key is None else terms_key,
        )
        optimizer = Optimizer(self.options, self.task)
        return state._replace(
            terms={name: TermState(x, optimizer.init(x, hyper)) for name, x in terms.items()}
        )

    def online(self, params: Any, noise_key: PRNGKey | None = None) -> Any:
        """The network with `params`, outside training. With a `noise_key` its noise is on."""
        return self._view(self._bind(self._parts(params), noise_key))

    def target(self, state: State, noise_key: PRNGKey | None = None) -> Any:
        """The target network of `state`, or else the online one. `noise_key` is as in `online`."""
        return self.online(self._target_params(state), noise_key)

    def descend(
        self,
        state: State,
        loss: LossFunction | Mapping[str, LossFunction],
        batch: Transition,
        hyper: Hyper,
        key: PRNGKey,
        *,
        part: str | None = None,
        noise_key: PRNGKey | None = None,
        context: tuple = (),
        **offered: Any,
    ) -> tuple[State, Report]:
        """One gradient step on the mean of a loss over a batch, weighted by `batch.weight`.

        Args:
            state: The agent's.
            loss: Takes the online network, and returns a `Loss`. For a model with several parts, a
                dict of these by part.
            batch: The transitions that it is about.
            hyper: The traced options.
            key: A random key.
            part: Which of several parts moves.
            noise_key: With one, the online network's noisy layers are noisy.
            context: Arguments to add to each call of the network.
            **offered: More inputs that a user's loss may ask for, as listed in `loss_inputs`.
        """
        part = part or self.main
        is_main = part == self.main
        parts, opt_state = self._parts(state.params), self._parts(state.opt_state)
        moving = {name: parts[name] for name in self._moving_with(part)}
        terms = {name: term.params for name, term in state.terms.items() if is_main}
        custom, inputs = self.options.custom_loss(), self._inputs(state, hyper) | offered
        target_noise = None if noise_key is None else key_for(Purpose.NOISE, noise_key)
        target = self._bind(self._parts(self._target_params(state)), target_noise, context=context)
        inputs |= {"batch": batch, "target": self._view(target), "key": key_for(Purpose.LOSS, key)}
        inputs["next_legal"] = legal_actions(batch.next_observation)

        def total(own: dict, of_terms: dict) -> tuple[Array, tuple]:
            current = parts | _each_replaced(moving, own)
            bound = self._bind(current, noise_key, moving, key_for(Purpose.DROPOUT, key), context)
            seen = inputs | {"online": self._view(bound)}
            result = objective(loss, part, custom, seen)
            statistics = {name: statistics_of(bound[name]) for name in moving}
            mean, logged = averaged(result, batch.weight)
            mean += self._penalty(part, own[part])
            added, term_statistics = self.terms.losses(
                _each_replaced(terms, of_terms), seen, key_for(Purpose.TERMS, key)
            )
            if is_main:
                priority = result.each if result.priority is None else result.priority
                report = logged._replace(vital={"loss": mean}, priority=priority).join(added)
            else:
                report = Report({f"{part}_loss": mean}, diagnostics=logged.diagnostics)
            return mean + sum(added.vital.values()), (report, statistics, term_statistics)

        (grads, term_grads), (report, statistics, term_statistics) = jax.grad(
            total, (0, 1), has_aux=True
        )(_each_trained(moving), _each_trained(terms))

        norms, new_terms = {}, dict(state.terms)
        for name, own in _each_replaced(moving, statistics).items():
            own, opt_state[name], norm = self._optimizer(name).step(
                own, opt_state[name], grads[name], hyper
            )
            parts[name] = self._constrained(own)
            norms["grad_norm" if name == self.main else f"{name}_grad_norm"] = norm
        for name, own in _each_replaced(terms, term_statistics).items():
            own, own_state, norms[f"{name}_grad_norm"] = Optimizer(self.options, self.task).step(
                own, state.terms[name].opt_state, term_grads[name], hyper
            )
            new_terms[name] = TermState(own, own_state)
        state = state._replace(
            params=self._whole(parts), opt_state=self._whole(opt_state), terms=new_terms
        )
        return state, report.join(Report(norms))

    def follow(self, state: State, tau: ArrayLike) -> State:
        """`state`, with its target moved the share `tau` of the way to the online network."""
        return state._replace(target_params=self._moved(state, tau))

    def follow_every(
        self, state: State, period: int, tau: ArrayLike, round: Array, updates: int
    ) -> State:
        """`follow` as often as a round has made due, which may be several times or never.

        Args:
            state: The agent's, after the round.
            period: Updates between moves.
            tau: The share of the way that one move goes.
            round: The number of earlier rounds.
            updates: Those in each round.
        """
        moves = (round + 1) * updates // period - round * updates // period

        def moved() -> Any:
            return self._moved(state, 1 - (1 - tau) ** moves)

        if period <= updates:
            return state._replace(target_params=moved())
        return state._replace(target_params=lax.cond(moves > 0, moved, lambda: state.target_params))

    def bonus(self, state: State, ring: Any, hyper: Hyper, key: PRNGKey) -> Any:
        """The terms' intrinsic rewards, as a sampler takes them, or None.

        Args:
            state: The agent's.
            ring: The stored steps.
            hyper: The traced options.
            key: A random key.
        """
        return self.terms.bonus(state.terms, self._inputs(state, hyper), ring, hyper, key)

    def _moved(self, state: State, tau: ArrayLike) -> Any:
        def moved(online: Array, target: Array) -> Array:
            if not jnp.issubdtype(online.dtype, jnp.floating):  # a count among the statistics
                return online
            return optax.incremental_update(online, target, tau)

        return jax.tree.map(moved, self._followed(state.params), state.target_params)

    def _inputs(self, state: State, hyper: Hyper) -> dict[str, Any]:
        """What a user's loss or term may ask for, whatever the batch."""
        networks = {"online": self.online(state.params), "target": self.target(state)}
        return {**dict(self.options), **hyper.values, "step": hyper.step, **networks}

    def _target_params(self, state: State) -> Any:
        if state.target_params is None:
            return state.params
        return self._whole(self._parts(state.params) | self._parts(state.target_params))

    # A model with several parts overrides the rest.

    def last_layers(self, params: Any, batch: Transition) -> dict[str, Array]:
        """Each network's last hidden layer with `params` on `batch`, by its prefix in a log."""
        if not hasattr(self.network, "features"):
            return {}
        return {"": self.online(params).features(batch.observation)}

    def _draw(self, key: PRNGKey) -> Any:
        return self.network.init(key, self.task.spec.observations(1), *self._example)

    def _parts(self, whole: Any) -> dict[str, Any]:
        return {self.main: whole}

    def _whole(self, parts: dict[str, Any]) -> Any:
        return parts[self.main]

    def _bind(
        self,
        parts: dict[str, Any],
        noise_key: PRNGKey | None,
        training: Collection[str] = (),
        dropout_key: PRNGKey | None = None,
        context: tuple = (),
    ) -> dict[str, Any]:
        bound = Bound(self.network, parts[self.main], noise_key, dropout_key)
        bound.prepare = lambda *inputs: (*inputs, *context)
        return {self.main: bound}

    def _view(self, bound: dict[str, Any]) -> Any:
        """The bound parts, as a loss gets them."""
        return bound[self.main]

    def _followed(self, params: Any) -> Any:
        """Those of `params` that have a target."""
        return params if self._has_target else None

    def _moving_with(self, part: str) -> list[str]:
        return [part]

    def _optimizer(self, part: str) -> Optimizer:
        return Optimizer(self.options, self.task)

    def _constrained(self, part: Any) -> Any:
        """What becomes of a part's variables after each step."""
        return part

    def _penalty(self, part: str, params: Any) -> ArrayLike:
        return 0.0


def _each_trained(parts: dict[str, Any]) -> dict[str, Any]:
    return {name: trained(part) for name, part in parts.items()}


def _each_replaced(parts: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    return {name: replaced(part, new[name]) for name, part in parts.items()}
