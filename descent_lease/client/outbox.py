"""All that one connection sends, in order and slower than the server's rate limit."""

import asyncio
import itertools
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence

from descent_lease.client.trail import Trail
from descent_lease.core import codes, limits
from descent_lease.core.ids import KEY_BYTES
from descent_lease.core.messages import Position
from descent_lease.wire.client_codec import encode_command, encode_positions

# Well inside the server's allowance, because a stalled link delivers seconds of messages at once.
_RATE = 0.6 * limits.MESSAGE_RATE
_BURST = 0.4 * limits.MESSAGE_BURST
# Corners may queue for a quarter of a second, which leaves a Release behind them time to arrive.
_QUEUED_CORNERS = _RATE / 4
_BATCH_SECONDS = 0.5 / limits.TICK_HZ


class Outbox:
    def __init__(self) -> None:
        self._queue: deque[bytes] = deque()
        self._has_messages = asyncio.Event()
        self.drained = asyncio.Event()
        self.drained.set()
        self._allowance = _BURST
        self._allowed_at = time.monotonic()
        self._correlations = itertools.count(1)
        self._trails: dict[bytes, Trail] = {}
        self._batch_timer: asyncio.TimerHandle | None = None

    def command(
        self, verb: int, key: bytes, force: bool = False, together: Sequence[bytes] = ()
    ) -> bytes:
        """Queue a command, and return the correlation that its answer will carry."""
        correlation = next(self._correlations).to_bytes(KEY_BYTES, "little")
        message = encode_command(verb, key, correlation, force, together)
        if verb == codes.RELEASE:
            self._queue_positions()
        if verb == codes.RENEW:
            self._queue.appendleft(message)
        else:
            self._queue.append(message)
        self._wake()
        return correlation

    def publish(self, key: bytes, trail: Trail) -> None:
        """Send the trail's new points: now if none went lately, otherwise with the next batch."""
        self._trails[key] = trail
        if self._batch_timer is None:
            # Not at once, so that the rest of a selection joins the same message.
            self._batch_timer = asyncio.get_running_loop().call_later(0, self._send_batch)

    def forget(self, key: bytes) -> None:
        self._trails.pop(key, None)

    async def run(self, send: Callable[[bytes], Awaitable[None]]) -> None:
        while True:
            await self._has_messages.wait()
            while self._queue:
                if self._refill() < 1:
                    await asyncio.sleep(1 / _RATE)
                    continue
                self._allowance -= 1
                await send(self._queue.popleft())
            self._has_messages.clear()
            self.drained.set()

    def _send_batch(self) -> None:
        self._batch_timer = None
        if self._trails:
            self._queue_positions()
            loop = asyncio.get_running_loop()
            self._batch_timer = loop.call_later(_BATCH_SECONDS, self._send_batch)

    def _queue_positions(self) -> None:
        most = int(self._refill() + _QUEUED_CORNERS) - len(self._queue)
        paths = [
            [Position(key, *p) for p in trail.take(most)] for key, trail in self._trails.items()
        ]
        self._trails.clear()
        # A message takes each entity one step along its own path.
        for step in itertools.zip_longest(*paths):
            self._queue.append(encode_positions([row for row in step if row is not None]))
        self._wake()

    def _wake(self) -> None:
        self.drained.clear()
        self._has_messages.set()

    def _refill(self) -> float:
        now = time.monotonic()
        self._allowance = min(_BURST, self._allowance + _RATE * (now - self._allowed_at))
        self._allowed_at = now
        return self._allowance
