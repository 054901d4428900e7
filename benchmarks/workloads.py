"""The work that every library in `speed.py` does. Imports nothing, so each can load it."""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Workload:
    agent: str
    env: str  # as Gymnasium names it
    num_envs: int
    hidden_sizes: tuple[int, ...]
    batch_size: int
    steps_per_update: int
    warm_steps: int  # untimed: replay fills for half of them, and then everything compiles
    target_period: int = 1_000  # env steps, for DQN
    buffer_size: int = 20_000
    rollout_steps: int = 0  # of an agent without replay, whose `steps_per_update` is then unused
    num_epochs: int = 1
    peers: tuple[str, ...] = ("sbx", "sb3", "cleanrl-jax", "cleanrl-torch")
    backend: str = "auto"  # of rljax. With jax, it runs gymnax's env, in Rejax's environment.
    options: dict = field(default_factory=dict)  # for rljax, to match what the peers do

    @property
    def atari(self) -> bool:
        return "NoFrameskip" in self.env

    @property
    def learning_starts(self) -> int:
        return self.warm_steps // 2


_JAX, _TORCH = ("cleanrl-jax",), ("cleanrl-torch",)
_SMALL, _WIDE = (1, (120, 84), 128, 10, 2_000), (1, (256, 256), 256, 1, 300)
_TANH = {"activation": "tanh", "normalize_observations": False, "normalize_rewards": False}
_PONG = "PongNoFrameskip-v4"

# The networks are CleanRL's, which cannot be set by a flag. Its replay agents run only one env.
WORKLOADS = {
    "dqn-pong-1": Workload("dqn", _PONG, 1, (512,), 32, 4, 480),
    "dqn-pong-8": Workload("dqn", _PONG, 8, (512,), 32, 4, 480, peers=("sbx", "sb3")),
    "dqn-cartpole-1": Workload("dqn", "CartPole-v1", 1, (120, 84), 128, 10, 4_000),
    "dqn-cartpole-10": Workload(
        "dqn", "CartPole-v1", 10, (120, 84), 128, 10, 4_000, peers=("sbx", "sb3")
    ),
    "dqn-acrobot-1": Workload("dqn", "Acrobot-v1", 1, (120, 84), 128, 10, 4_000),
    "dqn-acrobot-10": Workload(
        "dqn", "Acrobot-v1", 10, (120, 84), 128, 10, 4_000, peers=("sbx", "sb3")
    ),
    "ddpg-pendulum-1": Workload("ddpg", "Pendulum-v1", 1, (256, 256), 256, 1, 600),
    "ddpg-pendulum-4": Workload(
        "ddpg", "Pendulum-v1", 4, (256, 256), 256, 1, 600, peers=("sbx", "sb3")
    ),
    "c51-cartpole-1": Workload(
        "c51", "CartPole-v1", *_SMALL, peers=_JAX + _TORCH, options={"num_atoms": 101}
    ),
    "qrdqn-cartpole-1": Workload(
        "qrdqn", "CartPole-v1", *_SMALL, peers=("sb3",), options={"num_quantiles": 32}
    ),
    "iqn-cartpole-1": Workload("iqn", "CartPole-v1", *_SMALL, peers=("tianshou",)),
    # CleanRL has a stream of 512 for the value and another for the advantages.
    "rainbow-pong-1": Workload(
        "rainbow",
        _PONG,
        1,
        (1_024,),
        32,
        4,
        240,
        peers=_TORCH,
        options={"n_step": 3, "double": True, "dueling": True},
    ),
    "pqn-cartpole-4": Workload(
        "pqn",
        "CartPole-v1",
        4,
        (120, 84),
        128,
        1,
        2_048,
        rollout_steps=128,
        num_epochs=4,
        peers=_TORCH,
        options={"dueling": False},
    ),
    "tabular-q-taxi-1": Workload("tabular-q", "Taxi-v4", 1, (), 1, 1, 2_000, peers=("numpy",)),
    "tabular-q-taxi-64": Workload("tabular-q", "Taxi-v4", 64, (), 1, 1, 2_000, peers=("numpy",)),
    "td3-pendulum-1": Workload("td3", "Pendulum-v1", *_WIDE, peers=("sbx", *_JAX)),
    "sac-pendulum-1": Workload("sac", "Pendulum-v1", *_WIDE, peers=("sbx", *_TORCH)),
    "ppo-cartpole-4": Workload(
        "ppo",
        "CartPole-v1",
        4,
        (64, 64),
        128,
        1,
        2_048,
        rollout_steps=128,
        num_epochs=4,
        peers=("sbx", "sb3", *_TORCH),
        options=_TANH,
    ),
    "a2c-cartpole-8": Workload(
        "a2c",
        "CartPole-v1",
        8,
        (64, 64),
        40,
        1,
        2_000,
        rollout_steps=5,
        peers=("sb3",),
        options=_TANH,
    ),
    # No peer has it. SB3's A2C does the same work on the same rollouts.
    "reinforce-cartpole-4": Workload(
        "reinforce",
        "CartPole-v1",
        4,
        (64, 64),
        2_048,
        1,
        4_096,
        rollout_steps=512,
        peers=("sb3",),
        options=_TANH,
    ),
}


# The same Python or JAX env in every library.
_DQN = Workload("dqn", "CartPole-v1", 1, (64, 64), 128, 16, 4_000)
_PPO = replace(WORKLOADS["ppo-cartpole-4"], warm_steps=4_096)
for _work in _DQN, _PPO:
    for _envs in 1, 16:
        WORKLOADS[f"{_work.agent}-gymnasium-{_envs}"] = replace(
            _work, num_envs=_envs, backend="gymnasium", peers=("sbx", "sb3")
        )
    for _env, _name in ("CartPole-v1", "cartpole"), ("Breakout-MinAtar", "minatar"):
        for _envs in (16, 256) if _name == "cartpole" else (16,):
            WORKLOADS[f"{_work.agent}-jax-{_name}-{_envs}"] = replace(
                _work,
                env=_env,
                num_envs=_envs,
                batch_size=max(128, 8 * _envs) if _work is _PPO else 128,
                warm_steps=512 * _envs,
                backend="jax",
                peers=("rejax",),
            )
for _envs in 1, 16:  # 16 ms a step, so rljax gives it worker processes
    WORKLOADS[f"dqn-highway-{_envs}"] = Workload(
        "dqn", "highway_env:highway-fast-v0", _envs, (256, 256), 256, 1, 160, peers=("sbx", "sb3")
    )
