import copy
import gc
import os

import jax

from rljax.loop.compiling import COMPILER_OPTIONS

REAL_COMPILER_OPTIONS = copy.deepcopy(COMPILER_OPTIONS)

# The suite is mostly compiling. These spare LLVM's passes, and leave XLA's own as they are.
FLAGS = ["--xla_backend_optimization_level=0", "--xla_cpu_parallel_codegen_split_count=1"]
if jax.__version_info__ < (0, 11):
    FLAGS.append("--xla_cpu_use_fusion_emitters=false")
os.environ["XLA_FLAGS"] = " ".join([*FLAGS, os.environ.get("XLA_FLAGS", "")])
COMPILER_OPTIONS["cpu"]["once"] = {}  # whose level would override that
gc.set_threshold(50_000)  # tracing makes many objects, and keeps them
jax.config.update("jax_numpy_rank_promotion", "raise")
