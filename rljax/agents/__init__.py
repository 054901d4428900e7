"""The algorithms, and the parts for writing one. Options build an `Agent`."""

from rljax.agents.a2c import A2C, Reinforce
from rljax.agents.btr import BTR
from rljax.agents.c51 import C51, Rainbow
from rljax.agents.dqn import DQN
from rljax.agents.drqv2 import DrQV2
from rljax.agents.flashsac import FlashSAC
from rljax.agents.iqn import IQN
from rljax.agents.ppo import PPO
from rljax.agents.pqn import PQN
from rljax.agents.qrdqn import QRDQN
from rljax.agents.sac import SAC
from rljax.agents.tabular_q import TabularQ
from rljax.agents.td3 import DDPG, TD3
from rljax.agents.td3_bc import TD3BC
from rljax.hyper import Hyper
from rljax.learning.agent import Agent, Choice, Observed
from rljax.learning.architecture import require_actions, torso
from rljax.learning.bound import Bound
from rljax.learning.custom.custom_term import Term
from rljax.learning.families.replay_options import ReplayOptions
from rljax.learning.families.rollout_options import RolloutOptions
from rljax.learning.model import Model
from rljax.learning.objective import Loss
from rljax.learning.options.agent_options import AgentOptions
from rljax.learning.options.marks import Traced
from rljax.learning.state import Report, State, Task

_ON_VALUES = DQN, C51, QRDQN, IQN, Rainbow, BTR, PQN, TabularQ
_ON_POLICIES = DDPG, TD3, TD3BC, SAC, FlashSAC, DrQV2, PPO, A2C, Reinforce
AGENTS: dict[str, type[AgentOptions]] = {agent.name: agent for agent in _ON_VALUES + _ON_POLICIES}

__all__ = [
    "A2C",
    "AGENTS",
    "BTR",
    "C51",
    "DDPG",
    "DQN",
    "IQN",
    "PPO",
    "PQN",
    "QRDQN",
    "SAC",
    "TD3",
    "TD3BC",
    "Agent",
    "AgentOptions",
    "Bound",
    "Choice",
    "DrQV2",
    "FlashSAC",
    "Hyper",
    "Loss",
    "Model",
    "Observed",
    "Rainbow",
    "Reinforce",
    "ReplayOptions",
    "Report",
    "RolloutOptions",
    "State",
    "TabularQ",
    "Task",
    "Term",
    "Traced",
    "require_actions",
    "torso",
]
