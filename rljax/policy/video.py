"""An episode, played a step at a time so that the env can be drawn."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from chex import ArrayTree
from jax import Array

from rljax.envs import Envs, Field, Handle
from rljax.errors import UsageError
from rljax.files import refusing_unwritable
from rljax.loop import Actor
from rljax.replay import FrameStack, unmasked

_SMALLEST_SIDE = 160  # pixels; a smaller picture is enlarged
_FRAMES_PER_SECOND = 30


class Moment(NamedTuple):
    picture: np.ndarray | None  # the env's own drawing, or else its observation if that is one
    seen: ArrayTree  # the agent's stack


def play(
    envs: Envs, actor: Actor, weights: ArrayTree, sampling_seed: int | None = None
) -> Iterator[Moment]:
    """The first env's first episode, which without a seed is greedy."""

    @jax.jit
    def observe(handle: Handle, stacks: FrameStack) -> tuple:
        handle, timestep, score = envs.recv(handle)
        stacks = stacks.push(timestep.observation, timestep.first)
        return handle, stacks, timestep.first, score

    @jax.jit
    def act(
        handle: Handle,
        weights: ArrayTree,
        memory: Array,
        frames: ArrayTree,
        first: Array,
        step: Array,
    ) -> tuple:
        key = None
        if sampling_seed is not None:
            key = jax.random.fold_in(jax.random.key(sampling_seed), step)
        action, _, memory = actor.act(weights, memory, frames, first, key)
        return envs.send(handle, action), memory

    spec, handle = envs.spec, envs.reset()
    stacks = FrameStack.empty(spec.frames(envs.size), spec.stack)
    memory = np.zeros((envs.size, actor.memory_size), np.float32)
    for step in count():
        handle, stacks, first, score = jax.block_until_ready(observe(handle, stacks))
        envs.raise_error(handle)
        seen = jax.tree.map(lambda x: np.asarray(x)[0], unmasked(stacks.frames))
        picture = envs.simulators.render()
        if picture is None:
            pairs = zip(jax.tree.leaves(spec.raw), jax.tree.leaves(score.observation), strict=True)
            picture = next((as_picture(f, np.asarray(x)[0]) for f, x in pairs if f.sides), None)
        yield Moment(None if picture is None else _bytes(np.asarray(picture)), seen)
        acted = act(handle, weights, memory, stacks.frames, first, step)
        handle, memory = jax.block_until_ready(acted)
        if score.over[0]:
            return


def as_picture(field: Field, frame: np.ndarray) -> np.ndarray:
    """`[height, width, 3]` bytes. Channels that are not colours show as shades of grey."""
    x = np.atleast_3d(np.moveaxis(frame, 0, -1) if field.channel_axis == 0 else frame)
    x = x / field.scale if field.dtype == "uint8" else (x - x.min()) / (np.ptp(x) or 1)
    if x.shape[-1] != 3:
        x = (x * np.linspace(0, 1, x.shape[-1] + 1)[1:]).max(-1, keepdims=True).repeat(3, -1)
    return _bytes(x)


def write_video(path: Path, moments: Iterable[Moment]) -> bool:
    """Whether there was anything to draw."""
    import imageio.v2 as imageio

    if path.suffix.lower() != ".mp4":
        raise UsageError(f"A video's name should end in .mp4, unlike {path}.")
    with warnings.catch_warnings(), ExitStack() as stack:
        # JAX warns of any fork, but this one only starts ffmpeg.
        warnings.filterwarnings("ignore", "os.fork", RuntimeWarning)
        writer = None
        for picture, _ in moments:
            if picture is None:
                return False
            if writer is None:
                _make_writable(path)
                settings: dict[str, Any] = {"fps": _FRAMES_PER_SECOND, "macro_block_size": 1}
                writer = stack.enter_context(imageio.get_writer(path.resolve(), **settings))
            zoom = -(-_SMALLEST_SIDE // min(picture.shape[:2]))
            picture = picture[..., :3].repeat(zoom, 0).repeat(zoom, 1)
            even = [(0, side % 2) for side in picture.shape[:2]]  # as the codec needs
            writer.append_data(np.pad(picture, [*even, (0, 0)], "edge"))
    return True


def _make_writable(path: Path) -> None:
    """ffmpeg would fail later, and in its own words."""
    with refusing_unwritable(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.open("ab").close()


def _bytes(picture: np.ndarray) -> np.ndarray:
    return (picture * 255).round().astype(np.uint8) if picture.dtype.kind == "f" else picture
