"""What a run of format 1 stored, in today's terms, so that it opens and goes on as it was."""

import ast
import hashlib
import inspect
import json
import re
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from flax.traverse_util import unflatten_dict

from rljax.errors import UsageError
from rljax.references import imported
from rljax.trees import filled, named

# Its config.yaml has no number, but unlike a file that a person wrote, it has every option.
_RARELY_TYPED = "observation_noise_mode", "warm_start_from", "crop_columns", "num_workers"
# The options that have come since, at their values then, under an option that they go with.
_NEW_OPTIONS: dict[str, dict[str, Any]] = {
    "env": {"config_format": 1, "eval_greedy": True, "stateful_wrappers": True},
    "seed": {"diagnostics": True, "sized_for": None, "dataset": None},
    "normalize_observations": {"normalize_rewards": False},
    "epsilon_steps": {"epsilon_hold": 1},
    "dueling": {"recurrent": None},
    "gae_lambda": {"target_kl": None, "initial_sigma": 1.0},
    "encoder": {"pad_pictures": False, "encoder_width": 1.0, "pool_size": None},
    "loss": {"terms": [], "transforms": [], "reset_every": None},
    "steps_per_update": {"random_shift": 0, "hindsight": False},
    "critic_weight_decay": {"critic_network": None, "shared_encoder": False, "huber_delta": None}
    | {"residual": False, "unit_norm": False, "categorical": False},
    "learn_temperature": {"policy_delay": 1, "smooth_log_std": False, "noise_hold": 1},
}
_NEW_PARTS: dict[str, dict[str, Any]] = {  # likewise, under a switch that had to be on
    "dueling": {"separate_streams": False},
    "noisy": {"noisy_only": True},
    "munchausen": {"munchausen_online": False},
}
_NEW_STATE = (  # how names begin
    *("episodes.excess", "first_values.", "metrics.", "metrics_excess.", "reward_range", "traced."),
)
_GONE_STATE = "plan.", "traced.", "failed_at."  # of which today's state may have less
# How the names of arrays began, and how they begin now.
_WEIGHT_NAMES = {
    "params/weights/policy/": "params/",
    "params/weights/curiosity/": "terms/curiosity/",
}
_STATE_NAMES = {
    "agent.params.weights.policy.": "agent.params.",
    "agent.params.weights.curiosity.": "agent.terms.curiosity.params.",
    "agent.opt_state.policy.": "agent.opt_state.",
    "agent.opt_state.curiosity.": "agent.terms.curiosity.opt_state.",
    "agent.target_critic.": "agent.target_params.critic.",
    "agent.priorities.": "sampler.",
    "agent.plan.order": "plan.chosen",
    "agent.plan.targets": "plan.prepared",
    "agent.plan.": "plan.prepared.",
    "agent.memory": "carry",
    "agent.noise": "carry",
    "agent.reward_sums": "agent.own.reward_sums",
}


def wrote(config: Mapping[str, Any]) -> bool:
    return "config_format" not in config and all(name in config for name in _RARELY_TYPED)


def upgraded_config(config: Mapping[str, Any]) -> dict[str, Any]:
    """With each later option at the value that it then had in effect. Any other stays as it is."""
    if not wrote(config):
        return dict(config)
    added = {k: x for old, new in _NEW_OPTIONS.items() if old in config for k, x in new.items()}
    if config.get("twin_critics") or "learn_temperature" in config:
        added |= {"num_critics": 2, "target_critics": None}
    if config.get("encoder") == "impala":
        added |= {"spectral_norm": False}
    added |= {k: x for old, new in _NEW_PARTS.items() if config.get(old) for k, x in new.items()}
    if config.get("agent") in ("dqn", "pqn") or config.keys() & {"munchausen", "q_lambda"}:
        added |= {"hl_gauss": False}
    if config.keys() >= {"policy_quantiles", "double", "huber_delta"}:  # IQN, with its own loss
        added |= {"munchausen": False}
    if config.get("noise") == "gaussian":
        added |= {"noise_hold": 1}
    if config.get("learn_temperature") and config.get("target_entropy") is None:
        added |= {"target_sigma": None}
    if config.get("optimizer") == "rmsprop":
        added |= {"rmsprop_decay": 0.95, "rmsprop_centered": True}
    return {**config, **{name: value for name, value in added.items() if name not in config}}


def weight_name(name: str) -> str:
    """What one array of the weights is called now."""
    return _renamed(name, _WEIGHT_NAMES)


def upgraded_weights(weights: dict[str, Any]) -> dict[str, Any]:
    """Only PPO's have moved."""
    arrays = named(weights)
    renamed = {weight_name(name): _as_it_was_used(name, x) for name, x in arrays.items()}
    if renamed.keys() == arrays.keys():
        return filled(weights, renamed)
    return {"moments": {}} | unflatten_dict(renamed, "/")


def upgraded_state(arrays: Mapping[str, Any], fresh: Mapping[str, Any]) -> dict[str, Any]:
    """The loop's arrays under today's names. Those that it did not have are the `fresh` ones."""
    renamed = {k if k in fresh else _renamed(k, _STATE_NAMES): x for k, x in arrays.items()}
    kept = {
        name: _as_it_was_used(name, x)
        for name, x in renamed.items()
        if name in fresh or not name.startswith(_GONE_STATE)
    }
    return {name: x for name, x in fresh.items() if name.startswith(_NEW_STATE)} | kept


def upgraded_envs(arrays: Mapping[str, Any], fresh: Mapping[str, Any]) -> dict[str, Any]:
    """The state of JAX envs, in which it kept no success."""
    return {"token.success": fresh["token.success"], **arrays}


def _as_it_was_used(name: str, array: Any) -> Any:
    """It added 1e-8 to an observation's variance whenever it divided by that."""
    return array + 1e-8 if re.fullmatch(r"moments[./]\d+[./]variance", name) else array


def _renamed(name: str, beginnings: Mapping[str, str]) -> str:
    for old, new in beginnings.items():
        if name.startswith(old):
            return new + name.removeprefix(old)
    return name


def upgraded_summary(summary: Mapping[str, Any], config: Mapping[str, Any]) -> dict[str, Any]:
    """It did not say what had stopped it. `config` is what it had been asked to do."""
    if "scores" in summary or not summary:
        return dict(summary)
    best, target = summary.get("best_returns", [None]), config.get("stop_at_return")
    at_target = target is not None and all(x is not None and x >= target for x in best)
    stopped = summary.get("status") == "stopped"
    return {
        **summary,
        "total_steps": config.get("total_steps"),
        "scores": best if stopped else [None] * len(best),
        "stopped_by_callback": stopped and not at_target,
        "diverged": [],
    }


def code_digests(folder: Path) -> dict[str, str]:
    """What a sweep noted of a trial's own parts: their source, without what they refer to."""
    with suppress(FileNotFoundError, ValueError):
        return json.loads((folder / "code.json").read_bytes())
    return {}


def edited_parts(folder: Path, config: Any) -> list[str]:
    """The roles in `config` whose source is not what was noted."""
    agent, run = config
    parts = {"agent": agent, "env": run.env, "observation_function": run.observation_function}
    edited = []
    for role, noted in code_digests(folder).items():
        with suppress(UsageError):  # an env's id
            part = imported((parts | agent.replacements()).get(role), role)
            source = "".join(filter(None, map(_source, _functions(part))))
            if source and hashlib.sha256(source.encode()).hexdigest() != noted:
                edited.append(role)
    return edited


def _functions(part: Any) -> Iterator[Any]:
    part = part.func if isinstance(part, partial) else part
    if inspect.isfunction(part):
        yield part
        return
    for kind in (part if isinstance(part, type) else type(part)).__mro__:
        if kind.__module__.partition(".")[0] not in ("rljax", "pydantic", "flax", "gymnasium"):
            methods = filter(inspect.isfunction, vars(kind).values())
            yield from (method for method in methods if method.__module__ == kind.__module__)


def _source(function: Any) -> str | None:
    with suppress(OSError, SyntaxError):  # typed at a prompt, or part of a line
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
        if function.__name__ != "<lambda>":
            return ast.unparse(tree)
        return "".join(ast.unparse(x) for x in ast.walk(tree) if isinstance(x, ast.Lambda))
    return None
