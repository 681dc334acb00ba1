"""A real `rewardq serve` process."""

import re
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.processes import Program, wait_for

SERVE = [sys.executable, "-c", "from rewardq.cli import main; main()", "serve"]


@contextmanager
def serving(url, *arguments):
    """The address of a server on a free port. It must log no traceback, and stop when it is told to."""
    with tempfile.TemporaryDirectory() as folder:
        server = Program([*SERVE, "--port", "0", "--url", url, *arguments], Path(folder))
        try:
            wait_for(lambda: "/docs" in server.log or not server.alive, "the server to start")
            assert server.alive, server.log
            yield re.search(r"serving on (\S+)", server.log)[1]
            server.process.terminate()
            server.process.wait(60)
            assert "Traceback" not in server.log, server.log
        finally:
            server.kill()
