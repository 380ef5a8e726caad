"""Routes about the node itself."""

import asyncio

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from descent_lease.core.errors import Unavailable
from descent_lease.server.http import models, spec
from descent_lease.server.http.access import AdminNode, json_response, node_of

open_router = APIRouter(tags=["service"])
router = spec.router("service", "")

_PING_SECONDS = 2


@open_router.get("/healthz", response_model=models.Status)
async def is_alive(request: Request) -> Response:
    claims = node_of(request).claims
    response = json_response({"status": "ok"})
    # Other nodes check these before they send anyone here.
    response.headers["Descent-Node"] = claims.membership.incarnation
    if claims.draining:
        response.headers["Descent-Draining"] = "1"
    return response


@open_router.get(
    "/readyz", response_model=models.Status, responses={503: {"model": models.Failure}}
)
async def is_ready(request: Request) -> Response:
    """Whether this node can serve rooms: it is not stopping, and its store answers."""
    node = node_of(request)
    node.claims.check_ready()
    try:
        await asyncio.wait_for(node.store.ping(), _PING_SECONDS)
    except (TimeoutError, Unavailable):
        # Anyone may ask, so the store's own words, which name hosts and paths, stay out.
        raise Unavailable("the store does not answer") from None
    return json_response({"status": "ok"})


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(node: AdminNode) -> Response:
    """Admin. Prometheus text for this node."""
    return Response(generate_latest(node.metrics.registry), media_type=CONTENT_TYPE_LATEST)
