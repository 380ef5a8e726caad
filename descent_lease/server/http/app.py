"""The ASGI application."""

import contextlib

from fastapi import FastAPI
from starlette.datastructures import MutableHeaders
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import Match
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from descent_lease.server.http import (
    changes,
    entities,
    files,
    leases,
    pictures,
    rooms,
    scenes,
    service,
    timeline,
    viewers,
    walls,
)
from descent_lease.server.http.failures import handle_failures
from descent_lease.server.http.pages import add_pages
from descent_lease.server.node import Node

_DESCRIPTION = """
Routes need the room's GM or an admin unless they say otherwise. A change is answered once it is
on disk. Replies to a GM or admin carry the room's latest event number in `Descent-Seq`, and
the name of its timeline in `Descent-History`. A write that is repeated with the same
`Idempotency-Key` header gets its first answer and changes nothing.
Players connect by WebSocket at `/rooms/{room}/ws`.
"""


def _allowed_methods(scope: Scope) -> str:
    """The router's own list has only the methods of the path's first route."""
    routes = scope["app"].routes
    return ", ".join(
        method
        for method in ("DELETE", "GET", "HEAD", "PATCH", "POST", "PUT")
        if any(route.matches({**scope, "method": method})[0] is Match.FULL for route in routes)
    )


class _AroundEachRequest:
    """It adds the common headers, and lets a route hold things until its answer is sent."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (b"x-content-type-options", b"nosniff")]
                if "position" in scope["state"]:
                    seq, history = scope["state"]["position"]
                    message["headers"].append((b"descent-seq", b"%d" % seq))
                    message["headers"].append((b"descent-history", history.encode()))
                if message["status"] == 405 and scope["path"].startswith("/api/"):
                    MutableHeaders(scope=message)["allow"] = _allowed_methods(scope)
            await send(message)

        with contextlib.ExitStack() as scope["state"]["until_answered"]:
            await self._app(scope, receive, send_with_headers)


def create_app(node: Node) -> FastAPI:
    app = FastAPI(
        title="Descent Lease",
        version="1",
        description=_DESCRIPTION,
        servers=[{"url": "."}],
        docs_url=None,
        redoc_url=None,
        separate_input_output_schemas=False,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.node = node
    for module in (
        rooms,
        changes,
        scenes,
        entities,
        walls,
        leases,
        timeline,
        viewers,
        pictures,
        files,
        service,
    ):
        app.include_router(module.router)
    app.include_router(service.open_router)
    add_pages(app)
    handle_failures(app)
    app.add_middleware(_AroundEachRequest)
    # Tokens are sent by hand and never as cookies, so no origin gains anything by calling.
    app.add_middleware(
        CORSMiddleware,
        allow_origins=["*"],
        allow_methods=["*"],
        allow_headers=["*"],
        expose_headers=["Descent-Seq", "Descent-History", "ETag", "Retry-After"],
        max_age=7200,
    )
    return app
