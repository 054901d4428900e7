"""The algorithms, and the parts for writing one. Options build an `Agent`."""

from rljax.agents.agent import Agent, Cadence, Task
from rljax.agents.agent_options import AgentOptions
from rljax.agents.architecture import require_actions, torso
from rljax.agents.ddpg import DDPG
from rljax.agents.dqn import DQN
from rljax.agents.objective import Bound, objective
from rljax.agents.off_policy import ReplayOptions
from rljax.agents.optimizer import Optimizer
from rljax.agents.pqn import PQN

AGENTS: dict[str, type[AgentOptions]] = {agent.name: agent for agent in (DQN, PQN, DDPG)}

__all__ = [
    "AGENTS",
    "DDPG",
    "DQN",
    "PQN",
    "Agent",
    "AgentOptions",
    "Bound",
    "Cadence",
    "Optimizer",
    "ReplayOptions",
    "Task",
    "objective",
    "require_actions",
    "torso",
]
