"""Routes for a scene's picture, whole or in tiles."""

import contextlib
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from fastapi import Depends, Response
from fastapi.responses import StreamingResponse
from pydantic import NonNegativeInt

from descent_lease.core import limits
from descent_lease.core.changes.scenes import change_picture
from descent_lease.core.data import Json
from descent_lease.core.errors import NotFound, Refused
from descent_lease.core.ids import MAIN_SCENE
from descent_lease.maps.picture import media_type
from descent_lease.server.http import responses, routing, uploads
from descent_lease.server.http.access import (
    Call,
    GmCall,
    NeedsRoom,
    SceneChoice,
    ViewAs,
    ViewerCall,
)
from descent_lease.server.http.bodies import spooled
from descent_lease.server.http.streaming import Pieces, slices
from descent_lease.server.mapping.pyramid_cache import Picture
from descent_lease.server.mapping.tiling import Mask, Region

router = routing.router("files")

_TileCall = Annotated[Call, Depends(NeedsRoom("spectator", is_for_tile=True))]
_PICTURE_TYPES = ("image/png", "image/jpeg", "image/webp")
_ANSWERS: dict[int | str, dict[str, Any]] = {
    200: {"content": dict.fromkeys(_PICTURE_TYPES, routing.BINARY)},
    304: {"description": "The ETag still holds"},
}
_NO_PICTURE = "the scene has no picture"


class _Shown(NamedTuple):
    """A picture as one viewer may see it."""

    picture: Picture
    tag: str
    mask: Mask | None


async def _shown(call: Call, scene: str | None, viewer: str | None) -> _Shown:
    player, id = call.onlooker(scene, viewer)
    digest = tag = call.state.scenes[id].picture
    mask = None
    if player is not None and call.state.scenes[id].map_is_secret:
        known = await call.node.maps.get(call.host, player, id)
        digest, tag = known.picture, known.picture_tag()
        mask = None if known.explored is None else Mask(known.explored, known.width, known.height)
    if digest is None or tag is None:
        raise NotFound(_NO_PICTURE)
    return _Shown(Picture(call.room_id, digest), tag, mask)


async def describe_tiles(call: Call, digest: str | None, version: str | None) -> Json | None:
    """The `tiles` member of a scene."""
    if digest is None:
        return None
    try:
        size = await call.node.tiles.size(Picture(call.room_id, digest))
    except Refused:
        # The walls must not be lost to a bad picture or a full disk. `/tiles` gives the cause.
        return None
    return size._asdict() | {"levels": size.levels, "version": version}


def _held_tags(call: Call) -> str:
    return call.request.headers.get("if-none-match", "")


def _headers(tag: str) -> dict[str, str]:
    return {"ETag": f'"{tag}"', "Cache-Control": "private, no-cache"}


async def _send(tag: str, length: int, pieces: Pieces) -> Response:
    """Streaming holds the caller's download slot until they have read the answer."""
    first = await anext(pieces)

    async def content() -> Pieces:
        yield first
        async for piece in pieces:
            yield piece

    headers = _headers(tag) | {"Content-Length": str(length)}
    return StreamingResponse(content(), headers=headers, media_type=media_type(first))


@router.get("/picture", response_class=Response, responses=_ANSWERS)
async def get_picture(
    call: ViewerCall, scene: SceneChoice = None, viewer: ViewAs = None
) -> Response:
    """Any viewer. A player gets a secret map black where unexplored, and scaled down if large."""
    picture, tag, mask = await _shown(call, scene, viewer)
    if tag in _held_tags(call):
        return Response(status_code=304, headers=_headers(tag))
    await call.wait_to_download()
    if mask is None:
        length = await call.node.store.picture_size(*picture)
        if length is None:
            raise NotFound(_NO_PICTURE)
        return await _send(tag, length, call.node.store.picture_chunks(*picture))
    size = await call.node.tiles.size(picture)
    region = Region.whole(size, size.level_within(limits.MAX_MASKED_PICTURE_SIDE))
    _, content = await call.node.tiles.paint(picture, region, mask)
    assert content is not None
    return await _send(tag, len(content), slices(content))


@router.get("/tiles/{level}/{x}/{y}", response_class=Response, responses=_ANSWERS)
async def get_tile(
    call: _TileCall,
    level: NonNegativeInt,
    x: NonNegativeInt,
    y: NonNegativeInt,
    scene: SceneChoice = None,
    viewer: ViewAs = None,
) -> Response:
    """Any viewer. Up to 512 by 512 pixels. Level 0 is full size, and each level halves it."""
    picture, _, mask = await _shown(call, scene, viewer)
    size = await call.node.tiles.size(picture)
    if level >= size.levels:
        raise NotFound(f"the picture's top level is {size.levels - 1}", "level")
    region = Region.whole(size, level).tile(x, y)
    if not (region.rows and region.columns):
        raise NotFound("the tile is outside the picture", "x" if region.rows else "y")
    await call.wait_to_download()
    tag, content = await call.node.tiles.paint(picture, region, mask, _held_tags(call))
    if content is None:
        return Response(status_code=304, headers=_headers(tag))
    return await _send(tag, len(content), slices(content))


@contextlib.asynccontextmanager
async def stored_pictures(call: Call, files: dict[str, Path]) -> AsyncIterator[dict[str, str]]:
    """Store each scene's picture and give their digests. A refusal takes them out again."""
    digests: dict[str, str] = {}
    try:
        for scene, path in files.items():
            digests[scene] = await call.node.store.put_picture(call.room_id, path)
        yield digests
    except Refused:
        for digest in digests.values():
            with contextlib.suppress(Refused):
                await call.node.store.discard_picture(call.room_id, digest)
        raise
    call.node.tiles.cut_soon(call.room_id, list(digests.values()))


@router.put(
    "/picture",
    response_model=responses.Changed,
    openapi_extra=routing.upload(routing.BINARY["schema"], *_PICTURE_TYPES),
)
async def put_picture(call: GmCall, scene: SceneChoice = None) -> Json:
    """The picture is stretched over the scene."""
    await call.wait_to_upload()
    async with spooled(call.request, limits.MAX_FILE_BYTES) as (path, size):

        async def put() -> Json:
            id = call.scene_id(scene)
            await uploads.check_picture(call.node.reader, path, size)
            async with stored_pictures(call, {id: path}) as digests:
                return await call.submit(lambda each: change_picture(each, id, digests[id]))

        return await call.once(put)


@router.delete("/picture", response_model=responses.Changed)
async def remove_picture(call: GmCall, scene: SceneChoice = None) -> Json:
    return await call.change(lambda each: change_picture(each, scene or MAIN_SCENE, None))
