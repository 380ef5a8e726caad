"""Routes for following and rewinding the timeline."""

import asyncio
from time import monotonic
from typing import Annotated

from fastapi import Query, Response

from descent_lease.core import limits, orders
from descent_lease.core.data import Json
from descent_lease.core.errors import Conflict, NotFound
from descent_lease.core.model import IN_REVIEW
from descent_lease.server.http import models, spec
from descent_lease.server.http.access import Call, GmCall, json_response
from descent_lease.server.http.answers import json_stream
from descent_lease.server.http.bodies import read_model
from descent_lease.server.http.streaming import dump_list, dump_object

router = spec.router("timeline")

# A review that was reported already is reported again, as that answer may have been lost or gone
# to someone else. But not at once, or a poller that leaves it to the GM would spin.
_REMINDER_SECONDS = 1.0


def _under_review(call: Call) -> list[str]:
    return [lease.entity.spec.id for lease in call.world.leases.all() if lease.state == IN_REVIEW]


async def _wait_for_news(call: Call, after: int, seconds: float, reviews: bool) -> None:
    host, started = call.host, monotonic()
    while host.is_running and host.room.writes.seq <= after:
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


@router.get("/events", response_model=models.EventPage)
async def list_events(
    call: GmCall,
    after: Annotated[int, Query(ge=0, lt=2**53)] = 0,
    limit: Annotated[int, Query(ge=1)] = limits.MAX_PAGE,
    wait: Annotated[float, Query(ge=0, description="Seconds to wait for news")] = 0,
    reviews: Annotated[bool, Query(description="Whether a move under review is news")] = True,
) -> Response:
    """The events after `after`, oldest first. `limit` and `wait` are cut to the server's limits."""
    writes = call.host.room.writes
    if wait and writes.seq <= after:
        news = _wait_for_news(call, after, min(wait, limits.MAX_WAIT_SECONDS), reviews)
        waits = [asyncio.create_task(news), asyncio.create_task(_wait_for_hang_up(call))]
        try:
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in waits:
                task.cancel()
    await call.wait_to_download()
    # The store may be ahead of what the room has applied and announced.
    seq, waiting = writes.seq, _under_review(call) if call.host.is_running else []
    if wait and reviews:
        call.host.reviews_reported = waiting
    count = min(limit, limits.MAX_PAGE, seq - after)
    events = await call.node.store.events(call.room_id, after, count) if count > 0 else []
    page = {"more": after + len(events) < seq, "reviews": waiting}
    return await json_stream(dump_object(page, events=dump_list(events, dict)))


async def _find_move(call: Call, seq: int | None) -> Json:
    store = call.node.store
    if seq is None:
        if move := await store.last_move(call.room_id):
            return move
        raise Conflict("there is no move to undo")
    events = await store.events(call.room_id, seq - 1, 1)
    if not events:
        raise NotFound(f"no event {seq}", "seq")
    if events[0]["kind"] != "moved":
        raise Conflict(f"event {seq} is not a move; check out event {seq - 1} instead", "seq")
    return events[0]


@router.post("/undo", response_model=models.Changed, openapi_extra=spec.json_body(models.Undo))
async def undo_move(call: GmCall) -> Response:
    """Move an entity back, if it is still where that move left it. This is itself a move."""
    move = await _find_move(call, (await read_model(call.request, models.Undo)).seq)
    return json_response(await call.order(orders.undo_move, move))


@router.post(
    "/checkout", response_model=models.Changed, openapi_extra=spec.json_body(models.Checkout)
)
async def check_out(call: GmCall) -> Response:
    """Put the room back as it was after an event, and end all leases. Revocations stay."""
    seq = (await read_model(call.request, models.Checkout)).seq
    if seq > call.host.room.writes.seq:
        raise NotFound(f"no event {seq}", "seq")
    await call.wait_to_upload()
    scene = await call.node.store.scene_at(call.room_id, seq)
    return json_response(await call.order(orders.check_out, seq, scene))
