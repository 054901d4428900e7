"""The work that every library does in a race. Imports nothing, so each can load it."""

from dataclasses import dataclass, field, replace

ENDLESS = 10**8
Q_REPLAY = "dqn", "c51", "qrdqn", "iqn", "rainbow"


@dataclass(frozen=True)
class Workload:
    agent: str
    env: str  # as Gymnasium names it
    num_envs: int
    hidden_sizes: tuple[int, ...]
    batch_size: int
    steps_per_update: int
    warm_steps: int  # untimed: replay fills for half of them, and then everything compiles
    peers: tuple[str, ...]
    target: float | None = None  # rljax's speed over the fastest peer's, or else the emulator's
    rollout_steps: int = 0  # of an agent without replay, whose `steps_per_update` is then unused
    num_epochs: int = 1
    backend: str = "auto"  # of rljax. With jax, it runs gymnax's env, in Rejax's environment.
    options: dict = field(default_factory=dict)  # for rljax, to match what the peers do
    target_period: int = 1_000  # env steps, for DQN
    buffer_size: int = 20_000

    @property
    def atari(self) -> bool:
        return "NoFrameskip" in self.env

    @property
    def learning_starts(self) -> int:
        return self.warm_steps // 2

    @property
    def cycle(self) -> int:
        """The env steps after which the work repeats."""
        return self.rollout_steps * self.num_envs or 1

    @property
    def updates_per_step(self) -> float:
        return (
            self.num_epochs / self.batch_size if self.rollout_steps else 1 / self.steps_per_update
        )


def _game(name: str) -> str:
    return f"{name}NoFrameskip-v4"


def _on_policy(work: Workload, agent: str, peers: tuple[str, ...], **changes: object) -> Workload:
    options = {"dueling": False, "overlap": False} if agent == "pqn" else {}
    if agent != "pqn" and not work.atari:
        options = {"activation": "tanh"}
    own = {"rollout_steps": 128, "num_epochs": 4, "options": options}
    return replace(work, agent=agent, peers=peers, **own | changes)


# The networks are CleanRL's, which cannot be set by a flag. Its replay agents run only one env.
_SB, _JAX, _TORCH = ("sbx", "sb3"), ("cleanrl-jax",), ("cleanrl-torch",)
_PONG = Workload("dqn", _game("Pong"), 1, (512,), 32, 4, 240, ("sb3", *_JAX, *_TORCH), 2)
_GAMES = replace(_PONG, num_envs=8, batch_size=256, warm_steps=1_032)
_CART = Workload("dqn", "CartPole-v1", 1, (120, 84), 128, 10, 4_000, _SB + _JAX + _TORCH, 5)
_NARROW = replace(_CART, hidden_sizes=(64, 64), steps_per_update=16, peers=_SB)
_WIDE = Workload("ddpg", "Pendulum-v1", 1, (256, 256), 256, 1, 300, _SB + _JAX, 1.5)
_PYTHON = replace(_NARROW, backend="gymnasium")
_GYMNAX = replace(
    _NARROW, num_envs=16, warm_steps=8_192, peers=("rejax",), target=None, backend="jax"
)
_OTHER = replace(_CART, target=None)
# CleanRL's Rainbow has a stream of 512 for the value and another for the advantages.
_RAINBOW = {"hidden_sizes": (1_024,), "options": {"n_step": 3, "double": True, "dueling": True}}

WORKLOADS = {
    "dqn-pong-1": _PONG,
    "dqn-breakout-8": replace(_PONG, env=_game("Breakout"), num_envs=8, peers=_SB),
    "rainbow-pong-1": replace(_PONG, agent="rainbow", warm_steps=120, peers=_TORCH, **_RAINBOW),
    "pqn-seaquest-8": _on_policy(replace(_GAMES, env=_game("Seaquest")), "pqn", _TORCH),
    "ppo-qbert-8": _on_policy(replace(_GAMES, env=_game("Qbert")), "ppo", ("sb3", *_TORCH)),
    "dqn-cartpole-1": _CART,
    "dqn-acrobot-10": replace(_CART, env="Acrobot-v1", num_envs=10, peers=_SB),
    "pqn-cartpole-4": _on_policy(_CART, "pqn", _TORCH, num_envs=4),
    "ppo-cartpole-4": _on_policy(_NARROW, "ppo", _SB + _TORCH, num_envs=4),
    "ppo-acrobot-64": _on_policy(
        _NARROW, "ppo", _SB, env="Acrobot-v1", num_envs=64, batch_size=2_048, warm_steps=16_384
    ),
    "dqn-gymnasium-1": _PYTHON,
    "ppo-gymnasium-16": _on_policy(_PYTHON, "ppo", _SB, num_envs=16),
    "ddpg-pendulum-1": _WIDE,
    "td3-pendulum-1": replace(_WIDE, agent="td3"),
    "sac-pendulum-1": replace(_WIDE, agent="sac", peers=_SB + _TORCH),
    "c51-cartpole-1": replace(_OTHER, agent="c51", peers=_JAX + _TORCH, options={"num_atoms": 101}),
    "qrdqn-cartpole-1": replace(
        _OTHER, agent="qrdqn", peers=("sb3",), options={"num_quantiles": 32}
    ),
    "iqn-cartpole-1": replace(_OTHER, agent="iqn", peers=("tianshou",)),
    "a2c-cartpole-8": _on_policy(
        _NARROW,
        "a2c",
        ("sb3",),
        num_envs=8,
        batch_size=40,
        rollout_steps=5,
        num_epochs=1,
        target=None,
    ),
    # No peer has it. SB3's A2C does the same work on the same rollouts.
    "reinforce-cartpole-4": _on_policy(
        _NARROW,
        "reinforce",
        ("sb3",),
        num_envs=4,
        batch_size=2_048,
        rollout_steps=512,
        num_epochs=1,
        target=None,
    ),
    "tabular-q-taxi-1": Workload("tabular-q", "Taxi-v4", 1, (), 1, 1, 2_000, ("numpy",)),
    "tabular-q-taxi-64": Workload("tabular-q", "Taxi-v4", 64, (), 1, 1, 2_000, ("numpy",)),
    "dqn-jax-cartpole-16": _GYMNAX,
    "ppo-jax-cartpole-16": _on_policy(_GYMNAX, "ppo", ("rejax",)),
    "dqn-jax-minatar-16": replace(_GYMNAX, env="Breakout-MinAtar"),
    "ppo-jax-minatar-16": _on_policy(_GYMNAX, "ppo", ("rejax",), env="Breakout-MinAtar"),
    # 16 ms a step, so rljax gives it worker processes.
    "dqn-highway-1": replace(
        _WIDE,
        agent="dqn",
        env="highway_env:highway-fast-v0",
        warm_steps=160,
        peers=_SB,
        target=None,
    ),
}

# A pool is quicker until its episodes begin to end, so these warm up for longer.
_BIG = replace(_PONG, num_envs=64, warm_steps=64_000, buffer_size=100_000, peers=(), target=0.95)
_CONTROL = replace(_WIDE, warm_steps=600, peers=("sbx",), target=15)
GPU_WORKLOADS = {
    "dqn-pong-64": _BIG,
    "pqn-pong-128": _on_policy(
        _BIG,
        "pqn",
        (),
        num_envs=128,
        batch_size=128,
        rollout_steps=32,
        num_epochs=2,
        warm_steps=128_000,
        options={},
    ),
    "ppo-pong-64": _on_policy(_BIG, "ppo", (), batch_size=512, rollout_steps=32),
    "rainbow-pong-64": replace(_BIG, agent="rainbow", target=0.75, **_RAINBOW),
} | {
    f"{agent}-{env.partition('-')[0].lower()}-1": replace(_CONTROL, agent=agent, env=env)
    for agent in ("ddpg", "td3", "sac")
    for env in ("Pendulum-v1", "HalfCheetah-v4")
}
# The same at a size at which a CPU can rehearse them.
TINY_WORKLOADS = {
    f"tiny-{name}": replace(
        work,
        num_envs=2,
        hidden_sizes=(8,),
        batch_size=4,
        warm_steps=32,
        buffer_size=1_000,
        rollout_steps=min(work.rollout_steps, 4),
    )
    for name, work in GPU_WORKLOADS.items()
}
