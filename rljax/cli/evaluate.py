"""`rljax evaluate`."""

import json
from collections.abc import Sequence

from rich.console import Console

from rljax.cli.flags import Parser
from rljax.run import load
from rljax.run.logs.display import evaluation_table

_DESCRIPTION = "Play episodes with each seed of a stored run."


def command(arguments: Sequence[str]) -> int:
    parser = Parser(prog="rljax evaluate", description=_DESCRIPTION)
    parser.add_argument("path", metavar="FOLDER", help="The run's folder.")
    parser.add_argument("--episodes", metavar="N", help="For each seed. 100 unless set.")
    parser.add_argument("--num-envs", metavar="N", help="Envs for each seed.")
    parser.add_playing_flags()
    parser.add_argument("--json", action="store_true", default=False, help="Print JSON.")
    parser.add_argument(
        "--video", nargs="?", const="", metavar="FILE",
        help="Also film an episode of the first seed, by default in FOLDER/episode.mp4.",
    )  # fmt: skip
    given = parser.given(arguments)
    run, as_json, video = load(given.pop("path")), given.pop("json"), given.pop("video", None)
    if video is not None:
        video = video or f"{run.path}/episode.mp4"
        run.video(video, **{k: x for k, x in given.items() if k not in ("episodes", "num_envs")})
    evaluation, seeds = run.evaluate(**given), run.summary["seeds"]
    if as_json:
        totals = {name: getattr(evaluation, name) for name in ("mean", "std", "min", "max")}
        arrays = {name: x.tolist() for name, x in vars(evaluation).items() if x is not None}
        print(json.dumps(totals | {"seeds": seeds} | arrays))
        return 0
    Console().print(evaluation_table(seeds, evaluation.per_seed()))
    kind = "greedy" if given.get("greedy", run.config["eval_greedy"]) else "sampled"
    print(f"Mean return {evaluation.mean:,.1f} over {evaluation.returns.size:,} {kind} episodes.")
    if capped := evaluation.capped.sum():
        print(f"{capped:,} of them reached the step cap.")
    if video:
        print(f"Wrote {video}")
    return 0
