"""`descent-lease restore`."""

from pathlib import Path
from typing import Annotated

import typer

from descent_lease.cli.options import DEFAULT_DATA, Data, StoreUrl, option


def command(
    file: Annotated[Path, typer.Argument(help="A file that `backup` wrote.")],
    replace: Annotated[
        bool, option("replace", "Replace rooms that the store already has, losing their changes.")
    ] = False,
    data: Data = DEFAULT_DATA,
    store: StoreUrl = None,
) -> None:
    """Load a backup's rooms into a store of either kind, all or none."""
    from descent_lease.store.backup import restore

    typer.echo(f"Restored {restore(store, data, file, replace=replace)}.")
