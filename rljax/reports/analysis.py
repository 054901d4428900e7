"""From groups of seeds to the numbers of a report."""

import csv
import re
from collections import defaultdict
from functools import cache, cached_property, partial
from itertools import combinations
from pathlib import Path

import numpy as np

from rljax.reports import statistics
from rljax.reports.published import published_like
from rljax.reports.seed_groups import SeedGroup
from rljax.reports.statistics import Estimate, estimate

_POINTS = 100  # of a curve
_MOST_FOR_ALL_PAIRS = 6  # methods
_PUBLISHED_REACH = 5  # any further, and a short run's own curve could not be read
_GAME = re.compile(r"(?:ale_py:)?(?:ALE/)?(\w+?)(?:NoFrameskip)?-v[045]( \(.*\))?")


@cache
def _atari_scores() -> dict[str, tuple[float, float]]:
    """As tabulated in DeepMind's DQN Zoo (Apache-2.0), with up to 30 no-ops and 108,000 frames."""
    with Path(__file__).with_name("atari57_scores.csv").open(newline="") as file:
        return {x["env_id"]: (float(x["random"]), float(x["human"])) for x in csv.DictReader(file)}


def human_range(env: str) -> tuple[float, float] | None:
    """The scores of random play and of a person, if `env` is one of the 57 games."""
    game = _GAME.fullmatch(env)
    return _atari_scores().get(f"{game[1]}-v5") if game else None


def _of_atari_5(group: SeedGroup) -> str | None:
    """The group's game, if it is one of the five."""
    game = _GAME.fullmatch(group.env)
    return game[1] if game and game[1] in statistics.ATARI_5 else None


def _human_normalized(game: str, scores: np.ndarray) -> np.ndarray:
    random, human = _atari_scores()[f"{game}-v5"]
    return (scores - random) / (human - random)


class Analysis:
    """Aggregates cover the envs on which every method with any score has one."""

    def __init__(self, groups: list[SeedGroup]) -> None:
        self.groups = groups
        self.methods = list(dict.fromkeys(group.method for group in groups))
        self.by_env: dict[str, dict[str, SeedGroup]] = defaultdict(dict)
        for group in groups:
            self.by_env[group.env][group.method] = group
        scored = {(group.method, group.env) for group in groups if group.finished}
        self.ranked = [x for x in self.methods if any((x, env) in scored for env in self.by_env)]
        self.envs = [
            env for env in self.by_env if scored and all((x, env) in scored for x in self.ranked)
        ]

    @property
    def scale(self) -> str:
        """What a normalised score is."""
        human = sum(human_range(env) is not None for env in self.envs)
        of_games = "human-normalised: 0 is random play and 1 a person"
        of_others = "normalised on each env: 0 is the lowest seed here and 1 the highest"
        if 0 < human < len(self.envs):
            return f"{of_others}; but on Atari, {of_games}"
        return of_games if human else of_others

    @cached_property
    def normalized(self) -> dict[str, list[np.ndarray]]:
        scores: dict[str, list[np.ndarray]] = defaultdict(list)
        for env in self.envs:
            raw = {method: self.by_env[env][method].scores for method in self.ranked}
            every = np.concatenate(list(raw.values()))
            low, high = human_range(env) or (every.min(), every.max())
            for method, own in raw.items():
                scores[method].append(
                    (own - low) / (high - low) if high != low else np.ones_like(own)
                )
        return dict(scores)

    @cached_property
    def aggregates(self) -> dict[str, dict[str, Estimate]]:
        return {
            method: {name: estimate(x, scores) for name, x in statistics.AGGREGATES.items()}
            for method, scores in self.normalized.items()
        }

    @cached_property
    def improvements(self) -> dict[tuple[str, str], Estimate]:
        """The higher IQM comes first in each pair. Of many methods, only the best does."""
        scores = self.normalized
        order = sorted(scores, key=lambda method: -self.aggregates[method]["IQM"].value)
        few = len(order) <= _MOST_FOR_ALL_PAIRS
        pairs = combinations(order, 2) if few else ((order[0], other) for other in order[1:])
        return {(a, b): estimate(statistics.improvement, scores[a], scores[b]) for a, b in pairs}

    def atari_5(self) -> dict[tuple[str, str], Estimate]:
        """By method, and by the form of the ids, for each that has scores on all five games."""
        buckets: dict[tuple[str, str], dict[str, np.ndarray]] = defaultdict(dict)
        for group in self.groups:
            if (game := _of_atari_5(group)) and group.finished:
                scores = _human_normalized(game, group.scores)
                buckets[group.method, group.env.replace(game, "*", 1)][game] = scores
        return {
            key: estimate(statistics.atari_5, [games[name] for name in statistics.ATARI_5])
            for key, games in buckets.items()
            if len(games) == len(statistics.ATARI_5)
        }

    def published_atari_5(self) -> dict[tuple[str, float], float]:
        """By agent and frames, for those that were played by the rules of any run here."""
        like = (published_like(group.config) for group in self.groups if _of_atari_5(group))
        found = {}
        for agent in (agent for agents in like for agent in agents):
            for frames, scores in agent.by_frames.items():
                pairs = zip(statistics.ATARI_5, scores, strict=True)
                normalized = [_human_normalized(game, np.array([x])) for game, x in pairs]
                found[agent.label, frames] = float(statistics.atari_5(normalized))
        return found

    def published_curves(self, env: str) -> dict[str, np.ndarray]:
        """By agent, steps and scores, `[2, points]`, up to a few times the longest run on `env`."""
        groups = self.by_env[env].values()
        reach = _PUBLISHED_REACH * max(group.config.get("total_steps", 0) for group in groups)
        found = {}
        for group in groups:
            if game := _of_atari_5(group):
                for agent in published_like(group.config):
                    if points := [point for point in agent.curve(game) if point[0] <= reach]:
                        found[agent.label] = np.array(points).T
        return found

    def profiles(self) -> tuple[np.ndarray, dict[str, Estimate]]:
        every = np.concatenate([x for scores in self.normalized.values() for x in scores])
        thresholds = np.linspace(
            min(0, every.min()), max(1, np.percentile(every, 95)), _POINTS // 2
        )
        profile = partial(statistics.profile, thresholds=thresholds)
        return thresholds, {name: estimate(profile, x) for name, x in self.normalized.items()}

    def has_curve(self, metric: str) -> bool:
        """Whether any finished seed logged it twice or more."""
        return any(len(x.curves[metric]) > 1 for group in self.groups for x in group.finished)

    def swept(self) -> list[str]:
        """The settings with two or more numbers on some env."""
        values = defaultdict(set)
        for group in self.groups:
            for name, value in group.settings.items():
                if type(value) in (int, float) and group.finished:
                    values[name, group.family, group.env_apart_from(group.settings)].add(value)
        return list(dict.fromkeys(name for (name, *_), own in values.items() if len(own) > 1))


def curve(
    group: SeedGroup, column: int, metric: str = "recent_return"
) -> tuple[np.ndarray, Estimate] | None:
    """The finished seeds' mean against steps (0) or seconds (1), where all have a value."""
    curves = [seed.curves[metric] for seed in group.finished if len(seed.curves[metric])]
    if not curves:
        return None
    start, end = max(x[0, column] for x in curves), min(x[-1, column] for x in curves)
    if start > end:
        return None
    places = np.linspace(start, end, min(_POINTS, max(map(len, curves))))
    values = np.array([np.interp(places, x[:, column], x[:, 2]) for x in curves])
    return places, statistics.mean_of_seeds(values)
