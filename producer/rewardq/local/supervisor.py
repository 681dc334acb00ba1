"""The process that runs a local cluster: it restarts what dies, and clears everything away after the last member."""

from __future__ import annotations

import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from rewardq.errors import RewardqError, Unavailable
from rewardq.local import identity, programs
from rewardq.local.membership import READY, peer_user

_RESTART_SECONDS = 1.0
# Sandboxes clear their scratch folders when they notice that the worker has gone.
_ORPHAN_SECONDS = 2.0


class _Service:
    def __init__(self, name: str, command: list[str], folder: Path) -> None:
        self.name = name
        self.process: subprocess.Popen[bytes] | None = None
        self._command, self._folder = command, folder
        self._log = folder / f"{name}.log"
        self._started = -_RESTART_SECONDS

    def start_if_due(self) -> None:
        if self.process is None and time.monotonic() - self._started >= _RESTART_SECONDS:
            self._started = time.monotonic()
            with self._log.open("ab") as log:
                self.process = subprocess.Popen(
                    self._command, cwd=self._folder, stdout=log, stderr=log, preexec_fn=programs.die_with_parent
                )

    def last_words(self) -> str:
        return f"the {self.name} exited: {programs.last_line(self._log.read_bytes()[-4000:])}"


class _Cluster:
    def __init__(self, listener: socket.socket, folder: Path) -> None:
        self._listener, self._folder = listener, folder
        self._services: list[_Service] = []
        self._members: list[socket.socket] = []
        self._ready = False

    def run(self) -> None:
        farewell = ""
        try:
            self._admit()
            self._start()
            self._supervise()
        except (RewardqError, OSError) as error:
            farewell = f"{error}\n"
        finally:
            self._clear_away()
            self._listener.close()
            self._tell(self._members, farewell)

    def _start(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)  # left by a supervisor that was killed
        self._folder.mkdir(mode=0o700)
        os.environ["REWARDQ_URL"] = str(identity.address_in(self._folder))
        self._services = [
            _Service("server", programs.server_command(self._folder), self._folder),
            _Service("worker", programs.celery_command("--quiet", "worker", "-n", "local@%h"), self._folder),
        ]

    def _supervise(self) -> None:
        """Return when the last member has left. That member stays connected, to see the end of the clearing away."""
        while True:
            self._reap()
            for service in self._services:
                service.start_if_due()
            if not self._ready and self._can_score():
                self._ready = True
                self._tell(self._members, f"{READY}\n")
            poller = select.poll()
            for connection in (self._listener, *self._members):
                poller.register(connection, select.POLLIN)
            stirred = {descriptor for descriptor, _ in poller.poll(200 if self._ready else 20)}
            if self._listener.fileno() in stirred:
                self._admit()
            leaving = [member for member in self._members if member.fileno() in stirred]
            if len(leaving) == len(self._members):
                return
            for member in leaving:
                self._members.remove(member)
                member.close()

    def _admit(self) -> None:
        member, _ = self._listener.accept()
        if peer_user(member) != os.getuid():
            member.close()
            return
        self._members.append(member)
        if self._ready:
            self._tell([member], f"{READY}\n")

    def _can_score(self) -> bool:
        # Imported here, so that the worker is already starting meanwhile.
        from rewardq.store.connection import Link
        from rewardq.store.inspection import Inspector

        link = Link(identity.address_in(self._folder))
        try:
            return bool(Inspector(link).workers())
        except Unavailable:
            return False
        finally:
            link.close()

    def _reap(self) -> None:
        for service in self._services:
            if service.process and service.process.poll() is not None:
                if not self._ready:
                    raise Unavailable(service.last_words())
                service.process = None
        running = {service.process.pid for service in self._services if service.process}
        for orphan in set(_children()) - running:
            os.waitpid(orphan, os.WNOHANG)

    def _clear_away(self) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        for service in self._services:
            if service.process:
                service.process.kill()
                service.process.wait()
        patience = time.monotonic() + _ORPHAN_SECONDS
        while (orphans := _children()) and time.monotonic() < patience + _ORPHAN_SECONDS:
            for orphan in orphans:
                if time.monotonic() > patience:
                    os.kill(orphan, signal.SIGKILL)
                os.waitpid(orphan, os.WNOHANG)
            time.sleep(0.005)
        shutil.rmtree(self._folder, ignore_errors=True)

    @staticmethod
    def _tell(members: list[socket.socket], words: str) -> None:
        for member in members:
            with suppress(OSError):
                member.sendall(words.encode(errors="replace"))


def _children() -> list[int]:
    try:
        return [int(pid) for pid in Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()]
    except FileNotFoundError:  # a kernel without CONFIG_PROC_CHILDREN
        return []


def main() -> None:
    listener, folder = socket.socket(fileno=int(sys.argv[1])), Path(sys.argv[2])
    listener.set_inheritable(False)
    if os.fork():  # so that no member has a child to wait for
        os._exit(0)
    os.dup2(sys.stdout.fileno(), sys.stderr.fileno())
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    programs.adopt_orphans()
    _Cluster(listener, folder).run()
    os._exit(0)


if __name__ == "__main__":
    main()
