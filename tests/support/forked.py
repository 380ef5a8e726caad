"""A quicker start for a server: a fork of a process that has already imported the libraries.

Importing them is two thirds of the work of a start. Our own modules are imported afresh.
"""

import contextlib
import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import threading
import time

LIBRARIES = """
    alembic.command fastapi filelock flatbuffers httpcore httpx jwt prometheus_client psycopg
    sqlalchemy.dialects.postgresql structlog typer uvicorn uvloop websockets.server
"""

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(LIBRARIES.split())
# Two threads that read one exit code at once can get it wrong, and each start reads them all.
_lock = threading.Lock()


class Forked:
    """As much of `subprocess.Popen` as ServerProcess needs, for a `python -m` command."""

    def __init__(self, command, *, env, cwd, stdout, stderr):
        self.args = command
        arguments = command[command.index("-m") + 1 :], env, cwd, stdout.name, stderr.name
        self._process = _context.Process(target=_run, args=arguments)
        with _lock:
            self._process.start()
        self.pid = self._process.pid

    def poll(self):
        with _lock:
            return self._process.exitcode

    returncode = property(poll)

    def wait(self, timeout):
        deadline = time.monotonic() + timeout
        while self.poll() is None:
            if time.monotonic() > deadline:
                raise subprocess.TimeoutExpired(self.args, timeout)
            time.sleep(0.005)
        return self.poll()

    def send_signal(self, number):
        # It may end between the two calls.
        with contextlib.suppress(ProcessLookupError):
            if self.poll() is None:
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _run(argv, env, cwd, *outputs):
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    for descriptor, path in enumerate(outputs, 1):
        with open(path, "a") as output:
            os.dup2(output.fileno(), descriptor)
    sys.argv = argv
    runpy.run_module(argv[0], run_name="__main__", alter_sys=True)
