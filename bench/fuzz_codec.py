"""Fuzz the codec. A message is refused with BadMessage, or read as flatc's code reads it.

    pip install atheris
    python -m bench.fuzz_codec CORPUS_FOLDER -max_total_time=180 -timeout=10

Every input goes to the server's reader, the client's reader and the frame finder.
"""

import sys
from importlib import machinery
from pathlib import Path
from uuid import UUID

import atheris

with atheris.instrument_imports(include=["descent_lease"]):
    # Atheris cannot see into compiled modules, so prefer each source to the binary beside it.
    sys.path_hooks.insert(
        0,
        machinery.FileFinder.path_hook(
            (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
            (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        ),
    )
    from descent_lease.core import codes
    from descent_lease.core.connections import Connection
    from descent_lease.core.ids import key_of
    from descent_lease.core.messages import Command, Position
    from descent_lease.core.state.entity import EntitySpec
    from descent_lease.core.state.scene import Scene
    from descent_lease.core.views.projection import EntityView
    from descent_lease.wire import client_codec, frames, server_codec
    from descent_lease.wire.generated import readers
    from descent_lease.wire.tables import BadMessage

from websockets.exceptions import PayloadTooBig, ProtocolError
from websockets.frames import Frame, Opcode
from websockets.streams import StreamReader

from tests.support.generated import TABLES, build_command, build_positions
from tests.wire.schema import check_reading

ANA, HERO = (str(UUID(int=number * 0x0123456789ABCDEF0123)) for number in (1, 2))


def check_server(data: bytes) -> None:
    try:
        message = server_codec.decode(data)
    except BadMessage as refusal:
        code, reason = refusal.args
        assert code in (codes.CLOSE_MALFORMED, codes.CLOSE_VERSION)
        assert len(reason.encode()) <= 123
        return
    if isinstance(message, Command):
        assert data[4:8] == b"DVL1" and 1 <= message.verb <= 3
        fields = readers.read_command_fields(data)
        assert (message.verb, message.entity) == (fields.verb, fields.entity)
        assert message.together == fields.together
        check_reading(fields, data)
    else:
        check_reading(readers.read_positions(data)._replace(rows=message), data)


def check_client(data: bytes) -> None:
    try:
        message = client_codec.decode_message(data)
    except BadMessage:
        return
    if message is None:
        assert data[4:8] == b"DVL1" or data[4:8] not in TABLES
    else:
        check_reading(message, data)


def check_frame(data: bytes) -> None:
    """The oracle is the `websockets` parser."""
    payload, size = frames.locate_payload(data, 0)
    assert frames.locate_payload(b"abc" + data, 3) == (payload and payload + 3, size)
    if len(data) < 2 or data[0] != frames.WHOLE_BINARY:
        return
    reader, masked = StreamReader(), bool(data[1] & frames.MASKED)
    reader.feed_data(data)
    try:
        next(Frame.parse(reader.read_exact, mask=masked))
    except StopIteration as parsed:
        ours = frames.unmask(data, payload, size) if masked else data[payload : payload + size]
        assert payload and ours == parsed.value.data
    except (ProtocolError, PayloadTooBig):
        pass
    else:
        assert not payload or payload + size > len(data)


def run_one(data: bytes) -> None:
    check_server(data)
    check_client(data)
    check_frame(data)


def samples() -> list[bytes]:
    encoder = server_codec.FrameEncoder()
    spec = EntitySpec(HERO, 5, -7, "Héro", owners=(ANA,), data='{"hp":7}')
    secrets = {"alias": "Stranger", "owner_data": "1", "gm_data": "2", "light": 3, "darkvision": 4}
    held = EntityView(spec._replace(observers=(ANA,), visible_to=(ANA,), **secrets), 6, 8)
    connection = held.holder = Connection(ANA, "Ana", "player", 0.0, print, print)
    held.out_of_turn = held.observed = True
    entity = Position(key_of(HERO), 5, -7)
    command = Command(codes.REQUEST, entity.key, connection.key, False, [])
    states = [encoder.entity(entity.key, view, True) for view in (held, EntityView(spec, 5, -7))]
    sent = [
        encoder.grant(command, connection.key, 40, False, entity),
        encoder.revoked(entity, codes.FINALISED, codes.CAUSE_APPROVED, "Go on", entity),
        encoder.positions(9, [entity]),
        encoder.snapshot(9, False, connection, Scene(100, 100), states),
        encoder.empty_delta(9, True),
        encoder.delta(9, False, states, [connection.key], True, [(3, 1)]),
    ]
    received = [
        build_command(codes.REQUEST, HERO, ANA, True),
        build_command(codes.RELEASE, HERO, together=[ANA, HERO], extra=2, defaults=True),
        build_positions([HERO, ANA], [1, -2], [3, 4], 9),
        client_codec.encode_command(codes.RENEW, entity.key, connection.key),
    ]
    payloads = [frame[frames.locate_payload(frame, 0)[0] :] for frame in sent]
    masked = [Frame(Opcode.BINARY, message).serialize(mask=True) for message in received]
    return payloads + received + sent + masked


if __name__ == "__main__":
    corpus = Path(sys.argv[1])
    if not corpus.is_file():
        corpus.mkdir(parents=True, exist_ok=True)
        for number, sample in enumerate(samples()):
            (corpus / f"sample-{number}").write_bytes(sample)
    atheris.Setup(sys.argv, run_one)
    atheris.Fuzz()
