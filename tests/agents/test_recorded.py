"""Each algorithm's updates are those that release 0.1, written another way, made of these steps."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rljax.config.format_1 import weight_name
from rljax.trees import named
from tests.hand_made import RECORDED, Learning


@pytest.mark.parametrize("name", RECORDED)
def test_the_weights_and_metrics_after_a_few_rounds_are_the_recorded_ones(name):
    learning = Learning(name)
    metrics = learning.learn(5 if RECORDED[name].get("overlap") else 3)
    found = named(learning.state.weights | {"metrics": metrics})
    with np.load(Path(__file__).with_name("recorded.npz")) as file:
        own = [key for key in file if key.startswith(f"{name}:")]
        expected = {weight_name(key.partition(":")[2]): file[key] for key in own}
    assert found.keys() == expected.keys()
    for key, array in found.items():
        assert_allclose(array, expected[key], rtol=1e-4, atol=1e-5, err_msg=key)
