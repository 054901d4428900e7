"""Beyond The Rainbow (Clark et al., 2025), which is a choice of IQN's options."""

from rljax.agents.iqn import IQN
from rljax.agents.qrdqn import Quantiles
from rljax.learning.families.replay_options import Steps
from rljax.learning.options.agent_options import Encoder, EncoderWidth, PoolSize
from rljax.learning.options.marks import Scheduled


class BTR(IQN):
    """Munchausen IQN with Rainbow's parts, on a wide IMPALA encoder with spectral norm."""

    name = "btr"

    encoder: Encoder = "impala"
    """The convolutions for images. small is that of data-efficient Rainbow."""
    encoder_width: EncoderWidth = 2.0
    """Multiplies the channels of each of those convolutions."""
    spectral_norm: bool = True
    """Divide the kernels of impala's residual blocks by their largest singular value."""
    pool_size: PoolSize | None = 6
    """Max-pool the encoder's output to this height and width, whatever the picture's size."""
    dueling: bool = True
    """Learn a state value and advantages apart."""
    separate_streams: bool = True
    """Give the value and the advantages each a last hidden layer of its own."""
    noisy: bool = True
    """Explore through learned noise on the dense layers' weights."""
    noisy_only: bool = False
    """Explore through that noise alone. Otherwise exploration applies on top of it."""
    prioritized: bool = True
    """Replay transitions more often the worse they fit."""
    n_step: Scheduled[Steps] = 3
    """Rewards that a target sums before it bootstraps."""
    munchausen: bool = True
    """Add the action's scaled log-probability to a soft target."""
    munchausen_online: bool = True
    """Take that log-probability from the online network, which saves a pass of the target."""
    num_quantiles: Quantiles = 8
    """Fractions drawn for each prediction, and again for each target."""
    policy_quantiles: Quantiles = 8
    """Evenly spaced fractions whose mean is an action's value when acting."""
