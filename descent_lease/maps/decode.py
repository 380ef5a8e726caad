"""Decoding a picture to check it or to cut it. The server's own process never imports this."""

import contextlib
import logging
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pyvips

from descent_lease.core import limits
from descent_lease.core.errors import Invalid, TooLarge
from descent_lease.maps.picture import media_type

# Each picture is read once, so a cache would only hold on to its memory and its file.
pyvips.cache_set_max(0)
# The decoders warn of harmless things, such as odd metadata, which do not belong in the log.
logging.getLogger("pyvips").setLevel(logging.CRITICAL)

# These are each format's name, its decoder, and the options that make it read every byte while it
# keeps the fewest pixels. Naming the decoder keeps an upload away from libvips's many others.
_FORMATS: dict[str, tuple[str, str, dict[str, float]]] = {
    "image/png": ("PNG", "pngload", {}),
    "image/jpeg": ("JPEG", "jpegload", {"shrink": 8}),
    "image/webp": ("WebP", "webpload", {"scale": 1 / 8}),
}
# Shrinking would leave nothing of a picture with a side shorter than this.
_SHORTEST_SHRUNK = 8


def check_picture(path: Path, field: str | None = None) -> None:
    """Raise Invalid or TooLarge unless all of the picture decodes. `field` is where it was."""
    with _decoding(path, field) as (header, load, shrinking):
        options = shrinking if min(header.width, header.height) >= _SHORTEST_SHRUNK else {}
        # Pixels are decoded only when they are needed, and an average needs them all.
        load(access="sequential", **options).avg()


@contextlib.contextmanager
def open_picture(path: Path) -> Iterator[pyvips.Image]:
    """The picture as a browser shows it on black: upright, in 8-bit sRGB. Read it from the top."""
    with _decoding(path, None) as (header, load, _):
        is_turned = header.get_typeof("orientation") and header.get("orientation") != 1
        # Chromium obeys the EXIF orientation of a JPEG or a PNG, but not that of a WebP.
        is_turned = is_turned and header.get("vips-loader") != "webpload"
        # To turn a large picture, libvips decodes it into a temporary file.
        image = load().autorot() if is_turned else load(access="sequential")
        if image.interpretation == "cmyk":
            # Browsers take each ink away from white, and use no press profile.
            light = image.invert()
            image = (light[:3] * light[3] / 255).cast("uchar").copy(interpretation="srgb")
        elif image.get_typeof("icc-profile-data"):
            image = image.icc_transform("srgb", embedded=True)
        image = image.colourspace("srgb")
        yield image.flatten() if image.hasalpha() else image


@contextlib.contextmanager
def _decoding(
    path: Path, field: str | None
) -> Iterator[tuple[pyvips.Image, Callable[..., pyvips.Image], dict[str, float]]]:
    """Give the picture's header, a function that loads it, and the options that shrink it."""
    with path.open("rb") as file:
        name, decoder, shrinking = _FORMATS[media_type(file.read(16))]
    load = partial(getattr(pyvips.Image, decoder), str(path))
    try:
        header = load()
        if header.width * header.height > limits.MAX_PICTURE_PIXELS:
            raise TooLarge(
                f"the picture is {header.width:,} by {header.height:,} pixels, and the limit is "
                f"{limits.MAX_PICTURE_PIXELS:,} in all; export it with fewer pixels to a square",
                field,
            )
        yield header, partial(load, fail_on="error"), shrinking
    except pyvips.Error:
        cause = f"the picture is a {name} that is cut short or damaged; export or download it again"
        raise Invalid(cause, field) from None
