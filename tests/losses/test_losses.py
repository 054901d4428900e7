import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from rljax import losses

Q = jnp.array([[1.0, 2.0], [3.0, 4.0]])
ACTION, REWARD, DISCOUNT = jnp.array([1, 0]), jnp.array([1.0, -1.0]), jnp.array([0.5, 0.0])
NEXT_Q = jnp.array([[10.0, 20.0], [30.0, 40.0]])


def test_q_learning_bootstraps_from_the_best_next_action():
    # 1 + 0.5 * 20 - 2, and -1 + 0 - 3
    assert_allclose(losses.q_learning(Q, ACTION, REWARD, DISCOUNT, NEXT_Q), [9, -4])


def test_double_q_learning_values_the_action_that_the_selector_chooses():
    # 1 + 0.5 * 10 - 2
    assert_allclose(losses.double_q_learning(Q, ACTION, REWARD, DISCOUNT, NEXT_Q, -Q), [4, -4])


def test_only_the_chosen_value_gets_a_gradient():
    def total(q, next_q):
        return losses.double_q_learning(q, ACTION, REWARD, 0.9, next_q, next_q).sum()

    q_grad, next_grad = jax.grad(total, (0, 1))(Q, NEXT_Q)
    assert_allclose(q_grad, [[0, -1], [-1, 0]])
    assert_allclose(next_grad, 0)


def test_an_action_out_of_range_has_no_value():
    assert np.isnan(losses.select(Q, jnp.array([2, -1]))).all()


def test_a_shape_mistake_names_the_argument():
    with pytest.raises(ValueError, match=r"r_t has shape \(2, 1\)"):
        losses.q_learning(Q, ACTION, REWARD[:, None], 0.9, NEXT_Q)


def test_huber_loss_clips_the_gradient():
    errors = jnp.array([-3.0, -2.0, 0.0, 0.5, 2.0])
    assert_allclose(losses.huber_loss(errors, 2.0), [4, 2, 0, 0.125, 2])
    assert_allclose(
        jax.grad(lambda x: losses.huber_loss(x, 2.0).sum())(errors), [-2, -2, 0, 0.5, 2]
    )


def test_masked_mean_ignores_the_invalid():
    x = jnp.array([1.0, jnp.nan, 3.0])
    assert losses.masked_mean(x, jnp.array([True, False, True])) == 2
    assert losses.masked_mean(x, jnp.zeros(3, bool)) == 0


@pytest.mark.parametrize(
    ("discount", "truncated", "expected"),
    [
        # 3 + 0.5 * 30 = 18;  2 + 0.5 * (20 + 18) / 2 = 11.5;  1 + 0.5 * (10 + 11.5) / 2
        ([0.5, 0.5, 0.5], [False, False, False], [6.375, 11.5, 18]),
        # 2 + 0.5 * 20 = 12;  1 + 0.5 * (10 + 12) / 2
        ([0.5, 0.5, 0.5], [False, True, False], [6.5, 12, 18]),
        # 2;  1 + 0.5 * (10 + 2) / 2
        ([0.5, 0.0, 0.5], [False, False, False], [4, 2, 18]),
    ],
)
def test_lambda_returns_tell_truncation_from_termination(discount, truncated, expected):
    reward, value = jnp.array([1.0, 2.0, 3.0]), jnp.array([10.0, 20.0, 30.0])
    returns = losses.lambda_returns(
        reward, jnp.array(discount), value, 0.5, truncated_t=jnp.array(truncated)
    )
    assert_allclose(returns, expected)


def test_dpg_loss_moves_the_action_up_even_a_tiny_slope():
    action, slope = jnp.array([[1.0, -0.5]]), jnp.array([[1e-9, -2.0]])
    assert_allclose(jax.grad(lambda a: losses.dpg_loss(a, slope).sum())(action), -slope)


def test_losses_load_no_env_network_or_config_library():
    code = "from rljax import losses; import sys; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "jax" in loaded
    assert not loaded & {"envpool", "gymnasium", "flax", "optax", "pydantic", "ruamel"}
