"""One case of every function, worked by hand."""

from math import e, log, pi

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rljax import losses
from tests.losses.cases import FUNCTIONS

STEP = [1.0, 2.0], 1, 1.0, 0.5  # values, action, reward, discount: each error is -1 + v_t / 2
NEXT = [10.0, 20.0]
ODDS = [0.0, log(3)]  # probabilities 1/4 and 3/4
R, V, CUT = [1.0, 2.0, 3.0], [10.0, 20.0, 30.0], {"truncated_t": [False, True, False]}
ATOMS = [0.0, 1.0, 2.0]
LOGITS = np.log([[1 / 3, 1 / 3, 1 / 3], [0.25, 0.25, 0.5]])
NEXT_LOGITS = [[0, -np.inf, -np.inf], [-np.inf, -np.inf, 0]]  # surely 0, and surely 2
DIST, NEXT_DIST = [[9.0, 0.0], [9.0, 4.0]], [[0.0, 2.0], [0.0, 4.0]]
DONE = {"reward": 1.0, "terminated": False, "gamma": 0.5}
POLICY = {"log_prob": -2.0, "advantage": 3.0, "value": 1.0, "target": 5.0, "entropy": 100.0}
TWINS = {"q1": 1.0, "q2": 2.0, "next_q1": 8.0, "next_q2": 6.0}

CASES = {
    "select": (([1.0, 2.0], 1), {}, 2),
    "l2_loss": ((1.0, 4.0), {}, 4.5),
    "huber_loss": (([-3.0, 0.5], 2.0), {}, [2 + 2 * 1, 0.125]),
    "error_loss": ((-3.0, None), {}, 4.5),
    "masked_mean": (([1.0, np.nan, 3.0], [True, False, True]), {}, 2),
    "signed_hyperbolic": ((-8.0, 0.5), {}, -(3 - 1) - 4),
    "signed_parabolic": ((-6.0, 0.5), {}, -8),
    "td_learning": ((2.0, 1.0, 0.5, 20.0), {}, 9),
    "q_learning": ((*STEP, NEXT), {}, 9),
    "double_q_learning": ((*STEP, NEXT, [1.0, 0.0]), {}, 4),
    "sarsa": ((*STEP, NEXT, 0), {}, 4),
    "expected_sarsa": ((*STEP, NEXT, [0.25, 0.75]), {}, -1 + 17.5 / 2),
    # The soft maximum is log(1 + 3), and the action's probability 3/4.
    "munchausen_q_learning": ((*STEP, ODDS, ODDS, 1.0, 0.5), {}, -1 + log(4) / 2 + log(0.75) / 2),
    # -1 is clipped to 0, and 2.5 is three quarters of the way from 1 to 3.
    "categorical_l2_project": (([-1, 2.5], [0.2, 0.8], [0.0, 1.0, 3.0]), {}, [0.2, 0.2, 0.6]),
    "categorical_mean": ((ATOMS, LOGITS), {}, [1, 1.25]),
    # The target 0.5 + 2 / 2 is shared between the atoms 1 and 2.
    "categorical_q_learning": ((ATOMS, LOGITS, 1, 0.5, 0.5, ATOMS, NEXT_LOGITS), {}, log(8) / 2),
    "categorical_double_q_learning": (
        (ATOMS, LOGITS, 1, 0.5, 0.5, ATOMS, NEXT_LOGITS, [1.0, 0.0]), {}, log(4),
    ),
    # The quantiles 0 and 4 miss the targets 2 and 3 by 2, 3, -2 and -1. Each weighs a quarter.
    "quantile_regression_loss": (([0.0, 4.0], [0.25, 0.75], [2.0, 3.0]), {}, 8 / 4 / 2),
    "quantile_q_learning": ((DIST, [0.25, 0.75], 1, 1.0, 0.5, NEXT_DIST, NEXT_DIST), {}, 1),
    # Rounded at 2, those errors cost 2, 4, 2 and 0.5.
    "implicit_quantile_q_learning": (
        (DIST, [0.25, 0.75], 1, 1.0, 0.5, NEXT_DIST, NEXT_DIST, 2.0), {}, 8.5 / 4 / 2 / 2,
    ),
    # 3 + 30 / 2 = 18;  cut: 2 + 20 / 2 = 12;  1 + 12 / 2
    "discounted_returns": ((R, 0.5, V), CUT, [7, 12, 18]),
    "lambda_returns": ((R, 0.5, V, 0.5), CUT, [1 + (10 + 12) / 4, 12, 18]),
    "n_step_bootstrapped_returns": ((R, 0.5, V, 2), {}, [1 + 12 / 2, 2 + 18 / 2, 18]),
    "q_lambda": (([[1.0]] * 3, [0] * 3, R, 0.5, [[v] for v in V], 0.5), CUT, [5.5, 11, 17]),
    # The TD errors are 6, 2 and -2.
    "truncated_generalized_advantage_estimation": ((R, 0.5, 0.5, [0.0, *V]), CUT, [6.5, 2, -2]),
    "vtrace": (([0.0, 10, 20], V, R, 0.5, [0.5, 4, 1]), CUT, [0.5 * (6 + 2 / 2), 2, -2]),
    "vtrace_td_error_and_advantage": (
        ([0.0, 10, 20], V, R, 0.5, [0.5, 4, 1]), CUT, [[3.5, 2, -2], [3.5, 2, -2], [7, 12, 18]],
    ),
    # The last return is 2 + 15 / 2. The first swaps half of its action's 20 for half of that.
    "retrace": (
        ([[1.0, 0.0]] * 2, [NEXT] * 2, [0, 0], [1, 1], R[:2], 0.5, [[0.5] * 2] * 2, [1.0] * 2, 1),
        {}, [1 + (15 + (9.5 - 20) / 2) / 2 - 1, 9.5 - 1],
    ),
    "softmax_log_prob": ((ODDS, 1), {}, log(0.75)),
    "softmax_entropy": (([5.0, 5.0, 9.0],), {"legal": [True, True, False]}, log(2)),
    "gaussian_log_prob": (([1.0], [log(2)], [5.0]), {}, -2 - log(2) - log(2 * pi) / 2),
    "gaussian_entropy": (([0.0, 1.0],), {}, 1 + log(2 * pi * e)),
    # tanh(log 2) is 0.6, where its slope is 0.64.
    "tanh_gaussian_log_prob": (([log(2)], [0.0], [log(2)]), {}, -log(2 * pi) / 2 - log(0.64)),
    "policy_gradient_loss": ((ODDS, 0, 3.0, 0.5), {}, 1.5 * log(4)),
    "entropy_loss": (([7.0, 7.0], 3.0), {}, -3 * log(2)),
    "clipped_surrogate_pg_loss": (
        ([2.0, 2.0, 0.5, 0.5], [1.0, -1.0, 1.0, -1.0], 0.2), {}, [-1.2, 2, -0.5, 0.8],
    ),
    "clipped_value_loss": (([4.0, -4.0], [0.0, 0.0], [5.0, 5.0], 1.0), {}, [16 / 2, 81 / 2]),
    "dpg_loss": (([0.1, 0.2], [3.0, 4.0], 2.0), {}, 2),
    "clipped_double_q_target": ((1.0, 0.5, 8.0, 6.0), {}, 4),
    "sac_critic_loss": ((1.0, 1.0, 0.5, 8.0, 6.0, -1.0, 2.0), {}, (1 + 8 / 2 - 1) ** 2 / 2),
    "sac_actor_loss": ((8.0, 6.0, -1.0, 2.0), {}, -8),
    "sac_temperature_loss": ((log(2), -1.0, -3.0), {}, 2 * 4),
    "dqn": ((), {"q": [1.0, 2.0], "action": 1, "next_q": NEXT, **DONE}, 9 - 0.5),
    "munchausen_dqn": (
        (), {"q": [1.0, 2.0], "target_q": [50.0, 0.0], "action": 1, "next_q": NEXT, **DONE},
        9 - 0.9 - 0.5,
    ),
    "pqn": (
        (),
        {"q": [[1.0]] * 3, "action": [0] * 3, "reward": R, "next_q": [[v] for v in V], "gamma": 0.5,
         "terminated": [False, False, True], "truncated": CUT["truncated_t"], "q_lambda": 1.0},
        [6**2 / 2, 11**2 / 2, 2**2 / 2],
    ),
    "c51": (
        (), {"logits": LOGITS, "atoms": ATOMS, "action": 1, "next_logits": NEXT_LOGITS, **DONE},
        log(2),
    ),
    # Rounded at 1, the errors 2, 3, -2 and -1 cost 1.5, 2.5, 1.5 and 0.5.
    "qrdqn": ((), {"quantiles": DIST, "action": 1, "next_quantiles": NEXT_DIST, **DONE}, 6 / 4 / 2),
    "iqn": (
        (),
        {"quantiles": DIST, "fractions": [1.0, 1.0], "action": 1, "next_quantiles": NEXT_DIST,
         **DONE},
        4 / 2,
    ),
    # The bonus is -0.5, and the second action all but certain: errors of 1.5, 2.5, -2.5 and -1.5.
    "munchausen_iqn": (
        (),
        {"quantiles": DIST, "fractions": [1.0, 1.0], "target_q": [50.0, 0.0], "action": 1,
         "next_quantiles": NEXT_DIST, "alpha": 0.5, **DONE},
        (1 + 2) / 2,
    ),
    # A narrow Gaussian on the edge between two bins gives each of them a half.
    "hl_gauss_loss": ((ATOMS, LOGITS[1], 1.5, 0.01), {}, log(8) / 2),
    "hl_gauss_dqn": (
        (),
        {"logits": LOGITS, "atoms": ATOMS, "action": 1, "next_q": [0.0, 1.0], "sigma": 0.01,
         **DONE},
        log(8) / 2,
    ),
    "ddpg_critic": ((), {"q": 1.0, "next_q": 6.0, **DONE}, 9),
    "ddpg_actor": ((), {"q": 2.0}, -2),
    "ensemble_critic": ((), {"q": [0.0, 1.0, 5.0], "next_q": [6.0, 4.0]} | DONE, 9 + 4 + 4),
    # The lower target is surely 0, and with its bonus 1 + 1 / 2 lies between the last two atoms.
    "categorical_critic": (
        (),
        {"logits": LOGITS, "atoms": ATOMS, "next_logits": NEXT_LOGITS, "next_bonus": 1.0} | DONE,
        log(3) + log(8) / 2,
    ),
    "td3_critic": ((), TWINS | DONE, 9 + 4),
    "sac_critic": ((), TWINS | DONE | {"next_log_prob": -1.0, "temperature": 2.0}, (16 + 9) / 2),
    "sac_actor": ((), {"q1": 8.0, "q2": 6.0, "log_prob": -1.0, "temperature": 2.0}, -8),
    "sac_temperature": ((), {"log_temperature": 0.0, "log_prob": -1.0, "target_entropy": -3.0}, 4),
    "reinforce": ((), {"log_prob": -2.0, "advantage": 3.0}, 6),
    "a2c": ((), POLICY, 6 + 0.5 * 8 - 1),
    "ppo": ((), POLICY | {"old_log_prob": -3.0}, -3 * 1.2 + 0.5 * 8 - 1),
}  # fmt: skip


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_case_worked_by_hand(name):
    positional, named, expected = CASES[name]
    assert_allclose(getattr(losses, name)(*positional, **named), expected, rtol=1e-5)


def test_a_critics_error_counts_linearly_beyond_huber_delta():
    _, named, _ = CASES["ensemble_critic"]  # whose errors are 3, 2 and 2
    loss = losses.ensemble_critic(**named, huber_delta=2.5)
    assert_allclose(loss, 2.5**2 + 2 * 2.5 * 0.5 + 4 + 4, rtol=1e-5)
