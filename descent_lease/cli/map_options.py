"""What `import` and `convert` share: the map file, and the choice of its floors or scenes."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from descent_lease.cli.options import fail, option
from descent_lease.core.errors import Invalid

File = Annotated[
    Path, typer.Argument(help="A Universal VTT map, a Foundry scene or pack, or a room file.")
]
Level = Annotated[
    str | None, option("level", "One floor, by name, id or elevation, or one scene of a pack.")
]
Every = Annotated[bool, option("all", "Every floor, and every scene of a pack.")]


def check_file(file: Path) -> None:
    if (file / "CURRENT").is_file():
        from descent_lease.maps.formats import LEVELDB_ADVICE

        fail(f"{file} is a pack. {LEVELDB_ADVICE}")
    if file.is_dir() or not file.exists():
        fail(f"cannot read {file}: {'it is a folder' if file.is_dir() else 'no such file'}")


@contextlib.contextmanager
def naming_the_options() -> Iterator[None]:
    """The readers' refusals are also shown in a browser, so they name no options themselves."""
    try:
        yield
    except Invalid as error:
        if error.field != "level":
            raise
        fail(f"{error}. Give --level NAME or --all")
