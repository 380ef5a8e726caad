"""Options and error reporting that the commands share."""

from pathlib import Path
from typing import Annotated, Any, NoReturn

import platformdirs
import typer

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8750
DEFAULT_DATA = platformdirs.user_data_path("descent-lease", appauthor=False)


def option(name: str, help: str, **settings: Any) -> Any:
    """Declare `--name`, which is also the variable DESCENT_LEASE_NAME."""
    variable = "DESCENT_LEASE_" + name.upper().replace("-", "_")
    return typer.Option(f"--{name}", envvar=variable, help=help, **settings)


Data = Annotated[Path, option("data", "The folder for the database and the secret.")]
StoreUrl = Annotated[
    str | None, option("store", "A postgresql:// URL, in place of SQLite in the data folder.")
]
RoomId = Annotated[str, option("room", "The room's id.")]


def fail(message: str) -> NoReturn:
    typer.echo(f"error: {message}", err=True)
    raise typer.Exit(1)
