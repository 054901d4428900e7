"""Each loss with its gradient, beside vmapped rlax. From the repository's root:

python -m benchmarks.parts.losses [NAME ...]

"""

import sys
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.parts.timing import race
from rljax import losses
from tests.losses import cases

BATCHES = 32, 4_096
SIZES = {"time": 32, "actions": 18, "atoms": 51}
# The argument whose gradient training takes, where that is not the first.
LEARNED = {
    "categorical_l2_project": "probs",
    "categorical_q_learning": "q_logits_tm1",
    "categorical_double_q_learning": "q_logits_tm1",
    "discounted_returns": "v_t",
    "lambda_returns": "v_t",
    "n_step_bootstrapped_returns": "v_t",
    "truncated_generalized_advantage_estimation": "values",
}


def seconds(name: str, batch: int) -> list[float]:
    given = cases.arguments(name, (batch,), "w_t", "lambda_", **SIZES)
    given |= dict.fromkeys(cases.ATOMS & set(given), np.linspace(-10, 10, 51, dtype=np.float32))
    fixed = {"huber_param": 1.0} if "quantile" in name else {}
    # A loop in one program, as in training. Called from Python, a small batch times the call.
    contenders, repeats = [], max(BATCHES) // batch
    for function in partial(getattr(losses, name), **fixed), cases.batched_rlax(name, **fixed):
        jitted, arrays = cases.with_gradients(
            function, given, [LEARNED.get(name, next(iter(given)))]
        )
        stacked = jax.tree.map(lambda x: jnp.stack([x] * repeats), arrays)
        contenders.append(partial(jax.jit(partial(jax.lax.map, jitted)), stacked))
    return [seconds / repeats for seconds in race(contenders)]


def microseconds(seconds: float) -> str:
    return f"{seconds * 1e6:,.{2 if seconds < 1e-5 else 0}f}"


def main() -> None:
    print("| function |", " | ".join(f"batch {n:,}, µs | rlax | ratio" for n in BATCHES), "|")
    print("|---|" + "--:|" * 3 * len(BATCHES))
    for name in sys.argv[1:] or cases.IN_RLAX:
        cells = []
        for ours, theirs in map(partial(seconds, name), BATCHES):
            cells += [microseconds(ours), microseconds(theirs), f"{theirs / ours:.2f}"]
        print(f"| `{name}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
