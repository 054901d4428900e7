"""The compiler settings of each platform. They apply to one program, never globally."""

from collections.abc import Callable
from typing import Any

import jax
from jax.stages import Compiled

COMPILER_OPTIONS: dict[str, dict[str, Any]] = {
    # A program that holds a pool's address never hits the persistent cache, so every run would
    # pay for tuning its matmuls, which takes longer than it saves in a run of under a minute.
    "gpu": {"xla_gpu_autotune_level": 0, "xla_gpu_enable_triton_gemm": False},
}


def compile_program(
    function: Callable[..., Any], *arguments: Any, donate: bool = False
) -> Compiled:
    """Compile `function` for arguments like these. `donate` updates the first one in place."""
    lowered = jax.jit(function, donate_argnums=(0,) if donate else ()).lower(*arguments)
    return lowered.compile(COMPILER_OPTIONS.get(jax.default_backend()))
