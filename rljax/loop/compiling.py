"""The compiler settings of each platform. They apply to one program, never globally."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Literal

import jax
from jax.stages import Compiled

Kind = Literal["light", "heavy", "once"]

# A program that holds a pool's address never hits the persistent cache, so every run would pay for
# tuning its matmuls, which takes longer than it saves in a run of under a minute. Native
# convolutions are the exception, because only tuning chooses among cuDNN's algorithms.
_TUNED = {"xla_gpu_enable_triton_gemm": False}
_UNTUNED = _TUNED | {"xla_gpu_autotune_level": 0}
_CPU: dict[str, Any] = {
    "xla_cpu_prefer_vector_width": 512,
    # YNNPACK's matmuls are the quickest, but its sums, as in a LayerNorm, are slower than XLA's.
    "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT",
}

COMPILER_OPTIONS: dict[str, dict[Kind, dict[str, Any]]] = {
    "gpu": {"light": _UNTUNED, "heavy": _UNTUNED, "once": _UNTUNED},
    "cpu": {
        # This schedule runs one operation after another. The default wakes a second thread
        # whenever several are ready, which takes longer than a light program's operations do.
        "light": {"xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED", **_CPU},
        "heavy": _CPU,
        "once": {"xla_backend_optimization_level": 1},
    },
}
_MOST_LIGHT_PARAMETERS = 2**16


def kind_for(params: Any) -> Kind:
    """Of a program that learns these parameters."""
    count = sum(leaf.size for leaf in jax.tree.leaves(params))
    return "light" if count <= _MOST_LIGHT_PARAMETERS else "heavy"


def compile_program(
    function: Callable[..., Any], *arguments: Any, kind: Kind = "light", donate: bool = False
) -> Future[Compiled]:
    """Trace `function` for arguments like these, and compile it while Python goes on.

    `donate` updates the first argument in place.
    """
    lowered = jax.jit(function, donate_argnums=(0,) if donate else ()).lower(*arguments)
    options = COMPILER_OPTIONS.get(jax.default_backend(), {}).get(kind)
    if options is _UNTUNED and "stablehlo.convolution" in lowered.as_text():
        options = _TUNED
    thread = ThreadPoolExecutor(1)
    program = thread.submit(lowered.compile, options)
    thread.shutdown(wait=False)
    return program
