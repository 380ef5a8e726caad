"""docs/limits.md keeps in step with the constants."""

import re
from pathlib import Path

from descent_lease.core import limits

# Units and tuning, which nobody can run into.
NOT_MET = {
    "TICK_HZ",
    "NEVER_TICK",
    "SQUARE",
    "CHECKPOINT_EVENTS",
    "FRAMES_PER_TURN",
    "SOCKET_SEND_BYTES",
}
UNITS = {"KiB": 2**10, "MiB": 2**20}


def value_of(text):
    if text.startswith("`"):
        return text.strip("`")
    number, _, unit = text.partition(" ")
    return float(number.replace(",", "")) * UNITS.get(unit, 1)


def test_the_page_has_every_limit_at_its_value():
    page = (Path(__file__).parents[2] / "docs/limits.md").read_text()
    rows = re.findall(r"^\| .+ \| (.+) \| .+ \| `([A-Z_]+)` \|$", page, re.MULTILINE)
    constants = {name: value for name, value in vars(limits).items() if name.isupper()}
    documented = {name: value_of(value) for value, name in rows}
    assert documented == {name: constants[name] for name in constants.keys() - NOT_MET}
