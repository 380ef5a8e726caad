"""Child processes, for work that would hold up a tick if it ran in the server's own."""

import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import ProcessPoolExecutor

# The event loop wins the processor when both want it, but a child is not starved.
_NICENESS = 5


def new_process() -> ProcessPoolExecutor:
    """A pool of one process, which ends when the server does, however that ends."""
    # Otherwise a stray `random.py` in the working directory would be imported by the new process.
    os.environ["PYTHONSAFEPATH"] = "1"
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare_process)


def _prepare_process() -> None:
    # Ctrl-C reaches this process too, and it is the server that ends it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(_NICENESS)
    threading.Thread(target=_exit_with_server, daemon=True).start()


def _exit_with_server() -> None:
    server = multiprocessing.parent_process()
    assert server is not None
    server.join()
    os._exit(1)
