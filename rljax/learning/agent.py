"""What the loop asks of an agent."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from chex import ArrayTree, PRNGKey
from jax import Array

from rljax.hyper import Hyper
from rljax.learning.model import Model
from rljax.learning.state import Report, State
from rljax.replay import Sampler, Transition


class Observed(NamedTuple):
    """What an agent acts on, for a batch of envs.

    Attributes:
        observation: `[batch, stack, *frame]`, or a pytree of such arrays.
        first: Whether it is an episode's first, `[batch]`.
        carry: What each env's last `Choice` passed on, `[batch, carry_size]`. At first zeros.
    """

    observation: Any
    first: Array
    carry: Array


class Choice(NamedTuple):
    """What an agent does, for a batch of envs.

    Attributes:
        action: Indices from 0, or flat vectors in [-1, 1].
        value: The state's value, `[batch]`. `act` may leave it out.
        carry: What to pass to the next step, such as memory or noise. None leaves it as it is.
        extras: Arrays to store beside the action, which a batch then has.
    """

    action: Array
    value: Any = None
    carry: Any = None
    extras: Any = ()


class Agent(ABC):
    """An algorithm for one seed, as pure functions.

    A round of learning is `prepare`, then `update` on each of the `sampler`'s batches, then
    `finish`. Each env carries `carry_size` floats from step to step. If the agent is `recurrent`,
    its greedy policy needs them too.
    """

    model: Model
    sampler: Sampler
    carry_size: int = 0
    recurrent: bool = False

    def init(self, weights: dict[str, Any] | None, hyper: Hyper, key: PRNGKey) -> State:
        """The state before any learning.

        Args:
            weights: Those to begin with, as in `State.weights`, or None to draw them.
            hyper: The traced options.
            key: A random key.
        """
        return self.model.init(weights, hyper, key)

    @abstractmethod
    def act(self, params: Any, observed: Observed, hyper: Hyper, key: PRNGKey) -> Choice:
        """The actions to train with, which explore.

        Args:
            params: The state's.
            observed: What the envs show.
            hyper: The traced options.
            key: A random key.
        """

    @abstractmethod
    def greedy(self, params: Any, observed: Observed) -> Choice:
        """The best action by `params` for what is `observed`, with the state's value."""

    def sample(self, params: Any, observed: Observed, key: PRNGKey) -> Choice:
        """As `greedy`, of `params` and `observed`, but a stochastic policy draws with `key`."""
        return self.greedy(params, observed)

    def prepare(
        self, state: State, experience: Any, hyper: Hyper, keys: Array
    ) -> tuple[State, ArrayTree]:
        """The state, and what several updates share the work of, such as targets or advantages.

        Args:
            state: The agent's.
            experience: From replay, the round's transitions as one batch, and else a `Rollout`.
                What is prepared has the same leading axes.
            hyper: The traced options.
            keys: Two random keys.
        """
        return state, ()

    @abstractmethod
    def update(
        self, state: State, batch: Transition, prepared: Any, hyper: Hyper, key: PRNGKey
    ) -> tuple[State, Report]:
        """One gradient step.

        Args:
            state: The agent's.
            batch: The transitions to learn from.
            prepared: Their share of what `prepare` gave.
            hyper: The traced options.
            key: A random key.
        """

    def finish(
        self, state: State, batch: Transition, prepared: Any, hyper: Hyper, key: PRNGKey
    ) -> tuple[State, Report]:
        """What follows a round's updates, such as a delayed actor's step or a target's move.

        Args:
            state: The agent's.
            batch: That of the last update.
            prepared: Its share of what `prepare` gave.
            hyper: The traced options.
            key: A random key.
        """
        return state, Report()
