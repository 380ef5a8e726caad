"""The class of every API route, and what they share in the OpenAPI description."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel

from descent_lease.core import limits
from descent_lease.server.http.access import Needs, NeedsRoom
from descent_lease.server.http.bodies import JsonRequest
from descent_lease.server.http.responses import Changed, Failure

_FAILURES = {
    401: "The token is missing, bad or expired",
    403: "The token does not allow this",
    404: "No such room or thing",
    409: "The room is archived, or not in the state that this needs",
    412: "A condition on a version does not hold",
    413: "Past a limit of size",
    422: "The input is wrong",
    429: "Past a limit of rate or count",
    503: "The store failed, or the room is changing node",
}
BINARY = {"schema": {"type": "string", "format": "binary"}}
CREATED: dict[int | str, dict[str, Any]] = {201: {"model": Changed, "description": "Created"}}


class ApiRoute(APIRoute):
    """FastAPI reads a body before it runs a route's dependencies, and with no limit.

    This class checks the caller first, and then gives FastAPI a body that was read by our rules.
    """

    body_limit = limits.MAX_SMALL_BODY_BYTES

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        calls = [dependency.call for dependency in self.dependant.dependencies]
        [needs] = [call for call in calls if isinstance(call, Needs | NeedsRoom)]

        async def authorise_and_handle(request: Request) -> Response:
            await needs.authorise(request)
            if self.body_field is not None:
                request = await JsonRequest.read(request, self.body_limit)
            return await handle(request)

        return authorise_and_handle


def router(
    tag: str, prefix: str = "/api/rooms/{room}", route_class: type[ApiRoute] = ApiRoute
) -> APIRouter:
    # These are not given as a `model`, which would take the media type of the route's own answer.
    content = {"application/json": {"schema": reference(Failure)}}
    failures: dict[int | str, dict[str, Any]] = {
        status: {"content": content, "description": why} for status, why in _FAILURES.items()
    }
    return APIRouter(prefix=prefix, tags=[tag], responses=failures, route_class=route_class)


def reference(model: type[BaseModel]) -> dict[str, Any]:
    """Refer to a model that some route also declares as its body or its answer."""
    return {"$ref": f"#/components/schemas/{model.__name__}"}


def upload(schema: dict[str, Any], *media_types: str) -> dict[str, Any]:
    """Describe a body that is too large for FastAPI to read, so that the route spools it."""
    content = {kind: {"schema": schema} for kind in media_types or ["application/json"]}
    return {"requestBody": {"required": True, "content": content}}
