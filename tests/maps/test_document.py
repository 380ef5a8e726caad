import json
import subprocess
import sys

import pytest

from descent_lease.core import limits
from descent_lease.core.errors import Invalid, TooLarge
from descent_lease.document.reading import read_json
from descent_lease.document.room import read_room
from descent_lease.maps.picture import media_type
from tests.maps.samples import GHOUL, PNG, room
from tests.support.pictures import encoded_as


def with_entity(more: str) -> bytes:
    entity = f'{{"id": "{GHOUL}", "x": 1, "y": 1, {more}}}'
    return f'{{"width": 9, "height": 9, "entities": [{entity}]}}'.encode()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "it is empty"),
        (b'{"width": 9\n"height": 9}', "line 2 column 1"),
        (b'{"width": 9,\n}', "}`"),  # Python versions place a trailing comma differently
        (b"// notes\n{}", "at `// notes"),
        (b'{"width": 9', "where it ends"),
        (b"[]", "must be a JSON object"),
        (b'{"name": "Ch\xe2teau"}', "byte 12 is not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"width": ' + b"9" * 5000 + b"}", "too many digits"),
        (b'{"width": ' + b"9" * 400 + b', "height": 1}', "width: "),
        (b'{"widht": 9, "height": 9}', "widht: unknown key"),
        (b'{"width": 9.5, "height": 9}', "width: Input should be a valid integer"),
        (with_entity('"hidden": true, "hidden": false'), "hidden: this key appears twice"),
        (with_entity('"hiden": true'), "entities[0].hiden: unknown key"),
        (with_entity('"hidden": "true"'), "entities[0].hidden: "),
        (with_entity('"data": NaN'), "NaN is not a finite number"),
        (with_entity('"data": -Infinity'), "-Infinity is not a finite number"),
        (with_entity('"data": 1e999'), "1e999 is not a finite number"),
        (with_entity(r'"name": "\ud83d"'), "entities[0].name: holds half of a character"),
        (with_entity(r'"data": {"\ud83d": 1}'), "entities[0].data: holds half of a character"),
        (with_entity(r'"\ud83d": 1'), "holds half of a character"),
        (with_entity(r'"\u001b[2J": 1'), r"entities[0].\x1b[2J: unknown key"),
        (with_entity(f'"{"k" * 9999}": 1'), "kkk...: unknown key"),
        (with_entity(f'"data": {"[" * 40}{"]" * 40}'), "nested more than 32 deep"),
        (with_entity(f'"data": "{"x" * 5000}"'), "more than 4096 bytes"),
        (with_entity(f'"owners": ["+{"1" * 31}"]'), "entities[0].owners[0]: must be a UUID"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_document_is_refused_with_a_short_printable_cause(content, message):
    with pytest.raises(Invalid) as refusal:
        read_room(content)
    text = str(refusal.value)
    assert message in text
    assert text.isprintable() and len(text) < 200


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_the_encodings_that_windows_saves_are_read(encoding):
    content = json.dumps(room(name="Château 🐉"), ensure_ascii=False).encode(encoding)
    assert read_room(content).settings.name == "Château 🐉"


def test_whole_numbers_may_be_written_as_floats():
    scene = read_room(b'{"width": 512.0, "height": 1e3}').main
    assert (repr(scene.width), repr(scene.height)) == ("512", "1000")


@pytest.mark.parametrize("spelling", [GHOUL.upper(), f"{{{GHOUL}}}", GHOUL.replace("-", "")])
def test_one_id_spelled_two_ways_is_used_twice(spelling):
    entities = [{"id": id, "x": 1, "y": 1} for id in (GHOUL, spelling)]
    with pytest.raises(Invalid, match=f"{GHOUL} is used twice"):
        read_room(json.dumps(room(entities=entities)).encode())


def test_json_with_too_many_values_is_refused_before_it_is_parsed():
    with pytest.raises(TooLarge, match="keys and values"):
        read_json(b"[" + b"[]," * (limits.MAX_JSON_MARKS // 2))


def test_a_picture_is_known_by_its_first_bytes():
    pictures = PNG, encoded_as(".jpg"), encoded_as(".webp")
    types = [media_type(picture[:12]) for picture in pictures]
    assert types == ["image/png", "image/jpeg", "image/webp"]


@pytest.mark.parametrize("head", [b"", b"<svg onload=", b"GIF89a", b"RIFF\0\0\0\0WAVE", PNG[:4]])
def test_anything_else_is_not_a_picture(head):
    with pytest.raises(Invalid, match="not a PNG, JPEG or WebP"):
        media_type(head)


def test_the_modules_that_the_server_imports_load_neither_numpy_nor_libvips():
    script = (
        "import sys, descent_lease.server.http.app;"
        "print('numpy' in sys.modules or 'pyvips' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
