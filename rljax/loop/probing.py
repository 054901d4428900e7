"""The diagnostics that need a pass of the networks, and so are taken only when a row is logged."""

import jax
import jax.numpy as jnp
from jax import Array

from rljax.learning import diagnostics
from rljax.loop.training_loop import LoopState, TrainingLoop, ring_axes
from rljax.replay import Ring, transitions_at

_SAMPLES = 128


def probe(loop: TrainingLoop, state: LoopState) -> dict[str, Array]:
    """Each is `[seed]`. The networks see steps from all over the ring."""

    def one_seed(params: dict, traced: dict, moments: dict, ring: Ring) -> dict[str, Array]:
        hyper = loop.hyper(traced, ring.count, state.rounds)
        found = loop.options.diagnostics_at(loop.task, hyper)
        found["parameter_norm"] = diagnostics.parameter_norm(params)
        if model := getattr(loop.agent, "model", None):
            index = jnp.arange(_SAMPLES)
            time = ring.oldest + (ring.count - 1 - ring.oldest) * index / _SAMPLES
            where = time.astype(jnp.int32), index % ring.num_envs
            batch = transitions_at(loop.normalizer.view(moments, ring), *where, 1, hyper.gamma)
            layers = model.last_layers(params, batch)
            found |= {f"{prefix}dormant": diagnostics.dormant(x) for prefix, x in layers.items()}
        return found

    all_seeds = jax.vmap(one_seed, (0, 0, 0, ring_axes(state.ring)))
    return all_seeds(state.agent.params, state.traced, state.moments, state.ring)
