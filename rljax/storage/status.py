"""Where a run stands: what its summary says was done, against what its config now asks."""

from collections.abc import Mapping, Sequence
from typing import Any

DONE = "finished", "stopped", "diverged"


def status(summary: Mapping[str, Any], config: Mapping[str, Any]) -> str:
    """The summary's own word tells only whether its last step was evaluated and logged."""
    if summary.get("status") not in DONE:
        return summary.get("status", "unfinished")
    finished = summary["steps"] >= config["total_steps"]
    by_callback = summary["stopped_by_callback"] and summary["total_steps"] >= config["total_steps"]
    if not (finished or by_callback or at_target(summary["scores"], config["stop_at_return"])):
        return "unfinished"
    if summary["diverged"] and len(summary["diverged"]) == len(summary["seeds"]):
        return "diverged"
    return "finished" if finished else "stopped"


def at_target(scores: Sequence[float | None], target: float | None) -> bool:
    return target is not None and all(score is not None and score >= target for score in scores)


def divergences(summary: Mapping[str, Any]) -> list[tuple[int, str]]:
    """Seeds, each with the rest of a sentence about it."""
    return [
        (
            x["seed"],
            f"diverged: its mean value was {x['value']:.3g} at step {x['step']:,}, but its "
            f"rewards can add up only to between {x['low']:.3g} and {x['high']:.3g}",
        )
        for x in summary.get("diverged", ())
    ]


def unlearned(summary: Mapping[str, Any]) -> list[tuple[int, str]]:
    """Likewise, for the seeds that did not clearly beat random play."""
    return [
        (
            x["seed"],
            f"ended no better than random play, as far as its evaluation can tell: {score:.3g} "
            f"against {x['return']:.3g}. What the logs show: {'. Also: '.join(x['signs'])}",
        )
        for x, score in zip(
            summary.get("random_play", ()), summary.get("eval_returns", ()), strict=False
        )
        if x["signs"]
    ]


def doubts(summary: Mapping[str, Any]) -> list[tuple[int, str]]:
    """Divergences, and the other reasons why a seed's score may not mean what it seems to."""
    found = divergences(summary)
    for seed, evaluation in zip(
        summary.get("seeds", ()), summary.get("evaluation", ()), strict=False
    ):
        if capped := int(evaluation["eval_capped"]):
            found.append(
                (seed, f"had {capped:,} of its evaluation episodes cut off at eval_max_steps")
            )
    if summary.get("updates") == 0:
        found += [(seed, "ended before its first update was due") for seed in summary["seeds"]]
    return found
