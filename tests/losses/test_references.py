"""Values and gradients against rlax, or against plain NumPy where rlax has no such function."""

import inspect
from functools import partial

import jax
import numpy as np
import pytest
import rlax
from numpy.testing import assert_allclose

from rljax import losses
from tests.harness import assert_trees_equal
from tests.losses import cases, plain

OPTIONAL = "w_t", "lambda_", "lambda_t", "targets", "sample_mask"


def evaluate(function, given):
    jitted, arrays = cases.with_gradients(function, given)
    return jitted(arrays)


def variants(name):
    yield {}
    for key, parameter in cases.parameters(name).items():
        if "stop" in key:
            yield {key: not parameter.default}
    if "quantile" in name:
        yield {"huber_param": 0.7}
    if name == "dpg_loss":
        yield {"dqda_clipping": 0.8}
    if "vtrace" in name:
        yield {"clip_rho_threshold": 1.3}


@pytest.mark.parametrize(
    ("name", "fixed"),
    [(name, fixed) for name in cases.IN_RLAX for fixed in variants(name)],
    ids=str,
)
def test_value_and_gradients_match_rlax(name, fixed):
    given = cases.arguments(name, (6,), *OPTIONAL)
    with jax.numpy_rank_promotion("allow"):
        expected = evaluate(cases.batched_rlax(name, **fixed), given)
    actual = evaluate(partial(getattr(losses, name), **fixed), given)
    if "categorical" in name and fixed:
        # Through a target with an empty atom, rlax's gradient is NaN.
        assert all(np.isfinite(x).all() for x in jax.tree.leaves(actual))
        expected = jax.tree.map(lambda a, b: np.where(np.isnan(b), a, b), actual, expected)
    # rlax's inverse loses three digits. A round trip elsewhere checks ours closely.
    tolerance = 2e-3 if name == "signed_parabolic" else 2e-5
    assert_trees_equal(actual, expected, tolerance)


@pytest.mark.parametrize("name", cases.IN_RLAX)
def test_arguments_have_the_order_and_defaults_of_rlax(name):
    theirs = inspect.signature(getattr(rlax, name)).parameters
    ours = [p for p in cases.parameters(name).values() if p.kind is not p.KEYWORD_ONLY]
    missing = ["use_stop_gradient"] if name == "dpg_loss" else []
    assert [p.name for p in ours] + missing == list(theirs)
    assert all(theirs[p.name].default in (p.default, p.empty) for p in ours)


@pytest.mark.parametrize("atoms", [1, 2, 3, 51, 201])
def test_the_projection_on_even_atoms_matches_rlax(atoms):
    given = cases.arguments("categorical_l2_project", (20,), atoms=atoms)
    given["z_q"] = np.linspace(-3, 2, atoms, dtype=np.float32)
    given["z_p"][0] = given["z_q"]
    projected = losses.categorical_l2_project(**given)
    assert_allclose(
        projected, jax.jit(cases.batched_rlax("categorical_l2_project"))(**given), atol=1e-5
    )
    assert projected.min() >= 0


@pytest.mark.parametrize(
    "name", [name for name in cases.FUNCTIONS if name not in (*cases.IN_RLAX, "masked_mean")]
)
def test_value_and_gradients_match_plain_numpy(name):
    double = "next_online_q", "next_online_logits", "next_online_quantiles"
    given = cases.arguments(name, (6,), "gamma", "temperature", "old_value", "next_bonus", *double)
    axis, random = int(name in cases.OVER_TIME), np.random.default_rng(1)

    def expected(arrays):
        arrays = {k: x.astype(float) if x.dtype.kind == "f" else x for k, x in arrays.items()}
        shared = {key: x for key, x in arrays.items() if key in cases.ATOMS or not x.ndim}
        samples = [
            {key: x.take(index, axis) for key, x in arrays.items() if key not in shared}
            for index in range(6)
        ]
        return np.stack([getattr(plain, name)(**sample, **shared) for sample in samples], axis)

    result, gradients = evaluate(getattr(losses, name), given)
    assert_allclose(result, expected(given), rtol=1e-4, atol=1e-5)
    for key, gradient in gradients.items():
        if key not in plain.LEARNED[name]:
            assert not gradient.any(), key
            continue
        nudge = 1e-6 * random.normal(size=gradient.shape)
        change = expected(given | {key: given[key] + nudge}) - expected(given)
        assert_allclose(
            (gradient * nudge).sum(), cases.weighted_sum(change), rtol=1e-3, err_msg=key
        )


@pytest.mark.parametrize("name", sorted(cases.OVER_TIME - {"pqn"}))
def test_a_truncated_sequence_is_two_sequences_to_rlax(name):
    given = cases.arguments(name, (4,), "lambda_", time=7)

    def part(start, end):
        ends = {key: end + (key == "values") for key in given}
        return {key: x[start : ends[key]] if np.ndim(x) else x for key, x in given.items()}

    theirs = cases.batched_rlax(name)
    halves = jax.jit(lambda: [theirs(**part(*ends)) for ends in ((0, 3), (3, 7))])()
    cut = np.tile(np.arange(7)[:, None] == 2, 4)
    actual = getattr(losses, name)(**given, truncated_t=cut)
    assert_trees_equal(actual, jax.tree.map(lambda *x: np.concatenate(x), *halves), 1e-5)
