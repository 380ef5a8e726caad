"""HTTP peers that send too much, too slowly or too oddly, or that do not read."""

import asyncio
import re
import resource

import psutil
import pytest

from descent_lease.core import limits
from tests.faults.raw import RawSockets
from tests.support.pictures import png
from tests.support.table import ANA, BEN, GM, HERO, PATIENCE, Table

MB = 1 << 20
PICTURE = png(6 * MB)
CHUNKED = b"PUT /api/rooms/a HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n"
LARGE_PAGE = b"GET /swagger/swagger-ui-bundle.js HTTP/1.1\r\nHost: a\r\n\r\n"


@pytest.fixture
async def raw(shared_server):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    async with RawSockets(shared_server) as sockets:
        yield sockets


def memory(server):
    return psutil.Process(server.process.pid).memory_info().rss


async def until_dropped(server, peer):
    """Wait, without reading, until the server no longer has the other end open."""
    process, address = psutil.Process(server.process.pid), peer.socket.getsockname()
    async with asyncio.timeout(PATIENCE):
        while any(link.raddr == address for link in process.net_connections()):
            await asyncio.sleep(0.1)


@pytest.mark.parametrize(
    ("start", "again"),
    [
        (CHUNKED + b"0\r\n", b"Trailer: " + b"x" * 1000 + b"\r\n"),
        (CHUNKED + b"0\r\nTrailer: ", b"x" * 1000),
        (CHUNKED + b"1;extension=", b"x" * 1000),
        (b"GET /", b"x" * 1000),
        (b"", b"\r\n" * 500),
    ],
    ids=["trailers", "one trailer", "chunk extension", "path", "blank lines"],
)
async def test_an_endless_request_is_cut_off_early(raw, start, again):
    peer = await raw.open(start)
    with pytest.raises(ConnectionError):
        await peer.send(again * 30_000)


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (
            b"GET / HTTP/1.1\r\nHost: a\r\n" + b"A: b\r\n" * (limits.MAX_HEADERS + 1) + b"\r\n",
            b"headers",
        ),
        (
            b"GET / HTTP/1.1\r\nHost: a\r\nA: " + b"b" * limits.MAX_HEADER_BYTES + b"\r\n\r\n",
            b"bytes",
        ),
        (LARGE_PAGE + RawSockets.UPGRADE, b"upgrade"),
        (b"CONNECT a:1 HTTP/1.1\r\nHost: a\r\n\r\n", b"proxy"),
        (b"\x16\x03\x01\x02\x00", b"Invalid"),
        (b"GET http://a:99999/ HTTP/1.1\r\nHost: a\r\nHost: b\r\n\r\n", b"Invalid"),
    ],
    ids=["many headers", "long header", "pipelined upgrade", "connect", "tls", "bad target"],
)
async def test_a_bad_request_is_told_why_and_is_not_logged(shared_server, raw, sent, cause):
    log = shared_server.log()
    peer = await raw.open(sent)
    assert await peer.status() == 400
    assert cause in await peer.rest()
    assert shared_server.log() == log


async def test_a_request_that_offers_http_2_keeps_its_body(table, raw):
    offer = ("Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAMAAABk")
    peer = await raw.request(table, "PATCH", "", *offer, "Content-Length: 15", body=b'{"paused"')
    await table.do("GET")
    await peer.send(b":true}")
    assert await peer.status() == 200
    assert (await table.do("GET"))["paused"]


async def test_pipelined_requests_keep_their_own_bodies(table, raw):
    await table.do("GET")
    start = f"PATCH /api/rooms/{table.room} HTTP/1.1\r\nHost: a\r\n".encode()
    admin = start + f"Authorization: Bearer {table.server.token('admin')}\r\n".encode()
    chunked = b'Transfer-Encoding: chunked\r\n\r\n7\r\n{"name"\r\n5\r\n:"A"}\r\n0\r\nT: 1\r\n\r\n'
    sized = b'Connection: close\r\nContent-Length: 15\r\n\r\n{"paused":true}'
    unread = b"Content-Length: 500000\r\n\r\n" + bytes(500_000)
    peer = await raw.open(start + unread + start + chunked + admin + chunked + admin + sized)
    assert re.findall(rb"HTTP/1.1 (\d+)", await peer.rest()) == [b"401", b"401", b"200", b"200"]
    assert (await table.do("GET")).items() >= {"name": "A", "paused": True}.items()


async def test_a_socket_that_has_made_a_request_can_still_upgrade(raw):
    peer = await raw.open(b"HEAD /nothing HTTP/1.1\r\nHost: a\r\n\r\n")
    answer = b""
    while not answer.endswith(b"\r\n\r\n"):
        answer += await peer.read()
    await peer.send(RawSockets.UPGRADE)
    assert await peer.status() == 101


async def test_a_chunked_body_is_read_up_to_the_limit(table):
    async def name_after(spaces):
        for _ in range(spaces // 1000):
            yield b" " * 1000
        yield b'{"name": "Chunked"}'

    too_long = await table.call("PATCH", content=name_after(limits.MAX_SMALL_BODY_BYTES + 1000))
    assert too_long.status_code == 413
    await table.do("PATCH", content=name_after(limits.MAX_SMALL_BODY_BYTES - 1000))
    assert (await table.do("GET"))["name"] == "Chunked"


async def test_stalled_peers_are_dropped_and_a_slow_one_is_not(rigged_server):
    tracebacks = rigged_server.log().count("Traceback")
    async with Table(rigged_server) as table, RawSockets(rigged_server) as raw:
        await (await table.create()).do("PUT", "/picture", content=PICTURE)
        sender = await raw.request(table, "PUT", "", "Content-Length: 9", body=b"{")
        readers = [await raw.open(LARGE_PAGE * 3), await raw.request(table, "GET", "/export")]
        for reader in readers:
            assert await reader.status() == 200
        slow = await raw.request(table, "GET", "/picture", "Connection: close")
        received = bytearray()
        while piece := await slow.read():
            received += piece
            await asyncio.sleep(len(piece) / (2 * MB))
        assert received.endswith(PICTURE)
        assert await sender.status() == 422
        for reader in readers:
            await until_dropped(rigged_server, reader)
    assert rigged_server.log().count("Traceback") == tracebacks


async def test_unread_answers_take_little_memory_and_hold_up_nobody_else(table, raw):
    east = [(x, y) for x in range(6000, 9000, 10) for y in range(1000, 9000, 80)]
    walls = [{"a": [x, y], "b": [x, y + 1]} for x, y in east]
    await table.create(walls=[{"a": [5000, 0], "b": [5000, 10_000]}, *walls], map="open")
    await table.do("PUT", "/picture", content=PICTURE)
    token = table.token(ANA)
    scene = await table.do("GET", "/scene", token=table.token(BEN))
    assert len(scene["walls"]) > 30_000
    before = memory(table.server)
    for _ in range(200):
        await raw.request(table, "GET", "/picture", token=token)
        assert await (await raw.request(table, "GET", "/scene", token=token)).status() == 200
    assert (await table.call("GET", "/picture", token=table.token(BEN))).content == PICTURE
    assert await table.do("GET", "/scene", token=table.token(BEN)) == scene
    assert memory(table.server) - before < 150 * MB


async def test_unread_pictures_of_a_secret_map_take_little_memory(table, raw):
    await table.do("PUT", "/picture", content=PICTURE)
    await table.do("POST", "/explored", {"action": "reveal"})
    token = table.token(ANA)
    picture = (await table.call("GET", "/picture", token=token)).content
    assert len(picture) > 3 * MB
    before = memory(table.server)
    for _ in range(100):
        await raw.request(table, "GET", "/picture", token=token)
    for _ in range(2 * limits.MAX_DOWNLOADS):
        assert (await table.call("GET", "/picture", token=table.token(BEN))).content == picture
    assert memory(table.server) - before < 150 * MB


async def test_long_polls_are_limited_and_end_with_their_sockets(table, raw):
    async def until_a_call_gets(status):
        async with asyncio.timeout(PATIENCE):
            while (await table.call("GET", "/leases", token=token)).status_code != status:
                await asyncio.sleep(0.05)

    token = table.token(GM)
    await table.do("GET")
    for _ in range(limits.MAX_GM_CALLS):
        await raw.request(table, "GET", "/events?after=1&wait=55", token=token)
    await table.do("GET")  # behind them all, so that no call below takes the place of one
    await until_a_call_gets(429)
    assert (await (await table.join(ANA)).drop(HERO, (1, 1))).finalised
    raw.close()
    await until_a_call_gets(200)


async def test_uploads_take_turns(table, raw):
    def upload():
        return raw.request(table, "PUT", "/walls", "Content-Length: 2", "Expect: 100-continue")

    await table.do("GET")
    under_way = [await upload() for _ in range(limits.MAX_UPLOADS)]
    assert {await peer.status() for peer in under_way} == {100}
    invited = asyncio.create_task((await upload()).status())
    await table.do("PUT", "/walls", [], token=table.token(GM))
    assert not invited.done()
    under_way[0].socket.close()
    assert await invited == 100


async def test_costly_unauthenticated_sockets_make_way_for_newer_ones(shared_server, raw):
    unfinished = b"GET /healthz HTTP/1.1\r\nHost: a\r\nA: " + b"b" * limits.LONG_HEADER_BYTES
    modest, oldest = (
        await raw.open(b"GET /healthz HTTP/1.1\r\nHost: a\r\n"),
        await raw.open(unfinished),
    )
    for _ in range(limits.MAX_COSTLY_SOCKETS + 50):
        newest = await raw.open(unfinished)
    assert await oldest.rest() == b""
    for peer, end in ((modest, b"\r\n"), (newest, b"\r\n\r\n")):
        await peer.send(end)
        assert await peer.status() == 200


async def test_a_405_lists_every_method_of_the_path(table):
    answer = await table.call("POST", f"/entities/{HERO}")
    assert (answer.status_code, answer.headers["allow"]) == (405, "DELETE, GET, PATCH, PUT")


async def test_the_description_has_the_rule_for_room_ids_and_json_errors(table):
    paths = (await table.do("GET", "//openapi.json"))["paths"]
    [room] = paths["/api/rooms/{room}"]["get"]["parameters"]
    assert re.match(room["schema"]["pattern"], table.room)
    assert not re.match(room["schema"]["pattern"], "Capital")
    assert list(paths["/metrics"]["get"]["responses"]["401"]["content"]) == ["application/json"]


async def test_a_crowd_with_no_token_is_answered_in_full(raw):
    asks = b"GET /readyz HTTP/1.1\r\nHost: a\r\n\r\n" * 3 + b"GET /healthz HTTP/1.0\r\n\r\n"
    crowd = [await raw.open(asks) for _ in range(40)]
    for peer in crowd[::2]:
        peer.socket.close()
    for peer in crowd[1::2]:
        assert (await peer.rest()).count(b"200 OK") == 4
