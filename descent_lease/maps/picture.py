"""Map pictures. They are stored and served as they came. decode.py checks that they are whole."""

import binascii
import re

from descent_lease.core.errors import Invalid

_SIGNATURES = re.compile(
    rb"(?P<png>\x89PNG\r\n\x1a\n)|(?P<jpeg>\xff\xd8\xff)|(?P<webp>RIFF....WEBP)", re.DOTALL
)
_PATH = re.compile(r"(?!data:)(?=.{1,2048}$).*?[.:\\].*")


def is_picture(head: bytes) -> bool:
    return _SIGNATURES.match(head) is not None


def media_type(head: bytes) -> str:
    """Name a picture's type from its first 12 bytes or more."""
    match = _SIGNATURES.match(head)
    if match is None:
        raise Invalid("the picture is not a PNG, JPEG or WebP")
    return f"image/{match.lastgroup}"


def is_path(text: object) -> bool:
    """Whether this names a picture kept elsewhere. Base64 has no dots, colons or backslashes."""
    return isinstance(text, str) and _PATH.fullmatch(text) is not None


def embedded_picture(text: object, field: str) -> bytes | None:
    """Decode the base64 in a map file's `field`, which may be empty or a data: URL."""
    if text is None or text == "":
        return None
    if not isinstance(text, str):
        raise Invalid("must be base64 text", field)
    if text.startswith("data:"):
        text = text.partition(",")[2]
    try:
        picture = binascii.a2b_base64(text.replace("\n", "").replace("\r", ""), strict_mode=True)
        media_type(picture)
    except ValueError as error:
        raise Invalid(f"the picture is not valid base64: {error}", field) from None
    except Invalid as error:
        raise Invalid(error.cause, field) from None
    return picture
