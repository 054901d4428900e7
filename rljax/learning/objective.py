"""What an update descends: the agent's loss, or the user's in its place."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
from jax import Array

from rljax import losses
from rljax.errors import UsageError
from rljax.learning.custom.custom_loss import CustomLoss, checked
from rljax.learning.state import Metrics, Report, joined


class Loss(NamedTuple):
    """What an agent's loss function returns.

    Attributes:
        each: The loss of each sample, `[batch]`.
        metrics: Numbers whose means are logged: scalars, or one for each sample.
        priority: Each sample's, for prioritised replay. None uses its loss.
        diagnostics: More such numbers, which are logged as those of a `Report` are.
    """

    each: Array
    metrics: Metrics = {}  # noqa: RUF012
    priority: Any = None
    diagnostics: Metrics = {}  # noqa: RUF012


# Takes the online networks. An agent with several parts has a dict of these, by part.
LossFunction = Callable[[Any], Loss]


def objective(
    standard: LossFunction | Mapping[str, LossFunction],
    part: str,
    custom: CustomLoss | None,
    inputs: dict[str, Any],
) -> Loss:
    """The loss of `part`. A `custom` one may ask for any of `inputs`."""
    online, shape = inputs["online"], inputs["batch"].weight.shape
    if not isinstance(standard, Mapping):
        own = standard(online)
        offered: Any = own.each
    else:
        # The part's own loss goes last, because a network's last pass sets its statistics.
        others = [x for x in standard if x != part and custom and "standard" in custom.wanted]
        offered = {name: standard[name](online).each for name in others}
        own = standard[part](online)
        offered[part] = own.each
    if custom is None:
        return own

    each, metrics = custom(inputs | {"standard": offered})
    if isinstance(standard, Mapping):
        if not (isinstance(each, Mapping) and each and each.keys() <= standard.keys()):
            raise UsageError(
                f"{custom.label} should return a dict with a loss for one or more of "
                f"{', '.join(standard)}. The others keep their own."
            )
        each = each.get(part, own.each)
    metrics = {name: checked(custom.label, name, x, shape, ()) for name, x in metrics.items()}
    each = checked(custom.label, "a loss", each, shape)
    return Loss(each, joined(own.metrics, metrics), diagnostics=own.diagnostics)


def averaged(loss: Loss, weight: Array) -> tuple[Array, Report]:
    """The weighted mean of the loss, and the means of all that it logs, both without stand-ins."""

    def mean(x: Array) -> Array:
        return losses.masked_mean(x, weight > 0) if x.ndim else x

    metrics, diagnostics = jax.tree.map(mean, (loss.metrics, loss.diagnostics))
    return mean(loss.each * weight), Report(metrics=metrics, diagnostics=diagnostics)
