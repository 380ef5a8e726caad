"""Routes for following and rewinding the timeline."""

import asyncio
from time import monotonic
from typing import Annotated

from fastapi import Query, Response

from descent_lease.core import limits
from descent_lease.core.changes.scenes import check_out
from descent_lease.core.changes.undo import undo_step
from descent_lease.core.data import Json
from descent_lease.core.errors import Conflict, NotFound
from descent_lease.core.state.events import Event
from descent_lease.server.http import requests, responses, routing
from descent_lease.server.http.access import Call, GmCall
from descent_lease.server.http.answers import json_stream
from descent_lease.server.http.streaming import dump_list, dump_object

router = routing.router("timeline")

# A review that was reported already is reported again, as that answer may have been lost or gone
# to someone else. But not at once, or a poller that leaves it to the GM would spin.
_REMINDER_SECONDS = 1.0


def _under_review(call: Call) -> list[str]:
    return [lease.entity.spec.id for lease in call.world.leases.all() if lease.in_review]


async def _wait_for_news(call: Call, after: int, seconds: float, reviews: bool) -> None:
    host, started = call.host, monotonic()
    while host.is_running and call.state.seq <= after:
        waiting = _under_review(call) if reviews else []
        if waiting and waiting != host.reviews_reported:
            break
        if reviews and not waiting:
            host.reviews_reported = []
        left = started + (min(seconds, _REMINDER_SECONDS) if waiting else seconds) - monotonic()
        if left <= 0:
            break
        await host.wait_for_news(left)


async def _wait_for_hang_up(call: Call) -> None:
    while (await call.request.receive())["type"] != "http.disconnect":
        pass


@router.get("/events", response_model=responses.EventPage)
async def list_events(
    call: GmCall,
    after: Annotated[int, Query(ge=0, lt=2**53)] = 0,
    limit: Annotated[int, Query(ge=1)] = limits.MAX_PAGE,
    wait: Annotated[float, Query(ge=0, description="Seconds to wait for news")] = 0,
    reviews: Annotated[bool, Query(description="Whether a move under review is news")] = True,
    history: Annotated[str | None, Query(description="The `Descent-History` of `after`")] = None,
) -> Response:
    """The events after `after`, oldest first. `limit` and `wait` are cut to the server's limits."""
    host, room = call.host, call.state
    if history is not None and history != host.history:
        raise Conflict("the room has been created again or restored: read it afresh", "history")
    if after > room.seq:
        raise Conflict(f"the timeline ends at event {room.seq}: read the room afresh", "after")
    if wait and after == room.seq:
        news = _wait_for_news(call, after, min(wait, limits.MAX_WAIT_SECONDS), reviews)
        waits = [asyncio.create_task(news), asyncio.create_task(_wait_for_hang_up(call))]
        try:
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in waits:
                task.cancel()
    await call.wait_to_download()
    # The store may be ahead of what the room has applied and announced.
    seq, waiting = room.seq, _under_review(call) if host.is_running else []
    if wait and reviews:
        host.reviews_reported = waiting
    count = min(limit, limits.MAX_PAGE, seq - after)
    events = await call.node.store.events(call.room_id, after, count, host.history) if count else []
    page = {"more": after + len(events) < seq, "reviews": waiting}
    return await json_stream(dump_object(page, events=dump_list(events, dict)))


def _check_applied(call: Call, seq: int) -> None:
    if seq > call.state.seq:
        raise NotFound(f"no event {seq}", "seq")


@router.post("/undo", response_model=responses.Changed)
async def undo(call: GmCall, which: requests.Undo | None = None) -> Json:
    """Reverse an event's whole step, unless what it touched has changed. This is a step too."""
    store, room = call.node.store, call.room_id

    async def reverse(step: tuple[int, list[Event]]) -> Json:
        return await call.submit(lambda transaction: undo_step(transaction, *step))

    async def find_and_reverse() -> Json:
        if which is not None and which.seq is not None:
            _check_applied(call, which.seq)
            return await reverse(await store.step(room, which.seq))
        while True:
            searched = call.state.copy()
            step = await store.latest_moves(room, searched)
            if step is None:
                raise Conflict("there is no move to undo")
            try:
                return await reverse(step)
            except Conflict:
                # A write that came in during the search may have made another move the latest.
                if call.state.seq == searched.seq:
                    raise

    return await call.once(find_and_reverse)


@router.post("/checkout", response_model=responses.Changed)
async def check_out_event(call: GmCall, which: requests.Checkout) -> Json:
    """Put the room back as it was after an event's step, and end all leases.

    Access, `paused`, `review` and `turn` stay as they are.
    """

    async def go_back() -> Json:
        _check_applied(call, which.seq)
        await call.wait_to_upload()
        past = await call.node.store.state_at(call.room_id, which.seq)
        return await call.submit(lambda transaction: check_out(transaction, past))

    return await call.once(go_back)
