"""The entry point. Commands import the heavy libraries only when they run."""

import importlib
import os
import sys

import typer

from descent_lease.core.errors import Refused

# Each command lives in the module of its name, as `command`: a function, or a Typer group.
COMMANDS = {
    "serve": "serve",
    "demo": "demo",
    "token": "token",
    "convert": "convert",
    "import": "import_map",
    "gm": "gm",
    "claims": "claims",
    "backup": "backup",
    "restore": "restore",
    "bench": "bench",
}


def main() -> None:
    # numpy, which some commands import, would start a spinning thread on each core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing httpx would load its own command line, with click, rich and pygments.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    # Tracebacks with locals would print the secret.
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(help="An authoritative lease server for virtual-tabletop rooms.")(lambda: None)
    for name in [name for name in COMMANDS if [name] == sys.argv[1:2]] or COMMANDS:
        command = importlib.import_module(f"descent_lease.cli.{COMMANDS[name]}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    try:
        app(prog_name="descent-lease")
    except (Refused, OSError) as error:
        sys.exit(f"error: {error}")
