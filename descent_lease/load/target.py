"""The server under load: one at a URL, or a fresh one on a core of its own."""

import contextlib
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

import descent_lease
from descent_lease.client import Api
from descent_lease.core.errors import Unavailable
from descent_lease.load.dialect import Dialect, LeaseDialect
from descent_lease.tokens import SECRET_VARIABLE, mint_token

START_SECONDS = 60
STOP_SECONDS = 10
CALL_SECONDS = 60

# Given a port and an empty folder, the command that starts a server there.
Command = Callable[[int, Path], list[str]]


class Target(NamedTuple):
    url: str
    secret: str
    dialect: Dialect = LeaseDialect()
    process: psutil.Process | None = None  # when the harness started it

    def api(self) -> Api:
        """As an admin, and with no retries, which would hide the server's failures."""
        token = mint_token(self.secret, role="admin")
        return Api(self.url, token, timeout=CALL_SECONDS, retry_seconds=0)


def serve_command(port: int, data: Path) -> list[str]:
    return [sys.executable, "-m", "descent_lease", "serve", f"--port={port}", f"--data={data}"]


@contextlib.contextmanager
def launch(command: Command, dialect: Dialect, *, pin: bool = True) -> Iterator[Target]:
    """Run a fresh server on loopback. With `pin`, it has one core and this process another."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url, secret = f"http://127.0.0.1:{port}", secrets.token_urlsafe(48)
    # Without the user's own settings, which could point it at their real store.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("DESCENT_LEASE_")}
    environment[SECRET_VARIABLE] = secret
    cores = _cores() if pin else []
    with contextlib.ExitStack() as stack:
        data = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="descent-bench-")))
        log = stack.enter_context(tempfile.TemporaryFile("w+", errors="replace"))
        with _pinned(cores[-1:]):
            process = subprocess.Popen(
                command(port, data),
                # `python -m` then finds this same build, compiled or not.
                cwd=Path(descent_lease.__file__).parent.parent,
                env=environment,
                stdout=log,
                stderr=log,
            )
        stack.callback(_stop, process)
        stack.enter_context(_pinned(cores[:-1]))
        if not _becomes_ready(Target(url, secret), process):
            log.seek(0)
            raise Unavailable(f"the server did not start:\n{log.read()[-2000:]}")
        yield Target(url, secret, dialect, psutil.Process(process.pid))


def _cores() -> list[int]:
    return sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else []


@contextlib.contextmanager
def _pinned(cores: list[int]) -> Iterator[None]:
    """Keep this thread, and whatever it starts, on these cores if any are given."""
    before = _cores()
    if cores and sys.platform == "linux":
        os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        if cores and sys.platform == "linux":
            os.sched_setaffinity(0, before)


def _becomes_ready(target: Target, process: subprocess.Popen[bytes]) -> bool:
    deadline = time.monotonic() + START_SECONDS
    with target.api() as api:
        while process.poll() is None and time.monotonic() < deadline:
            if api.ready():
                return True
            time.sleep(0.05)
    return False


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(STOP_SECONDS)
    process.kill()
    process.wait()
