"""The OpenAPI description. Routes read their own bodies, so they declare them through here."""

from typing import Any

from fastapi import APIRouter, FastAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from descent_lease.server.http.models import Failure

_REFERENCE = "#/components/schemas/{model}"
_body_models: set[type[BaseModel]] = set()

_FAILURES = {
    401: "The token is missing, bad or expired",
    403: "The token does not allow this",
    404: "No such room or thing",
    409: "The room is archived, or not in the state that this needs",
    413: "Past a limit of size",
    422: "The input is wrong",
    429: "Past a limit of rate or count",
    503: "The store failed, or the room is changing node",
}
BINARY = {"schema": {"type": "string", "format": "binary"}}


def router(tag: str, prefix: str = "/api/rooms/{room}") -> APIRouter:
    # Not as a `model`, which would take the media type of the route's own answer.
    content = {"application/json": {"schema": {"$ref": _REFERENCE.format(model=Failure.__name__)}}}
    failures: dict[int | str, dict[str, Any]] = {
        status: {"content": content, "description": why} for status, why in _FAILURES.items()
    }
    return APIRouter(prefix=prefix, tags=[tag], responses=failures)


def json_body(model: type[BaseModel], or_list_of: type[BaseModel] | None = None) -> dict[str, Any]:
    _body_models.add(model)
    schema: dict[str, Any] = {"$ref": _REFERENCE.format(model=model.__name__)}
    if or_list_of is not None:
        items = {"$ref": _REFERENCE.format(model=or_list_of.__name__)}
        schema = {"anyOf": [{"type": "array", "items": items}, schema]}
    required = any(field.is_required() for field in model.model_fields.values())
    content = {"application/json": {"schema": schema}}
    return {"requestBody": {"required": required, "content": content}}


def file_body(*media_types: str) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": dict.fromkeys(media_types, BINARY)}}


def describe(app: FastAPI) -> dict[str, Any]:
    spec = app.openapi()
    models = sorted(_body_models, key=lambda model: model.__name__)
    _, schemas = models_json_schema([(m, "validation") for m in models], ref_template=_REFERENCE)
    spec["components"]["schemas"] |= schemas["$defs"]
    return spec
