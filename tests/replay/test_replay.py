import jax
import jax.numpy as jnp
import numpy as np
import pytest

from rljax.replay import Ring, Row, sample_uniform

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
    return observation(start), action, reward, discount, observation(time), time > start


@pytest.mark.parametrize(
    ("capacity", "stack", "n_step"), [(10, 4, 3), (7, 4, 3), (2, 1, 1), (13, 2, 5)]
)
def test_samples_match_a_plain_loop_before_and_after_the_ring_wraps(capacity, stack, n_step):
    rows, ends = random_history(np.random.default_rng(capacity), 40)
    add, sample = jax.jit(Ring.add), jax.jit(sample_uniform, static_argnums=(2, 3))
    ring = Ring.empty(jax.tree.map(lambda x: x[0], rows), capacity, stack)
    for count in range(1, 41):
        ring = add(ring, jax.tree.map(lambda x, time=count - 1: x[time], rows))
        if count <= n_step:
            continue
        batch = jax.tree.map(
            np.ndarray.tolist,
            jax.device_get(sample(ring, jax.random.key(count), 400, n_step, GAMMA)),
        )
        starts = set()
        for transition in zip(*batch, strict=True):
            env, start = divmod(transition[0][-1], 100)
            starts.add((env, start))
            assert transition == plain_transition(rows, ends, start, env, stack, n_step)
        oldest = 0 if count <= capacity else count - capacity + stack - 1
        assert starts == {(e, t) for e in range(ENVS) for t in range(oldest, count - n_step)}


def test_a_million_atari_frames_take_under_seven_and_a_half_gigabytes():
    def ring():
        ints, frames = jnp.zeros(64, jnp.int32), jnp.zeros((64, 84, 84), jnp.uint8)
        return Ring.empty(Row(frames, ints, 1.0 * ints, ints > 0, ints), 1_000_000 // 64, 4)

    size = sum(x.size * x.dtype.itemsize for x in jax.tree.leaves(jax.eval_shape(ring)))
    assert 1e6 * 84 * 84 < size < 7.1e9
