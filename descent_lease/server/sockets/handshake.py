"""From an upgrade request to a connection in a room. uvicorn hands over the socket here."""

import asyncio
import logging
import re
import socket
from collections.abc import Callable, Sequence
from typing import Any, cast
from urllib.parse import parse_qsl

from websockets.datastructures import Headers
from websockets.headers import parse_subprotocol
from websockets.http11 import Request
from websockets.server import ServerProtocol
from websockets.typing import Subprotocol

from descent_lease.core import codes, limits
from descent_lease.core.errors import Invalid, Unauthenticated, Unavailable
from descent_lease.server.node import Node
from descent_lease.server.sockets.websocket import RoomSocket, WebSocket
from descent_lease.tokens import check_room_id, verify_token
from descent_lease.wire.tables import SUBPROTOCOL

_PATH = re.compile(r"/rooms/([^/?]+)/ws(?:\?(.*))?")
_BEARER = "bearer."

# At lower levels the library logs every connection, and the headers that carry tokens.
_library_log = logging.getLogger("descent_lease.websockets")
_library_log.setLevel(logging.WARNING)


def _select(protocol: ServerProtocol, offered: Sequence[Subprotocol]) -> Subprotocol | None:
    # A browser hides our close code unless one of its offers is selected.
    return Subprotocol(SUBPROTOCOL) if SUBPROTOCOL in offered else next(iter(offered), None)


def _token(headers: Headers) -> str | None:
    for value in headers.get_all("Sec-WebSocket-Protocol"):
        for offer in parse_subprotocol(value):
            if offer.startswith(_BEARER):
                return offer.removeprefix(_BEARER)
    for value in headers.get_all("Authorization"):
        scheme, _, token = value.partition(" ")
        if scheme.lower() == "bearer":
            return token.strip()
    return None


class Handshake(asyncio.Protocol):
    def __init__(self, config: Any, server_state: Any, app_state: dict[str, Any]) -> None:
        self._node: Node = config.app.state.node
        self._authenticated: Callable[[], None] = app_state["authenticated"]

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        """uvicorn passes the whole request in one call."""
        protocol = ServerProtocol(
            select_subprotocol=_select, max_size=limits.MAX_MESSAGE_BYTES, logger=_library_log
        )
        peer = WebSocket(self._transport, protocol)
        self._hand_to(peer)
        protocol.receive_data(data)
        request = next(iter(protocol.events_received()), None)
        if not isinstance(request, Request):
            peer.flush()
        elif not (path := _PATH.fullmatch(request.path)):
            protocol.send_response(protocol.reject(404, "Sockets are at /rooms/{room}/ws\n"))
            peer.flush()
        else:
            protocol.send_response(protocol.accept(request))
            peer.flush()
            if not peer.closed:
                self._join(peer, path[1], path[2] or "", request.headers)
            # The protocol's parser keeps the request for as long as the connection lasts.
            request.headers.clear()

    def _join(self, peer: WebSocket, room_id: str, query: str, headers: Headers) -> None:
        try:
            identity = verify_token(self._node.secrets, _token(headers))
            self._node.operators.note(identity)
            if peer.protocol.subprotocol not in (SUBPROTOCOL, None):
                return peer.close(codes.CLOSE_VERSION, f"offer the subprotocol {SUBPROTOCOL}")
            if identity.role == "monitor":
                return peer.close(codes.CLOSE_FORBIDDEN, "a monitor may only read /metrics")
            if identity.room not in (room_id, None):
                return peer.close(codes.CLOSE_FORBIDDEN, "the token is for another room")
            host = self._node.rooms.host(check_room_id(room_id))
        except Unauthenticated as refusal:
            return peer.close(codes.CLOSE_UNAUTHENTICATED, refusal.cause)
        except Invalid as refusal:
            return peer.close(codes.CLOSE_NO_ROOM, refusal.cause)
        except Unavailable as refusal:
            return peer.close(codes.CLOSE_RESTARTING, refusal.cause)
        raw = self._transport.get_extra_info("socket")
        raw.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, limits.SOCKET_SEND_BYTES)
        traffic = host.budgets.traffic(identity)
        joined = RoomSocket(
            self._transport, peer.protocol, identity, traffic, host.detach, host.fault
        )
        joined.connection.wanted_scene = dict(parse_qsl(query)).get("scene")
        self._hand_to(joined)
        host.attach(joined)
        if not joined.closed:
            self._authenticated()

    def _hand_to(self, peer: WebSocket) -> None:
        # A compiled class cannot inherit from asyncio.Protocol, and transports do not ask it to.
        self._transport.set_protocol(cast(asyncio.Protocol, peer))
