import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces

from rljax import UsageError
from rljax.envs.spaces import spec_from_spaces
from rljax.envs.spec import MASK_KEYS

VECTOR = spaces.Box(-1, 1, (2,))


def actions_of(space):
    return spec_from_spaces("Env", VECTOR, space, {}, MASK_KEYS).actions


def test_continuous_actions_are_scaled_to_the_bounds_and_never_leave_them():
    unit = jnp.array([[-1], [0], [0.5], [7], [jnp.nan], [jnp.inf], [-jnp.inf]])
    sent = actions_of(spaces.Box(2, 6, (1, 1))).to_env(unit)
    assert sent.shape == (7, 1, 1)
    assert sent.ravel().tolist() == [2, 4, 5, 6, 4, 6, 2]


def test_discrete_actions_begin_at_the_start_and_stay_in_range():
    sent = actions_of(spaces.Discrete(3, start=-1)).to_env(jnp.array([0, 2, 10**9, -5]))
    assert sent.tolist() == [-1, 1, 1, -1]


def test_actions_stay_within_bounds_that_float32_cannot_hold():
    space = spaces.Box(-0.1, 0.1, (2,), np.float64)
    assert space.contains(np.float64(actions_of(space).to_env(jnp.array([[-1.0, 1]]))[0]))


def test_several_choices_begin_at_their_own_starts():
    space = spaces.MultiDiscrete([[2], [3]], start=[[5], [-1]])
    assert actions_of(space).to_env(jnp.array([[0, 2], [9, -9]])).tolist() == [
        [[5], [1]],
        [[6], [-1]],
    ]


@pytest.mark.parametrize(
    ("observations", "actions", "message"),
    [
        (spaces.Text(9), VECTOR, "Text observations without any numbers"),
        (spaces.Dict(x=spaces.Sequence(VECTOR)), VECTOR, "Sequence observations"),
        (VECTOR, spaces.Dict(x=VECTOR), "Dict actions"),
        (VECTOR, spaces.Box(0, 2**30, (1,), np.int32), "over the limit"),
        (spaces.Dict(action_mask=spaces.MultiBinary(3)), spaces.Discrete(2), "mask of 3 entries"),
        (VECTOR, spaces.Box(0, np.inf, (1,)), "unbounded actions"),
    ],
)
def test_unsupported_spaces_are_named(observations, actions, message):
    with pytest.raises(UsageError, match=message):
        spec_from_spaces("Env", observations, actions, {}, MASK_KEYS)
