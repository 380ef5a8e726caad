"""How a command reaches a running server, and prints what it sends back."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple
from urllib.parse import parse_qs
from uuid import UUID

from descent_lease.cli.options import DEFAULT_HOST, DEFAULT_PORT, option
from descent_lease.core.errors import Invalid
from descent_lease.server.settings import URL_FILE, own_url

if TYPE_CHECKING:
    from descent_lease.client.identity import Token

ServerUrl = Annotated[
    str | None, option("url", "The running server.", show_default="the one that uses --data")
]
TokenOption = Annotated[
    str | None,
    option("token", "A GM's token or whole link. Without it, the secret is used to act as admin."),
]
JsonFlag = Annotated[bool, option("json", "Print JSON, for scripts.")]

_ADMIN_TOKEN_SECONDS = 300
# Control characters, line separators, direction overrides, and halves of surrogate pairs.
_UNPRINTABLE = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


class Access(NamedTuple):
    url: str
    token: "Token"
    room: str | None  # the one that the token is for


def find_access(url: str | None, token: str | None, data: Path) -> Access:
    import jwt

    if not token:
        return Access(url or _local_server(data), _admin_tokens(data), None)
    page, is_link, fragment = token.partition("#")
    if is_link:
        url, token = url or page, parse_qs(fragment).get("token", [""])[0]
    try:
        # Only to save typing --room: the server does the verifying.
        room = jwt.decode(token.strip(), options={"verify_signature": False}).get("room")
    except jwt.PyJWTError:
        raise Invalid("not a token, nor a link that holds one", "--token") from None
    return Access(url or _local_server(data), token, room if isinstance(room, str) else None)


def _local_server(data: Path) -> str:
    """Where `serve` is, or would be, with this folder and these environment variables."""
    host, port = os.environ.get("DESCENT_LEASE_HOST"), os.environ.get("DESCENT_LEASE_PORT", "")
    number = int(port) if port.isdecimal() else 0
    if not number and (data / URL_FILE).exists():
        return (data / URL_FILE).read_text()
    return own_url(host or DEFAULT_HOST, number or DEFAULT_PORT)


def terminal_viewer() -> UUID:
    """Who the timeline names for a command that was run with the secret."""
    from descent_lease.client.identity import stable_id

    return stable_id("descent-lease", "terminal")


def _admin_tokens(data: Path) -> "Token":
    from descent_lease.tokens import SECRET_VARIABLE, load_secret, mint_token

    # A secret made here and now could not be a running server's.
    if not os.environ.get(SECRET_VARIABLE) and not (data / "secret").exists():
        raise Invalid(
            f"no server has run from {data}. Start one with `descent-lease serve`, or reach "
            f"yours with --data, --token or {SECRET_VARIABLE}"
        )
    secret, viewer = load_secret(data), terminal_viewer()
    return lambda: mint_token(
        secret, role="admin", viewer=viewer, name="GM (terminal)", ttl=_ADMIN_TOKEN_SECONDS
    )


def printable(text: object) -> str:
    """Spell out the characters with which a name could take over a terminal."""
    return re.sub(_UNPRINTABLE, lambda match: ascii(match[0])[1:-1], str(text))
