"""A real server process on loopback."""

import contextlib
import json
import os
import secrets
import signal
import subprocess
import sys
import time
from pathlib import Path

from descent_lease.tokens import mint_token
from tests.support.ports import reserve_port
from tests.support.timeouts import LAUNCHER, VARIABLE

CHECKOUT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "descent_lease"]


class ServerProcess:
    def __init__(
        self,
        data,
        *options,
        secret=None,
        command="serve",
        launcher=None,
        timeouts=None,
        spawn=subprocess.Popen,
        **popen,
    ):
        self.data = data
        self.secret = secret or secrets.token_urlsafe(32)
        self.options = [str(option) for option in options]
        self.command = command
        self.launcher = launcher or (LAUNCHER if timeouts else COMMAND)
        self.timeouts = timeouts or {}
        self.spawn = spawn
        self.popen = {"cwd": CHECKOUT} | popen
        self.port = 0  # chosen at the first start, and kept over restarts
        self.process = None
        self.log_path = data.with_name(f"{data.name}-{secrets.token_hex(4)}.log")

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.kill()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def socket_url(self, room):
        return f"ws://127.0.0.1:{self.port}/rooms/{room}/ws"

    def token(self, role, room=None, viewer=None, name="", **more):
        return mint_token(self.secret, role=role, room=room, viewer=viewer, name=name, **more)

    def log(self):
        return self.log_path.read_text()

    def start(self):
        arguments = [self.command, "--port", str(self.port), "--data", str(self.data)]
        variables = {"DESCENT_LEASE_SECRET": self.secret, VARIABLE: json.dumps(self.timeouts)}
        with self.log_path.open("a") as log:
            start = log.tell()
            self.process = self.spawn(
                [*self.launcher, *arguments, *self.options],
                env=os.environ | variables,
                stdout=log,
                stderr=log,
                **self.popen,
            )
        deadline = time.monotonic() + 60
        while self.process.poll() is None and time.monotonic() < deadline:
            for line in self.log_path.read_bytes()[start:].split(b"\n")[:-1]:
                if b'"event": "serving"' in line:
                    self.port = int(json.loads(line)["url"].rpartition(":")[2])
                    return self
            time.sleep(0.02)
        self.kill()
        raise RuntimeError(f"the server did not start:\n{self.log()}")

    def stop(self, signal_number=signal.SIGTERM):
        """Stop it cleanly, and return its exit code."""
        self.process.send_signal(signal_number)
        return self._wait()

    def kill(self):
        self.process.kill()
        self._wait()

    def _wait(self):
        code = self.process.wait(30)
        # For a restart, and so that its clients do not find another test's server there.
        with contextlib.suppress(OSError):  # its workers may still be listening
            reserve_port(self.port)
        return code
