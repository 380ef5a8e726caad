"""`descent-lease backup`."""

from pathlib import Path
from typing import Annotated

import typer

from descent_lease.cli.options import DEFAULT_DATA, Data, StoreUrl, option


def command(
    file: Annotated[Path, typer.Argument(help="The backup to write.")],
    overwrite: Annotated[bool, option("overwrite", "Replace the file if it exists.")] = False,
    data: Data = DEFAULT_DATA,
    store: StoreUrl = None,
) -> None:
    """Save every room, timeline, viewer and picture to one file. Servers may keep running."""
    from descent_lease.store.backup import back_up

    typer.echo(f"Backed up {back_up(store, data, file, overwrite=overwrite)}.")
