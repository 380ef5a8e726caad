"""Signed tokens: who a viewer is, and the secret that signs them."""

import contextlib
import os
import re
import secrets
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args
from urllib.parse import urlencode
from uuid import UUID, uuid4

import jwt

from descent_lease.core import limits
from descent_lease.core.errors import Invalid, Unauthenticated

Role = Literal["admin", "gm", "player", "spectator", "monitor"]
_ROLES_WITH_NO_ROOM = ("admin", "monitor")

SECRET_VARIABLE = "DESCENT_LEASE_SECRET"
OLD_SECRETS_VARIABLE = "DESCENT_LEASE_OLD_SECRETS"
DEFAULT_TTL_SECONDS = 30 * 24 * 3600


class Identity(NamedTuple):
    viewer: str
    role: Role
    room: str | None  # An admin or a monitor has none.
    name: str
    issued_at: float
    expires_at: float

    @property
    def is_gm(self) -> bool:
        return self.role in ("gm", "admin")


def load_secret(data: Path) -> str:
    """Return $DESCENT_LEASE_SECRET, or the data folder's secret, which is made if need be."""
    if secret := os.environ.get(SECRET_VARIABLE):
        return secret
    path = data / "secret"
    if not path.exists():
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Linked into place whole and private, so that racing commands agree on one secret.
        with tempfile.NamedTemporaryFile("w", dir=data) as draft:
            draft.write(secrets.token_urlsafe(48) + "\n")
            draft.flush()
            os.fsync(draft.fileno())
            with contextlib.suppress(FileExistsError):
                os.link(draft.name, path)
    if secret := path.read_text("utf-8-sig").strip():
        return secret
    raise Invalid(f"{path} is empty: delete it to get a new secret, or set {SECRET_VARIABLE}")


def old_secrets() -> list[str]:
    """The secrets that are still accepted, but no longer used to sign."""
    listed = os.environ.get(OLD_SECRETS_VARIABLE, "").split(",")
    return [secret.strip() for secret in listed if secret.strip()]


def check_room_id(room: str) -> str:
    if not re.fullmatch(limits.ROOM_ID_PATTERN, room):
        rule = "1 to 64 of a-z, 0-9, _ and -, starting with a letter or digit"
        raise Invalid(f"a room id is {rule}", "room")
    return room


def mint_token(
    secret: str,
    *,
    role: Role,
    room: str | None = None,
    viewer: UUID | str | None = None,
    name: str = "",
    ttl: float = DEFAULT_TTL_SECONDS,
    issued_at: float | None = None,
) -> str:
    """Sign a token that lasts `ttl` seconds. Without `viewer`, it is for a new person."""
    # `iat` keeps its fraction, so that a token minted just after a revocation is good.
    now = time.time() if issued_at is None else issued_at
    claims = {"sub": str(UUID(str(viewer or uuid4()))), "role": role, "iat": now}
    claims["exp"] = round(now + ttl)
    if role not in _ROLES_WITH_NO_ROOM:
        if room is None:
            raise Invalid(f"a {role} token needs a room", "room")
        claims["room"] = check_room_id(room)
    if name:
        claims["name"] = name
    return jwt.encode(claims, jwt.Key.from_secret(secret, "HS256"))


def _decode(accepted: Sequence[str], token: str) -> dict[str, Any]:
    for secret in accepted:
        with contextlib.suppress(jwt.InvalidSignatureError):
            return jwt.decode(
                token,
                jwt.Key.from_secret(secret, "HS256"),
                leeway=limits.CLOCK_SKEW_SECONDS,
                options={"require": ["sub", "role", "iat", "exp"], "verify_exp": False},
            )
    raise Unauthenticated("bad token: signed with another secret")


def verify_token(accepted: str | Sequence[str], token: str | None) -> Identity:
    """Return who the token names, or raise Unauthenticated. No cause quotes the token.

    `accepted` is the secret, or each of those that may have signed it.
    """
    if not token:
        raise Unauthenticated("token missing")
    try:
        claims = _decode([accepted] if isinstance(accepted, str) else accepted, token)
    except jwt.MissingRequiredClaimError as error:
        raise Unauthenticated(f"bad token: no {error.claim} claim") from None
    except jwt.ImmatureSignatureError:
        raise Unauthenticated("bad token: not valid yet; check the clocks") from None
    except jwt.InvalidAudienceError:
        raise Unauthenticated("bad token: it has an aud claim, so is for another service") from None
    except (jwt.PyJWTError, ValueError, TypeError):
        raise Unauthenticated("bad token: not a valid HS256 JWT") from None
    try:
        viewer = str(UUID(claims["sub"]))
        issued_at, expires_at = float(claims["iat"]), float(claims["exp"])
    except (ValueError, TypeError, OverflowError):
        raise Unauthenticated("bad token: sub must be a UUID, and iat and exp numbers") from None
    role, room = claims["role"], claims.get("room")
    if role not in get_args(Role):
        raise Unauthenticated(f"bad token: role must be one of {', '.join(get_args(Role))}")
    if not (room is None if role in _ROLES_WITH_NO_ROOM else isinstance(room, str)):
        raise Unauthenticated("bad token: an admin or monitor has no room, and the rest have one")
    if not time.time() < expires_at:
        raise Unauthenticated("token expired")
    # JSON can carry a lone surrogate, which could not be sent on as UTF-8.
    name = str(claims.get("name") or "")[: limits.MAX_NAME_LENGTH].encode(errors="replace").decode()
    return Identity(viewer, role, room, name, issued_at, expires_at)


def room_link(public_url: str, room: str, token: str) -> str:
    """The page for this viewer. The token is in the fragment, which browsers do not send."""
    return f"{public_url.rstrip('/')}/#{urlencode({'room': room, 'token': token})}"
