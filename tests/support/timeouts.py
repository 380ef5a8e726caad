"""The command with some timeouts changed, so that a test need not wait out the real ones.

A test asks with a mark, which its `server` or `cluster` obeys unless given --real-timeouts:

    @pytest.mark.timeouts({"core.limits.UNLOAD_SECONDS": 3})

Each name is a constant under `descent_lease`. It is set before the rest of the server is imported,
so the figures that are worked out from it follow. mypyc inlines `Final` constants, so a compiled
module must keep a plain copy, as server/sockets/websocket.py does: name the copy.

Leave seconds to spare, because other tests are loading the machine. To change a timeout in the
test's own process, use `monkeypatch.setattr` on the same constant.
"""

import importlib
import json
import os
import sys

from descent_lease.cli.main import main

LAUNCHER = [sys.executable, "-m", "tests.support.timeouts"]
VARIABLE = "TEST_TIMEOUTS"


def set_timeouts():
    # Sorted, so that core/ is changed before another package imports from it.
    for path, seconds in sorted(json.loads(os.environ.get(VARIABLE, "{}")).items()):
        module_name, _, name = f"descent_lease.{path}".rpartition(".")
        module = importlib.import_module(module_name)
        assert hasattr(module, name), f"there is no timeout {path}"
        setattr(module, name, seconds)


# On import, because that is all that the processes of `serve --workers` do with this module.
set_timeouts()

if __name__ == "__main__":
    main()
