import re
from functools import partial

import chex
import jax
import numpy as np
import pytest

from tests.conftest import REAL_COMPILER_OPTIONS
from tests.harness import (
    assert_trees_equal,
    control_env,
    make_trainer,
    run_loop,
    train,
)


@pytest.mark.parametrize(
    ("num_envs", "steps_per_update", "per_round", "updates"),
    [
        (1, 4, 1, 90),
        (8, 2, 16, 180),
        (8, 3, 2, 120),
        (2, 0.3, 4, 1_200),
    ],
)
def test_updates_follow_steps_per_update_whatever_the_envs(
    num_envs, steps_per_update, per_round, updates
):
    settings = {
        "num_envs": num_envs,
        "steps_per_update": steps_per_update,
        "updates_per_round": per_round,
    }
    settings |= {"hidden_sizes": [], "double": False, "dueling": False}
    trainer, _ = run_loop("dqn", "CartPole-v1", total_steps=400, learning_starts=40, **settings)
    assert trainer.steps == 400
    assert trainer.updates == trainer.state.agent.opt_state[0].count[0] == updates


@pytest.mark.parametrize("agent", ["ddpg", "pqn+overlap"])
def test_results_do_not_depend_on_chunks_or_evaluations(agent):
    whole = train(agent, control_env(agent), log_every=200)
    broken_up = train(agent, control_env(agent), log_every=4, eval_every=50, eval_episodes=2)
    assert_trees_equal(broken_up.params, whole.params)


@pytest.mark.parametrize("num_seeds", [1, 2])
def test_the_ring_is_updated_in_place(num_seeds):
    settings = {"buffer_size": 10_000, "total_steps": 10_000, "batch_size": 2, "learning_starts": 4}
    trainer = make_trainer("dqn", "Pong-v5", num_seeds=num_seeds, **settings)
    trainer.start()
    ring_bytes = num_seeds * 10_000 * 84 * 84
    address = trainer.state.ring.rows.frame.unsafe_buffer_pointer()
    for _ in range(3):
        trainer.advance(2)
    assert trainer.rounds
    assert trainer.state.ring.rows.frame.unsafe_buffer_pointer() == address
    assert trainer.compiled.memory_analysis().temp_size_in_bytes < ring_bytes / 4
    assert not re.search(r"u8\[\d+,2500,4,7056\]\S* copy\(", trainer.compiled.as_text())


def test_each_env_call_is_made_once_and_has_its_barrier():
    trainer = make_trainer("dqn", "CartPole-v1")
    carry = trainer.shapes, trainer.envs.reset()
    text = jax.jit(partial(trainer.loop.run, trainer.envs)).lower(carry, 1).as_text()
    for call in "recv", "send":
        (result,) = re.findall(rf"(%\w+)(?::\d+)? = stablehlo.custom_call @\w+_{call}\(", text)
        assert re.search(rf"optimization_barrier {result}\b", text)


def test_the_program_is_traced_once_whatever_the_chunks():
    trainer = make_trainer("dqn", "CartPole-v1", learning_rate="linear(1e-3, 0)")

    @jax.jit
    @chex.assert_max_traces(n=1)
    def run(carry, length):
        return trainer.loop.run(trainer.envs, carry, length)

    carry = trainer.shapes, trainer.envs.reset()
    for length in 1, 7:  # the state that comes back has the types of the one that went in
        carry, _ = run.eval_shape(carry, np.int32(length))


def test_traced_options_may_differ_between_seeds():
    trainer = make_trainer("dqn", "CartPole-v1", num_seeds=2)
    trainer.start()
    before = trainer.weights()["params"]
    rates = {"learning_rate": np.float32([0, 1e-3])}
    trainer.state = trainer.state._replace(traced=trainer.state.traced | rates)
    while trainer.rounds < 8:
        trainer.advance(4)
    moved = jax.tree.map(
        lambda a, b: (a != b).reshape(2, -1).any(1).tolist(), before, trainer.weights()["params"]
    )
    assert np.reshape(jax.tree.leaves(moved), (-1, 2)).any(0).tolist() == [False, True]


@pytest.mark.parametrize(
    "options", [x for kinds in REAL_COMPILER_OPTIONS.values() for x in kinds.values()]
)
def test_this_jax_knows_the_compiler_options(options):
    assert options
    assert jax.jit(lambda x: x + 1).lower(1).compile(options)(1) == 2
