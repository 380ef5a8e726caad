import pytest

from descent_lease.core.errors import Invalid, TooLarge
from descent_lease.maps.decode import check_picture
from tests.support.pictures import encoded_as, png, png_claiming

KINDS = [
    ("PNG", ".png", {}),
    ("PNG", ".png", {"interlace": True}),
    ("JPEG", ".jpg", {}),
    ("JPEG", ".jpg", {"interlace": True}),
    ("WebP", ".webp", {}),
    ("WebP", ".webp", {"lossless": True}),
]


@pytest.fixture
def check(tmp_path):
    def check(picture):
        (tmp_path / "picture").write_bytes(picture)
        check_picture(tmp_path / "picture")

    return check


@pytest.mark.parametrize("size", [1, 49, 64, 90_601])
@pytest.mark.parametrize(("name", "suffix", "options"), KINDS)
def test_a_picture_is_accepted_only_if_it_is_whole(check, name, suffix, options, size):
    picture = encoded_as(suffix, size, **options)
    check(picture)
    for kept in (20, len(picture) // 2, len(picture) - 24):
        with pytest.raises(Invalid, match=f"a {name} that is cut short or damaged"):
            check(picture[: max(12, kept)])


def test_damage_in_the_middle_is_found(check):
    picture = png(90_000)
    with pytest.raises(Invalid, match="damaged"):
        check(picture[:30_000] + b"\xff" * 1000 + picture[31_000:])


def test_too_many_pixels_are_refused_from_the_header(check):
    with pytest.raises(TooLarge, match="16,385 by 16,384 pixels"):
        check(png_claiming(16_385, 16_384))
    with pytest.raises(Invalid, match="cut short"):
        check(png_claiming(16_384, 16_384))


def test_other_formats_reach_no_decoder(check):
    with pytest.raises(Invalid, match="not a PNG, JPEG or WebP"):
        check(encoded_as(".tif"))
