"""Pure loss functions over any leading batch shape, with one value per sample.

Names carry time: a transition goes from `tm1` to `t`. `discount_t` is 0 where the episode
terminated and gamma elsewhere, also where it was only truncated; it may be a scalar.
"""

from rljax.losses.policy import dpg_loss
from rljax.losses.regression import huber_loss, l2_loss, masked_mean
from rljax.losses.returns import lambda_returns
from rljax.losses.value import double_q_learning, q_learning, select, td_learning

__all__ = [
    "double_q_learning",
    "dpg_loss",
    "huber_loss",
    "l2_loss",
    "lambda_returns",
    "masked_mean",
    "q_learning",
    "select",
    "td_learning",
]
