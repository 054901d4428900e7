"""From an env's observation to the frame that an agent sees: crop, grey, noise, then a function."""

from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from chex import ArrayTree, Numeric, PRNGKey
from jax import Array

from rljax.envs.action_spaces import ContinuousActions
from rljax.envs.env_options import EnvOptions
from rljax.envs.spec import EnvSpec, Field, Frame, describe, fields
from rljax.errors import UsageError
from rljax.references import imported, reference
from rljax.replay import Masked

_LUMA = 0.299, 0.587, 0.114  # ITU-R BT.601, as in the ALE and OpenCV


class Preprocessing:
    """Checks the options against `spec.raw`. Its own `spec` describes the result.

    Args:
        options: The crop, grey, noise, function and frame stack to apply.
        spec: The env as its back end describes it.
    """

    def __init__(self, options: EnvOptions, spec: EnvSpec) -> None:
        self._options, self._raw = options, spec.raw
        self._is_picture = partial(_is_picture, spec.mask_key)
        self._is_measured = partial(_is_measured, spec.mask_key)
        self._function = imported(options.observation_function, "observation_function")
        self._check(spec)
        structure = jax.tree.structure(spec.raw)
        frame = jax.tree.unflatten(structure, [self._cut_field(*pair) for pair in fields(spec.raw)])
        self.spec = replace(spec, frame=frame, stack=options.frame_stack)
        if self._function is not None:
            self.spec = replace(self.spec, frame=self._result_of(frame))

    @property
    def noisy(self) -> bool:
        """Whether observations get noise, and so need a key."""
        return self._options.observation_noise > 0

    def __call__(
        self, observation: Any, mask: Array | None, key: PRNGKey | None = None
    ) -> ArrayTree:
        """One env's frame.

        Args:
            observation: That env's observation, in the structure and shapes of `spec.raw`.
            mask: The mask from its info, or None if that has none.
            key: A random key. Without one there is no noise.
        """
        leaves, structure = jax.tree.flatten(observation)
        seen = []
        for index, ((path, field), x) in enumerate(zip(fields(self._raw), leaves, strict=True)):
            x = self._cut(field, x) if self._is_picture(path, field) else x
            if key is not None and self._is_measured(path, field):
                x = self._noised(jax.random.fold_in(key, index), field, x)
            seen.append(x)
        frame = jax.tree.unflatten(structure, seen)
        if self._function is not None:
            frame = jax.tree.map(_stored, self._function(frame))
        actions = self.spec.actions
        if self.spec.mask is None or isinstance(actions, ContinuousActions):
            return frame
        parts = jax.tree.leaves(
            observation[self.spec.mask_key] if self.spec.mask == "observation" else mask
        )
        return Masked(frame, actions.legal(jnp.concatenate([x.ravel() != 0 for x in parts])))

    def _check(self, spec: EnvSpec) -> None:
        options, found = self._options, f"{spec.name} shows {describe(spec.raw)}"
        for name in "crop_rows", "crop_columns", "grey":
            if getattr(options, name) and not any(self._is_picture(*x) for x in fields(spec.raw)):
                raise UsageError(f"{name} needs a picture, but {found}.")
        if self.noisy and not any(self._is_measured(*pair) for pair in fields(spec.raw)):
            raise UsageError(f"observation_noise needs a Box of numbers, but {found}.")
        if not self.noisy and options.observation_noise_mode != "additive":
            raise UsageError("observation_noise_mode has no effect while observation_noise is 0.")
        if not (self._function is None or callable(self._function)):
            raise UsageError("observation_function should be a function.")

    def _cut_field(self, path: tuple, field: Field) -> Field:
        if not self._is_picture(path, field):
            return field
        example = jax.ShapeDtypeStruct(field.shape, field.dtype)
        return replace(field, shape=jax.eval_shape(lambda x: self._cut(field, x), example).shape)

    def _cut(self, field: Field, x: Array) -> Array:
        axis = field.channel_axis
        for place, name in enumerate(("crop_rows", "crop_columns")):
            if span := getattr(self._options, name):
                kept = _slice(name, span, field.sides[place])
                x = jax.lax.slice_in_dim(x, *kept, axis=place + (axis == 0))
        if not self._options.grey or axis is None or field.shape[axis] == 1:
            return x
        if field.shape[axis] != 3:
            raise UsageError(f"grey needs three colours, but the picture is {field}.")
        colours = jnp.split(x.astype(jnp.float32), 3, axis)
        return _like(field, sum(w * c for w, c in zip(_LUMA, colours, strict=True)))

    def _noised(self, key: PRNGKey, field: Field, x: Array) -> Array:
        noise = self._options.observation_noise * jax.random.normal(key, x.shape, jnp.float32)
        additive = self._options.observation_noise_mode == "additive"
        return _like(field, x + noise if additive else x * (1 + noise))

    def _result_of(self, frame: Frame) -> Frame:
        example = jax.tree.map(lambda field: jax.ShapeDtypeStruct(field.shape, field.dtype), frame)
        result = jax.eval_shape(lambda x: jax.tree.map(_stored, self._function(x)), example)
        known = {(x.shape, x.dtype): x for x in jax.tree.leaves(frame)}
        scale = max((x.scale for x in known.values() if x.dtype == "uint8"), default=255.0)

        def field(x: Any) -> Frame:
            match x:
                case dict():
                    return {key: field(part) for key, part in x.items()}
                case tuple() if type(x) is tuple:
                    return tuple(map(field, x))
                case jax.ShapeDtypeStruct() if x.dtype == np.uint8:
                    return Field(x.shape, "uint8", scale)
                case jax.ShapeDtypeStruct():
                    return Field(x.shape, "float32")
            raise UsageError(
                f"The observation_function {reference(self._function)} should return an array, "
                f"or a dict or tuple of them, not {type(x).__name__}."
            )

        return field(result)


def _is_picture(mask_key: str, path: tuple, field: Field) -> bool:
    """Floats with two axes are a table, unless they are all that the env shows."""
    return bool(field.sides) and (
        not path or (mask_key not in path and (field.dtype == "uint8" or len(field.shape) == 3))
    )


def _is_measured(mask_key: str, path: tuple, field: Field) -> bool:
    """Categories, flags and masks get no noise."""
    return mask_key not in path and (field.dtype == "float32" or field.scale > 1)


def _slice(name: str, span: str, size: int) -> tuple[int, int, int]:
    start, stop, step = (*span.split(":"), "")[:3]
    kept = int(start or 0), int(stop or size), int(step or 1)
    if not kept[0] < kept[1] <= size:
        raise UsageError(f"Bad {name} {span}: should keep some of the picture's {size}.")
    return kept


def _like(field: Field, x: Any) -> Array:
    return x if field.dtype == "float32" else jnp.round(x).clip(0, field.scale).astype(jnp.uint8)


def _stored(x: Numeric) -> Array:
    x = jnp.asarray(x)
    return x if x.dtype == jnp.uint8 else x.astype(jnp.float32)
