"""FlashSAC (Kim et al., 2026), which is a choice of SAC's options."""

from rljax.agents.sac import SAC
from rljax.learning.families.atoms import Atoms
from rljax.learning.families.critic_options import Delay
from rljax.options import Positive, SmallCount


class FlashSAC(SAC):
    """SAC with categorical critics, residual torsos of unit norm, and held noise."""

    name = "flashsac"

    categorical: bool = True
    """Critics learn the distribution of returns, on evenly spaced atoms."""
    num_atoms: Atoms = 101
    """Returns that the distribution can take."""
    residual: bool = True
    """Each of hidden_sizes is a residual block with BatchNorm, in place of a dense layer."""
    unit_norm: bool = True
    """After each step, rescale every unit's incoming weights to norm 1."""
    noise_hold: SmallCount = 16
    """Hold exploration noise for up to so many steps: k of them in proportion to 1 / k²."""
    policy_delay: Delay = 2
    """Critic updates for each update of the actor and the temperature."""
    target_sigma: Positive | None = 0.15
    """Aim for the entropy of a Gaussian with this deviation, unless target_entropy is set."""
    smooth_log_std: bool = True
    """Squash the log standard deviation into -10 to 2, in place of clipping it to -20 to 2."""
