"""`serve --workers N`: N nodes that share one port, and each have the next ports to themselves."""

import contextlib
import multiprocessing
import signal
import socket
import sys
import threading
import time
from dataclasses import dataclass, replace
from multiprocessing.process import BaseProcess
from urllib.parse import urlsplit

import structlog

from descent_lease.core.errors import Invalid, Refused, Unavailable
from descent_lease.server.listen import listen
from descent_lease.server.logs import configure_logging
from descent_lease.server.settings import Settings, address_of, check_url

log = structlog.get_logger()

NUMBER = "{worker}"
_REFUSED_EXIT = 3
# Between two starts of one worker.
_RESTART_SECONDS = 1.0
# Longer than any orderly stop.
_STOP_SECONDS = 30.0


@dataclass
class _Worker:
    settings: Settings
    listeners: list[socket.socket]
    log_level: str
    starts: int = 0
    started_at: float = 0.0
    process: BaseProcess | None = None

    def start(self) -> None:
        self.process = multiprocessing.get_context("spawn").Process(
            target=_work, args=(self.settings, self.listeners, self.log_level)
        )
        self.process.start()
        self.starts += 1
        self.started_at = time.monotonic()


def supervise(settings: Settings, count: int, log_level: str) -> None:
    """Run until SIGINT or SIGTERM, and start again any worker that ends."""
    if not settings.store:
        raise Invalid("SQLite serves one node: several need a PostgreSQL --store", "workers")
    if settings.port + count > 65535:
        raise Invalid(f"the {count} ports after it are needed too", "port")
    stop_signals: list[int] = []
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda received, _: stop_signals.append(received))
    with contextlib.ExitStack() as held:
        shared = held.enter_context(listen(settings.host, settings.port))
        workers = []
        for number in range(1, count + 1):
            own = held.enter_context(
                listen(settings.host, settings.port and settings.port + number)
            )
            workers.append(_Worker(_numbered(settings, number), [shared, own], log_level))
            address_of(workers[-1].settings, own.getsockname()[1])
        held.callback(_stop, workers)
        while not stop_signals:
            for worker in workers:
                _keep_running(worker)
            time.sleep(0.1)


def _numbered(settings: Settings, number: int) -> Settings:
    return replace(
        settings,
        node=settings.node and f"{settings.node}-{number}",
        advertise_url=_numbered_url(settings.advertise_url, number, "advertise-url"),
        internal_url=_numbered_url(settings.internal_url, number, "internal-url"),
    )


def _numbered_url(url: str | None, number: int, option: str) -> str | None:
    if not url or NUMBER in url:
        return url and url.replace(NUMBER, str(number))
    parts = urlsplit(check_url(url, option))
    if parts.port is None or parts.path:
        raise Invalid(
            f"each worker needs its own: end it with a port, or put {NUMBER} in it", option
        )
    return f"{parts.scheme}://{parts.netloc.rpartition(':')[0]}:{parts.port + number}"


def _keep_running(worker: _Worker) -> None:
    if worker.process is not None:
        code = worker.process.exitcode
        if code == _REFUSED_EXIT and worker.starts == 1:
            raise Unavailable("a worker could not start")
        if code is None or time.monotonic() < worker.started_at + _RESTART_SECONDS:
            return
        log.warning("worker ended", pid=worker.process.pid, exit_code=code)
    worker.start()


def _stop(workers: list[_Worker]) -> None:
    processes = [worker.process for worker in workers if worker.process is not None]
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + _STOP_SECONDS
    for process in processes:
        process.join(max(0.0, deadline - time.monotonic()))
        process.kill()


def _work(settings: Settings, listeners: list[socket.socket], log_level: str) -> None:
    threading.Thread(target=_stop_with_supervisor, daemon=True).start()
    configure_logging(log_level)
    from descent_lease.server.run import serve_on  # the supervisor does without the server

    try:
        serve_on(listeners, settings)
    except (Refused, OSError) as error:
        log.error("worker could not start", cause=str(error))
        sys.exit(_REFUSED_EXIT)


def _stop_with_supervisor() -> None:
    supervisor = multiprocessing.parent_process()
    assert supervisor is not None
    supervisor.join()
    signal.raise_signal(signal.SIGTERM)
