"""Proximal policy optimisation (Schulman et al., 2017)."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from chex import PRNGKey
from jax import Array

from rljax import losses
from rljax.hyper import Hyper
from rljax.learning import moments
from rljax.learning.agent import Agent, Choice, Observed
from rljax.learning.bound import Bound
from rljax.learning.diagnostics import explained_variance, saturated
from rljax.learning.families.ppo_options import PolicyGradientOptions
from rljax.learning.model import Model
from rljax.learning.objective import Loss
from rljax.learning.state import Metrics, Report, State, Task
from rljax.replay import Rollout, Transition, legal_actions


class PPO(PolicyGradientOptions):
    """A policy that climbs its advantages over several passes, but not far from where it acted."""

    name = "ppo"
    stochastic = True

    def build(self, task: Task) -> PPOAgent:
        return PPOAgent(self, task)


class Note(NamedTuple):
    """What the agent knew when it acted."""

    log_prob: Array
    value: Array  # in the env's units
    memory: Array  # before the step


class Own(NamedTuple):
    reward_sums: Array  # each env's rewards so far in the episode, the earlier ones discounted
    stopped: Array | None  # whether this rollout's updates have passed a `target_kl`


class PPOAgent(Agent):
    """The network's value is in units of the return's magnitude, by the "moments" in `params`."""

    recurrent = True

    def __init__(self, options: PPO, task: Task) -> None:
        network = options.policy_network(task)
        self.options, self.task, self.carry_size = options, task, network.memory_size
        self.sequence_length = options.sequence_length if options.recurrent else 1
        self.model = Model(options, task, network, has_target=False)
        self.sampler = options.sampler(task, self.sequence_length)

    def init(self, weights: dict[str, Any] | None, hyper: Hyper, key: PRNGKey) -> State:
        state = self.model.init(weights, hyper, *jax.random.split(key))
        params = {"moments": moments.unseen(())} | state.params
        stopped = None if self.options.target_kl is None else jnp.array(False)
        own = Own(jnp.zeros(self.task.num_envs, jnp.float32), stopped)
        return state._replace(params=params, own=own)

    def policy(self, params: Any, observed: Observed) -> tuple[Any, Array, Array]:
        """The action's distribution, the value in the env's units, and the new memory."""
        network, (observation, first, memory) = self.model.online(params), observed
        memory, features = network.apply("trunks", observation, memory, first[None])
        distribution, value = network.apply("heads", features, legal_actions(observation))
        return distribution, self.in_env_units(params, value), memory

    def in_env_units(self, params: Any, value: Array) -> Array:
        if self.options.normalize_rewards:  # a value has no unit until the env has paid something
            value = jnp.where(moments.any_seen(params["moments"]), value, 0)
        return value * moments.magnitude(params["moments"])

    def greedy(self, params: Any, observed: Observed) -> Choice:
        distribution, value, memory = self.policy(params, observed)
        return Choice(distribution.mode(), value, memory)

    def sample(self, params: Any, observed: Observed, key: PRNGKey) -> Choice:
        distribution, value, memory = self.policy(params, observed)
        action = distribution.sample(key)
        note = Note(distribution.log_prob(action), value, observed.carry)
        return Choice(action, value, memory, note)

    def act(self, params: Any, observed: Observed, hyper: Hyper, key: PRNGKey) -> Choice:
        return self.sample(params, observed, key)

    def prepare(
        self, state: State, rollout: Rollout, hyper: Hyper, keys: Array
    ) -> tuple[State, dict[str, Array]]:
        options, reward, valid, cut = self.options, rollout.reward, rollout.valid, rollout.last
        sums, stopped = state.own
        if options.normalize_rewards:
            sums, all_sums = moments.reward_sums(sums, reward, valid, hyper.gamma)
            running = moments.updated(state.params["moments"], all_sums, valid)
            state = state._replace(params=state.params | {"moments": running})
        state = state._replace(own=Own(sums, jax.tree.map(jnp.zeros_like, stopped)))
        if options.time_horizon:
            cut |= (jnp.arange(1, len(cut) + 1) % options.time_horizon == 0)[:, None]

        values = jnp.concatenate([rollout.extras.value[:1], rollout.next_extras.value])
        discount = jnp.where(rollout.terminated, 0, hyper.gamma)
        advantages = losses.truncated_generalized_advantage_estimation(
            reward, discount, hyper.gae_lambda, values, truncated_t=cut
        )
        scale = moments.magnitude(state.params["moments"])
        returns, advantages = (advantages + values[:-1]) / scale, advantages / scale
        if options.normalize_advantages:
            advantages = moments.within(advantages, valid)
        return state, {"advantages": advantages, "returns": returns}

    def update(
        self, state: State, batch: Transition, prepared: Any, hyper: Hyper, key: PRNGKey
    ) -> tuple[State, Report]:
        note, scale = batch.extras, moments.magnitude(state.params["moments"])

        def loss(online: Bound) -> Loss:
            distribution, value = online(batch.observation)
            log_prob, entropy = distribution.log_prob(batch.action), distribution.entropy()
            shared = {
                "log_prob": log_prob,
                "advantage": prepared["advantages"],
                "value": value,
                "target": prepared["returns"],
                "entropy": entropy,
                "value_weight": hyper.value_weight,
                "entropy_weight": hyper.entropy_weight,
            }
            if hyper.clip is None:
                each = losses.a2c(**shared)
            else:
                old_value = note.value / scale if self.options.clip_value else None
                each = losses.ppo(
                    **shared, old_log_prob=note.log_prob, old_value=old_value, clip=hyper.clip
                )
            log_ratio = log_prob - note.log_prob
            kl = jnp.expm1(log_ratio) - log_ratio
            metrics = {
                "value": self.in_env_units(state.params, value),
                "entropy": entropy,
                "kl": kl,
            }
            return Loss(each, metrics, diagnostics=_diagnostics(shared, batch, hyper))

        # Each sequence begins with the memory that it had. A stand-in takes the place of an
        # episode's final row, but after that row the memory is cleared anyway.
        first = batch.first.reshape(self.sequence_length, -1)
        context = note.memory[: first.shape[1]], first
        moved, report = self.model.descend(
            state, loss, batch, hyper, key, context=context, old_log_prob=note.log_prob, **prepared
        )
        if hyper.target_kl is None:
            return moved, report
        stopped = state.own.stopped | (report.metrics["kl"] > 1.5 * hyper.target_kl)
        state = optax.tree.where(stopped, state, moved)
        report = report.join(Report(diagnostics={"skipped_updates": jnp.float32(stopped)}))
        return state._replace(own=state.own._replace(stopped=stopped)), report


def _diagnostics(inputs: dict[str, Any], batch: Transition, hyper: Hyper) -> Metrics:
    """From the `inputs` of the loss."""
    log_prob, advantage, value = inputs["log_prob"], inputs["advantage"], inputs["value"]
    found = {
        "policy_loss": -log_prob * advantage,
        "value_loss": losses.l2_loss(value, inputs["target"]),
        "explained_variance": explained_variance(value, inputs["target"], batch.weight > 0),
    }
    if hyper.clip is not None:
        ratio = jnp.exp(log_prob - batch.extras.log_prob)
        found["policy_loss"] = losses.clipped_surrogate_pg_loss(ratio, advantage, hyper.clip)
        found["clip_fraction"] = jnp.float32(jnp.abs(ratio - 1) > hyper.clip)
    if jnp.issubdtype(batch.action.dtype, jnp.floating):
        found["saturated"] = saturated(batch.action)
    return found
