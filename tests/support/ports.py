"""Loopback ports that tests running at the same time cannot take from each other."""

import socket
from collections import deque

# More than one worker has in use at a time, and few enough to leave it files to open.
_MOST_HELD = 64
_held = deque()


def reserve_port(port=0):
    """Keep a port, by default a free one, from whoever asks the system for any port.

    It refuses connections until a server listens on it by number, which Linux still allows.
    """
    holder = socket.socket()
    _held.append(holder)
    if len(_held) > _MOST_HELD:
        _held.popleft().close()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", port))
    return holder.getsockname()[1]
