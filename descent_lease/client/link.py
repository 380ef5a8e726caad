"""A socket to a room that keeps coming back, through redirects and restarts."""

import asyncio
import contextlib
import logging
from ssl import SSLContext
from typing import NoReturn, Protocol

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidURI, WebSocketException
from websockets.typing import Subprotocol

from descent_lease.client import backoff
from descent_lease.client.errors import Disconnected, Unreachable
from descent_lease.client.identity import Token, check_scene_id, server_url, token_text
from descent_lease.client.outbox import Outbox
from descent_lease.core import codes
from descent_lease.tokens import check_room_id
from descent_lease.wire.client_codec import Message, Snapshot, decode_message
from descent_lease.wire.tables import SUBPROTOCOL, BadMessage

_FATAL_CODES = {
    codes.CLOSE_TOO_LARGE,
    codes.CLOSE_MALFORMED,
    codes.CLOSE_UNAUTHENTICATED,
    codes.CLOSE_FORBIDDEN,
    codes.CLOSE_NO_ROOM,
    codes.CLOSE_VERSION,
}
# Followed without a pause. More than this in a row means that nodes point at each other.
_MAX_REDIRECTS = 3
# The snapshot of a room at every limit.
_MAX_MESSAGE_BYTES = 128 * 1024 * 1024
_PING_SECONDS = 5
# A room speaks every second, and a dead node's rooms are elsewhere after five.
_SILENCE_SECONDS = 4
_OPEN_SECONDS = 10
_CLOSE_SECONDS = 2

# At DEBUG, websockets logs the handshake's headers, the token among them.
_logger = logging.getLogger(__name__)
_logger.setLevel(logging.INFO)


class Listener(Protocol):
    def on_joined(self, snapshot: Snapshot, outbox: Outbox) -> None: ...
    def on_message(self, message: Message) -> None: ...
    def on_left(self) -> None: ...


class Link:
    def __init__(
        self, url: str, room: str, token: Token, scene: str | None, ssl: SSLContext | None
    ) -> None:
        base = server_url("http" + url.removeprefix("ws") if url.startswith("ws") else url)
        self._home = f"ws{base.removeprefix('http')}/rooms/{check_room_id(room)}/ws"
        self._token = token
        self._scene = None if scene is None else check_scene_id(scene)
        self._ssl = ssl
        self._socket: ClientConnection | None = None
        self._joined = False  # on the current attempt
        self.trouble = "the room did not load"

    def abort(self) -> None:
        if self._socket is not None:
            self._socket.transport.abort()

    async def run(self, listener: Listener) -> NoReturn:
        """Stay connected until cancelled, or raise why that cannot be."""
        url, redirects, delays, ever_answered = self._home, 0, backoff.delays(), False
        while True:
            self._joined = False
            code, reason = None, ""
            try:
                await self._attend(url, listener)
            except ConnectionClosed as closed:
                if closed.rcvd is not None:
                    code, reason = closed.rcvd.code, closed.rcvd.reason
                self.trouble = f"closed with {code}: {reason}" if code else "the connection broke"
                ever_answered = True
            except BadMessage as error:
                raise Disconnected(f"from the server: {error.args[1]}") from error
            except (OSError, ValueError, WebSocketException) as error:
                detail = "not a WebSocket URL" if isinstance(error, InvalidURI) else error
                self.trouble = f"no server answers at {url} ({detail})"
                if not ever_answered:
                    raise Unreachable(self.trouble) from error
            outlived_token = code == codes.CLOSE_UNAUTHENTICATED and self._joined
            if code in _FATAL_CODES and not (outlived_token and callable(self._token)):
                raise Disconnected(reason or self.trouble, code)
            if self._joined:
                redirects, delays = 0, backoff.delays()
            if code == codes.CLOSE_ELSEWHERE and redirects < _MAX_REDIRECTS and self._safe(reason):
                url, redirects = reason, redirects + 1
            else:
                url, redirects = self._home, 0
                await asyncio.sleep(next(delays))

    def _safe(self, redirect: str) -> bool:
        """A token that was given for TLS is never sent without it."""
        return redirect.startswith("wss:") or not self._home.startswith("wss:")

    async def _attend(self, url: str, listener: Listener) -> NoReturn:
        socket = self._socket = await connect(
            url if self._scene is None else f"{url.partition('?')[0]}?scene={self._scene}",
            subprotocols=[Subprotocol(SUBPROTOCOL)],
            additional_headers={"Authorization": f"Bearer {token_text(self._token)}"},
            compression=None,
            proxy=None,
            ssl=(self._ssl or True) if url.startswith("wss:") else None,
            # A node that was answering a moment ago and is now silent has frozen or gone.
            open_timeout=_OPEN_SECONDS if url == self._home else _SILENCE_SECONDS,
            ping_interval=_PING_SECONDS,
            ping_timeout=2 * _PING_SECONDS,
            close_timeout=_CLOSE_SECONDS,
            max_size=_MAX_MESSAGE_BYTES,
            logger=_logger,
        )
        outbox = Outbox()
        sender = asyncio.create_task(_send_all(outbox, socket))
        try:
            while True:
                async with asyncio.timeout(_SILENCE_SECONDS if self._joined else None):
                    message = decode_message(await socket.recv(decode=False))
                if isinstance(message, Snapshot) and not message.gm:
                    # A player with characters in two scenes must come back to this one.
                    self._scene = message.scene
                if self._joined and message is not None:
                    listener.on_message(message)
                elif isinstance(message, Snapshot):
                    self._joined = True
                    listener.on_joined(message, outbox)
        except TimeoutError:
            self.abort()
            raise ConnectionClosed(None, None) from None
        finally:
            sender.cancel()
            outbox.drained.set()
            if self._joined:
                listener.on_left()
            await socket.close()
            self._socket = None


async def _send_all(outbox: Outbox, socket: ClientConnection) -> None:
    with contextlib.suppress(ConnectionClosed):  # the reader learns of it too, and reports it
        await outbox.run(socket.send)
