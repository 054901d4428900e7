"""Q-learning from replay with a target network, whatever form the values take."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax import Array, lax
from pydantic import Field

from rljax.envs import DiscreteActions
from rljax.exploration import epsilon_greedy
from rljax.learning.agent import Agent, Metrics, Task
from rljax.learning.architecture import require_actions, torso
from rljax.learning.families.q_values import QOptions, greedy_policy_and_value, state_value
from rljax.learning.families.replay_options import ReplayOptions, split_batches
from rljax.learning.objective import Bound, Objective
from rljax.learning.optimizer import Optimizer
from rljax.networks import Network
from rljax.options import Count, Positive, Proportion
from rljax.replay import Priorities, Ring, Transition, legal_actions

_USUAL_PERIOD = 100
_LEAST_PRIORITY = 1e-6  # so that a transition which fits today can still be drawn later
_PRIORITY = "each priority"  # leaves the loss among its metrics


class QState(NamedTuple):
    params: Any
    target_params: Any
    opt_state: optax.OptState
    priorities: Priorities | None


class ReplayQ(QOptions, ReplayOptions):
    """A subclass gives the head, the Q-values that it implies, and its loss."""

    traced = (*QOptions.traced, "tau", "priority_alpha", "priority_beta")
    of_loss: ClassVar[tuple[str, ...]] = ("double",)

    double: bool = False
    """Let the online network choose the action that a target values (van Hasselt et al., 2016)."""
    dueling: bool = False
    """Learn a state value and advantages apart (Wang et al., 2016)."""
    target_update_period: Count = _USUAL_PERIOD
    """Gradient steps between moves of the target network. Set without tau, each is a copy."""
    tau: Annotated[Proportion, Field(gt=0)] = 1.0
    """How far the target network moves. 1 copies. A smaller one, set alone, moves every step."""
    updates_per_round: Annotated[Count, Field(le=256)] = 1
    """Up to this many updates due at one step get their targets from one pass of the networks."""
    prioritized: bool = False
    """Replay transitions more often the worse they fit (Schaul et al., 2016)."""
    priority_alpha: Proportion = 0.6
    """Exponent of the priorities. 0 is uniform."""
    priority_beta: Proportion = 0.4
    """First exponent of the importance weights. It rises linearly to 1 at total_steps."""
    noisy: bool = False
    """Explore through learned noise on the dense layers' weights (Fortunato et al., 2018)."""
    noisy_sigma: Positive = 0.5
    """First scale of that noise."""

    @abstractmethod
    def head(self, num_actions: int) -> nn.Module: ...

    @abstractmethod
    def q_values(self, network: Bound, observation: Any) -> Array:
        """`[batch, actions]`."""

    @abstractmethod
    def standard_loss(
        self, online: Bound, batch: Transition, targets: Any
    ) -> tuple[Array, Array, Array]:
        """Each sample's loss, its priority of either sign, and its Q-values."""

    def targets(self, online: Bound, target: Bound, batch: Transition) -> Any:
        """What `standard_loss` needs from passes that take no gradient."""
        later = batch.next_observation
        return target(later), online(later) if self.double else None

    def q_network(self, task: Task) -> Network:
        head = self.head(require_actions(self, task.spec, DiscreteActions).count)
        return Network(torso(self, task.spec, noise=self.noise), head)

    def init_params(self, network: Network, key: Array, observation: Any) -> Any:
        return network.init(key, observation)

    @property
    def noise(self) -> float | None:
        return self.noisy_sigma if self.noisy else None

    def published(self) -> dict[str, Any]:
        off = dict.fromkeys(("double", "dueling", "prioritized", "noisy"), False)
        return super().published() | off | {"tau": 1, "updates_per_round": 1}

    def implied_by(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Small, rare moves would all but freeze a target network, and constant copies undo it."""
        period, copies = self.target_update_period, self.tau == 1
        if copies == (period > 1):
            return {}
        if "tau" in given:
            return {"target_update_period": _USUAL_PERIOD if copies else 1}
        return {"tau": 1} if "target_update_period" in given else {}

    def idle(self) -> dict[str, str]:
        idle = super().idle()
        if not self.prioritized:
            idle |= dict.fromkeys(("priority_alpha", "priority_beta"), "unless prioritized is on")
        if self.noisy:
            return idle | dict.fromkeys(self.of_exploration, "while noisy does the exploring")
        return idle | {"noisy_sigma": "unless noisy is on"}

    def uncalled(self) -> dict[str, str]:
        uncalled = super().uncalled()
        if self.prioritized:
            uncalled["sample"] = "while prioritized chooses the transitions. Turn that off"
        if self.noisy:
            uncalled["explore"] = "while noisy does the exploring. Turn that off"
        return uncalled

    def _moved(self, target: Any, params: Any, round: Array, updates: int) -> Any:
        """The target network after a round, in which it may move several times or not at all."""
        done, period = round * updates, self.target_update_period
        moves = (done + updates) // period - done // period

        def moved() -> Any:
            return optax.incremental_update(params, target, 1 - (1 - self.tau) ** moves)

        return moved() if period <= updates else lax.cond(moves > 0, moved, lambda: target)

    def build(self, task: Task) -> Agent:
        network, optimizer = self.q_network(task), Optimizer(self, task)
        cadence, capacity = self.cadence(task, self.updates_per_round), self.capacity(task)
        beta = optax.linear_schedule(self.priority_beta, 1.0, task.total_steps)

        def init(key: Array) -> QState:
            params = self.init_params(network, key, task.spec.observations(1))
            rows = task.ring_rows(capacity)
            priorities = Priorities.empty(rows, task.num_envs) if self.prioritized else None
            return QState(params, params, optimizer.init(params), priorities)

        def q_values(params: Any, observation: Any) -> Array:
            return self.q_values(Bound(network, params), observation)

        def act(
            state: QState, observation: Any, first: Array, step: Array, key: Array
        ) -> tuple[QState, Array, tuple]:
            def noisy_q(key: Array, observation: Any) -> Array:
                batch = jax.tree.map(lambda x: x[None], observation)
                return self.q_values(Bound(network, state.params, key), batch)[0]

            warming_up, legal = self.warming_up(task, step), legal_actions(observation)
            if not self.noisy:
                q = q_values(state.params, observation)
                return state, self.explore(key, q, legal, step, warming_up), ()
            keys = jax.random.split(key, 1 + len(first))  # each env has noise of its own
            q = jax.vmap(noisy_q)(keys[1:], observation)
            return state, epsilon_greedy(keys[0], q, jnp.float32(warming_up), legal), ()

        def stored(state: QState, ring: Ring) -> QState:
            priorities = state.priorities and state.priorities.admit(ring, self.n_step)
            return state._replace(priorities=priorities)

        def learn(
            state: QState, ring: Ring, step: Array, round: Array, key: Array
        ) -> tuple[QState, Metrics]:
            keys, priorities = jax.random.split(key, 3 + 2 * cadence.updates), state.priorities
            if priorities is None:
                batch = self.sample(ring, keys[0], cadence.updates)
            else:
                size = cadence.updates * self.batch_size
                batch = priorities.sample(ring, keys[0], size, self.n_step, self.gamma, beta(step))
            target = Bound(network, state.target_params, keys[1])
            targets = self.targets(Bound(network, state.params, keys[2]), target, batch)

            def update(learner: tuple[Any, Any], data: tuple) -> tuple[tuple, Metrics]:
                batch, targets, (noise_key, key) = data

                def loss(params: Any) -> tuple[Array, Metrics]:
                    online = Bound(network, params, noise_key)
                    standard, priority, q = self.standard_loss(online, batch, targets)
                    inputs = {"batch": batch, "online": online, "target": target, "key": key}
                    objective = Objective(self, standard, **inputs, step=step)
                    mean, metrics = objective.mean({"value": state_value(q, batch.observation)})
                    priority = priority if self.loss is None else objective.each
                    return mean, metrics | {_PRIORITY: priority}

                params, opt_state, metrics = optimizer.step(loss, *learner, step)
                return (params, opt_state), metrics

            batches = split_batches((batch, targets), cadence.updates)
            (params, opt_state), metrics = lax.scan(
                update, (state.params, state.opt_state), (*batches, keys[3:].reshape(-1, 2))
            )
            priority = jnp.abs(metrics.pop(_PRIORITY)).ravel() + _LEAST_PRIORITY
            priorities = priorities and priorities.update(
                ring, batch.index, priority, self.n_step, self.priority_alpha
            )

            target_params = self._moved(state.target_params, params, round, cadence.updates)
            state = QState(params, target_params, opt_state, priorities)
            return state, jax.tree.map(jnp.mean, metrics)

        return Agent(
            init, act, learn, *greedy_policy_and_value(q_values), cadence, capacity, stored
        )
