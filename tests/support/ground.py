"""Reading the ground that `/scene` gives, as docs/http-api.md says to."""

from bisect import bisect_right
from itertools import accumulate


def has(ground, point):
    cell = point[1] // ground["cell"] * ground["columns"] + point[0] // ground["cell"]
    return bisect_right(list(accumulate(ground["runs"])), cell) % 2 == 1
