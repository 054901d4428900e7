"""A user's own changes to each batch, such as augmentation."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
from chex import PRNGKey

from rljax.errors import UsageError
from rljax.hyper import Hyper
from rljax.learning.custom.calls import parsed, respelled, spelled
from rljax.learning.custom.custom_network import is_data
from rljax.references import reference, signature_of
from rljax.replay import Transition
from rljax.replay.samplers import Transform
from rljax.secrets import with_variables
from rljax.trees import named

_INPUTS = "key", "step"


def make_transform(transform: Any) -> Callable[..., Transition]:
    """From a function, or the text of one."""
    made, arguments = parsed(transform, "transform")
    if not callable(made) or isinstance(made, type):
        raise UsageError(f"The transform {reference(made)} should be a function.")
    try:
        signature_of(made).bind("batch", **arguments | dict.fromkeys(_wanted(made)))
    except TypeError as error:
        raise UsageError(
            f"The transform {reference(made)} should take a batch, and may ask for key and step: "
            f"{error}."
        ) from None
    return partial(made, **with_variables(arguments)) if arguments else made


def stored_transform(transform: Any) -> str:
    """The text that makes the same function again, or says that nothing can."""
    if isinstance(transform, str):
        return respelled(transform, "transform")
    by_keywords = isinstance(transform, partial) and not transform.args
    if by_keywords and all(map(is_data, transform.keywords.values())):
        return spelled(reference(transform.func), transform.keywords)
    return reference(transform)


def chained(transforms: Sequence[Any]) -> Transform:
    """One after another, each with a key of its own."""
    functions = list(map(make_transform, transforms))

    def transform(batch: Transition, hyper: Hyper, key: PRNGKey) -> Transition:
        for index, function in enumerate(functions):
            offered = {"key": jax.random.fold_in(key, index), "step": hyper.step}
            changed = function(batch, **{name: offered[name] for name in _wanted(function)})
            _check_like(reference(function), changed, batch)
            batch = changed
        return batch

    return transform


def _wanted(function: Callable) -> list[str]:
    return [name for name in signature_of(function).parameters if name in _INPUTS]


def _check_like(label: str, changed: Any, batch: Transition) -> None:
    if not isinstance(changed, Transition) or named(changed).keys() != named(batch).keys():
        raise UsageError(f"{label} should return a batch like its own, as `batch._replace` does.")
    for (name, old), new in zip(named(batch).items(), jax.tree.leaves(changed), strict=True):
        if jax.numpy.shape(new) != old.shape:
            raise UsageError(
                f"{label} should leave {name} its shape {old.shape}, not {jax.numpy.shape(new)}."
            )
