"""Timing of small jitted functions on a noisy machine."""

import time
from collections.abc import Callable
from statistics import median
from typing import Any

import jax


def race(contenders: list[Callable[[], Any]], turns: int = 15) -> list[float]:
    """Each contender's median seconds per call. They take turns of about 10 ms."""

    def seconds(function: Callable[[], Any], calls: int) -> float:
        started = time.perf_counter()
        for _ in range(calls):
            result = function()
        jax.block_until_ready(result)
        return (time.perf_counter() - started) / calls

    for function in contenders:
        seconds(function, 2)
    calls = [max(1, round(0.01 / seconds(function, 3))) for function in contenders]
    times = [list(map(seconds, contenders, calls, strict=True)) for _ in range(turns)]
    return [median(column) for column in zip(*times, strict=True)]
