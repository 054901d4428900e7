"""The options of agents with continuous actions and critics that learn from replay."""

from collections.abc import Mapping
from typing import Annotated, Any

import jax
import jax.numpy as jnp
from chex import PRNGKey
from jax import Array
from pydantic import Field, JsonValue

from rljax.envs import ContinuousActions
from rljax.exploration import gaussian, held_gaussian
from rljax.hyper import Hyper
from rljax.learning.agent import Observed
from rljax.learning.architecture import require_actions
from rljax.learning.families.atoms import AtomOptions
from rljax.learning.families.replay_options import ReplayOptions
from rljax.learning.options.agent_options import ALL_PARTS, OWN_NETWORK, OWN_RATE, LayerSizes
from rljax.learning.options.marks import DEFINING, Traced, needs, of_loss, unused
from rljax.learning.state import Task
from rljax.options import Count, NonNegative, Positive, Share, SmallCount, Whole

Critics = Annotated[Count, Field(le=32)]
Delay = Annotated[Count, Field(le=64)]

_OWN_CRITIC = unused("beside critic_network", lambda options: options.critic_network is not None)
_CATEGORICAL = unused("on categorical critics", lambda options: options.has_atoms)
_RESIDUAL = unused("on residual blocks, which have BatchNorm", lambda options: options.residual)


class ActorCriticOptions(AtomOptions, ReplayOptions):
    """The options of an actor that climbs its critics."""

    replaceable = (*ALL_PARTS, "critic_network")
    atoms_switch = "categorical"

    critic_learning_rate: Annotated[Traced[Positive | None], OWN_RATE] = None
    """The critic's own learning rate. none uses learning_rate."""
    critic_hidden_sizes: Annotated[LayerSizes | None, _OWN_CRITIC] = None
    """The critic's own layer widths. none uses hidden_sizes, or 256 after your own network."""
    critic_layer_norm: Annotated[bool, DEFINING, OWN_NETWORK, _OWN_CRITIC, _RESIDUAL] = False
    """Normalise the critic's hidden layers, even without layer_norm."""
    critic_weight_decay: NonNegative = 0.0
    """Strength of an L2 penalty on the critic's parameters."""
    action_layer: Annotated[Whole, OWN_NETWORK, _OWN_CRITIC] = 0
    """Hidden layers of the critic that come before the action joins."""
    critic_network: Any = None
    """module:name of a flax module that turns an observation and an action into features."""
    critic_network_options: Annotated[
        dict[str, JsonValue], unused("without critic_network", lambda o: o.critic_network is None)
    ] = Field(default_factory=dict)
    """Arguments for that module's constructor."""
    shared_encoder: Annotated[bool, DEFINING] = False
    """One set of convolutions, or your network, serves actor and critics. The critics train it."""
    bottleneck: Annotated[SmallCount | None, DEFINING, needs("shared_encoder")] = None
    """The actor and each critic begin by narrowing that encoder's features to so many."""
    residual: Annotated[bool, DEFINING] = False
    """Each of hidden_sizes is a residual block with BatchNorm, in place of a dense layer."""
    residual_expansion: Annotated[Count, Field(le=64), DEFINING, needs("residual")] = 4
    """How many times wider such a block is inside."""
    unit_norm: Annotated[bool, DEFINING] = False
    """After each step, rescale every unit's incoming weights to norm 1."""
    categorical: Annotated[bool, DEFINING, _OWN_CRITIC] = False
    """Critics learn the distribution of returns, on evenly spaced atoms."""
    noise_hold: Annotated[SmallCount, DEFINING] = 1
    """Hold exploration noise for up to so many steps: k of them in proportion to 1 / k²."""
    num_critics: Annotated[Critics, DEFINING] = 2
    """Critics that learn side by side."""
    target_critics: Annotated[Critics | None, DEFINING] = None
    """So many of them, drawn at random, give a target by their lowest value. none takes all."""
    huber_delta: Annotated[Traced[Positive | None], DEFINING, of_loss(), _CATEGORICAL] = None
    """The critics' errors beyond this count linearly. none gives the squared error."""
    tau: Traced[Share] = 0.005
    """How far the target networks move towards the online ones at each move."""

    @property
    def has_atoms(self) -> bool:
        return self.categorical and self.critic_network is None

    def implied_by(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Plain critics, where no atoms are known to span the returns or the loss needs them."""
        implied, loss = super().implied_by(given), self.custom_loss()
        has_range = self.normalize_rewards or given.keys() & {"v_min", "v_max"}
        needs_values = given.get("huber_delta") or (loss and "standard" not in loss.wanted)
        if needs_values or not has_range:
            return implied | {"categorical": False}
        return implied

    def held_size(self, task: Task) -> int:
        """What each env of `task` carries for `unit_noise`."""
        size = require_actions(self, task.spec, ContinuousActions).size
        return size + 1 if self.noise_hold > 1 else 0

    def unit_noise(self, task: Task, observed: Observed, key: PRNGKey) -> tuple[Array, Any]:
        """Standard normal noise from `key` for the envs `observed` on `task`, and their carry."""
        if self.noise_hold > 1:
            return held_gaussian(key, observed.carry, observed.first, self.noise_hold)
        size = require_actions(self, task.spec, ContinuousActions).size
        return gaussian(key, (len(observed.first), size), 1.0), None

    def warm_up(self, task: Task, action: Array, hyper: Hyper, key: PRNGKey) -> Array:
        """`action`, or one drawn with `key` while `warming_up` on `task` at `hyper`."""
        uniform = jax.random.uniform(key, action.shape, jnp.float32, -1, 1)
        return jnp.where(self.warming_up(task, hyper), uniform, action)
