"""Decoding a picture to learn whether it is whole. The server's own process never imports this."""

import logging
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
    with path.open("rb") as file:
        name, decoder, shrinking = _FORMATS[media_type(file.read(16))]
    load = getattr(pyvips.Image, decoder)
    try:
        header = load(str(path))
        if header.width * header.height > limits.MAX_PICTURE_PIXELS:
            raise TooLarge(
                f"the picture is {header.width:,} by {header.height:,} pixels, and the limit is "
                f"{limits.MAX_PICTURE_PIXELS:,} in all; export it with fewer pixels to a square",
                field,
            )
        options = shrinking if min(header.width, header.height) >= _SHORTEST_SHRUNK else {}
        # Pixels are decoded only when they are needed, and an average needs them all.
        load(str(path), access="sequential", fail_on="error", **options).avg()
    except pyvips.Error:
        cause = f"the picture is a {name} that is cut short or damaged; export or download it again"
        raise Invalid(cause, field) from None
