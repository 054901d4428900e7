import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from rljax.replay import Replay, Ring, Row

ENVS, GAMMA = 2, 0.5


def random_history(random, length):
    """Rows `[time, env]` of random episodes. A frame is 100 * env + time."""
    ends = np.zeros((length, ENVS), bool)
    age = np.zeros((length, ENVS), np.int32)
    for time in range(1, length):
        age[time] = np.where(ends[time - 1], 0, age[time - 1] + 1)
        ends[time] = (age[time] > 0) & (random.random(ENVS) < 0.3)
    frame = (np.arange(length)[:, None] + 100 * np.arange(ENVS)).astype(np.int32)
    reward = (random.integers(1, 9, ends.shape) * (age > 0)).astype(np.float32)
    return Row(frame, age, reward, ends & (random.random(ends.shape) < 0.5), -frame), ends


def plain_transition(rows, ends, start, env, stack, n_step):
    def observation(time):
        episode = rows.frame[time - rows.age[time, env] : time + 1, env].tolist()
        return ([episode[0]] * stack + episode)[-stack:]

    time, reward = start, 0.0
    while time - start < n_step and not ends[time, env]:
        reward += GAMMA ** (time - start) * rows.reward[time + 1, env]
        time += 1
    discount = 0 if rows.terminated[time, env] else GAMMA ** (time - start)
    action = rows.action[start, env]
    return observation(start), action, reward, discount, observation(time)


@pytest.mark.parametrize("prioritized", [False, True])
@pytest.mark.parametrize(
    ("capacity", "stack", "n_step"), [(10, 4, 3), (7, 4, 3), (2, 1, 1), (13, 2, 5)]
)
def test_samples_match_a_plain_loop_before_and_after_the_ring_wraps(
    capacity, stack, n_step, prioritized
):
    rows, ends = random_history(np.random.default_rng(capacity), 41)
    replay = Replay.empty(
        observation=rows.frame[0], action=rows.action[0], capacity=capacity * ENVS,
        n_step=n_step, frame_stack=stack, prioritized=prioritized,
    )  # fmt: skip
    for count in range(1, 41):
        replay = replay.add(
            observation=rows.frame[count - 1], action=rows.action[count - 1],
            reward=rows.reward[count], terminated=rows.terminated[count],
            truncated=ends[count] & ~rows.terminated[count],
        )  # fmt: skip
        batch = jax.device_get(replay.sample(jax.random.key(count), 400, gamma=GAMMA))
        stored = range(max(0, count - capacity + stack - 1), count - n_step)
        starts = {(time, env) for time in stored for env in range(ENVS) if not ends[time, env]}
        if prioritized:  # which must not bring back a row that cannot be drawn
            replay = replay.update_priorities(batch.index, np.ones(400))
        if not starts:
            assert not batch.weight.any()
            continue
        assert {tuple(index) for index in batch.index.tolist()} == starts
        assert not prioritized or batch.weight.all()
        stacks = batch.observation.reshape(400, stack), batch.next_observation.reshape(400, stack)
        columns = stacks[0], batch.action, batch.reward, np.array(batch.discount), stacks[1]
        for index, *transition in zip(batch.index, *(x.tolist() for x in columns), strict=True):
            assert tuple(transition) == plain_transition(rows, ends, *index, stack, n_step)


def filled(steps, capacity, ending_every=10**9):
    """One env whose observation is the time."""

    def add(replay, time):
        done = (time % ending_every == 0) & (time > 0)
        time, done = time[None], done[None]
        step = {"reward": time, "terminated": done, "truncated": done}
        return replay.add(observation=time, action=time, **step), None

    example = {"observation": np.zeros(1, int), "action": np.zeros(1, int)}
    replay = Replay.empty(**example, capacity=capacity, prioritized=ending_every > steps)
    return jax.lax.scan(add, replay, jnp.arange(steps))[0]


def index_of(times):
    return jnp.stack([jnp.asarray(times), jnp.zeros(len(times), int)], -1)


def test_a_stand_in_has_no_weight_and_the_rest_are_uniform():
    batch = filled(10, 100, ending_every=2).sample(jax.random.key(0), 90_000)
    # The steps at 2, 4 and 6 end an episode, so the rows after them are final ones.
    shares = np.bincount(batch.observation, batch.weight) / 10_000
    assert_allclose(shares, [1, 1, 1, 0, 1, 0, 1, 0, 1], atol=0.03)


def test_priorities_set_the_frequencies_the_weights_and_the_share_of_new_steps():
    replay = filled(5, 5).update_priorities(
        index_of(range(4)), jnp.array([9, -16, 0, 1.0]), alpha=0.5
    )
    step = dict.fromkeys(("observation", "action", "reward"), jnp.array([5]))
    replay = replay.add(**step, terminated=jnp.zeros(1), truncated=jnp.zeros(1))
    # Step 0 is gone, and its slot holds step 5. Step 4 is new, and step 3 is given no number.
    replay = replay.update_priorities(index_of([0, 3]), jnp.array([100, jnp.nan]))
    batch = replay.sample(jax.random.key(0), 90_000, beta=0.5)
    assert_allclose(np.bincount(batch.observation) / 10_000, [0, 4, 0, 1, 4], rtol=0.03)
    assert_allclose(batch.weight, np.where(batch.observation == 3, 1, 0.5))


def test_after_a_million_updates_frequencies_match_priorities_and_zero_is_never_drawn():
    random, times = np.random.default_rng(0), np.arange(500, 1_502)
    indices = random.choice(times, (10_000, 100))
    # Huge priorities come and go, whose rounding errors a running sum would keep.
    wild = np.exp(random.uniform(-20, 20, indices.shape))
    last = random.uniform(1, 2, len(times)) * (random.random(len(times)) < 0.7) * 1e-6

    def update(replay, step):
        return replay.update_priorities(index_of(step[0]), step[1], alpha=1), None

    replay, _ = jax.lax.scan(update, filled(1_503, 1_003), (indices, wild))
    replay, _ = update(replay, (times, last))
    drawn = [
        replay.sample(key, 100_000).observation for key in jax.random.split(jax.random.key(0), 10)
    ]
    counts = np.bincount(np.concatenate(drawn), minlength=1_502)
    assert counts[times[last > 0]].sum() == 10**6
    assert stats.chisquare(counts[times[last > 0]], last[last > 0] / last.sum() * 1e6).pvalue > 1e-4


def test_add_works_in_place():
    replay, one = filled(3, 100_000), jnp.ones(1, int)
    address = replay.ring.rows.frame.unsafe_buffer_pointer()
    replay = replay.add(observation=one, action=one, reward=one, terminated=one, truncated=one)
    assert replay.ring.rows.frame.unsafe_buffer_pointer() == address


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"reward": np.ones((1, 1))}, "reward has shape"),
        ({"observation": np.ones((1, 1), int)}, "observation has shape"),
        ({"action": np.ones(1)}, "action is float32, but this replay was made for int32"),
    ],
)
def test_a_step_that_does_not_fit_is_refused_and_the_replay_kept(wrong, message):
    replay, names = filled(3, 10), ("observation", "action", "reward", "terminated", "truncated")
    with pytest.raises(ValueError, match=message):
        replay.add(**dict.fromkeys(names, np.ones(1, int)) | wrong)
    assert replay.sample(jax.random.key(0), 4).weight.all()


def test_a_million_atari_frames_take_under_seven_and_a_half_gigabytes():
    def ring():
        ints, frames = jnp.zeros(64, jnp.int32), jnp.zeros((64, 84, 84), jnp.uint8)
        return Ring.empty(Row(frames, ints, 1.0 * ints, ints > 0, ints), 1_000_000 // 64, 4)

    size = sum(x.size * x.dtype.itemsize for x in jax.tree.leaves(jax.eval_shape(ring)))
    assert 1e6 * 84 * 84 < size < 7.1e9
