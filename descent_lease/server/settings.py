"""How a node is configured, and the names and addresses that follow from that."""

import socket
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from descent_lease.core import limits
from descent_lease.core.codes import CLOSE_REASON_BYTES
from descent_lease.core.errors import Invalid

# With one node there is nobody to tell apart, and a pin must outlive a change of host or port.
LONE_NAME = "local"
# In the data folder while a server uses it, so that commands given that folder find the server.
URL_FILE = "serving-at"
_LONGEST_ROOM_ID = "r" * 64


@dataclass(frozen=True)
class Settings:
    host: str
    port: int
    data: Path
    store: str | None = None
    node: str | None = None
    advertise_url: str | None = None
    public_url: str | None = None
    internal_url: str | None = None


class Address(NamedTuple):
    """A node as others know it."""

    name: str
    url: str  # for redirected clients
    internal_url: str  # for other nodes


def http_url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def own_url(host: str, port: int) -> str:
    """Where this machine reaches a server that listens on `host`."""
    return http_url({"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port)


def socket_url(node_url: str, room_id: str) -> str:
    return f"ws{node_url.removeprefix('http')}/rooms/{room_id}/ws"


def address_of(settings: Settings, port: int) -> Address:
    """The address of a node that listens on `port`. Raises Invalid."""
    machine = socket.gethostname()
    name = settings.node or (f"{machine}:{port}" if settings.store else LONE_NAME)
    if len(name) > limits.MAX_NAME_LENGTH:
        raise Invalid(f"a node's name has at most {limits.MAX_NAME_LENGTH} characters", "node")
    host = machine if settings.host in ("0.0.0.0", "::", "") else settings.host
    url = check_url(settings.advertise_url or http_url(host, port), "advertise-url")
    excess = len(socket_url(url, _LONGEST_ROOM_ID).encode()) - CLOSE_REASON_BYTES
    if excess > 0 and (settings.store or settings.advertise_url):
        raise Invalid(
            f"{url} is too long: give one of at most {len(url.encode()) - excess} bytes, so that"
            f" a redirect to any room fits a WebSocket close reason of {CLOSE_REASON_BYTES}",
            "advertise-url",
        )
    return Address(name, url, check_url(settings.internal_url or url, "internal-url"))


def check_url(url: str, option: str) -> str:
    """Return the URL with no last slash, and with http for ws."""
    try:
        parts = urlsplit(url)
        good = parts.hostname and parts.port != 0 and url.isascii() and url.isprintable()
    except ValueError:
        good = False
    if not good or parts.scheme not in ("http", "https", "ws", "wss") or set(url) & set("@?# "):
        raise Invalid("give an ASCII URL of the form http[s]://host[:port][/path]", option)
    return f"{parts.scheme.replace('ws', 'http')}://{parts.netloc}{parts.path.rstrip('/')}"
