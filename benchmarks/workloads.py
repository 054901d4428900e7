"""The work that every library in `speed.py` does. Imports nothing, so each can load it."""

from dataclasses import dataclass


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

    @property
    def atari(self) -> bool:
        return "NoFrameskip" in self.env

    @property
    def learning_starts(self) -> int:
        return self.warm_steps // 2


# The networks are CleanRL's, which cannot be set by a flag. It also runs only one env.
WORKLOADS = {
    "dqn-pong-1": Workload("dqn", "PongNoFrameskip-v4", 1, (512,), 32, 4, 480),
    "dqn-pong-8": Workload("dqn", "PongNoFrameskip-v4", 8, (512,), 32, 4, 480),
    "dqn-cartpole-1": Workload("dqn", "CartPole-v1", 1, (120, 84), 128, 10, 4_000),
    "dqn-cartpole-10": Workload("dqn", "CartPole-v1", 10, (120, 84), 128, 10, 4_000),
    "dqn-acrobot-1": Workload("dqn", "Acrobot-v1", 1, (120, 84), 128, 10, 4_000),
    "dqn-acrobot-10": Workload("dqn", "Acrobot-v1", 10, (120, 84), 128, 10, 4_000),
    "ddpg-pendulum-1": Workload("ddpg", "Pendulum-v1", 1, (256, 256), 256, 1, 600),
    "ddpg-pendulum-4": Workload("ddpg", "Pendulum-v1", 4, (256, 256), 256, 1, 600),
}
