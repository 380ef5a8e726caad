"""Pauses between attempts to reach a server."""

import random
from collections.abc import Iterator

FIRST_SECONDS = 0.1
LONGEST_SECONDS = 3.0


def delays() -> Iterator[float]:
    """Growing and random, so that the clients of a restarted server do not return together."""
    ceiling = FIRST_SECONDS
    while True:
        yield random.uniform(ceiling / 4, ceiling)
        ceiling = min(2 * ceiling, LONGEST_SECONDS)
