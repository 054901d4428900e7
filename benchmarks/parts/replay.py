"""Adding to replay and sampling from it, beside flashbax. From the repository's root:

    pip install flashbax && python -m benchmarks.parts.replay

Both hold one frame per step and return pairs of them. Each figure is for one operation in a
compiled loop, on a full, donated buffer.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import flashbax
import jax
import jax.numpy as jnp
from jax import Array, lax

from benchmarks.parts.timing import race
from rljax.replay import Replay

REPEATS = 100
WORKLOADS = {  # a frame's shape and dtype, envs, capacity and batch size
    "4 floats": ((4,), jnp.float32, 8, 100_000, 128),
    "376 floats": ((376,), jnp.float32, 1, 1_000_000, 256),
    "84 x 84 bytes": ((84, 84), jnp.uint8, 64, 128_000, 32),
}


def ours(step: dict, capacity: int, size: int, prioritized: bool) -> tuple:
    def sample(replay: Replay, key: Array) -> tuple[Replay, Any]:
        batch = replay.sample(key, size)
        if prioritized:
            replay = replay.update_priorities(batch.index, batch.reward)
        return replay, batch

    example = {name: step[name] for name in ("observation", "action")}
    replay = Replay.empty(**example, capacity=capacity, prioritized=prioritized)
    return replay, lambda replay, step: replay.add(**step), sample


def theirs(step: dict, capacity: int, size: int, prioritized: bool) -> tuple:
    make = flashbax.make_prioritised_flat_buffer if prioritized else flashbax.make_flat_buffer
    buffer = make(capacity, 4 * size, size, add_batch_size=len(step["action"]))

    def sample(state: Any, key: Array) -> tuple[Any, Any]:
        batch = buffer.sample(state, key)
        if prioritized:
            state = buffer.set_priorities(state, batch.indices, batch.experience.first["reward"])
        return state, batch

    return buffer.init(jax.tree.map(lambda x: x[0], step)), buffer.add, sample


def contenders(library: Callable, workload: tuple, prioritized: bool) -> list[Callable[[], Any]]:
    shape, dtype, envs, capacity, size = workload
    step = {
        "observation": jnp.ones((envs, *shape), dtype),
        "action": jnp.ones(envs, jnp.int32),
        "reward": jnp.linspace(1, 2, envs),
        "terminated": jnp.zeros(envs, bool),
        "truncated": jnp.zeros(envs, bool),
    }
    state, add, sample = library(step, capacity, size, prioritized)

    @partial(jax.jit, donate_argnums=0)
    def adds(state: Any, step: dict, count: int) -> tuple[Any, Array]:
        return lax.fori_loop(0, count, lambda _, state: add(state, step), state), count

    @partial(jax.jit, donate_argnums=0)
    def samples(state: Any, keys: Array) -> tuple[Any, Any]:
        def draw(carry: tuple, key: Array) -> tuple[tuple, None]:
            return sample(carry[0], key), None

        return lax.scan(draw, sample(state, keys[0]), keys[1:])[0]

    def advance(function: Callable, *arguments: Any) -> Any:
        nonlocal state
        state, result = function(state, *arguments)
        return result

    advance(adds, step, capacity // envs + 10)
    keys = jax.random.split(jax.random.key(0), REPEATS)
    return [partial(advance, adds, step, REPEATS), partial(advance, samples, keys)]


def main() -> None:
    print("| frame | kind | add, µs | flashbax | ratio | sample, µs | flashbax | ratio |")
    print("|---|---|" + "--:|" * 6)
    for name, workload in WORKLOADS.items():
        for kind in "uniform", "prioritised":
            both = [contenders(library, workload, kind != "uniform") for library in (ours, theirs)]
            times = [race(list(pair)) for pair in zip(*both, strict=True)]
            cells = (
                f"{a / REPEATS * 1e6:,.1f} | {b / REPEATS * 1e6:,.1f} | {b / a:.2f}"
                for a, b in times
            )
            print(f"| {name} | {kind} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
