"""A room with the most walls and entities that one may have."""

from uuid import UUID

from descent_lease.core import limits
from tests.support.table import document


def largest_document():
    """The usual two chambers, at the corner of a field of short walls and of creatures."""
    room = document(width=400 * limits.SQUARE, height=400 * limits.SQUARE)

    def place(number, per_row, spacing):
        return [12_000 + spacing * along for along in divmod(number, per_row)]

    for number in range(limits.MAX_WALLS - len(room["walls"])):
        x, y = place(number, 316, 1200)
        room["walls"].append({"a": [x, y], "b": [x + 600, y + 300]})
    for number in range(limits.MAX_ENTITIES - len(room["entities"])):
        x, y = place(number, 100, 3700)
        room["entities"].append({"id": str(UUID(int=number + 1)), "x": x, "y": y})
    return room
