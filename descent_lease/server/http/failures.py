"""Every error, as JSON that names the field and the cause."""

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from descent_lease.core import errors
from descent_lease.document.reading import explain
from descent_lease.server.hosting.claims import Elsewhere
from descent_lease.server.http.answers import json_response

_STATUSES: dict[type[errors.Refused], int] = {
    errors.Unauthenticated: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.PreconditionFailed: 412,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.Invalid: 422,
    errors.Overloaded: 429,
}


def failure(status: int, cause: str, field: str | None = None) -> Response:
    response = json_response({"error": {"field": field, "cause": cause}}, status)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    elif status in (429, 503):
        response.headers["Retry-After"] = "1"
    return response


def _as_the_caller_sees_it(fault: dict[str, Any]) -> dict[str, Any]:
    """Take out of a fault's path the steps that are FastAPI's or pydantic's own."""
    part, *path = fault["loc"]
    if part != "body":
        del path[1:]
    elif path[:1] == ["changes"]:
        # Pydantic names the kind of change that it tried, and each form of a wall's id.
        del path[2:3]
        if fault["type"].startswith("union_tag"):
            path.append("op")
        elif path[2:3] == ["id"]:
            del path[3:]
    return fault | {"loc": path}


def handle_failures(app: FastAPI) -> None:
    @app.exception_handler(errors.Refused)
    async def refused(request: Request, error: errors.Refused) -> Response:
        status = next((s for kind, s in _STATUSES.items() if isinstance(error, kind)), 503)
        return failure(status, error.cause, error.field)

    @app.exception_handler(Elsewhere)
    async def elsewhere(request: Request, error: Elsewhere) -> Response:
        from descent_lease.server.cluster.forward import forward

        try:
            return await forward(request, error.node)
        except errors.Refused as refusal:
            return await refused(request, refusal)

    @app.exception_handler(RequestValidationError)
    async def bad_input(request: Request, error: RequestValidationError) -> Response:
        faults = [_as_the_caller_sees_it(fault) for fault in error.errors()]
        return await refused(request, explain(faults))

    @app.exception_handler(HTTPException)
    async def no_route(request: Request, error: HTTPException) -> Response:
        response = failure(error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(ClientDisconnect)
    async def cut_short(request: Request, error: ClientDisconnect) -> Response:
        return failure(422, "the body was cut short")

    @app.exception_handler(Exception)
    async def crashed(request: Request, error: Exception) -> Response:
        return failure(500, "a fault in the server; its log has the details")
