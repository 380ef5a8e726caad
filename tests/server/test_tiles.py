"""A player is sent the picture only where they have explored, whole or in tiles."""

import asyncio
import hashlib
import itertools
import sqlite3
import zlib

import numpy as np
import pytest

from descent_lease.core import limits
from descent_lease.server.mapping.answers import Explored
from descent_lease.server.mapping.tiling import Mask, Region, Size
from tests.support.pictures import encoded_as, png, png_claiming
from tests.support.server import ServerProcess
from tests.support.table import ANA, BEN, DOOR, GHOUL, GM, Table

SCENE = 10_000
# Ana has explored everything west of the wall, and nothing east of it.
WALL = 5000
QUARTER = limits.SQUARE // 4


@pytest.fixture
def vips():
    """It is not imported with the module, because other tests fork, which libvips forbids."""
    import pyvips

    return pyvips


def noise(width, height, seed=0):
    return np.random.default_rng(seed).integers(1, 256, (height, width, 3), np.uint8)


def twins(width, height, first_hidden):
    """Two pictures that differ from that column on."""
    one, other = noise(width, height), noise(width, height, seed=1)
    other[:, :first_hidden] = one[:, :first_hidden]
    return one, other


def image_of(vips, pixels, interpretation="srgb"):
    return vips.Image.new_from_array(pixels, interpretation=interpretation).copy()


def pixels_of(vips, response):
    assert response.status_code == 200, response.text
    return vips.Image.new_from_buffer(response.content, "").numpy().astype(int)


def tile_paths(tiles):
    for level in range(tiles["levels"]):
        columns, rows = (-(-tiles[side] // (512 << level)) for side in ("width", "height"))
        for x, y in itertools.product(range(columns), range(rows)):
            yield f"/tiles/{level}/{x}/{y}"


def get(table, path, viewer=ANA, **more):
    return table.call("GET", path, token=table.token(viewer), **more)


async def everything(table, viewer=ANA, query=""):
    tiles = (await table.do("GET", "/scene"))["tiles"]
    answers = {}
    for path in ("/scene", "/picture", *tile_paths(tiles)):
        answer = await get(table, path + query, viewer)
        assert answer.status_code == 200, answer.text
        del answer.headers["date"]
        answers[path] = answer.content, answer.headers.multi_items()
    return answers


def pyramids(folder):
    return list(folder.glob("descent-lease-tiles-*/*.pyramid"))


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.05)


@pytest.mark.parametrize(
    ("suffix", "width", "height"),
    [
        (".png", 4501, 701),
        (".jpg", 2101, 701),
        (".webp[lossless,effort=0]", 1101, 601),
        (".png", 9, 7),
    ],
)
async def test_a_players_bytes_do_not_depend_on_unexplored_pixels(
    table, vips, suffix, width, height
):
    first_hidden = -(-(WALL + QUARTER) * width // SCENE)
    if suffix == ".jpg":
        first_hidden += -first_hidden % 8  # A JPEG's own pixels depend on their block of eight.
    seen, whole = [], []
    async with Table(table.server) as other:
        await other.create()
        for number, pixels in enumerate(twins(width, height, first_hidden)):
            room, image = (table, other)[number], image_of(vips, pixels)
            image.set_type(vips.GValue.gstr_type, "exif-ifd0-Artist", "the lich" * (number + 1))
            options = {"subsample_mode": "off"} if suffix == ".jpg" else {}
            file = image.write_to_buffer(suffix, **options)
            await room.do("PUT", "/picture", content=file)
            seen.append(await everything(room))
            whole.append((await get(room, "/tiles/0/0/0", GM)).content)
            assert b"the lich" in file
            assert "the lich" not in str(seen[-1])
            assert hashlib.sha256(file).hexdigest() not in str(seen[-1])
    assert seen[0] == seen[1]
    assert (whole[0] == whole[1]) == (first_hidden >= 512)
    as_gm = await everything(table, GM, f"?viewer={ANA}")
    assert all(as_gm[path][0] == content for path, (content, _) in seen[0].items())


def mask_of(bits, cell):
    rows, columns = bits.shape
    explored = Explored(cell, columns, rows, zlib.compress(np.packbits(bits, axis=1).tobytes()))
    return Mask(explored, columns * cell - 7, rows * cell - 7)


def test_blanking_after_scaling_is_caught(vips, tmp_path, monkeypatch):
    from descent_lease.server.mapping import masking, pyramid

    size, bits = Size(8192, 16), np.zeros((1, 1024), bool)
    bits[:, :508] = True
    mask = mask_of(bits, 128)
    first_hidden = -(-(507 * 128 + 64 + QUARTER) * size.width // mask.width)
    for number, pixels in enumerate(twins(*size, first_hidden)):
        image_of(vips, pixels).pngsave(str(tmp_path / f"{number}.png"))
        pyramid.cut(tmp_path / f"{number}.png", tmp_path / str(number))

    def levels_that_leak():
        regions = [Region.whole(size, level) for level in range(size.levels)]
        return [
            region.level
            for region in regions
            if len({pyramid.paint(tmp_path / name, size, region, mask, "") for name in "01"}) > 1
        ]

    def on_the_scaled_picture(mask, size, region):
        """This shows a scaled pixel if its first corner is allowed."""
        step = 1 << region.level
        return masking.shown_pixels(mask, size, Region.whole(size, 0))[::step, ::step]

    assert levels_that_leak() == []
    monkeypatch.setattr(pyramid, "shown_pixels", on_the_scaled_picture)
    assert levels_that_leak() == [4]


@pytest.mark.parametrize("cell", [128, 256])
@pytest.mark.parametrize("size", [Size(3, 5), Size(17, 13), Size(301, 203)])
def test_the_mask_shows_all_explored_ground_and_nothing_far_from_it(cell, size):
    from descent_lease.server.mapping.masking import shown_pixels

    bits = np.kron(np.random.default_rng(0).random((6, 8)) < 0.3, np.ones((3, 3), bool))
    mask = mask_of(bits, cell)
    centres = (np.argwhere(bits) + 0.5) * cell
    scale = np.array([mask.height / size.height, mask.width / size.width])
    for level in range(4):
        shown = shown_pixels(mask, size, Region.whole(size, level))
        unscaled = np.kron(shown, np.ones((1 << level, 1 << level), bool))
        middles = (np.argwhere(unscaled[: size.height, : size.width]) + 0.5) * scale
        gaps = (abs(middles[:, None] - centres) - scale / 2).clip(0)
        assert (np.hypot(gaps[..., 0], gaps[..., 1]).min(axis=1) <= QUARTER).all()
    shown = shown_pixels(mask, size, Region.whole(size, 0))
    assert shown[tuple((centres // scale).astype(int).T)].all()
    on_cells = ((np.argwhere(~shown) + 0.5) * scale // cell).astype(int)
    assert not bits[tuple(on_cells.T)].any()


def test_large_cells_are_shown_only_a_little_past_their_centres():
    from descent_lease.server.mapping.masking import shown_pixels

    size = Size(512, 1)
    mask = mask_of(np.array([[True, True, False, False]]), 1024)._replace(width=4096)
    shown = shown_pixels(mask, size, Region.whole(size, 0))
    assert np.flatnonzero(shown).tolist() == list(range((1536 + 128) // 8))


async def test_explored_pixels_are_right_at_every_level(table, vips):
    pixels = noise(1001, 601)
    await table.do("PUT", "/picture", content=image_of(vips, pixels).pngsave_buffer())
    scene = (await get(table, "/scene")).json()
    assert scene["tiles"] == {"width": 1001, "height": 601, "levels": 2, "version": "1"}
    answer = await get(table, "/picture")
    assert answer.headers["etag"] == f'"{scene["picture"]}"'
    whole = pixels_of(vips, answer)
    assert (whole[:, :501] == pixels[:, :501]).all()
    assert not whole[:, 527:].any()
    assert (pixels_of(vips, await get(table, "/tiles/0/0/1")) == whole[512:, :512]).all()
    assert (pixels_of(vips, await get(table, "/tiles/0/1/1", GM)) == pixels[512:, 512:]).all()
    halved = np.pad(pixels, ((0, 1), (0, 1), (0, 0)), "edge").reshape(301, 2, 501, 2, 3)
    for viewer, columns in ((GM, 501), (ANA, 251)):
        top = pixels_of(vips, await get(table, "/tiles/1/0/0", viewer))
        assert abs(top - halved.mean(axis=(1, 3)))[:, :columns].max() <= 1


async def test_a_large_picture_is_scaled_down_for_a_player(table, vips):
    file = image_of(vips, np.full((300, 9000, 3), 200, np.uint8)).pngsave_buffer()
    await table.do("PUT", "/picture", content=file)
    whole = pixels_of(vips, await get(table, "/picture"))
    assert whole.shape == (75, 2250, 3)
    assert abs(whole[:, :1120] - 200).max() <= 2
    assert not whole[:, 1190:].any()
    assert (await get(table, "/picture", GM)).content == file
    await table.do("PATCH", "/scenes/main", {"map": "open"})
    assert (await get(table, "/picture")).content == file
    assert pixels_of(vips, await get(table, "/tiles/0/17/0")).min() > 190


async def test_a_player_with_no_token_gets_only_black(table, vips):
    await table.do("PUT", "/picture", content=png(1100**2))
    tiles = (await get(table, "/scene", GHOUL)).json()["tiles"]
    for path in ("/picture", *tile_paths(tiles)):
        assert not pixels_of(vips, await get(table, path, GHOUL)).any()


async def test_a_tag_holds_until_more_of_that_tile_is_explored(table):
    await table.do("PUT", "/picture", content=png(1100**2))
    paths = ["/tiles/0/0/0", "/tiles/0/1/0", "/picture"]
    held = [{"If-None-Match": (await get(table, path)).headers["etag"]} for path in paths]

    async def statuses():
        pairs = zip(paths, held, strict=True)
        return [(await get(table, path, headers=tag)).status_code for path, tag in pairs]

    assert await statuses() == [304, 304, 304]
    await table.do("PATCH", f"/walls/{DOOR}", {"door": "open"})
    assert await statuses() == [304, 200, 200]
    assert (await get(table, "/scene")).json()["tiles"]["version"] == "1"
    await table.do("PUT", "/picture", content=png(1100**2, seed=1))
    assert await statuses() == [200, 200, 200]
    assert (await get(table, "/scene")).json()["tiles"]["version"] == "2"


async def test_a_replaced_scene_does_not_reuse_a_tag(own_table):
    scenes = []
    for seed in (0, 1):
        await (await own_table.create()).do("PUT", "/picture", content=png(seed=seed))
        scenes.append((await get(own_table, "/scene")).json())
        own_table.server.kill()
        own_table.server.start()
    assert scenes[0]["picture"] != scenes[1]["picture"]
    assert scenes[0]["tiles"]["version"] != scenes[1]["tiles"]["version"]


@pytest.mark.parametrize(
    ("kind", "colour"),
    [
        ("alpha", (100, 50, 25)),
        ("grey", (90, 90, 90)),
        ("16-bit grey with alpha", (45, 45, 45)),
        ("16-bit", (200, 100, 50)),
        ("palette", (200, 100, 50)),
        ("cmyk", (200, 100, 50)),
        ("wide gamut", (200, 100, 50)),
        ("bad profile", (200, 100, 50)),
    ],
)
async def test_every_kind_of_picture_keeps_its_colour(table, vips, kind, colour):
    def flat(bands, interpretation="srgb", dtype=np.uint8):
        return image_of(vips, np.full((20, 30, len(bands)), bands, dtype), interpretation)

    plain, spoilt = flat((200, 100, 50)), flat((200, 100, 50))
    spoilt.set_type(vips.GValue.blob_type, "icc-profile-data", b"not a profile" * 20)
    image, suffix = {
        "alpha": (flat((200, 100, 50, 128)), ".webp[lossless]"),
        "grey": (flat((90,), "b-w"), ".jpg"),
        "16-bit grey with alpha": (flat((90 * 257, 32768), "grey16", np.uint16), ".png"),
        "16-bit": (flat((51400, 25700, 12850), "rgb16", np.uint16), ".png"),
        "palette": (plain, ".png[palette]"),
        "cmyk": (flat((0, 127, 191, 55), "cmyk"), ".jpg"),
        "wide gamut": (plain.icc_transform("p3", input_profile="srgb"), ".png"),
        "bad profile": (spoilt, ".jpg"),
    }[kind]
    await table.do("PUT", "/picture", content=image.write_to_buffer(suffix))
    answer = await get(table, "/tiles/0/0/0", GM)
    assert abs(pixels_of(vips, answer) - colour).max() <= 2
    assert b"iCCP" not in answer.content


async def test_a_turned_picture_is_upright_before_it_is_masked(table, vips):
    image = image_of(vips, noise(40, 200))
    image.set_type(vips.GValue.gint_type, "orientation", 6)
    file = image.jpegsave_buffer()
    await table.do("PUT", "/picture", content=file)
    upright = np.rot90(vips.Image.new_from_buffer(file, "").numpy(), -1)
    assert (await table.do("GET", "/scene"))["tiles"]["width"] == 200
    whole = pixels_of(vips, await get(table, "/picture"))
    assert (whole[:, :100] == upright[:, :100]).all()
    assert not whole[:, 106:].any()
    await table.do("PUT", "/picture", content=image.webpsave_buffer())
    assert (await table.do("GET", "/scene"))["tiles"]["width"] == 40


async def test_bad_requests_for_tiles_name_their_cause(table):
    assert await table.refusal("GET", "/tiles/0/0/0") == (404, None)
    assert (await table.do("GET", "/scene"))["tiles"] is None
    await table.do("PUT", "/picture", content=png())
    for path, refusal in {
        "1/0/0": (404, "level"),
        f"0/{10**30}/0": (404, "x"),
        "0/0/1": (404, "y"),
        "0/-1/0": (422, "x"),
        f"0/0/0?viewer={BEN}": (403, "viewer"),
    }.items():
        assert await table.refusal("GET", f"/tiles/{path}", token=table.token(ANA)) == refusal


async def test_tiles_do_not_use_up_a_players_calls(table):
    await table.do("PUT", "/picture", content=png(64))
    token = table.token(ANA)
    for _ in range(limits.PLAYER_CALL_BURST + 300):
        assert (await table.call("GET", "/tiles/0/0/0", token=token)).status_code == 200
    assert (await get(table, "/scene")).status_code == 200


async def store_unchecked(table, file):
    """Put a file in the store as format 1 did, with no check and no cut."""
    await table.do("PUT", "/picture", content=png())
    table.server.stop()
    database = sqlite3.connect(table.server.data / "rooms.sqlite3")
    with database:
        database.execute("UPDATE picture_chunks SET data = ?", [file])
        database.execute("UPDATE pictures SET size = ?", [len(file)])
    database.close()
    table.server.start()


async def test_a_stored_picture_is_cut_on_first_use(own_table, vips):
    await store_unchecked(own_table, encoded_as(".jpg", 600**2))
    assert (await get(own_table, "/scene")).json()["tiles"]["levels"] == 2
    assert not pyramids(own_table.server.data)
    top = pixels_of(vips, await get(own_table, "/tiles/1/0/0"))
    assert (top[:, :150].all(), top[:, 158:].any()) == (True, False)


@pytest.mark.parametrize(
    "file",
    [b"GIF89a" * 9, png()[:3000], png_claiming(60_000, 60_000)],
    ids=["another format", "cut short", "too large"],
)
async def test_a_stored_picture_that_cannot_be_decoded_is_refused(own_table, file):
    await store_unchecked(own_table, file)
    for path in ("/tiles/0/0/0", "/picture"):
        answer = await get(own_table, path)
        assert answer.status_code == 409
        assert "must replace the scene's picture" in answer.json()["error"]["cause"]
    assert (await get(own_table, "/scene")).json()["tiles"] is None
    assert "Traceback" not in own_table.server.log()


@pytest.mark.timeouts({"core.limits.MAX_TILE_CACHE_BYTES": 2 * 3 * 64 * 64})
async def test_the_cache_is_private_bounded_and_disposable(own_table):
    table, data = own_table, own_table.server.data
    await table.do("PUT", "/picture", content=png())
    await until(lambda: pyramids(data))
    assert pyramids(data)[0].parent.stat().st_mode & 0o077 == 0
    for seed in (1, 2, 3):
        await table.do("PUT", "/picture", content=png(seed=seed))
        tile = (await get(table, "/tiles/0/0/0")).content
    assert len(pyramids(data)) == 2
    for pyramid in pyramids(data):
        (pyramid / "0").unlink()
    assert (await get(table, "/tiles/0/0/0")).content == tile
    table.server.kill()
    table.server.start()
    await until(lambda: not pyramids(data))
    assert (await get(table, "/tiles/0/0/0")).content == tile
    assert (await table.call("DELETE")).status_code == 204
    assert not pyramids(data)


async def test_a_node_needs_no_data_folder(postgres, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with postgres.database() as url, ServerProcess(tmp_path / "none", "--store", url) as node:
        async with Table(node) as table:
            await (await table.create()).do("PUT", "/picture", content=png())
            assert (await get(table, "/tiles/0/0/0")).status_code == 200
        assert pyramids(tmp_path)
        node.stop()
        assert not pyramids(tmp_path)
