"""Proximal policy optimisation (Schulman et al., 2017)."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from rljax import losses
from rljax.learning import moments
from rljax.learning.agent import Agent, Memory, Metrics, Task
from rljax.learning.families.ppo_options import PolicyGradientOptions
from rljax.learning.families.rollout_options import at_first_round
from rljax.learning.objective import Bound, Objective, joined, prefixed
from rljax.learning.optimizer import Optimizer
from rljax.replay import Ring, Transition, legal_actions, transitions_at


class Note(NamedTuple):
    """What the agent knew when it acted."""

    log_prob: Array
    value: Array  # in the env's units
    memory: Array  # before the step


class Plan(NamedTuple):
    """How a finished rollout will be learned. All but the order is `[time, env]`."""

    advantages: Array
    returns: Array  # in the units of the network's value
    order: Array


class PPOState(NamedTuple):
    params: dict[str, Any]  # the "weights" of each network, and the "moments" of the return
    opt_state: dict[str, Any]
    plan: Plan
    memory: Array  # [env, memory]
    reward_sums: Array  # [env]: each episode's rewards so far, the earlier ones discounted


class PPO(PolicyGradientOptions):
    """A policy that climbs its advantages over several passes, but not far from where it acted."""

    name = "ppo"
    stochastic = True

    def build(self, task: Task) -> Agent:
        return _Functions(self, task).agent()


class _Functions:
    def __init__(self, options: PPO, task: Task) -> None:
        self.options, self.task, self.optimizer = options, task, Optimizer(options, task)
        self.network, self.curiosity = options.policy_network(task), options.curiosity_network(task)
        self.schedule = options.schedule(task, options.sequence_length if options.recurrent else 1)

    def agent(self) -> Agent:
        timing = self.schedule.cadence, self.schedule.capacity
        memory = Memory(self.network.memory_size, self.observe)
        functions = self.init, self.act, self.learn, self.policy, self.value
        return Agent(*functions, *timing, memory=memory, sample_policy=self.sample_policy)

    def init(self, key: Array) -> PPOState:
        spec, envs, (key, other_key) = self.task.spec, self.task.num_envs, jax.random.split(key)
        seen = spec.observations(1)
        memory = jnp.zeros((envs, self.network.memory_size), jnp.float32)
        weights = {"policy": self.network.init(key, seen, memory[:1], jnp.ones((1, 1), bool))}
        if self.options.curiosity:
            weights["curiosity"] = self.curiosity.init(other_key, seen, spec.actions.zeros(1), seen)
        zeros = jnp.zeros((self.schedule.length, envs), jnp.float32)
        plan = Plan(zeros, zeros, jnp.zeros(self.schedule.shape, jnp.int32))
        opt_state = {name: self.optimizer.init(own) for name, own in weights.items()}
        params = {"weights": weights, "moments": moments.unseen(())}
        return PPOState(params, opt_state, plan, memory, zeros[0])

    def observe(
        self, params: Any, memory: Array, observation: Any, first: Array
    ) -> tuple[Array, Any]:
        """The new memory, and the action's distribution and the value, in the env's units."""
        weights = params["weights"]["policy"]
        apply: Any = self.network.apply
        memory, features = apply(weights, observation, memory, first[None], method="trunks")
        distribution, value = apply(weights, features, legal_actions(observation), method="heads")
        return memory, (distribution, value * moments.magnitude(params["moments"]))

    def policy(self, params: Any, observed: Any) -> Array:
        return observed[0].mode()

    def sample_policy(self, params: Any, observed: Any, key: Array) -> Array:
        return observed[0].sample(key)

    def value(self, params: Any, observed: Any) -> Array:
        return observed[1]

    def act(
        self, state: PPOState, observation: Any, first: Array, step: Array, key: Array
    ) -> tuple[PPOState, Array, Note]:
        memory, (distribution, value) = self.observe(state.params, state.memory, observation, first)
        action = distribution.sample(key)
        note = Note(distribution.log_prob(action), value, state.memory)
        return state._replace(memory=memory), action, note

    def learn(
        self, state: PPOState, ring: Ring, step: Array, round: Array, key: Array
    ) -> tuple[PPOState, Metrics]:
        start, part = self.schedule.locate(round)
        keys = jax.random.split(key, 1 + self.schedule.shape[1])
        planned = at_first_round(part, lambda: self._planned(state, ring, start, keys[0]), state)

        def update(learner: tuple[dict, dict], data: tuple) -> tuple[tuple, Metrics]:
            params = planned.params | {"weights": learner[0]}
            weights, opt_state, metrics = {}, {}, Metrics()
            for name, loss in self._losses(params, planned.plan, ring, start, step, *data).items():
                weights[name], opt_state[name], own = self.optimizer.step(
                    loss, learner[0][name], learner[1][name], step
                )
                metrics = joined(metrics, own if name == "policy" else prefixed(name, own))
            return (weights, opt_state), metrics

        learner = state.params["weights"], state.opt_state
        data = planned.plan.order[part], keys[1:]
        (weights, opt_state), metrics = lax.scan(update, learner, data)
        state = planned._replace(params=planned.params | {"weights": weights}, opt_state=opt_state)
        return state, jax.tree.map(jnp.mean, metrics)

    def _planned(self, state: PPOState, ring: Ring, start: Array, key: Array) -> PPOState:
        """The state with a new rollout's plan, and with its steps counted in the moments."""
        options, (rows, later, ends) = self.options, self.schedule.rows(ring, start)
        valid, running, sums = ~later.first, state.params["moments"], state.reward_sums
        reward = later.reward
        if options.curiosity:
            reward += options.curiosity_strength * self._surprise(state.params, ring, start, valid)
        if options.normalize_rewards:
            sums, all_sums = moments.reward_sums(sums, reward, valid, options.gamma)
            running = moments.updated(running, all_sums, valid)

        if horizon := options.time_horizon:
            ends |= (jnp.arange(1, len(ends) + 1) % horizon == 0)[:, None]
        discount = jnp.where(later.terminated, 0, options.gamma)
        values = jnp.concatenate([rows.extras.value[:1], later.extras.value])
        scale = moments.magnitude(running)
        advantages = losses.truncated_generalized_advantage_estimation(
            reward, discount, options.gae_lambda, values, truncated_t=ends
        )
        returns, advantages = (advantages + values[:-1]) / scale, advantages / scale
        if options.normalize_advantages:
            advantages = moments.within(advantages, valid)
        plan = Plan(advantages, returns, self.schedule.order(key))
        return state._replace(
            params=state.params | {"moments": running}, plan=plan, reward_sums=sums
        )

    def _surprise(self, params: Any, ring: Ring, start: Array, valid: Array) -> Array:
        """How badly each step was predicted, in standard deviations above the rollout's mean."""
        envs = jnp.arange(self.task.num_envs)

        def errors(time: Array) -> Array:
            batch = transitions_at(ring, jnp.full_like(envs, time), envs, 1, 1.0)
            return self._curious(params["weights"]["curiosity"], batch)[0]

        return moments.within(lax.map(errors, start + jnp.arange(len(valid))), valid)

    def _curious(self, weights: Any, batch: Transition) -> Any:
        return self.curiosity.apply(
            weights, batch.observation, batch.action, batch.next_observation
        )

    def _losses(
        self,
        params: Any,
        plan: Plan,
        ring: Ring,
        start: Array,
        step: Array,
        sequences: Array,
        key: Array,
    ) -> dict[str, Callable]:
        """The loss of each network on one minibatch, as a function of its weights."""
        options, (offset, env) = self.options, self.schedule.steps(sequences)
        batch = transitions_at(ring, start + offset, env, 1, options.gamma)
        # A stand-in takes the place of an episode's final row, after which the memory is cleared.
        rows = ring.at(*(x.reshape(-1, len(sequences)) for x in (start + offset, env)))
        time, env = batch.index.T
        note, scale = ring.at(time, env).extras, moments.magnitude(params["moments"])
        inputs = {"batch": batch, "key": key, "step": step, "old_log_prob": note.log_prob}
        inputs |= {
            "advantages": plan.advantages[time - start, env],
            "returns": plan.returns[time - start, env],
        }

        def bind(weights: Any) -> Bound:
            def prepare(observation: Any) -> tuple:
                return observation, rows.extras.memory[0], rows.first

            return Bound(self.network, weights, prepare=prepare)

        def policy_loss(weights: Any) -> tuple[Array, Metrics]:
            distribution, value = bind(weights)(batch.observation)
            log_prob, entropy = distribution.log_prob(batch.action), distribution.entropy()
            terms = {
                "log_prob": log_prob,
                "advantage": inputs["advantages"],
                "value": value,
                "target": inputs["returns"],
                "entropy": entropy,
                "value_weight": options.value_weight,
                "entropy_weight": options.entropy_weight,
            }
            if options.clip is None:
                standard = losses.a2c(**terms)
            else:
                old_value = note.value / scale if options.clip_value else None
                standard = losses.ppo(
                    **terms, old_log_prob=note.log_prob, old_value=old_value, clip=options.clip
                )
            target, log_ratio = bind(params["weights"]["policy"]), log_prob - note.log_prob
            objective = Objective(options, standard, online=bind(weights), target=target, **inputs)
            kl = jnp.expm1(log_ratio) - log_ratio
            return objective.mean({"value": value * scale, "entropy": entropy, "kl": kl})

        def curiosity_loss(weights: Any) -> tuple[Array, Metrics]:
            return losses.masked_mean(self._curious(weights, batch)[1], batch.weight), {}

        both = {"policy": policy_loss, "curiosity": curiosity_loss}
        return {name: both[name] for name in params["weights"]}
