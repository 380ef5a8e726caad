"""Cutting a picture into a pyramid, and painting tiles from it. Only child processes import this.

A pyramid is a folder with a file of raw RGB rows for each level. It is lossless, and each pixel is
the mean of the four below it, so a pixel depends on its own block of the picture and on no other.
Blanking whole blocks is then the same as blanking before scaling.
"""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyvips
from cachetools import LRUCache
from numpy.typing import NDArray

from descent_lease.maps.decode import open_picture
from descent_lease.server.mapping.masking import shown_pixels
from descent_lease.server.mapping.tiling import TILE_PIXELS, Mask, Painted, Region, Size

# A picture of up to this many pixels is seen enlarged, where a JPEG's flaws would show.
_LOSSLESS_PIXELS = 1024 * 1024
_JPEG_QUALITY = 85
# A picture is cut a strip at a time, which bounds the memory that it takes.
_STRIP_PIXELS = 512 * 1024
_CACHED_BYTES = 32 * 1024 * 1024

# Players who are shown the same pixels share one encoding of them.
_encoded: LRUCache[str, bytes] = LRUCache(
    _CACHED_BYTES, lambda content: min(_CACHED_BYTES, len(content) + 1024)
)


def measure(source: Path) -> Size:
    with open_picture(source) as image:
        return Size(image.width, image.height)


def cut(source: Path, folder: Path) -> None:
    """Raises Invalid or TooLarge if the picture is at fault, and OSError if the disk is."""
    folder.mkdir()
    with open_picture(source) as image:
        size = Size(image.width, image.height)
        pixels = pyvips.Region.new(image)
        _save(folder / "0", (pixels.fetch(0, top, size.width, n) for top, n in _strips(size)))
    for level in range(1, size.levels):
        _save(folder / str(level), _halved(folder / str(level - 1), size.at(level - 1)))


def _strips(size: Size) -> Iterator[tuple[int, int]]:
    """The first row and the height of each strip. All but the last have an even height."""
    rows = 2 * max(1, _STRIP_PIXELS // size.width // 2)
    return ((top, min(rows, size.height - top)) for top in range(0, size.height, rows))


def _halved(path: Path, size: Size) -> Iterator[bytes]:
    with path.open("rb") as file:
        for _, rows in _strips(size):
            raw = file.read(3 * size.width * rows)
            strip = pyvips.Image.new_from_memory(raw, size.width, rows, 3, "uchar")
            even = strip.embed(0, 0, size.width + size.width % 2, rows + rows % 2, extend="copy")
            yield even.shrink(2, 2).write_to_memory()


def _save(path: Path, strips: Iterator[bytes]) -> None:
    # Python does the writing, because libvips reports a full disk just as it does a bad picture.
    with path.open("wb") as file:
        file.writelines(strips)


def paint(folder: Path, size: Size, region: Region, mask: Mask | None, held: str) -> Painted | None:
    """Return None if the pyramid has gone. `held` has the tags that the caller has already."""
    width, height = size.at(region.level)
    try:
        level = np.memmap(folder / str(region.level), np.uint8, "r", shape=(height, width, 3))
    except FileNotFoundError:
        return None
    rows, columns = region.rows, region.columns
    pixels = np.array(level[rows.start : rows.stop, columns.start : columns.stop])
    if mask is not None:
        _blank(pixels, mask, size, region)
    is_lossless = size.width * size.height <= _LOSSLESS_PIXELS
    digest = hashlib.sha256(b"%d %d " % (len(columns), is_lossless))
    digest.update(pixels.data)
    tag = digest.hexdigest()
    if tag in held:
        return Painted(tag, None)
    if tag not in _encoded:
        _encoded[tag] = _encode(pixels, is_lossless)
    return Painted(tag, _encoded[tag])


def _blank(pixels: NDArray[np.uint8], mask: Mask, size: Size, region: Region) -> None:
    # Working on a band at a time bounds the memory that a whole picture's mask takes.
    for top in range(0, len(region.rows), TILE_PIXELS):
        band = slice(top, top + TILE_PIXELS)
        shown = shown_pixels(mask, size, region._replace(rows=region.rows[band]))
        for channel in range(3):
            pixels[band, :, channel] *= shown


def _encode(pixels: NDArray[np.uint8], is_lossless: bool) -> bytes:
    height, width, _ = pixels.shape
    image = pyvips.Image.new_from_memory(pixels.data, width, height, 3, "uchar")
    if is_lossless:
        return bytes(image.pngsave_buffer(compression=1, keep="none"))
    return bytes(image.jpegsave_buffer(Q=_JPEG_QUALITY, subsample_mode="off", keep="none"))
