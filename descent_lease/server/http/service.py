"""Routes about the node itself."""

import asyncio

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from descent_lease.core.data import Json
from descent_lease.core.errors import Unavailable
from descent_lease.server.http import responses, routing
from descent_lease.server.http.access import MonitorNode, node_of

open_router = APIRouter(tags=["service"])
router = routing.router("service", "")

_PING_SECONDS = 2


@open_router.get("/healthz", response_model=responses.Status)
async def is_alive(request: Request, response: Response) -> Json:
    claims = node_of(request).claims
    # Other nodes check these before they send anyone here.
    response.headers["Descent-Node"] = claims.membership.incarnation
    if claims.draining:
        response.headers["Descent-Draining"] = "1"
    return {"status": "ok"}


@open_router.get(
    "/readyz", response_model=responses.Status, responses={503: {"model": responses.Failure}}
)
async def is_ready(request: Request) -> Json:
    """Whether this node can serve rooms: it is not stopping, and its store answers."""
    node = node_of(request)
    node.claims.check_ready()
    try:
        await asyncio.wait_for(node.store.ping(), _PING_SECONDS)
    except (TimeoutError, Unavailable):
        # Anyone may ask, so the store's own words, which name hosts and paths, stay out.
        raise Unavailable("the store does not answer") from None
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(node: MonitorNode) -> Response:
    """Admin or monitor. Prometheus text for this node."""
    return Response(generate_latest(node.metrics.registry), media_type=CONTENT_TYPE_LATEST)
