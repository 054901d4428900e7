"""Multi-step returns. Arrays are `[time, *batch]`. Gradients flow through them unless stopped.

Where `truncated_t`, and at the last step, the trace is cut: the return is `r_t + discount_t * v_t`.
"""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from rljax.losses import actions
from rljax.losses.jitting import compiled, held
from rljax.shapes import check_shapes, check_shapes_or_scalars


def backwards(step: Callable[..., Array], after_the_end: Array, *terms: ArrayLike) -> Array:
    """`x[t] = step(x[t + 1], *terms at t)`. A scalar term is the same at every step."""

    def one_step(later: Array, varying: list) -> tuple[Array, Array]:
        now = (term if x is None else x for term, x in zip(terms, varying, strict=True))
        return (step(later, *now),) * 2

    start = after_the_end.astype(jnp.result_type(*terms, float))
    varying = [term if jnp.ndim(term) else None for term in terms]
    return lax.scan(one_step, start, varying, reverse=True)[1]


def accumulate(own: Array, carried: ArrayLike) -> Array:
    """`x[t] = own[t] + carried[t] * x[t + 1]`, with nothing after the end."""
    zeros = jnp.zeros(own.shape[1:])
    return backwards(lambda later, own, carried: own + carried * later, zeros, own, carried)


def cut(trace: ArrayLike, truncated_t: Array | None) -> Array:
    return jnp.asarray(trace) if truncated_t is None else jnp.where(truncated_t, 0, trace)


def followed(trace: ArrayLike, like: Array, truncated_t: Array | None) -> Array:
    """`trace` at each step of `like` whose return goes on into the next step's, and else 0."""
    last = lax.broadcasted_iota(jnp.int32, like.shape, 0) == len(like) - 1
    return jnp.where(last, 0, cut(trace, truncated_t))


@compiled
def lambda_returns(
    r_t: Array,
    discount_t: ArrayLike,
    v_t: Array,
    lambda_: ArrayLike = 1.0,
    stop_target_gradients: bool = False,
    *,
    truncated_t: Array | None = None,
) -> Array:
    """The lambda-return from each step (Sutton and Barto, 2018).

    Args:
        r_t: The reward, `[time, *batch]`.
        discount_t: Gamma, or 0 where the episode terminated, `[time, *batch]` or a scalar.
        v_t: The value of the next state, `[time, *batch]`.
        lambda_: The trace's decay, from 0 to 1, `[time, *batch]` or a scalar.
        stop_target_gradients: Whether to keep gradients out of the result.
        truncated_t: Whether the step was truncated, which cuts the trace, `[time, *batch]`.
    """
    check_shapes(r_t.shape, v_t=v_t, truncated_t=truncated_t)
    check_shapes_or_scalars(r_t.shape, discount_t=discount_t, lambda_=lambda_)

    def step(later: Array, reward: Array, discount: Array, value: Array, trace: Array) -> Array:
        return reward + discount * ((1 - trace) * value + trace * later)

    returns = backwards(step, v_t[-1], r_t, discount_t, v_t, cut(lambda_, truncated_t))
    return held(returns, stop_target_gradients)


@compiled
def discounted_returns(
    r_t: Array,
    discount_t: ArrayLike,
    v_t: ArrayLike,
    stop_target_gradients: bool = False,
    *,
    truncated_t: Array | None = None,
) -> Array:
    """The discounted sum of the rewards from each step, which bootstraps only at a cut.

    Without `truncated_t`, `v_t` may also be just the last step's, `[*batch]`.

    Args:
        r_t: The reward, `[time, *batch]`.
        discount_t: Gamma, or 0 where the episode terminated, `[time, *batch]` or a scalar.
        v_t: The value of the next state, `[time, *batch]` or a scalar.
        stop_target_gradients: Whether to keep gradients out of the result.
        truncated_t: Whether the step was truncated, which cuts the trace, `[time, *batch]`.
    """
    only_last = truncated_t is None and jnp.ndim(v_t) < r_t.ndim
    check_shapes_or_scalars(r_t.shape[1:] if only_last else r_t.shape, v_t=v_t)
    values = jnp.broadcast_to(v_t, r_t.shape)
    return lambda_returns(
        r_t, discount_t, values, 1.0, stop_target_gradients, truncated_t=truncated_t
    )


@compiled
def n_step_bootstrapped_returns(
    r_t: Array,
    discount_t: ArrayLike,
    v_t: Array,
    n: int,
    lambda_t: ArrayLike = 1.0,
    stop_target_gradients: bool = False,
    *,
    truncated_t: Array | None = None,
) -> Array:
    """The lambda-return from each step, over at most `n` rewards.

    Args:
        r_t: The reward, `[time, *batch]`.
        discount_t: Gamma, or 0 where the episode terminated, `[time, *batch]` or a scalar.
        v_t: The value of the next state, `[time, *batch]`.
        n: The most rewards before the bootstrap, a Python integer of at least 1.
        lambda_t: The trace's decay, from 0 to 1, `[time, *batch]` or a scalar.
        stop_target_gradients: Whether to keep gradients out of the result.
        truncated_t: Whether the step was truncated, which cuts the trace, `[time, *batch]`.
    """
    check_shapes(r_t.shape, v_t=v_t, truncated_t=truncated_t)
    check_shapes_or_scalars(r_t.shape, discount_t=discount_t, lambda_t=lambda_t)
    if n < 1:
        raise ValueError(f"n is {n}, but should be at least 1.")
    n, length, trace = min(n, len(r_t)), len(r_t), followed(lambda_t, r_t, truncated_t)
    padding = [(0, n - 1)] + [(0, 0)] * (r_t.ndim - 1)
    one_step, own, carried = (
        jnp.pad(x, padding)
        for x in (r_t + discount_t * v_t, r_t + discount_t * (1 - trace) * v_t, discount_t * trace)
    )

    def prepend(later: Array, ahead: Array) -> tuple[Array, None]:
        now = [lax.dynamic_slice_in_dim(x, ahead, length) for x in (own, carried)]
        return now[0] + now[1] * later, None

    returns = one_step[n - 1 :].astype(jnp.result_type(own, carried))
    returns, _ = lax.scan(prepend, returns, jnp.arange(n - 1), reverse=True, unroll=8)
    return held(returns, stop_target_gradients)


@compiled
def q_lambda(
    q_tm1: Array,
    a_tm1: Array,
    r_t: Array,
    discount_t: ArrayLike,
    q_t: Array,
    lambda_: ArrayLike,
    stop_target_gradients: bool = True,
    *,
    truncated_t: Array | None = None,
    legal_t: Array | None = None,
) -> Array:
    """TD error of Q(lambda) (Peng and Williams, 1996). Only `q_tm1` gets a gradient.

    Args:
        q_tm1: Q-values of the state that was left, `[time, *batch, actions]`.
        a_tm1: The action taken there, as an integer, `[time, *batch]`.
        r_t: The reward, `[time, *batch]`.
        discount_t: Gamma, or 0 where the episode terminated, `[time, *batch]` or a scalar.
        q_t: Q-values of the next state, `[time, *batch, actions]`.
        lambda_: The trace's decay, from 0 to 1, `[time, *batch]` or a scalar.
        stop_target_gradients: Whether to keep gradients out of the target.
        truncated_t: Whether the step was truncated, which cuts the trace, `[time, *batch]`.
        legal_t: The next state's legal actions, `[time, *batch, actions]`. None allows all.
    """
    check_shapes(q_tm1.shape[:-1], a_tm1=a_tm1, r_t=r_t)
    check_shapes(q_tm1.shape, q_t=q_t, legal_t=legal_t)
    v_t = actions.best_value(q_t, legal_t)
    target = lambda_returns(
        r_t, discount_t, v_t, lambda_, stop_target_gradients, truncated_t=truncated_t
    )
    return target - actions.select(q_tm1, a_tm1)


@compiled
def truncated_generalized_advantage_estimation(
    r_t: Array,
    discount_t: ArrayLike,
    lambda_: ArrayLike,
    values: Array,
    stop_target_gradients: bool = False,
    *,
    truncated_t: Array | None = None,
    v_t: Array | None = None,
) -> Array:
    """Each step's advantage by GAE (Schulman et al., 2016).

    A step bootstraps from the next entry of `values`. If an env resets in the step that is
    truncated, that entry is of another episode: then pass `v_t`.

    Args:
        r_t: The reward, `[time, *batch]`.
        discount_t: Gamma, or 0 where the episode terminated, `[time, *batch]` or a scalar.
        lambda_: The trace's decay, from 0 to 1, `[time, *batch]` or a scalar.
        values: The value of each state, and of the one after the last, `[time + 1, *batch]`.
        stop_target_gradients: Whether to keep gradients out of the result.
        truncated_t: Whether the step was truncated, which cuts the trace, `[time, *batch]`.
        v_t: The values of the states that the steps reached, `[time, *batch]`.
    """
    check_shapes(r_t.shape, truncated_t=truncated_t, v_t=v_t)
    check_shapes((len(r_t) + 1, *r_t.shape[1:]), values=values)
    check_shapes_or_scalars(r_t.shape, discount_t=discount_t, lambda_=lambda_)
    errors = r_t + discount_t * (values[1:] if v_t is None else v_t) - values[:-1]
    return held(accumulate(errors, discount_t * cut(lambda_, truncated_t)), stop_target_gradients)
