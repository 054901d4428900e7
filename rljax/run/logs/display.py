"""What a run shows: its first lines, its progress and its closing summary."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

import jax
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Table

from rljax.config.resolving import Config
from rljax.envs import EnvFactory
from rljax.run.logs.clock import PARTS

_PLAIN_SECONDS = 10  # between progress lines, where there is no terminal for a bar


class Display:
    def __init__(self, config: Config, shown: bool) -> None:
        self._config, self._last_line = config, math.inf
        # Without markup, brackets in an env's name or a path stay text.
        self._console = Console(
            quiet=not shown, markup=False, highlight=False, emoji=False, force_jupyter=False
        )
        # A notebook asks for colour, which rich takes for a terminal, but it cannot redraw a bar.
        self._live = shown and self._console.is_interactive and self._console.file.isatty()
        columns = BarColumn(20), TextColumn("{task.description}", markup=False)
        self._bar = Progress(*columns, console=self._console, refresh_per_second=2, transient=True)
        self._task = self._bar.add_task("compiling", total=config.run.total_steps)

    def say(self, line: str) -> None:
        self._console.print(line, soft_wrap=True)

    def introduce(self, factory: EnvFactory, step: int) -> None:
        agent, run = self._config
        extensions = ", ".join(agent.extensions()) or "none"
        preset = f"{run.preset} preset" + f", sized for {run.sized_for}" * bool(run.sized_for)
        self.say(f"{agent.label()} on {factory.spec.name}, {preset}; extensions: {extensions}")
        self.say(
            f"{run.total_steps:,} steps, {_count(run.num_seeds, 'seed')} x "
            f"{_count(run.num_envs, 'env')}, {factory.backend.name} back end, "
            f"{jax.default_backend()}"
        )
        for note in factory.notes():
            self.say(note)
        if run.dataset is not None:
            use = "Steps are gradient steps on" if agent.offline else "Replay begins with"
            self.say(f"{use} {run.dataset if isinstance(run.dataset, str) else 'the dataset'}")
        if step:
            self.say(f"Resuming at step {step:,}")
        elif run.warm_start is not None:
            self.say(f"Warm start, from the {run.warm_start_from} weights of another run")

    @contextmanager
    def progress_bar(self) -> Iterator[None]:
        if self._live:
            with self._bar:
                yield
        else:
            yield

    def progress(self, steps: int, speed: float, recent_return: float | None) -> None:
        total = self._config.run.total_steps
        left = timedelta(seconds=round(max(0, total - steps) / speed))
        score = "-" if recent_return is None else f"{recent_return:,.1f}"
        line = f"{steps:,}/{total:,}  {speed:,.0f} steps/s  return {score}  {left} left"
        self._bar.update(self._task, completed=steps, description=line)
        self._last_line = min(self._last_line, time.perf_counter())  # from the first step on
        if not self._live and time.perf_counter() - self._last_line > _PLAIN_SECONDS:
            self._last_line = time.perf_counter()
            self.say(line)

    def conclude(self, summary: dict[str, Any], path: Path | None) -> None:
        if summary["evaluation"]:
            self._evaluation(summary["seeds"], summary["evaluation"])
        self.say(
            f"{summary['status'].capitalize()}: {summary['steps']:,} steps and "
            f"{summary['updates']:,} updates per seed in {summary['seconds']:,.1f} s, "
            f"{summary['steps_per_second']:,.0f} steps/s"
        )
        spent = {part: summary[f"{part}_seconds"] for part in PARTS}
        self.say("Seconds: " + ", ".join(f"{part} {x:,.1f}" for part, x in spent.items() if x))
        if summary["status"] == "finished" and not summary["updates"]:
            self.say("The run ended before its first update was due, so nothing was learned.")
        if path:
            more = ". `rljax resume` goes on from here." * (summary["status"] == "interrupted")
            self.say(f"Saved in {path}{more}")

    def _evaluation(self, seeds: list[int], rows: list[dict[str, float]]) -> None:
        run = self._config.run
        kind = "greedy episode" if run.eval_greedy else "sampled episode"
        self.say(f"Evaluation, {_count(run.eval_episodes, kind)} per seed:")
        self._console.print(evaluation_table(seeds, rows))
        if capped := int(sum(row["eval_capped"] for row in rows)):
            self.say(f"{_count(capped, 'episode')} reached eval_max_steps, {run.eval_max_steps:,}.")


def evaluation_table(seeds: list[int], rows: list[dict[str, float]]) -> Table:
    table, has_success = Table(box=None), "eval_success_rate" in rows[0]
    headings = ["seed", "return", "std", "min", "max", "discounted", "length"]
    for heading in headings + ["success"] * has_success:
        table.add_column(heading, justify="right")
    names = "return", "std", "min", "max", "discounted_return", "length"
    for seed, row in zip(seeds, rows, strict=True):
        success = [f"{row['eval_success_rate']:.0%}"] if has_success else []
        table.add_row(str(seed), *(f"{row[f'eval_{name}']:,.1f}" for name in names), *success)
    return table


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
