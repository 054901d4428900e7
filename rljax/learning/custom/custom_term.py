"""An extra term of an agent's loss, with parameters of its own."""

import re
from collections.abc import Iterable
from typing import Any, ClassVar

import flax.linen as nn

from rljax.errors import UsageError, did_you_mean
from rljax.learning.custom.calls import parsed, respelled, spelled
from rljax.learning.custom.custom_network import make_network, recipe
from rljax.references import reference, signature_of

INPUTS = "batch", "online", "target", "key", "step", "spec", "torso", "train"
_MOST_LATER_STEPS = 1_000


class Term(nn.Module):
    """A flax module whose `__call__` returns a loss for each sample, and perhaps a dict of metrics.

    The names of that method's parameters say what it gets: any of `batch`, `online`, `target`,
    `key`, `step`, `spec`, `torso` and `train`. Its gradients reach its own parameters and `online`.
    A method `reward`, which asks in the same way, gives each of a batch of single steps an
    intrinsic reward.

    Attributes:
        later_steps: How many single steps, from each transition's start on, `batch.later` holds.
    """

    later_steps: ClassVar[int] = 0
    strength: ClassVar[str] = "intrinsic_strength"  # the agent's option that scales its reward

    @property
    def pays(self) -> bool:
        """Whether it has a `reward`."""
        return hasattr(type(self), "reward")


def make_term(term: Any) -> Term:
    """From an instance, a class, or the text of one."""
    made, arguments = parsed(term, "term")
    if not (isinstance(made, Term) or (isinstance(made, type) and issubclass(made, Term))):
        raise UsageError(f"The term {reference(made)} should be a subclass of rljax.agents.Term.")
    module: Any = make_network(made, arguments, "its arguments")
    if not (isinstance(module.later_steps, int) and 0 <= module.later_steps <= _MOST_LATER_STEPS):
        raise UsageError(f"later_steps of {reference(made)} should be 0 to {_MOST_LATER_STEPS:,}.")
    if not callable(module):
        raise UsageError(f"The term {reference(made)} needs a `__call__` that returns its loss.")
    for method in "__call__", *["reward"] * module.pays:
        arguments_of(module, method)
    return module


def by_name(terms: Iterable[Term]) -> dict[str, Term]:
    """Their metrics and weights go by their classes' names, in snake case."""
    named: dict[str, Term] = {}
    for term in terms:
        name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", type(term).__name__).lower()
        if name in named:
            raise UsageError(f"Two terms are called {name}. Give one a class of its own.")
        named[name] = term
    return named


def stored_term(term: Any) -> str:
    """The text that makes the same module again, or says that nothing can."""
    if isinstance(term, str):
        return respelled(term, "term")
    name, arguments = recipe(term, {})
    return name if ":<" in name else spelled(name, arguments)


def arguments_of(term: Term, method: str) -> list[str]:
    """The inputs that this method asks for."""
    _, *parameters = signature_of(getattr(type(term), method)).parameters.values()
    for parameter in parameters:
        if parameter.name not in INPUTS and parameter.default is parameter.empty:
            raise UsageError(
                f"{type(term).__name__}.{method} asks for {parameter.name!r}, which is no input "
                f"of a term.{did_you_mean(parameter.name, INPUTS)}"
            )
    return [parameter.name for parameter in parameters if parameter.name in INPUTS]
