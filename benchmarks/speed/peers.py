"""The peers in a race. Each function runs in its library's own environment."""

import runpy
import sys
from functools import partial
from pathlib import Path
from typing import Any

from stopwatch import Stopwatch
from workloads import ENDLESS, Q_REPLAY, Workload


def baselines(package: str, work: Workload, stopwatch: Stopwatch) -> None:
    """Stable-Baselines3, or SBX, which has the same interface."""
    import ale_py  # noqa: F401 (registers the Atari ids)
    from stable_baselines3.common.env_util import make_atari_env, make_vec_env
    from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack

    stopwatch.watch(DummyVecEnv, "step_wait", lambda _: work.num_envs)
    sizes = list(work.hidden_sizes)
    if work.atari:
        envs = VecFrameStack(make_atari_env(work.env, work.num_envs), 4)
        sizes = sizes if package == "sbx" else []  # SB3's CNN includes the layer of 512
    else:
        envs = make_vec_env(work.env, work.num_envs)
        if package == "sbx" and work.agent == "dqn":  # its two layers have one width
            sizes = [int((sizes[0] * sizes[1]) ** 0.5)] * 2
    settings: dict[str, Any] = {
        "batch_size": work.batch_size,
        "buffer_size": work.buffer_size,
        "learning_starts": work.learning_starts,
        "train_freq": max(1, work.steps_per_update // work.num_envs),
        "gradient_steps": max(1, work.num_envs // work.steps_per_update),
        "policy_kwargs": {"net_arch": sizes},
    }
    if work.rollout_steps:
        settings = {"n_steps": work.rollout_steps, "policy_kwargs": {"net_arch": sizes}}
    if work.agent == "ppo":
        settings |= {"batch_size": work.batch_size, "n_epochs": work.num_epochs}
    if work.agent == "qrdqn":
        package, settings["policy_kwargs"]["n_quantiles"] = (
            "sb3_contrib",
            work.options["num_quantiles"],
        )
    if work.agent in Q_REPLAY:
        fraction = work.learning_starts / ENDLESS
        settings |= {"target_update_interval": work.target_period, "exploration_fraction": fraction}
    algorithm = getattr(__import__(package), work.agent.replace("reinforce", "a2c").upper())
    algorithm("CnnPolicy" if work.atari else "MlpPolicy", envs, **settings).learn(ENDLESS)


def cleanrl(suffix: str, work: Workload, stopwatch: Stopwatch) -> None:
    """One of CleanRL's scripts, unchanged."""
    import gymnasium
    import numpy as np

    np.float_ = np.float64  # the Gymnasium that CleanRL needs is older than NumPy 2
    if (work.agent, suffix) == ("c51", "_jax"):  # it uses names that `clip` has since lost
        import jax.numpy as jnp

        clip = jnp.clip
        jnp.clip = lambda x, a_min, a_max: clip(x, a_min, a_max)
    stopwatch.watch(gymnasium.vector.SyncVectorEnv, "step", lambda _: work.num_envs)
    script, flags = work.agent, {"env-id": work.env, "total-timesteps": ENDLESS}
    if work.rollout_steps:
        flags |= {"num-envs": work.num_envs, "num-steps": work.rollout_steps}
        flags["update-epochs"] = work.num_epochs
        flags["num-minibatches"] = work.rollout_steps * work.num_envs // work.batch_size
    else:
        flags |= {"batch-size": work.batch_size, "buffer-size": work.buffer_size}
        flags["learning-starts"] = work.learning_starts
    if work.atari and work.rollout_steps:
        _offer_old_envpool(stopwatch)
        script, flags["env-id"] = (
            f"{script}_atari_envpool",
            work.env.replace("NoFrameskip-v4", "-v5"),
        )
    if work.agent in Q_REPLAY:
        script += "_atari" if work.atari else ""
        flags["train-frequency"] = work.steps_per_update
        flags["target-network-frequency"] = work.target_period
    elif work.agent in ("ddpg", "td3", "sac"):
        script += "_continuous_action"
        flags["policy-frequency"] = 2 if work.agent == "td3" else 1
    if work.agent in (*Q_REPLAY, "pqn"):
        flags["exploration-fraction"] = work.learning_starts / ENDLESS
    if work.atari:  # ale-py does not register its ids with the Gymnasium that CleanRL needs
        game = work.env.removesuffix("NoFrameskip-v4").lower()
        options = {"game": game, "frameskip": 1, "repeat_action_probability": 0.0}
        gymnasium.register(work.env, "ale_py.env:AtariEnv", kwargs=options)
    checkout = Path(sys.argv[3])
    sys.path.insert(0, str(checkout))
    sys.argv[1:] = [f"--{name}={value}" for name, value in flags.items()]
    runpy.run_path(str(checkout / "cleanrl" / f"{script}{suffix}.py"), run_name="__main__")


def _offer_old_envpool(stopwatch: Stopwatch) -> None:
    """CleanRL's quickest Atari scripts use an interface that envpool has since dropped."""
    import envpool
    import gym

    make = envpool.make

    class Pool(gym.Env):
        def __init__(self, *arguments: Any, **settings: Any) -> None:
            self._pool = make(*arguments, **settings)
            self.observation_space = self._pool.observation_space
            self.action_space = gym.spaces.Discrete(self._pool.action_space.n)

        def reset(self) -> Any:
            return self._pool.reset()[0]

        def step(self, action: Any) -> tuple:
            observation, reward, terminated, truncated, info = self._pool.step(action)
            stopwatch.tick(len(action))
            return observation, reward, terminated | truncated, info

    envpool.make = Pool


def tianshou(work: Workload, stopwatch: Stopwatch) -> None:
    """Its IQN, with as many fractions as rljax's default."""
    import gymnasium
    from tianshou import data, trainer
    from tianshou.algorithm.modelfree import iqn
    from tianshou.algorithm.optim import AdamOptimizerFactory
    from tianshou.env import DummyVectorEnv
    from tianshou.utils.net import common, discrete

    stopwatch.watch(DummyVectorEnv, "step", lambda _: work.num_envs)
    env = gymnasium.make(work.env)
    torso = common.Net(state_shape=env.observation_space.shape, hidden_sizes=work.hidden_sizes[:-1])
    model = discrete.ImplicitQuantileNetwork(
        preprocess_net=torso,
        action_shape=int(env.action_space.n),
        hidden_sizes=work.hidden_sizes[-1:],
    )
    policy = iqn.IQNPolicy(
        model=model, action_space=env.action_space, sample_size=8, eps_training=0.05
    )
    period = work.target_period // work.steps_per_update
    algorithm = iqn.IQN(policy=policy, optim=AdamOptimizerFactory(), target_update_freq=period)
    algorithm.is_double = False
    replay = data.VectorReplayBuffer(work.buffer_size, 1)
    settings = trainer.OffPolicyTrainerParams(
        training_collector=data.Collector(
            algorithm, DummyVectorEnv([lambda: env]), replay, exploration_noise=True
        ),
        epoch_num_steps=ENDLESS,
        collection_step_num_env_steps=work.steps_per_update,
        update_step_num_gradient_steps_per_sample=1 / work.steps_per_update,
        batch_size=work.batch_size,
        show_progress=False,
    )
    algorithm.run_training(settings)


def rejax(work: Workload, stopwatch: Stopwatch) -> None:
    """Its training iterations in one compiled scan, without its evaluation."""
    import jax
    import rejax

    settings: dict[str, Any] = {"env": work.env, "num_envs": work.num_envs}
    if work.rollout_steps:
        steps = work.rollout_steps * work.num_envs
        settings |= {"num_steps": work.rollout_steps, "num_epochs": work.num_epochs}
        settings["num_minibatches"] = steps // work.batch_size
        settings["agent_kwargs"] = {"activation": "tanh", "hidden_layer_sizes": work.hidden_sizes}
    else:
        steps = work.num_envs
        settings |= {"batch_size": work.batch_size, "buffer_size": work.buffer_size, "ddqn": False}
        settings |= {"fill_buffer": work.learning_starts, "target_update_freq": work.target_period}
        settings |= {"num_epochs": steps // work.steps_per_update, "polyak": 0.0}
        settings["agent_kwargs"] = {"activation": "relu"}
    algorithm = rejax.get_algo(work.agent).create(total_timesteps=ENDLESS, **settings)
    count = max(1, 32_768 // steps)

    @partial(jax.jit, donate_argnums=0)
    def chunk(state: Any) -> Any:
        return jax.lax.fori_loop(0, count, lambda _, x: algorithm.train_iteration(x), state)

    state = chunk(jax.jit(algorithm.init_state)(jax.random.PRNGKey(0)))
    while True:
        state = jax.block_until_ready(chunk(state))
        stopwatch.tick(count * steps)


def numpy_table(work: Workload, stopwatch: Stopwatch) -> None:
    """No peer has tabular Q-learning, so this is the loop that people write for themselves."""
    import itertools
    import random

    import gymnasium
    import numpy as np

    envs = [gymnasium.make(work.env) for _ in range(work.num_envs)]
    states = [env.reset()[0] for env in envs]
    q = np.zeros((envs[0].observation_space.n, envs[0].action_space.n))
    for index, env in itertools.cycle(enumerate(envs)):
        state = states[index]
        action = random.randrange(q.shape[1]) if random.random() < 0.3 else int(q[state].argmax())
        reached, reward, terminated, truncated, _ = env.step(action)
        target = reward + (0 if terminated else 0.99 * q[reached].max())
        q[state, action] += 0.2 * (target - q[state, action])
        states[index] = env.reset()[0] if terminated or truncated else reached
        stopwatch.tick(1)
