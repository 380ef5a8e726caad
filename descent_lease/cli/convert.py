"""`descent-lease convert`: print the room document for a map file."""

import gc
import json
import os

import typer

from descent_lease.cli.map_options import Every, File, Level, check_file, naming_the_options
from descent_lease.cli.options import fail


def command(file: File, level: Level = None, every: Every = False) -> None:
    """Print the room document for a map file, and on stderr what was read and left out."""
    # One short job: it makes no cycles to collect, and has no use for numpy's pool of threads.
    gc.disable()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    from descent_lease.core import limits
    from descent_lease.core.state.room import room_to_json
    from descent_lease.maps.convert import convert

    check_file(file)
    try:
        with file.open("rb") as stream:
            # One byte more than the limit is enough to be refused for it.
            content = stream.read(limits.MAX_FILE_BYTES + 1)
    except OSError as error:
        fail(f"cannot read {file}: {error.strerror}")
    with naming_the_options():
        converted = convert(content, level, every)

    typer.echo(json.dumps(room_to_json(converted.room)))
    for heading, lines in (("Imported", converted.imported), ("Left out", converted.left_out)):
        if lines:
            typer.echo("\n  ".join([f"{heading}:", *lines]), err=True)
    if converted.pictures:
        typer.echo("A room document has no picture; `descent-lease import` loads both.", err=True)
