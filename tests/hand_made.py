"""Experience that is written down, so that a test of learning needs no env and no loop."""

from functools import cache, partial

import jax
import jax.numpy as jnp
import numpy as np
import optax

from rljax.agents import AGENTS, Observed, Task
from rljax.envs import EnvFactory, EnvOptions
from rljax.loop.rounds import Learner, learn
from rljax.replay import Ring, Row
from tests.harness import CONTINUOUS
from tests.probes import FourStarts

ENVS, STEPS = 4, 13

_REPLAY = {"batch_size": 8, "learning_starts": 0, "steps_per_update": 2, "tau": 0.3}
_ATOMS = {"num_atoms": 5, "v_min": -2, "v_max": 3}
_RAINBOW = dict.fromkeys(("double", "dueling", "prioritized", "noisy"), True) | {"n_step": 3}
_ROLLOUT = {"rollout_steps": 4, "num_minibatches": 2, "num_epochs": 2}
_SINGLE = {"twin_critics": False, "policy_delay": 1, "target_noise": 0}
_A2C = {"clip": None, "num_epochs": 1, "num_minibatches": 1, "gae_lambda": 1}
_MEMORY = {"recurrent": "lstm", "memory_size": 2, "sequence_length": 2}
RECORDED = {
    "dqn": _REPLAY | {"target_update_period": 2, "max_grad_norm": 0.5},
    "dqn+all": _REPLAY | _RAINBOW | {"updates_per_round": 2, "target_update_period": 1},
    "dqn+munchausen": _REPLAY | {"munchausen": True, "optimizer": "rmsprop"},
    "c51": _REPLAY | _ATOMS | {"anneal_learning_rate": True},
    "qrdqn": _REPLAY | {"num_quantiles": 3, "double": True},
    "iqn": _REPLAY | {"num_quantiles": 3, "double": True, "updates_per_round": 2},
    "rainbow": _REPLAY | _ATOMS | _RAINBOW,
    "pqn": _ROLLOUT | {"overlap": True, "huber_delta": 0.5},
    "tabular-q": {},
    "ddpg": _REPLAY | _SINGLE | {"critic_weight_decay": 0.1, "critic_learning_rate": 0.05},
    "td3": _REPLAY | {"n_step": 2},
    "sac": _REPLAY | {"temperature": 0.5},
    "ppo": _ROLLOUT | {"normalize_rewards": True, "clip_value": True, "curiosity": True}
    | {"curiosity_size": 3, "curiosity_strength": 0.5, "max_grad_norm": 0.5},
    "ppo+continuous": _ROLLOUT | _MEMORY | {"overlap": True, "time_horizon": 3},
    "a2c": _A2C | {"rollout_steps": 4, "normalize_advantages": False},
}  # fmt: skip
# With Adam's usual epsilon, the rounding of a gradient near zero would decide its step.
TINY = {"hidden_sizes": (4,), "learning_rate": 0.02, "optimizer_epsilon": 1e-3}


def rows(spec, extras=()):
    """`[time, env]`. Episodes are short, and half of them end by termination.

    `extras` has the shapes of what an agent notes at one step.
    """
    random, shape = np.random.default_rng(0), (STEPS, ENVS)

    def normal(*own):
        return random.normal(size=(*shape, *own)).astype(np.float32)

    lengths = np.array([3, 4, 6, 20])
    age = (np.arange(STEPS)[:, None] % lengths[None]).astype(np.int32)
    terminated = (age == lengths[None] - 1) & (random.random(shape) < 0.5)
    if spec.frame.counts:
        frame = random.integers(spec.frame.counts[0], size=shape, dtype=np.int32)
    else:
        frame = normal(*spec.frame.shape)
    if hasattr(spec.actions, "count"):
        action = random.integers(spec.actions.count, size=shape, dtype=np.int32)
    else:
        action = np.tanh(normal(spec.actions.size))
    reward = np.where(age > 0, normal(), 0)
    noted = jax.tree.map(lambda x: 0.3 * normal(*x.shape[1:]) - 0.5, extras)
    return Row(frame, age, reward, terminated, action, noted)


@cache
def spec_of(continuous, indices=False):
    return EnvFactory(EnvOptions(env=partial(FourStarts, continuous, indices))).spec


class Learning:
    """An agent of `RECORDED`, with other settings if any, and a ring that holds `rows`."""

    def __init__(self, name, spec=None, **settings):
        kind, table = AGENTS[name.partition("+")[0]], name == "tabular-q"
        tiny = {} if table else TINY
        self.options = kind(**tiny | RECORDED[name] | settings)
        self.task = Task(spec or spec_of(name in CONTINUOUS, table), ENVS, total_steps=100)
        self.agent, self.rounds = self.options.build(self.task), 0
        self.learner, self.ring = jax.jit(self._begin)()
        self._learn = jax.jit(self._round)

    @property
    def state(self):
        return self.learner.agent

    def hyper(self, round=0):
        """A round comes every 20 steps."""
        return self.options.hyper(self.task, jnp.int32(20 * round), jnp.int32(round), {})

    def learn(self, rounds=1):
        """Each metric, `[round]`."""
        metrics = []
        for _ in range(rounds):
            self.learner, report = self._learn(self.learner, self.ring, self.rounds)
            self.rounds += 1
            metrics.append(report.vital | report.metrics)
        return jax.tree.map(lambda *each: np.array(each), *metrics)

    def choose(self, round=0):
        """The experience that `prepare` would get."""

        def choose(learner, ring):
            hyper, key = self.hyper(round), jax.random.key(round)
            bonus = self.agent.model.bonus(learner.agent, ring, hyper, key)
            return self.agent.sampler.choose(learner.sampler, ring, bonus, hyper, key)[0]

        return jax.device_get(jax.jit(choose)(self.learner, self.ring))

    def prepared(self, round=0):
        def prepare(state, experience):
            keys = jax.random.split(jax.random.key(round))
            return self.agent.prepare(state, experience, self.hyper(round), keys)[1]

        return jax.device_get(jax.jit(prepare)(self.state, self.choose(round)))

    @property
    def rows(self):
        return jax.device_get(self.ring.rows)

    def _round(self, learner, ring, round):
        key = jax.random.fold_in(jax.random.key(1), round)
        return learn(self.agent, learner, ring, self.hyper(round), key)

    def _begin(self):
        agent, spec, key = self.agent, self.task.spec, jax.random.key(0)
        state = agent.init(None, self.hyper(), key)
        carry = jnp.zeros((ENVS, agent.carry_size))
        observed = Observed(spec.observations(ENVS), jnp.ones(ENVS, bool), carry)
        choice = jax.eval_shape(lambda: agent.act(state.params, observed, self.hyper(), key))
        steps = rows(spec, choice.extras)
        empty = Ring.empty(jax.tree.map(lambda x: x[0], steps), STEPS)

        def add(both, row):
            ring = both[0].add(row)
            return (ring, agent.sampler.stored(both[1], ring)), None

        (ring, own), _ = jax.lax.scan(add, (empty, agent.sampler.init(empty)), steps)
        learner = Learner(state, own)
        if agent.sampler.rounds_per_plan > 1:
            plan = jax.eval_shape(self._round, learner, ring, 0)[0].plan
            learner = learner._replace(plan=optax.tree.zeros_like(plan))
        return learner, ring
