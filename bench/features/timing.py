"""Median times, in milliseconds. Each call is given the number of its round."""

from collections.abc import Awaitable, Callable
from statistics import median
from time import perf_counter

ROUNDS = 21


def timed(call: Callable[[int], object], rounds: int = ROUNDS) -> float:
    times = []
    for n in range(rounds):
        started = perf_counter()
        call(n)
        times.append(perf_counter() - started)
    return 1000 * median(times)


async def timed_async(call: Callable[[int], Awaitable[object]], rounds: int = ROUNDS) -> float:
    times = []
    for n in range(rounds):
        started = perf_counter()
        await call(n)
        times.append(perf_counter() - started)
    return 1000 * median(times)
