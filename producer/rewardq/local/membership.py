"""Join the local cluster, starting it if need be, and leave it.

A member is an open connection to the supervisor, so the kernel reports a member's death however it died. The
supervisor's socket has an abstract name: binding it decides who starts the cluster, and it leaves no file behind.
"""

from __future__ import annotations

import errno
import os
import socket
import struct
import subprocess
import sys
import time
from contextlib import suppress

from rewardq.errors import Unavailable
from rewardq.local import identity, programs
from rewardq.settings import Settings
from rewardq.store.address import Address

READY = "ready"
_START_SECONDS = 120
_STOP_SECONDS = 10


class Membership:
    """One process's use of the local cluster, which runs for as long as it has a member."""

    def __init__(self, settings: Settings) -> None:
        if sys.platform != "linux":
            raise Unavailable(
                "the local cluster needs Linux", remedy="set REWARDQ_URL to a Redis that Linux workers serve"
            )
        self.folder = identity.folder_for(settings)
        self._name = f"\0{self.folder.name}"
        self._environment = programs.environment(settings)
        self._connection: socket.socket | None = None

    def join(self) -> Address:
        """Return once the cluster can score. Does nothing for a member whose supervisor is alive."""
        deadline = time.monotonic() + _START_SECONDS
        while not self._is_member():
            if time.monotonic() > deadline:
                raise Unavailable(f"the local cluster did not start within {_START_SECONDS} s; see {self.folder}")
            self._connection = self._try_to_join(deadline)
        return identity.address_in(self.folder)

    def leave(self) -> None:
        """If this was the last member, return only when the cluster has ended."""
        connection, self._connection = self._connection, None
        if connection:
            with connection, suppress(OSError):
                connection.shutdown(socket.SHUT_WR)  # unlike close(), this also counts for copies in forked children
                connection.settimeout(_STOP_SECONDS)
                connection.recv(1)

    def _is_member(self) -> bool:
        if self._connection is None:
            return False
        try:
            self._connection.recv(1)
        except BlockingIOError:
            return True
        except OSError:
            pass
        self._connection.close()
        self._connection = None
        return False

    def _try_to_join(self, deadline: float) -> socket.socket | None:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(max(0.1, deadline - time.monotonic()))
            try:
                started = self._connect(connection)
                if peer_user(connection) != os.getuid():
                    raise Unavailable(f"another user holds the name of the local cluster, {self.folder.name}")
                with connection.makefile(encoding="utf-8", errors="replace") as lines:
                    answer = lines.readline().strip()
            except (ConnectionError, TimeoutError):
                started, answer = False, ""
            if answer == READY:
                connection.setblocking(False)
                return connection.dup()
        if answer or started:
            raise Unavailable(f"the local cluster did not start: {answer or 'its supervisor exited'}")
        time.sleep(0.05)  # a cluster of this name is just starting or ending
        return None

    def _connect(self, connection: socket.socket) -> bool:
        """Connect to the supervisor, and return whether we had to start it."""
        with socket.socket(socket.AF_UNIX) as listener:
            try:
                listener.bind(self._name)
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise
                connection.connect(self._name)
                return False
            listener.listen(1024)
            connection.connect(self._name)
            launch = subprocess.run(
                [sys.executable, "-m", "rewardq.local.supervisor", str(listener.fileno()), self.folder],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                pass_fds=[listener.fileno()],
                cwd="/",
                env=self._environment,
                start_new_session=True,
                check=False,
            )
        if launch.returncode:
            raise Unavailable(f"the local cluster did not start: {programs.last_line(launch.stderr)}")
        return True


def peer_user(connection: socket.socket) -> int:
    _, user, _ = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return int(user)
