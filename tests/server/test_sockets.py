"""Joining, framing, and every way that a connection is closed."""

import asyncio
import contextlib
import signal
import socket
import struct
import time
from uuid import uuid4

import jwt
import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.frames import Frame, Opcode

from descent_lease.core import codes, limits
from descent_lease.tokens import mint_token
from tests.support.generated import build_command, build_positions
from tests.support.table import ANA, BEN, CRATE, GM, HERO, Table


async def test_a_header_can_carry_the_token(table):
    headers = {"Authorization": f"Bearer {table.token(ANA)}"}
    peer = await table.connect(None, additional_headers=headers)
    assert peer.socket.subprotocol == "descent-lease.v1"
    assert (await peer.take("WorldSnapshot")).viewer == ANA


async def test_refused_joins_complete_the_handshake_and_name_the_cause(table):
    server, room, now = table.server, table.room, int(time.time())
    claims = {"sub": ANA, "role": "player", "room": room, "iat": now, "exp": now + 60}

    def signed(**changes):
        fields = {name: value for name, value in (claims | changes).items() if value is not None}
        return jwt.encode(fields, jwt.Key.from_secret(server.secret))

    for token, code, cause in [
        (None, 4401, "missing"),
        ("nonsense", 4401, "bad token"),
        (jwt.encode(claims, None, "none"), 4401, "bad token"),
        (mint_token("x" * 32, role="gm", room=room), 4401, "another secret"),
        (signed(exp=now - 1), 4401, "expired"),
        (signed(exp=None), 4401, "exp"),
        (signed(iat=now + 3600), 4401, "clocks"),
        (signed(aud="shop"), 4401, "aud"),
        (signed(sub="ana"), 4401, "UUID"),
        (signed(role="wizard"), 4401, "role"),
        (signed(role="gm", room=None), 4401, "room"),
        (signed(role="admin"), 4401, "room"),
        (signed(room="other"), 4403, "another room"),
    ]:
        closed = await (await table.connect(token)).closed()
        assert closed[0] == code
        assert cause in closed[1]
    newer = await table.connect(None, subprotocols=["descent-lease.v2", f"bearer.{signed()}"])
    assert (await newer.closed())[0] == 4426
    async with Table(server) as absent:
        assert await (await absent.connect(absent.token(ANA))).closed() == (4404, "no such room")
    with pytest.raises(InvalidStatus, match="404"):
        await connect(server.socket_url(room) + "x", proxy=None)


async def test_an_open_socket_closes_when_its_token_expires(table):
    token = table.token(ANA, ttl=2)
    assert await (await table.connect(token)).closed() == (4401, "token expired")
    assert time.time() > jwt.decode(token, options={"verify_signature": False})["exp"] - 0.05


@pytest.mark.parametrize(
    ("message", "code"),
    [
        ("text", 4400),
        (["frag", "mented text"], 4400),
        (bytes(8), 4400),
        (build_command(codes.REQUEST, HERO)[:-9], 4400),
        (build_command(0, HERO), 4400),
        (build_positions([HERO], [], []), 4400),
        (build_command(codes.REQUEST, HERO, version=2), 4426),
        (bytes(limits.MAX_MESSAGE_BYTES + 1), 1009),
        ([bytes(limits.MAX_MESSAGE_BYTES // 2 + 1)] * 2, 1009),
        (bytes(2_000_000), 1009),
    ],
    ids=lambda value: str(value) if isinstance(value, int) else type(value).__name__,
)
async def test_a_bad_message_closes_that_connection_alone(table, message, code):
    offender, other = await table.join(ANA), await table.join(BEN)
    with contextlib.suppress(ConnectionClosed):
        await offender.socket.send(message)
        await offender.send(codes.REQUEST, HERO)
    assert (await offender.closed())[0] == code
    assert (await other.request(CRATE)).granted
    assert [lease["entity"] for lease in await table.do("GET", "/leases")] == [CRATE]


async def test_frames_may_be_split_joined_and_fragmented(table):
    ana = await table.join(ANA)
    correlations = [str(uuid4()) for _ in range(30)]
    first, second, *rest = [build_command(codes.REQUEST, HERO, c) for c in correlations]
    frames = [
        Frame(Opcode.BINARY, first[:5], fin=False),
        Frame(Opcode.PING, b"between fragments"),
        Frame(Opcode.CONT, first[5:]),
        Frame(Opcode.BINARY, second + bytes(200)),
    ]
    for byte in b"".join(frame.serialize(mask=True) for frame in frames):
        ana.socket.transport.write(bytes([byte]))
        await asyncio.sleep(0.001)
    ana.socket.transport.write(b"".join(Frame(Opcode.BINARY, m).serialize(mask=True) for m in rest))
    assert all([(await ana.answer(correlation)).granted for correlation in correlations])
    ana.socket.transport.write(Frame(Opcode.BINARY, first).serialize(mask=False))
    assert (await ana.closed())[0] == 1002


async def test_commands_during_a_load_are_not_ready(own_table):
    walls = [{"a": [n, 9000], "b": [n, 9001]} for n in range(50_000)]
    await own_table.create(walls=walls)
    own_table.server.stop()
    own_table.server.start()
    ana = await own_table.connect(own_table.token(ANA))
    assert (await ana.request(HERO)).rejection == codes.NOT_READY
    await ana.take("WorldSnapshot")
    assert (await ana.request(HERO)).granted


async def test_a_flood_is_cut_off(table):
    flooder, other = await table.join(ANA), await table.join(BEN)
    frame = Frame(Opcode.BINARY, build_positions([HERO], [1], [1])).serialize(mask=True)
    flooder.socket.transport.write(frame * limits.MESSAGE_BURST)
    assert (await flooder.request(HERO)).granted
    flooder.socket.transport.write(frame * 4 * limits.MESSAGE_BURST)
    code, reason = await flooder.closed()
    assert (code, "messages a second" in reason) == (4429, True)
    assert (await other.request(CRATE)).granted


@pytest.mark.parametrize(
    "frame",
    [
        Frame(Opcode.PONG, b""),
        Frame(Opcode.BINARY, build_positions([HERO] * 100, [1] * 100, [1] * 100)),
    ],
    ids=["pongs", "large messages"],
)
async def test_a_viewers_connections_share_one_allowance(table, frame):
    flooders, other = [await table.join(ANA) for _ in range(8)], await table.join(BEN)
    burst = frame.serialize(mask=True) * (limits.MESSAGE_BURST // 2)
    for flooder in flooders:
        flooder.socket.transport.write(burst)
    await asyncio.wait([flooder.reader for flooder in flooders], return_when="FIRST_COMPLETED")
    code, reason = await next(flooder for flooder in flooders if flooder.reader.done()).closed()
    assert (code, "one viewer's connections" in reason) == (4429, True)
    assert (await other.request(CRATE)).granted


async def test_a_renewal_behind_other_messages_runs_before_expiry(own_table):
    ana = await own_table.join(ANA)
    grant = await ana.request(HERO)
    await ana.until(lambda: ana.tick >= grant.expires_at_tick - 4)
    # Stopped, so that the overdue tick finds them all waiting.
    own_table.server.process.send_signal(signal.SIGSTOP)
    ana.socket.transport.write(Frame(Opcode.PONG, b"").serialize(mask=True) * 1500)
    renewal = await ana.send(codes.RENEW, HERO)
    await asyncio.sleep(0.5)
    own_table.server.process.send_signal(signal.SIGCONT)
    assert (await ana.answer(renewal)).granted


async def test_a_revoked_token_spends_nothing_of_its_viewers(table):
    old = table.token(ANA)
    await table.do("DELETE", f"/viewers/{ANA}")
    for _ in range(limits.PLAYER_CALL_BURST + 200):
        assert (await table.call("GET", "/scene", token=old)).status_code == 403
    assert (await table.join(ANA)).at(HERO)


async def test_limits_on_connections(table):
    def join(viewer):
        return table.connect(table.token(viewer))

    ana = await asyncio.gather(*(join(ANA) for _ in range(limits.MAX_VIEWER_CONNECTIONS)))
    assert (await (await join(ANA)).closed())[0] == 4429
    rest = limits.MAX_CONNECTIONS - limits.GM_CONNECTIONS - len(ana)
    ben = await asyncio.gather(*(join(BEN) for _ in range(rest)))
    assert (await (await join(BEN)).closed())[0] == 4429
    for _ in range(limits.GM_CONNECTIONS):
        await table.join(GM)
    assert (await (await join(GM)).closed())[0] == 4429
    await ana[-1].take("WorldSnapshot")
    assert (await ana[-1].drop(HERO, (3000, 3000))).finalised
    for peer in (ana[0], ben[0], ben[-1]):
        await peer.until(lambda peer=peer: peer.at(HERO) == (3000, 3000))


async def test_a_client_that_stops_reading_is_dropped(table):
    ids = [str(uuid4()) for _ in range(200)]
    await table.create(
        fog=False, entities=[{"id": id, "x": 1, "y": 1, "data": "x" * 1000} for id in ids]
    )
    small_buffer = socket.socket()
    small_buffer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    small_buffer.connect(("127.0.0.1", table.server.port))
    stuck = await table.connect(table.token(ANA), sock=small_buffer, ping_interval=None)
    await stuck.take("WorldSnapshot")
    stuck.socket.transport.pause_reading()
    gm = await table.join(GM)
    while ANA in (await table.call("GET", "/viewers")).text:
        for fog in (True, False):
            await table.do("PATCH", "", {"fog": fog})
            tick = (await gm.request(ids[0])).expires_at_tick - 40
            await gm.until(lambda tick=tick: gm.tick > tick)
    stuck.socket.transport.resume_reading()
    assert await stuck.closed() == (4408, "not reading its messages")
    assert (await gm.drop(ids[0], (2, 2))).finalised


async def test_a_stalled_server_expires_nobody(own_table):
    ana = await own_table.join(ANA)
    grant = await ana.request(HERO)
    await ana.until(lambda: ana.tick >= grant.expires_at_tick - 20)
    own_table.server.process.send_signal(signal.SIGSTOP)
    await asyncio.sleep(2.2)
    renewal = await ana.send(codes.RENEW, HERO)
    own_table.server.process.send_signal(signal.SIGCONT)
    answer = await ana.answer(renewal)
    assert answer.granted
    assert answer.expires_at_tick < grant.expires_at_tick + 40


async def test_a_reset_in_the_middle_of_a_burst_does_not_hurt_the_room(own_table):
    ben = await own_table.join(BEN)
    ana = await own_table.join(ANA)
    frame = Frame(Opcode.BINARY, build_command(codes.RENEW, HERO)).serialize(mask=True)
    # Stopped, so that the server finds the commands and the reset together.
    own_table.server.process.send_signal(signal.SIGSTOP)
    ana.socket.transport.write(frame * 5)
    raw = ana.socket.transport.get_extra_info("socket")
    raw.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    ana.socket.transport.abort()
    await ana.closed()
    own_table.server.process.send_signal(signal.SIGCONT)
    assert (await ben.drop(CRATE, (1, 1))).finalised
    assert "Traceback" not in own_table.server.log()
