"""Who may use a room. This is kept beside the timeline, so a checkout does not rewind it."""

from typing import Final, NamedTuple

# Each role may do all that the ones before it may.
RANKS: Final = {"spectator": 0, "player": 1, "gm": 2, "admin": 3}


class Viewer(NamedTuple):
    """Someone who was invited or revoked, or who has used a GM's token here."""

    id: str
    name: str = ""
    role: str = "player"
    invited: bool = False
    revoked: bool = False
    # Tokens issued up to these times are refused: those of any role, those that can move
    # entities, and those of a GM.
    tokens_before: float = 0.0
    player_tokens_before: float = 0.0
    gm_tokens_before: float = 0.0

    def refuses_up_to(self, role: str) -> float:
        if role == "gm":
            return max(self.tokens_before, self.player_tokens_before, self.gm_tokens_before)
        if role == "player":
            return max(self.tokens_before, self.player_tokens_before)
        return self.tokens_before


def is_refused(viewers: dict[str, Viewer], id: str, role: str, issued_at: float) -> bool:
    """Whether a token has been revoked. A room cannot revoke an admin's."""
    viewer = viewers.get(id)
    if viewer is None or role == "admin":
        return False
    cutoff = viewer.refuses_up_to(role)
    return cutoff > 0 and issued_at <= cutoff
