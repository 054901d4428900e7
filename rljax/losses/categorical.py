"""Returns as probabilities on fixed atoms (Bellemare et al., 2017).

Atoms are `[atoms]`, and increase. Logits are `[*batch, actions, atoms]`.
"""

import math

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from rljax.losses import actions
from rljax.losses.jitting import compiled, held
from rljax.shapes import check_axes, check_shapes, check_shapes_or_scalars, check_shapes_or_shared


@compiled
def categorical_l2_project(z_p: Array, probs: Array, z_q: Array) -> Array:
    """Share the mass `probs` at each point of `z_p` between its two neighbours among `z_q`.

    The result is `[*batch, atoms]`. Gradients flow through it.

    Args:
        z_p: Where the mass lies, `[*batch, points]` or `[points]`.
        probs: The mass at each point, `[*batch, points]`.
        z_q: The atoms, `[atoms]`, which increase but need not be evenly spaced.
    """
    check_axes(("atoms",), z_q=z_q)
    check_shapes_or_shared(probs.shape, z_p=z_p)
    if len(z_q) == 1:
        return probs.sum(-1, keepdims=True)

    batch = probs.shape[:-1]
    points = jnp.broadcast_to(z_p, probs.shape).clip(z_q[0], z_q[-1])
    below = _gap(*lax.stop_gradient((points, z_q)))
    upward = probs * ((points - z_q[below]) / jnp.diff(z_q)[below]).clip(0, 1)
    # All samples' atoms lie end to end, and each point adds its two shares as one window.
    starts = below + len(z_q) * jnp.arange(math.prod(batch), dtype=below.dtype).reshape(*batch, 1)
    total = lax.scatter_add(
        jnp.zeros(math.prod(batch) * len(z_q), upward.dtype),
        starts.reshape(-1, 1),
        jnp.stack([probs - upward, upward], -1).reshape(-1, 2),
        lax.ScatterDimensionNumbers((1,), (), (0,)),
        mode="promise_in_bounds",
    )
    return total.reshape(*batch, len(z_q))


def _gap(points: Array, atoms: Array) -> Array:
    """Which gap between atoms holds each point. Even spacing, the usual kind, needs no search."""
    scale = (len(atoms) - 1) / (atoms[-1] - atoms[0])
    found = lax.cond(
        jnp.abs((atoms - atoms[0]) * scale - jnp.arange(len(atoms))).max() < 2e-5,
        lambda: ((points - atoms[0]) * scale).astype(jnp.int32),
        lambda: jnp.searchsorted(atoms, points, side="right") - 1,
    )
    return found.clip(0, len(atoms) - 2).astype(jnp.uint32)


@compiled
def categorical_mean(atoms: Array, logits: Array) -> Array:
    """The expected return of each distribution.

    Args:
        atoms: The return that each atom stands for, `[atoms]`.
        logits: The distributions' logits, `[..., atoms]`.
    """
    check_shapes(logits.shape[-1:], atoms=atoms)
    weights = jnp.exp(logits - lax.stop_gradient(logits.max(-1, keepdims=True)))
    return (weights * jnp.broadcast_to(atoms, logits.shape)).sum(-1) / weights.sum(-1)


@compiled
def hl_gauss_loss(atoms: Array, logits: Array, target: Array, sigma: ArrayLike = 0.75) -> Array:
    """Regression as classification: the cross-entropy to a histogram of a Gaussian at `target`.

    Each atom is the middle of a bin (Imani and White, 2018; Farebrother et al., 2024). A target
    beyond the atoms counts as the nearest. Only `logits` gets a gradient.

    Args:
        atoms: The value that each bin stands for, evenly spaced and increasing, `[atoms]`.
        logits: The prediction's logits, `[*batch, atoms]`.
        target: The value to predict, `[*batch]`.
        sigma: The Gaussian's standard deviation, in bins, a scalar.
    """
    check_shapes(logits.shape[-1:], atoms=atoms)
    check_shapes(logits.shape[:-1], target=target)
    check_shapes((), sigma=sigma)
    last = len(atoms) - 1
    place = (last * (target - atoms[0]) / (atoms[-1] - atoms[0])).clip(0, last)
    edges = jnp.expand_dims(jnp.arange(last + 2) - 0.5, range(place.ndim))
    mass = jnp.diff(lax.erf((edges - place[..., None]) / (math.sqrt(2) * sigma)))
    probs = lax.stop_gradient(mass / mass.sum(-1, keepdims=True))
    return -(probs * actions.log_policy(logits, None)).sum(-1)


@compiled
def categorical_q_learning(
    q_atoms_tm1: Array,
    q_logits_tm1: Array,
    a_tm1: Array,
    r_t: Array,
    discount_t: ArrayLike,
    q_atoms_t: Array,
    q_logits_t: Array,
    stop_target_gradients: bool = True,
    *,
    legal_t: Array | None = None,
) -> Array:
    """The cross-entropy of C51. Only `q_logits_tm1` gets a gradient.

    Args:
        q_atoms_tm1: The atoms of `q_logits_tm1`, increasing, `[atoms]`.
        q_logits_tm1: Logits of the state that was left, `[*batch, actions, atoms]`.
        a_tm1: The action taken there, as an integer, `[*batch]`.
        r_t: The reward, `[*batch]`.
        discount_t: Gamma, or 0 where the episode terminated, `[*batch]` or a scalar.
        q_atoms_t: The atoms of `q_logits_t`, `[atoms]`.
        q_logits_t: Logits of the next state, `[*batch, actions, atoms]`.
        stop_target_gradients: Whether to keep gradients out of the target.
        legal_t: The next state's legal actions, `[*batch, actions]`. None allows all.
    """
    check_axes((*q_logits_tm1.shape[:-1], "atoms"), q_logits_t=q_logits_t)
    check_shapes(q_logits_t.shape[-1:], q_atoms_t=q_atoms_t)
    transition = q_atoms_tm1, q_logits_tm1, a_tm1, r_t, discount_t, q_atoms_t, q_logits_t
    return categorical_double_q_learning(
        *transition, categorical_mean(q_atoms_t, q_logits_t), stop_target_gradients, legal_t=legal_t
    )


@compiled
def categorical_double_q_learning(
    q_atoms_tm1: Array,
    q_logits_tm1: Array,
    a_tm1: Array,
    r_t: Array,
    discount_t: ArrayLike,
    q_atoms_t: Array,
    q_logits_t: Array,
    q_t_selector: Array,
    stop_target_gradients: bool = True,
    *,
    legal_t: Array | None = None,
) -> Array:
    """`categorical_q_learning`, with the next action chosen by other Q-values.

    Args:
        q_atoms_tm1: The atoms of `q_logits_tm1`, increasing, `[atoms]`.
        q_logits_tm1: Logits of the state that was left, `[*batch, actions, atoms]`.
        a_tm1: The action taken there, as an integer, `[*batch]`.
        r_t: The reward, `[*batch]`.
        discount_t: Gamma, or 0 where the episode terminated, `[*batch]` or a scalar.
        q_atoms_t: The atoms of `q_logits_t`, `[atoms]`.
        q_logits_t: Logits of the next state, `[*batch, actions, atoms]`.
        q_t_selector: Q-values that choose the next action, `[*batch, actions]`.
        stop_target_gradients: Whether to keep gradients out of the target.
        legal_t: The next state's legal actions, `[*batch, actions]`. None allows all.
    """
    batch, q_shape = q_logits_tm1.shape[:-2], q_logits_tm1.shape[:-1]
    check_axes((*batch, "actions", "atoms"), q_logits_tm1=q_logits_tm1)
    check_axes((*q_shape, "atoms"), q_logits_t=q_logits_t)
    check_shapes(q_logits_tm1.shape[-1:], q_atoms_tm1=q_atoms_tm1)
    check_shapes(q_logits_t.shape[-1:], q_atoms_t=q_atoms_t)
    check_shapes(q_shape, q_t_selector=q_t_selector, legal_t=legal_t)
    check_shapes(batch, a_tm1=a_tm1, r_t=r_t)
    check_shapes_or_scalars(batch, discount_t=discount_t)

    logits_t = actions.pick(q_logits_t, actions.best_action(q_t_selector, legal_t), -2)
    probs_t = jax.nn.softmax(actions.zero_if_stuck(logits_t, legal_t))
    atoms_t = actions.zero_if_stuck(jnp.broadcast_to(q_atoms_t, probs_t.shape), legal_t)
    points = r_t[..., None] + jnp.broadcast_to(discount_t, batch)[..., None] * atoms_t
    target = held(categorical_l2_project(points, probs_t, q_atoms_tm1), stop_target_gradients)
    return -(target * actions.log_policy(actions.pick(q_logits_tm1, a_tm1, -2), None)).sum(-1)
