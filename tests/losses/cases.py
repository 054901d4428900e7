"""Random arguments for every public function, made from the names in its signature."""

import inspect

import jax
import numpy as np
import rlax

from rljax import losses

FUNCTIONS = [name for name in losses.__all__ if name[0].islower()]
IN_RLAX = [name for name in FUNCTIONS if hasattr(rlax, name)]
OVER_TIME = {"pqn"} | {
    name
    for name in FUNCTIONS
    if "truncated_t" in inspect.signature(getattr(losses, name)).parameters
}
# rlax takes a vector of samples in these, and gives its mean.
AVERAGED = {"policy_gradient_loss", "entropy_loss", "clipped_surrogate_pg_loss"}
ATOMS = {"z_q", "atoms", "q_atoms_tm1", "q_atoms_t"}
MASKS = {"legal", "legal_t", "legal_tm1", "next_legal"}
ACTIONS = {"action", "a_tm1", "a_t"}
SCALARS = {
    "epsilon": 0.2,
    "temperature": 0.3,
    "log_temperature": -0.5,
    "target_entropy": -2.0,
    "lambda_": 0.8,
    "huber_delta": 0.7,
}


def parameters(name):
    return inspect.signature(getattr(losses, name)).parameters


def arguments(name, batch, *optional, seed=0, time=5, actions=4, atoms=7):
    """The arguments that `name` requires, and those of `optional` that it takes."""
    random = np.random.default_rng(seed)
    lead = (time, *batch) if name in OVER_TIME else batch
    has_atoms = "categorical" in name or name == "c51" or "hl_gauss" in name
    continuous = name != "ensemble_critic"  # whose last axis is like that of actions
    continuous &= name in ("dpg_loss", "sac_critic_loss", "sac_actor_loss") or name.endswith(
        ("critic", "actor")
    )

    def normal(*tail):
        return random.normal(0, 2, (*lead, *tail))

    def make(key):
        if key in SCALARS:
            return SCALARS[key]
        if key in ATOMS and "hl_gauss" in name:
            return np.linspace(-4, 3, atoms)
        if key in ATOMS:
            return np.cumsum(random.uniform(0.2, 1.8, atoms)) - atoms / 2
        if key in MASKS:  # action 0 is legal
            return (random.random((*lead, actions)) < 0.5) | (np.arange(actions) == 0)
        if key in ("terminated", "truncated", "truncated_t", "valid", "sample_mask"):
            return random.random(lead) < 0.3
        if key in ("discount_t", "gamma"):
            return random.uniform(0.5, 1, lead) * (random.random(lead) < 0.8)
        if key in ("rho_tm1", "prob_ratios_t", "w_t"):
            return random.uniform(0.3, 1.7, lead)
        if key in ("mu_t", "lambda_t"):
            return random.uniform(0.1, 1, lead)
        if key in ("probs", "probs_a_t", "pi_t"):
            return random.dirichlet(np.ones(atoms if has_atoms else actions), lead)
        if key.startswith("tau") or key == "fractions":
            return random.random((*lead, atoms))
        if key == "values":
            return random.normal(0, 2, (time + 1, *batch))
        if key in ("z_p", "dist_src", "dist_target"):
            return normal(atoms)
        if key.startswith("dist_q") or key.endswith("quantiles"):
            return normal(atoms, actions)
        if "logits" in key:
            if name == "categorical_critic":
                return normal(2, atoms)
            if name == "hl_gauss_loss":
                return normal(atoms)
            return normal(actions, atoms) if has_atoms else normal(actions)
        if key in ("mean", "log_std", "sample", "unsquashed") or name == "dpg_loss":
            return normal(actions) / 4
        if key in ACTIONS:
            return random.integers(0, actions, lead, np.int32)
        return normal(actions) if "q" in key.split("_") and not continuous else normal()

    wanted = [key for key, p in parameters(name).items() if p.default is p.empty or key in optional]
    made = {key: np.asarray(make(key)) for key in wanted if key != "n"}
    made = {k: v.astype(np.float32) if v.dtype.kind == "f" else v for k, v in made.items()}
    return made | ({"n": 3} if "n" in wanted else {})


def batched_rlax(name, **fixed):
    """rlax's function over one batch axis, with one value per sample like ours."""
    axis = int(name in OVER_TIME)

    def batched(**given):
        shared = {k: v for k, v in given.items() if k in ATOMS or not np.ndim(v)}

        def one(sample):
            if name in AVERAGED:
                sample = {key: value[None] for key, value in sample.items()}
            result = getattr(rlax, name)(**sample, **shared, **fixed)
            if name == "vtrace_td_error_and_advantage":
                return losses.VTraceOutput(result.errors, result.pg_advantage, result.q_estimate)
            return result.sum() if name == "dpg_loss" else result

        return jax.vmap(one, axis, axis)({k: v for k, v in given.items() if k not in shared})

    return batched


def weighted_sum(x):
    """With equal weights, the projection's gradient would only be that of its total mass."""
    return (x * np.linspace(1, 2, x.size, dtype=np.float32).reshape(x.shape)).sum()


def with_gradients(function, given, only=None):
    """A jitted function of nothing but arrays, which gives the result and a gradient of it."""
    static = {key: value for key, value in given.items() if not hasattr(value, "dtype")}
    floats = [key for key in given if key not in static and given[key].dtype.kind not in "biu"]

    def evaluate(arrays):
        def total(free):
            result = function(**arrays | free, **static)
            return sum(map(weighted_sum, jax.tree.leaves(result))), result

        gradients, result = jax.grad(total, has_aux=True)({k: arrays[k] for k in only or floats})
        return result, gradients

    return jax.jit(evaluate), {key: given[key] for key in given if key not in static}
