"""Passing an API call to the node that serves its room. Both bodies are streamed."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from typing import TypeVar

import httpx
from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from descent_lease.core import limits
from descent_lease.core.errors import Unavailable
from descent_lease.server.cluster.peers import Peer
from descent_lease.server.cluster.placement import ClusterClaims
from descent_lease.server.http.access import node_of
from descent_lease.server.http.bodies import read_chunks
from descent_lease.store.cluster import Member

T = TypeVar("T")

VIA = "descent-via"  # the nodes that have passed the call on
# A call can chase a room that has just moved, but no further.
_MAX_HOPS = 2
# The rest belong to one hop, or are added again on the way out.
_REQUEST_HEADERS = (
    b"authorization",
    b"content-length",
    b"content-type",
    b"idempotency-key",
    b"if-match",
    b"if-none-match",
)
# Without a public URL, links are made from these.
_LINK_HEADERS = (b"host", b"x-forwarded-proto")
_HOP_HEADERS = (b"connection", b"keep-alive", b"transfer-encoding", b"date", b"server", b"vary")
_ADDED_HEADERS = (b"x-content-type-options",)
_NOT_MADE = "the room is changing node; the change was not made"


async def forward(request: Request, to: Member) -> Response:
    node = node_of(request)
    claims = node.claims
    assert isinstance(claims, ClusterClaims)
    via = request.headers.get(VIA, "").split()
    if len(via) >= _MAX_HOPS:
        raise Unavailable(_NOT_MADE)
    wanted = _REQUEST_HEADERS + (() if node.settings.public_url else _LINK_HEADERS)
    headers = [(name, value) for name, value in request.headers.raw if name in wanted]
    headers.append((VIA.encode(), " ".join([*via, claims.membership.incarnation]).encode()))
    url = httpx.URL(to.internal_url)
    path = url.raw_path.rstrip(b"/") + request.scope["raw_path"]
    query = request.scope["query_string"]
    onward = httpx.Request(
        request.method,
        url,
        headers=headers,
        content=await _body(request),
        extensions={
            "target": path + b"?" + query if query else path,
            "timeout": claims.peers.http.timeout.as_dict(),
        },
    )
    peer = claims.peers.get(to)
    claims.forwarded += 1
    # A read may be a long poll, which would outlast the time that this node has to stop.
    ends = [node.rooms.stopped] if request.method == "GET" else []
    try:
        answer = await _while_running(peer, claims.peers.http.send(onward, stream=True), *ends)
    except (httpx.ConnectError, httpx.ConnectTimeout):
        raise Unavailable("the room's node cannot be reached; the change was not made") from None
    except httpx.HTTPError:
        raise Unavailable(_unanswered(request)) from None
    if answer.status_code >= 500 and "json" not in answer.headers.get("content-type", ""):
        await answer.aclose()  # the page of a proxy between the nodes
        raise Unavailable(_unanswered(request))
    return _Relayed(answer, peer)


def _unanswered(request: Request) -> str:
    doubt = "" if request.method == "GET" else "; the change may or may not have been kept"
    return f"the room's node did not answer{doubt}"


async def _body(request: Request) -> AsyncIterator[bytes] | None:
    """The start is read now, so that a body which cannot be passed on is refused here."""
    chunks = read_chunks(request, limits.MAX_FILE_BYTES)
    try:
        first = await anext(chunks, None)
    except RuntimeError:
        # The route read it to create the room, but another node got there first.
        raise Unavailable(_NOT_MADE) from None

    async def whole(first: bytes) -> AsyncIterator[bytes]:
        yield first
        async for chunk in chunks:
            yield chunk

    return None if first is None else whole(first)


async def _while_running(peer: Peer, work: Awaitable[T], *other_ends: asyncio.Event) -> T:
    """A frozen node keeps its connections open, so wait only while it sends heartbeats."""
    task = asyncio.ensure_future(work)
    ends = [asyncio.ensure_future(event.wait()) for event in (peer.gone, *other_ends)]
    try:
        await asyncio.wait([task, *ends], return_when=asyncio.FIRST_COMPLETED)
        # A node that has left in good order is still sending its last answers.
        await asyncio.wait([task], timeout=1)
        if not task.done():
            raise httpx.ReadTimeout("the node is no longer running")
        return task.result()
    finally:
        task.cancel()
        for end in ends:
            end.cancel()


class _Relayed(StreamingResponse):
    def __init__(self, answer: httpx.Response, peer: Peer) -> None:
        async def content() -> AsyncIterator[bytes]:
            chunks = answer.aiter_raw()
            while (chunk := await _while_running(peer, anext(chunks, None))) is not None:
                yield chunk

        super().__init__(content(), answer.status_code)
        self._answer = answer
        self.raw_headers = [
            (name.lower(), value)
            for name, value in answer.headers.raw
            if name.lower() not in _HOP_HEADERS + _ADDED_HEADERS
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        except httpx.HTTPError:
            pass  # left unfinished, so the connection closes and the caller sees it cut short
        finally:
            await self._answer.aclose()
