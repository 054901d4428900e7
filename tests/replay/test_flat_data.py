"""`Replay.extend`, against transitions that a plain loop reads from the same steps."""

import jax
import numpy as np
import pytest

from rljax.replay import Replay, buffer

GAMMA = 0.5


def recorded(steps=60):
    """An observation is its step's number. A final one is that of the last step, plus a half."""
    random, number = np.random.default_rng(0), np.arange(steps, dtype=np.float64)
    terminals, timeouts = random.random((2, steps)) < 0.15
    return {
        "observations": number[:, None],
        "actions": random.integers(9, size=steps),
        "rewards": random.integers(9, size=steps).astype(float),
        "terminals": terminals,
        "timeouts": timeouts,
        "next_observations": (number + np.where(terminals | timeouts, 0.5, 1))[:, None],
    }


def by_a_loop(data, n_step):
    """Each start's stack of two, action, return, discount, and where it led unless to an end."""
    ends, found = data["terminals"] | data["timeouts"], set()
    ends[-1] = True
    known = data["terminals"] | ~ends | ("next_observations" in data)
    for start in np.flatnonzero(known):
        total, discount = 0.0, 1.0
        for step in range(start, start + n_step):
            total, discount = total + discount * data["rewards"][step], discount * GAMMA
            if ends[step] or not known[step + 1]:
                break
        led_to = data["next_observations"][step, 0] if "next_observations" in data else step + 1
        before = start if start == 0 or ends[start - 1] else start - 1
        outcome = (0, None) if data["terminals"][step] else (discount, led_to)
        found.add((before, start, data["actions"][start], total, *outcome))
    return found


def sampled(replay):
    batch = jax.device_get(replay.sample(jax.random.key(0), 4_000, gamma=GAMMA))
    led_to = np.where(batch.terminated, None, batch.next_observation[:, -1, 0])
    columns = *batch.observation[..., 0].T, batch.action, batch.reward, batch.discount, led_to
    return set(zip(*(np.asarray(x).tolist() for x in columns), strict=True))


def empty(envs=1, capacity=300, **options):
    example = {"observation": np.zeros((envs, 1), "f4"), "action": np.zeros(envs, "i4")}
    return Replay.empty(**example, capacity=capacity, frame_stack=2, **options)


@pytest.mark.parametrize("with_next", [True, False])
@pytest.mark.parametrize(("envs", "n_step", "prioritized"), [(1, 1, False), (3, 3, True)])
def test_every_transition_is_drawn_and_none_crosses_episodes(
    with_next, envs, n_step, prioritized, monkeypatch
):
    monkeypatch.setattr(buffer, "_PIECE_BYTES", 300)
    data = recorded()
    if not with_next:
        del data["next_observations"]
    replay = empty(envs, n_step=n_step, prioritized=prioritized).extend(**data)
    assert sampled(replay) == by_a_loop(data, n_step)


def test_an_episode_ends_where_the_next_step_starts_elsewhere():
    data = recorded()
    replay = empty().extend(**data | {"timeouts": np.zeros(60)})
    assert sampled(replay) == by_a_loop(data, 1)


def test_steps_that_are_added_before_and_after_stay_apart_from_the_data():
    def add(replay, number):
        no, seen = np.zeros(1, bool), np.float32([[number]])
        step = {"action": np.int32([7]), "reward": np.float32([3]), "terminated": no}
        return replay.add(observation=seen, truncated=no, **step)

    replay = add(add(add(add(empty(), -4), -3).extend(**recorded()), -2), -1)
    added = {(-4, -4, 7, 3, GAMMA, -3), (-2, -2, 7, 3, GAMMA, -1)}
    assert sampled(replay) == by_a_loop(recorded(), 1) | added


def test_observations_may_be_dicts():
    def seen(x):
        return {"place": x, "picture": np.tile(x[:, :, None], (1, 2, 2)).astype(np.uint8)}

    data, no = recorded(), np.zeros(1, bool)
    data |= {name: seen(data[name]) for name in ("observations", "next_observations")}
    first, action = seen(np.float32([[99]])), np.int32([0])
    replay = Replay.empty(observation=first, action=action, capacity=100).extend(**data)
    for _ in range(2):
        replay = replay.add(
            observation=first, action=action, reward=np.ones(1), terminated=no, truncated=no
        )
    drawn = replay.sample(jax.random.key(0), 2_000).observation
    assert set(drawn["place"][:, 0].tolist()) == {*range(60), 99}
    assert (drawn["picture"][:, 1, 1] == drawn["place"][:, 0]).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rewards": np.where(np.arange(60) == 17, np.nan, 0)}, "rewards has .* NaN .* in row 17"),
        ({"terminals": np.zeros(59)}, r"terminals has shape \(59,\), but should have \(60,\)"),
        ({"next_observations": np.zeros((60, 2))}, r"next_observations has shape \(60, 2\)"),
        ({"actions": np.zeros(60)}, "actions is float64, but should be int32"),
        (
            {"observations": {"a": np.zeros((60, 1))}},
            r"observations\[.a.\], but should be observations",
        ),
        ({"timeouts": np.ones(60)}, "need a capacity of 121"),
    ],
)
def test_bad_data_is_refused_and_the_replay_stays_whole(change, message):
    replay = empty(capacity=100).extend(**recorded(8))
    with pytest.raises(ValueError, match=message):
        replay.extend(**recorded() | change)
    assert sampled(replay) == by_a_loop(recorded(8), 1)
