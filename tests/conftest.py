import atexit
import copy
import gc
import os
import shutil
import tempfile

import jax
import pytest

from rljax.loop.compiling import COMPILER_OPTIONS

REAL_COMPILER_OPTIONS = copy.deepcopy(COMPILER_OPTIONS)

# The suite is mostly compiling. These spare LLVM's passes, and leave XLA's own as they are.
FLAGS = ["--xla_backend_optimization_level=0", "--xla_cpu_parallel_codegen_split_count=1"]
os.environ["XLA_FLAGS"] = " ".join([*FLAGS, os.environ.get("XLA_FLAGS", "")])
COMPILER_OPTIONS["cpu"]["once"] = {}  # whose level would override that

# The workers and their subprocesses share compiled programs, for one run of pytest. None can be
# stale: JAX stores no program with a callback, and an envpool's address is part of its key.
if "PYTEST_XDIST_WORKER" not in os.environ:
    os.environ["JAX_COMPILATION_CACHE_DIR"] = tempfile.mkdtemp(prefix="rljax-programs-")
    atexit.register(shutil.rmtree, os.environ["JAX_COMPILATION_CACHE_DIR"], ignore_errors=True)
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.05"
jax.config.update("jax_compilation_cache_dir", os.environ["JAX_COMPILATION_CACHE_DIR"])
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)

# Not for subprocesses, one of which shows that an exported policy holds no paths.
jax.config.update("jax_traceback_in_locations_limit", 0)
jax.config.update("jax_numpy_rank_promotion", "raise")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # more would spin as each process starts
gc.set_threshold(200_000)  # tracing makes many objects, and keeps them


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture
def optimised(monkeypatch):
    """LLVM's passes, for a test that spends longer in its programs than in compiling them."""
    for kind in "light", "heavy":
        options = REAL_COMPILER_OPTIONS["cpu"][kind] | {"xla_backend_optimization_level": 2}
        monkeypatch.setitem(COMPILER_OPTIONS["cpu"], kind, options)
