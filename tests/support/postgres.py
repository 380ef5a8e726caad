"""A throwaway PostgreSQL server on loopback."""

import contextlib
import itertools
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import psycopg

from tests.support.ports import reserve_port

USER = "descent"
PASSWORD = "correct-horse"


def find_programs() -> Path:
    debian = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    newest = max(debian, key=lambda path: float(path.parts[-3]), default=None)
    if found := newest or shutil.which("initdb"):
        return Path(found).parent
    raise RuntimeError("these tests need PostgreSQL's server programs: apt install postgresql")


class Postgres:
    """Use it in a `with`. The port stays the same across restarts."""

    def __init__(self) -> None:
        self._programs = find_programs()
        self._folder = Path(tempfile.mkdtemp(prefix="descent-postgres-"))
        self._data = self._folder / "data"
        self._numbers = itertools.count()
        # PostgreSQL refuses to run as root.
        self._account = "nobody" if os.geteuid() == 0 else None
        self.port = reserve_port()

    def __enter__(self) -> Self:
        password = self._folder / "password"
        password.write_text(PASSWORD)
        if self._account:
            shutil.chown(self._folder, self._account)
            shutil.chown(password, self._account)
        self._run(
            "initdb",
            *("--no-sync", "--auth=password", "--encoding=UTF8", "--no-locale"),
            *(f"--username={USER}", f"--pwfile={password}"),
        )
        with (self._data / "postgresql.conf").open("a") as settings:
            # Without fsync a commit still outlives the server; only a power cut could lose it.
            settings.write(
                f"listen_addresses = '127.0.0.1'\nport = {self.port}\n"
                "unix_socket_directories = ''\nmax_connections = 200\nfsync = off\n"
            )
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        if (self._data / "postmaster.pid").exists():
            self.stop(crash=True)
        shutil.rmtree(self._folder)

    def start(self) -> None:
        self._run("pg_ctl", "start", "--wait", f"--log={self._folder / 'log'}")

    def stop(self, *, crash: bool = False) -> None:
        self._run("pg_ctl", "stop", "--wait", f"--mode={'immediate' if crash else 'fast'}")
        reserve_port(self.port)

    def restart(self, *, crash: bool = False) -> None:
        self.stop(crash=crash)
        self.start()

    @contextlib.contextmanager
    def database(self) -> Iterator[str]:
        """The URL of an empty database, which is dropped afterwards."""
        server = f"postgresql://{USER}:{PASSWORD}@127.0.0.1:{self.port}"
        name = f"test_{next(self._numbers)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        yield f"{server}/{name}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")

    def _run(self, program: str, *arguments: str) -> None:
        result = subprocess.run(
            [self._programs / program, f"--pgdata={self._data}", *arguments],
            user=self._account,
            cwd=self._folder,
            capture_output=True,
            text=True,
        )
        if result.returncode:
            log = self._folder / "log"
            raise RuntimeError(
                f"{program}: {result.stderr}{log.read_text() if log.exists() else ''}"
            )
