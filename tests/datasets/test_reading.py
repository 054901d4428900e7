"""From arrays, files and Minari's own datasets into a run's replay."""

import json

import gymnasium
import h5py
import jax
import jax.numpy as jnp
import minari
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rljax
from rljax.loop import prefill
from rljax.replay import transitions_at
from tests.harness import make_trainer, train
from tests.probes import Endless, Parabola

STEP = np.arange(7, dtype=np.float32)


def arrays(**changes):
    """Three episodes: two steps and a timeout, three and a termination, and two that just stop."""
    data = {
        "observations": np.stack([STEP, -STEP], 1),
        "actions": np.array([0, 1, 1, 0, 1, 0, 0]),
        "rewards": 10 + STEP,
        "terminals": STEP == 4,
        "timeouts": STEP == 1,
    }
    return {name: x for name, x in (data | changes).items() if x is not None}


NEXT = np.stack([[1, 1.5, 3, 4, 4.5, 6, 6.5]] * 2, 1) * np.array([[1, -1]])


def filled(agent, env, dataset, **settings):
    program = make_trainer(agent, env, dataset=dataset, **settings)
    program.start()
    return program


def transitions(program, n_step=1, seed=0):
    """All that the ring holds, by their first observation."""
    ring = program.state.ring
    rows = jax.tree.map(lambda x: x[seed], ring.rows)
    ring = type(ring)(rows, ring.count, ring.frame_shapes, ring.stack)
    time, env = jnp.indices((int(ring.count), ring.num_envs)).reshape(2, -1)
    batch = jax.jit(lambda: transitions_at(ring, time, env, n_step, 1.0))()
    return jax.tree.map(lambda x: np.asarray(x)[np.asarray(batch.weight) > 0], batch)


def table(batch):
    first, last = batch.observation[:, -1, 0], batch.next_observation[:, -1, 0]
    return sorted(zip(first, batch.action, batch.reward, batch.terminated, last, strict=True))


WITH_NEXT = [
    *[(0, 0, 21, False, 1.5), (1, 1, 11, False, 1.5)],
    *[(2, 1, 25, False, 4), (3, 0, 27, True, 4.5), (4, 1, 14, True, 4.5)],
    *[(5, 0, 31, False, 6.5), (6, 0, 16, False, 6.5)],
]


@pytest.mark.parametrize("form", ["dict", "hdf5", "npz", "without timeouts"])
def test_no_transition_crosses_from_one_episode_to_the_next(form, tmp_path, monkeypatch):
    monkeypatch.setattr(prefill, "_PIECE_BYTES", 60)  # three rows at a time
    dataset = data = arrays(next_observations=NEXT)
    if form == "npz":
        np.savez(dataset := tmp_path / "data.npz", **data)
    elif form == "hdf5":
        with h5py.File(dataset := tmp_path / "data.hdf5", "w") as file:
            file.update(data | {"infos/qpos": STEP})
    elif form == "without timeouts":
        del data["timeouts"]
    program = filled("dqn", Endless, dataset, num_envs=2, num_seeds=2, n_step=2)
    assert table(transitions(program, 2, seed=1)) == WITH_NEXT


def test_without_next_observations_a_step_that_timed_out_is_left_and_statistics_are_the_datas():
    program = filled("rainbow", Endless, arrays(), reward_scale=2, gamma=0.5)
    found = table(transitions(program))
    assert [row[:4] for row in found] == [
        *[(0, 0, 20, False), (2, 1, 24, False), (3, 0, 26, False)],
        *[(4, 1, 28, True), (5, 0, 30, False)],
    ]
    assert [row[4] for row in found if not row[3]] == [1, 3, 4, 6]
    state = program.state
    assert_allclose(state.moments["0"]["mean"], [[2.8, -2.8]], 1e-6)
    assert_allclose(state.reward_range[0, :, 1].max(), 30)
    assert np.count_nonzero(max(state.sampler.tree.levels, key=np.size)) == 5


def test_a_prefilled_run_learns_from_its_first_step_and_counts_only_its_own(tmp_path):
    np.savez(path := tmp_path / "data.npz", **arrays())
    settings = {"learning_starts": 4, "num_envs": 1, "total_steps": 20, "log_every": 10}
    settings |= {"epsilon_steps": 20, "epsilon_end": 0, "diagnostics": True}
    run = train("dqn", Endless, dataset=path, out=tmp_path / "run", **settings)
    assert [(x["step"], x["updates"], round(x["epsilon"], 6)) for x in run.metrics] == [
        (10, 10, 0.5),
        (20, 20, 0),
    ]
    path = path.rename(tmp_path / "moved.npz")
    with pytest.raises(rljax.UsageError, match=r"Cannot use the dataset .*no such file"):
        rljax.resume(tmp_path / "run", total_steps=30)
    run = rljax.resume(tmp_path / "run", total_steps=30, dataset=path, progress=False)
    assert run.summary["updates"] == 30
    assert run.save_replay(tmp_path / "all") == 5 + 19 + 9
    np.savez(path, **arrays(rewards=STEP))
    with pytest.raises(rljax.UsageError, match="The dataset has changed"):
        rljax.resume(tmp_path / "run", total_steps=40, dataset=path)


@pytest.mark.filterwarnings("ignore::UserWarning")  # about authors and the like
@pytest.mark.parametrize("env_id", ["Pendulum-v1", "Taxi-v4"])
def test_a_dataset_that_minari_wrote_is_read_by_its_id(env_id, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = minari.DataCollector(gymnasium.make(env_id, max_episode_steps=5), record_infos=True)
    env.action_space.seed(0)
    played = []
    for episode in range(3):
        seen, _ = env.reset(seed=episode)
        for _ in range(5):
            after, reward, _, _, info = env.step(action := env.action_space.sample())
            played.append((seen, action, reward, after, info.get("action_mask")))
            seen = after
    env.create_dataset("mine/random-v0")
    agent = "td3" if env_id == "Pendulum-v1" else "dqn"
    batch = transitions(filled(agent, env_id, "mine/random-v0", num_envs=1, backend="gymnasium"))
    seen, action, reward, after, masks = map(np.array, zip(*played, strict=True))
    now, later = batch.observation, batch.next_observation
    if agent == "dqn":
        assert_array_equal(later.legal[:, 0], masks)
        now, later = now.seen, later.seen
    assert_allclose(now[:, 0], seen)
    assert_allclose(later[:, 0], after)
    assert_allclose(batch.action, action / 2 if agent == "td3" else action, 1e-6)
    assert_allclose(batch.reward, reward, 1e-6)


def with_nan(x, row):
    return np.where((row == STEP).reshape(-1, *[1] * (x.ndim - 1)), np.nan, x)


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        (
            arrays(rewards=with_nan(STEP, 0)),
            "rewards has a number that is NaN or infinite in row 0",
        ),
        (arrays(next_observations=with_nan(NEXT, 6)), "next_observations has .* in row 6"),
        (arrays(rewards=STEP[:, None]), r"rewards has shape \(7, 1\), but should have \(7,\)"),
        (arrays(observations=NEXT[:, :1]), r"observations has shape \(7, 1\), but .* \(7, 2\)"),
        (arrays(actions=np.arange(7) - 1), "actions has a value outside .* in row 0"),
        (arrays(actions=STEP), "actions is float32, but should be int32"),
        (arrays(timeouts=None), "no array called timeouts"),
        ({name: x[:0] for name, x in arrays().items()}, "no transitions"),
        ("no/such-v0", "no such file"),
        (__file__, "should be .hdf5"),
        (3, "should be a path"),
    ],
)
def test_bad_data_is_refused_and_leaves_no_run(dataset, message, tmp_path):
    with pytest.raises(rljax.UsageError, match=message):
        train("dqn", Endless, dataset=dataset, out=tmp_path)
    assert not (tmp_path / "config.yaml").exists()


def test_metadata_that_would_have_minari_make_an_env_is_refused(tmp_path):
    spec = gymnasium.envs.registration.EnvSpec("Made-v0", "tests.probes:Endless").to_json()
    (tmp_path / "metadata.json").write_text(json.dumps({"env_spec": spec, "data_format": "hdf5"}))
    with pytest.raises(rljax.UsageError, match="metadata has no spaces"):
        train("dqn", Endless, dataset=tmp_path)


def test_an_agent_must_have_a_use_for_a_dataset_and_an_offline_one_needs_it():
    with pytest.raises(rljax.UsageError, match="dataset has no effect on ppo"):
        train("ppo", Endless, dataset=arrays())
    with pytest.raises(rljax.UsageError, match="Give it a dataset"):
        rljax.train("td3-bc", Parabola)
    with pytest.raises(rljax.UsageError, match="noise_sigma has no effect offline"):
        rljax.train("td3-bc", Parabola, noise_sigma=0.1)


@pytest.mark.usefixtures("optimised")
def test_td3_bc_ends_where_cloning_and_the_value_balance_without_a_step_of_the_env():
    """In units of [-1, 1], the data's actions are even over [-0.5, 0.5], and each pays 2 + a.

    The actor's loss is then a² - w (2 + a) / |2 + a| with a constant divisor, so 2a (2 + a) = w.
    """

    action, flags = np.linspace(-0.5, 0.5, 101), np.ones(101, bool)
    data = {"observations": np.tile([1.0, 0.0], (101, 1)), "actions": 4 + 2 * action[:, None]}
    data |= {"rewards": 2 + action, "terminals": flags, "timeouts": ~flags}
    settings = {"total_steps": 3_000, "hidden_sizes": [32], "eval_episodes": 0, "progress": False}
    run = rljax.train("td3-bc", Parabola, dataset=data, q_weight=0.88, **settings)
    assert (run.summary["steps"], run.summary["updates"]) == (3_000, 3_000)
    assert {row["episode_return"] for row in run.metrics} == {None}
    assert_allclose(run.policy()(np.float32([[1, 0]])), 4 + 2 * 0.2, atol=0.04)
