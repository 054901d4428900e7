"""Identities, and what holds for every function, on seeded random input."""

import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from rljax import losses
from tests.harness import assert_trees_equal
from tests.losses import cases

PER_SAMPLE = [name for name in cases.FUNCTIONS if name != "masked_mean"]
MASKED = [name for name in cases.FUNCTIONS if cases.MASKS & set(cases.parameters(name))]
INDEXED = [
    n for n in cases.FUNCTIONS if cases.ACTIONS & set(cases.parameters(n)) and n != "dpg_loss"
]
EVERYTHING = *cases.MASKS, "truncated_t", "gamma", "w_t", "targets", "old_value", "sample_mask"
seeds = pytest.mark.parametrize("seed", range(5))


def assert_finite(tree):
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(tree))


def action_axis(key, array, mask):
    """Where an argument has one entry per action, or None."""
    if key in {*cases.MASKS, "fractions", "tau_q_tm1"} or np.ndim(array) < mask.ndim:
        return None
    return -2 if array.ndim > mask.ndim and "logits" in key else -1


@seeds
def test_the_ends_of_lambda_and_n_are_the_simpler_returns(seed):
    given = cases.arguments("lambda_returns", (3,), "truncated_t", seed=seed)
    one_step = given["r_t"] + given["discount_t"] * given["v_t"]
    whole = one_step.copy()
    for t in reversed(range(4)):
        onward = given["r_t"][t] + given["discount_t"][t] * whole[t + 1]
        whole[t] = np.where(given["truncated_t"][t], one_step[t], onward)
    for actual, expected in [
        (losses.lambda_returns(**given, lambda_=0), one_step),
        (losses.n_step_bootstrapped_returns(**given, n=1), one_step),
        (losses.lambda_returns(**given, lambda_=1), whole),
        (losses.n_step_bootstrapped_returns(**given, n=10**9), whole),
        (losses.discounted_returns(**given), whole),
    ]:
        assert_allclose(actual, expected, atol=1e-5)


@seeds
def test_gae_and_on_policy_vtrace_are_the_lambda_return_minus_the_value(seed):
    given = cases.arguments("vtrace", (3,), "truncated_t", "lambda_", seed=seed)
    value, _ = given.pop("v_tm1"), given.pop("rho_tm1")
    # A step reaches the next one's state, unless the env was reset in between.
    given["v_t"][:-1] = np.where(given["truncated_t"][:-1], given["v_t"][:-1], value[1:])
    expected = losses.lambda_returns(**given) - value
    values = np.concatenate([value, given["v_t"][-1:]])
    advantage = losses.truncated_generalized_advantage_estimation(values=values, **given)
    assert_allclose(advantage, expected, atol=1e-5)
    assert_allclose(losses.vtrace(value, rho_tm1=np.ones((5, 3)), **given), expected, atol=1e-5)


@seeds
def test_the_projection_keeps_the_mass_and_the_clipped_mean(seed):
    given = cases.arguments("categorical_l2_project", (50,), seed=seed)
    projected, atoms = np.array(losses.categorical_l2_project(**given)), given["z_q"]
    assert_allclose(projected.sum(-1), 1, atol=1e-6)
    mean = (given["probs"] * given["z_p"].clip(atoms[0], atoms[-1])).sum(-1)
    assert_allclose(projected @ atoms, mean, atol=1e-5)


def test_the_signed_transforms_undo_each_other_at_every_scale():
    x = np.float32([-1, 0, 1])[:, None] * np.logspace(-20, 20, 41, dtype=np.float32)
    assert_allclose(losses.signed_parabolic(losses.signed_hyperbolic(x)), x, rtol=1e-5)
    assert_allclose(jax.grad(losses.signed_hyperbolic)(0.0), 0.501)


def test_discounted_returns_take_just_the_last_value_unless_an_episode_may_be_cut():
    rewards, last = np.ones((2, 3)), np.array([0.0, 4.0, 8.0])
    assert_allclose(losses.discounted_returns(rewards, 0.5, last), [[1.5, 2.5, 3.5], [1, 3, 5]])
    with pytest.raises(ValueError, match="v_t has shape"):
        losses.discounted_returns(rewards, 0.5, last, truncated_t=rewards > 0)


@pytest.mark.parametrize("name", PER_SAMPLE)
def test_any_batch_shape_equals_vmap_over_single_samples(name):
    given, axis = cases.arguments(name, (2, 3), *EVERYTHING), int(name in cases.OVER_TIME)
    shared = {key: x for key, x in given.items() if key in cases.ATOMS or not np.ndim(x)}
    own = {key: x for key, x in given.items() if key not in shared}

    def function(arrays):
        return getattr(losses, name)(**arrays, **shared)

    mapped = jax.vmap(jax.vmap(function, axis, axis), axis, axis)
    assert_trees_equal(*jax.jit(lambda own: (function(own), mapped(own)))(own), 1e-5)


@pytest.mark.parametrize("name", MASKED)
def test_masked_actions_never_matter(name):
    given = cases.arguments(name, (6,), *cases.MASKS)
    legal, masks = np.array([False, True, False, True]), cases.MASKS & set(given)
    mask = np.broadcast_to(legal, given[min(masks)].shape)
    spoiled, without = given | dict.fromkeys(masks, mask), {}
    for key, x in given.items():
        if key in cases.ACTIONS:
            without[key], spoiled[key] = x % 2, x % 2 * 2 + 1
        elif axis := action_axis(key, x, mask):
            without[key] = np.compress(legal, x, axis)
            np.moveaxis(x, axis, 0)[0], np.moveaxis(x, axis, 0)[2] = np.nan, np.inf
            if key in ("pi_t", "probs_a_t"):
                without[key] /= without[key].sum(-1, keepdims=True)
        elif key not in masks:
            without[key] = x
    jitted, arrays = cases.with_gradients(getattr(losses, name), spoiled)
    result, gradients = jitted(arrays)
    assert_allclose(result, getattr(losses, name)(**without), rtol=1e-5, atol=1e-5)
    assert_finite(gradients)


@pytest.mark.parametrize("name", MASKED)
def test_a_fully_masked_next_state_is_worth_nothing(name):
    given = cases.arguments(name, (6,), *cases.MASKS - {"legal_tm1"})
    last = max(cases.MASKS & set(given))
    jitted, arrays = cases.with_gradients(getattr(losses, name), given)
    stuck = arrays | {last: np.zeros_like(given[last])}
    ended = {key: np.full_like(x, key == "terminated") for key, x in given.items()}
    ended = {key: ended[key] for key in ("terminated", "discount_t") if key in given}
    assert_finite(jitted(stuck | ended))
    if name not in ("pqn", "q_lambda"):  # whose traces go on
        expected = jitted(arrays | ended)[0] if ended else 0
        assert_allclose(jitted(stuck)[0], expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("name", cases.FUNCTIONS)
def test_a_shape_mistake_names_the_argument(name):
    given = cases.arguments(name, (3,), *EVERYTHING)
    # One argument sets the batch's shape, and the others are held to it.
    leading = next(k for k in given if k not in {*cases.ATOMS, *cases.SCALARS, "z_p"})
    leading = "q1_t" if name == "clipped_double_q_target" else leading
    for key in set(given) - {"n", leading}:
        for wrong in given[key][..., None], given[key][None]:
            with pytest.raises(ValueError, match=f"^{key} has shape"):
                getattr(losses, name)(**given | {key: wrong})


@pytest.mark.parametrize("name", INDEXED)
def test_an_action_out_of_range_gives_nan_and_a_fractional_one_is_refused(name):
    given = cases.arguments(name, (3,))
    key = next(key for key in given if key in cases.ACTIONS)
    given[key][..., :2] = -1, 4
    jitted, arrays = cases.with_gradients(getattr(losses, name), given)
    result, gradients = jitted(arrays)
    assert (np.isnan(result) == [True, True, False]).all()
    assert any(np.isnan(gradient).any() for gradient in gradients.values())
    with pytest.raises(ValueError, match="should be integers"):
        getattr(losses, name)(**given | {key: given[key] + 0.5})


@pytest.mark.parametrize("name", cases.FUNCTIONS)
def test_bfloat16_and_extreme_input_gives_finite_float32(name):
    given = cases.arguments(name, (8,), *cases.MASKS)
    for key, x in given.items():
        if "logits" in key or (name.startswith("munchausen") and "q" in key.split("_")):
            given[key] = x * 1e30
        elif key in ("unsquashed", "log_prob", "old_log_prob"):
            given[key] = x * 1e4
    narrow = {k: x.astype(jnp.bfloat16) for k, x in given.items() if np.result_type(x).kind == "f"}
    jitted, arrays = cases.with_gradients(getattr(losses, name), given | narrow)
    result, gradients = jitted(arrays)
    assert_finite((result, gradients))
    assert {leaf.dtype for leaf in jax.tree.leaves(result)} == {np.dtype("float32")}


def test_a_logit_of_minus_infinity_is_an_action_never_taken():
    entropy, gradient = jax.value_and_grad(losses.softmax_entropy)(jnp.array([0, 0, -jnp.inf]))
    assert_allclose(entropy, np.log(2))
    assert_allclose(gradient, 0, atol=1e-7)


def test_complete_losses_take_no_positional_argument():
    with pytest.raises(TypeError, match="positional"):
        losses.dqn(*cases.arguments("dqn", (3,)).values())


def test_masked_mean_of_nothing_is_zero():
    assert losses.masked_mean(jnp.array([1.0, jnp.nan]), jnp.zeros(2, bool)) == 0


def test_dpg_loss_moves_the_action_up_even_a_tiny_slope():
    action, slope = jnp.array([[1.0, -0.5]]), jnp.array([[1e-9, -2.0]])
    assert_allclose(jax.grad(lambda a: losses.dpg_loss(a, slope).sum())(action), -slope)


def test_losses_replay_and_exploration_load_no_env_network_or_config_library():
    code = "from rljax import exploration, losses, replay; import sys; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "jax" in loaded
    assert not loaded & {"envpool", "gymnasium", "flax", "optax", "pydantic", "ruamel"}
