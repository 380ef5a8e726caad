"""Opening a port."""

import socket

from descent_lease.core.errors import Unavailable

# Enough for every client of a full node to reconnect at once.
BACKLOG = 8192


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as error:
        raise Unavailable(f"cannot listen on {host} port {port}: {error.strerror}") from None
