import os

import jax

# The suite is mostly compiling. This spares LLVM's last passes, and leaves XLA's own as they are.
os.environ["XLA_FLAGS"] = f"--xla_backend_optimization_level=1 {os.environ.get('XLA_FLAGS', '')}"
jax.config.update("jax_numpy_rank_promotion", "raise")
