"""Pauses between attempts, whether to reach a server or to win a race with another writer."""

import random
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from descent_lease.core.errors import PreconditionFailed

T = TypeVar("T")

FIRST_SECONDS = 0.1
LONGEST_SECONDS = 3.0


def delays() -> Iterator[float]:
    """Growing and random, so that the clients of a restarted server do not return together."""
    ceiling = FIRST_SECONDS
    while True:
        yield random.uniform(ceiling / 4, ceiling)
        ceiling = min(2 * ceiling, LONGEST_SECONDS)


def paced(seconds: float) -> Iterator[None]:
    """Yield at once, and then after each pause until `seconds` after the first failure."""
    yield
    deadline, pauses = time.monotonic() + seconds, delays()
    while (left := deadline - time.monotonic()) > 0:
        time.sleep(min(next(pauses), left))
        yield


def retry_if_changed(attempt: Callable[[], T], seconds: float = 30) -> T:
    """Call a function that reads and then writes conditionally, until its condition holds.

    After `seconds`, its last PreconditionFailed is raised.
    """
    for _ in paced(seconds):
        try:
            return attempt()
        except PreconditionFailed as error:
            failure = error
    raise failure
