"""The algorithms. Each is a set of options that builds an `Agent`."""

from rljax.agents.agent import Agent, AgentOptions, Cadence, Task
from rljax.agents.ddpg import DDPG
from rljax.agents.dqn import DQN
from rljax.agents.pqn import PQN

AGENTS: dict[str, type[AgentOptions]] = {agent.name: agent for agent in (DQN, PQN, DDPG)}

__all__ = ["AGENTS", "DDPG", "DQN", "PQN", "Agent", "AgentOptions", "Cadence", "Task"]
