"""`descent-lease convert`: print the room document for a map file."""

import gc
import json
import os
from pathlib import Path
from typing import Annotated

import typer

from descent_lease.cli.options import fail, option


def command(
    file: Annotated[Path, typer.Argument(help="A Universal VTT, Foundry scene or room file.")],
    level: Annotated[
        str | None, option("level", "The floor to read, by name, id or elevation.")
    ] = None,
) -> None:
    """Print the room document for a map file, and on stderr what was read and left out."""
    # One short job: it makes no cycles to collect, and has no use for numpy's pool of threads.
    gc.disable()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    from descent_lease.core import limits
    from descent_lease.core.state.room import room_to_json
    from descent_lease.maps.convert import convert

    try:
        with file.open("rb") as stream:
            # One byte more than the limit is enough to be refused for it.
            content = stream.read(limits.MAX_FILE_BYTES + 1)
    except OSError as error:
        fail(f"cannot read {file}: {error.strerror}")
    converted = convert(content, level)

    typer.echo(json.dumps(room_to_json(converted.room)))
    for heading, lines in (("Imported", converted.imported), ("Left out", converted.left_out)):
        if lines:
            typer.echo("\n  ".join([f"{heading}:", *lines]), err=True)
    if converted.pictures:
        typer.echo("A room document has no picture; `descent-lease import` loads both.", err=True)
