"""Making a scene's id out of the name of a file, a floor or a scene."""

import re
import unicodedata


def scene_id_for(name: str) -> str:
    """`Château (Ground Floor)` gives `chateau-ground-floor`."""
    letters = "".join(
        each for each in unicodedata.normalize("NFKD", name) if not unicodedata.combining(each)
    )
    return "-".join(re.findall(r"[a-z0-9][a-z0-9_]*", letters.casefold()))[:64] or "scene"
