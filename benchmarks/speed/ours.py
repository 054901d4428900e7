"""rljax in a race, and its two limits: the emulator alone, and an update's matmuls alone."""

import math
import time
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from stopwatch import Stopwatch
from workloads import ENDLESS, Q_REPLAY, Workload

# Rows for each sample, inputs and outputs of the Nature CNN's convolutions.
_CONVOLUTIONS = [(400, 256, 32), (81, 512, 64), (49, 576, 64)]
# Passes through a network's layers in two updates: forward, to the inputs, and to the weights.
_PASSES = {
    "dqn": (4, 2, 2),
    "rainbow": (6, 2, 2),
    "pqn": (2, 2, 2),
    "ppo": (2, 2, 2),
    "ddpg": (10, 6, 4),
    "td3": (12, 6, 5),
    "sac": (16, 10, 6),
}


def settings(work: Workload) -> dict[str, Any]:
    own: dict[str, Any] = {"env": work.env, "num_envs": work.num_envs, "backend": work.backend}
    if work.agent != "tabular-q":
        own |= {"hidden_sizes": work.hidden_sizes, "batch_size": work.batch_size}
        own |= {"normalize_observations": False, "normalize_rewards": False}
    if work.rollout_steps:
        own |= {"rollout_steps": work.rollout_steps, "num_epochs": work.num_epochs}
        own["log_every"] = work.cycle * (1 if work.atari else math.ceil(20_000 / work.cycle))
    elif work.agent != "tabular-q":
        shared = "steps_per_update", "buffer_size", "learning_starts"
        own |= {name: getattr(work, name) for name in shared}
        own |= {"n_step": 1, "layer_norm": False, "max_grad_norm": None}
    if work.agent in ("ddpg", "td3", "sac"):
        own |= {"critic_layer_norm": False, "huber_delta": None}
        own |= {"categorical": False, "noise_hold": 1} if "Cheetah" in work.env else {}
        own["policy_delay"] = 2 if work.agent == "td3" else 1
    if work.agent in Q_REPLAY:
        period = work.target_period // work.steps_per_update
        own |= {"double": False, "dueling": False, "tau": 1, "target_update_period": period}
    if work.atari:  # whose preset has the Nature CNN and uniform replay, as the peers do
        own["sized_for"] = "accelerator"
    if work.backend == "jax":
        own |= {"env": "gymnax:make", "env_options": {"env_id": work.env}}
        if "MinAtar" in work.env:  # as Rejax does
            own["observation_function"] = lambda grid: grid.ravel()
    return own | work.options | {"total_steps": ENDLESS, "eval_episodes": 0}


def train(work: Workload, stopwatch: Stopwatch) -> None:
    import rljax
    from rljax.run.program import Program

    stopwatch.watch(Program, "advance", lambda trainer: trainer.steps - stopwatch.steps)
    rljax.train(work.agent, out="run", **settings(work))


def emulator(work: Workload, stopwatch: Stopwatch) -> None:
    """Random actions, sent from a compiled loop that does nothing else."""
    import jax
    import numpy as np

    factory, random = _factory(work), np.random.default_rng(0)
    envs, kind = factory.open(range(work.num_envs)), factory.spec.actions
    zeros, simulators = kind.zeros(work.num_envs), envs.simulators
    shape = 1_024, *zeros.shape
    drawn = (
        random.uniform(-1, 1, shape) if zeros.ndim > 1 else random.integers(kind.count, size=shape)
    )
    actions = jax.vmap(kind.to_env)(drawn.astype(zeros.dtype))

    def step(index: Any, token: Any) -> Any:
        return simulators.send(simulators.recv(token)[0], actions[index % len(actions)])

    _repeat(step, simulators.reset(0), lambda turns: stopwatch.tick(turns * work.num_envs))


def matmul_shapes(work: Workload, inputs: int, outputs: int) -> list[tuple[str, tuple, tuple]]:
    """The product and the operands' shapes of each matmul in two updates."""
    widths = [3_136 if work.atari else inputs, *work.hidden_sizes, outputs]
    dense = [(1, *pair) for pair in pairwise(widths)]
    # A noisy layer has two matrices, and PPO's policy and value share only convolutions.
    twice = work.agent == "rainbow" or (work.agent == "ppo" and not work.atari)
    layers, shapes = _CONVOLUTIONS * work.atari + dense * (1 + twice), []
    forward, to_inputs, to_weights = _PASSES[work.agent]
    for layer in layers:
        rows, before, after = layer[0] * work.batch_size, *layer[1:]
        shapes += [("ri,io->ro", (rows, before), (before, after))] * forward
        shapes += [("ri,ro->io", (rows, before), (rows, after))] * to_weights
        if layer != layers[0]:
            shapes += [("ro,io->ri", (rows, after), (before, after))] * to_inputs
    return shapes


def matmuls(work: Workload, stopwatch: Stopwatch) -> None:
    """None waits for another, and nothing comes between them. The precision is rljax's."""
    import jax.numpy as jnp

    from rljax.networks import fastest_image_dtype

    spec = _factory(work).spec
    outputs = getattr(spec.actions, "count", 1) * (51 if work.agent == "rainbow" else 1)
    shapes = matmul_shapes(work, math.prod(spec.frame.shape), outputs)
    dtype = fastest_image_dtype() if work.atari else jnp.float32
    # XLA would merge equal products, so each has the smaller of its operands to itself.
    names = [
        [(shape, index * (shape is min(pair, key=math.prod))) for shape in pair]
        for index, (_, *pair) in enumerate(shapes, 1)
    ]
    operands = {name: jnp.full(name[0], 0.01, dtype) for pair in names for name in pair}

    def step(index: Any, carry: tuple) -> tuple:
        # Changing the operands keeps the products in the loop.
        own = {name: x.at[0, 0].set(index.astype(dtype)) for name, x in carry[0].items()}
        pairs = zip(shapes, names, strict=True)
        return own, [jnp.einsum(product, own[a], own[b]) for (product, *_), (a, b) in pairs]

    steps = round(2 / work.updates_per_step)
    _repeat(step, step(jnp.int32(0), (operands,)), lambda turns: stopwatch.tick(turns * steps))


def _factory(work: Workload) -> Any:
    from rljax.config.resolving import Config

    return Config.with_factory(work.agent, settings(work))[1]


def _repeat(step: Callable, state: Any, done: Callable[[int], None]) -> None:
    """For ever, in compiled loops of about half a second."""
    import jax

    from rljax.loop import compile_program

    def chunk(state: Any, turns: Any) -> Any:
        return jax.lax.fori_loop(0, turns, step, state)

    program, turns = compile_program(chunk, state, 1, kind="heavy", donate=True).result(), 1
    while True:
        started = time.perf_counter()
        state = jax.block_until_ready(program(state, turns))
        seconds = time.perf_counter() - started
        done(turns)
        turns = max(1, min(10 * turns, round(0.5 * turns / seconds)))
