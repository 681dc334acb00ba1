"""Run `rewardq` commands in forks of an interpreter that has done their imports, which are most of a short command.

Each is still a process of its own, with its own folder, environment, pipes and exit status.
"""

import gc
import importlib
import json
import os
import pkgutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

_MODULES = [
    "cli.sections",
    "client.session",
    "offline.audit",
    "offline.compare",
    "offline.paired",
    "offline.report.page",
    "offline.score",
    "offline.select",
]


class Commands:
    def __init__(self):
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._environment = _for_the_interpreter(os.environ)
        # Python sets up its streams for the kind of file that they are at its start.
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with theirs:
            command = [sys.executable, "-m", __name__, str(theirs.fileno())]
            self._server = subprocess.Popen(command, cwd=Path(__file__).parents[2], pass_fds=[theirs.fileno()], **pipes)

    def run(self, *arguments, cwd, env=None, piped=b""):
        """Like `subprocess.run(["rewardq", *arguments], capture_output=True)`, with the output as text."""
        env, arguments = dict(os.environ if env is None else env), list(map(str, arguments))
        assert _for_the_interpreter(env) == self._environment, "a fork cannot change these; start a new process"
        (stdin, feed), (out, stdout), (err, stderr) = os.pipe(), os.pipe(), os.pipe()
        socket.send_fds(self._socket, [json.dumps([arguments, str(cwd), env]).encode()], [stdin, stdout, stderr])
        for descriptor in (stdin, stdout, stderr):
            os.close(descriptor)
        child = int(self._socket.recv(16))
        with ThreadPoolExecutor() as pool:
            pool.submit(_write, feed, piped)
            printed = pool.map(_read, (out, err))
            status = pool.submit(self._socket.recv, 16)
            try:
                return subprocess.CompletedProcess(arguments, int(status.result()), *printed)
            finally:
                if not status.done():  # the test has run out of time
                    os.kill(child, signal.SIGKILL)

    def close(self):
        self._socket.close()
        self._server.communicate()


def _for_the_interpreter(environment):
    return {name: value for name, value in environment.items() if name.startswith(("PYTHON", "LANG", "LC_"))}


def _write(descriptor, data):
    with os.fdopen(descriptor, "wb") as file:
        file.write(data)


def _read(descriptor):
    with os.fdopen(descriptor, "rb") as file:
        return file.read().decode()


def _serve(connection):
    """Returns only in a fork, which is then set up as the command's process."""
    while True:
        request, descriptors, *_ = socket.recv_fds(connection, 1 << 20, 3)
        if not request:
            sys.exit()
        if not (child := os.fork()):
            break
        for descriptor in descriptors:
            os.close(descriptor)
        connection.send(b"%d" % child)
        connection.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    connection.close()
    for number, descriptor in enumerate(descriptors):
        os.dup2(descriptor, number)
        os.close(descriptor)
    arguments, folder, environment = json.loads(request)
    sys.argv = ["rewardq", *arguments]
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)


if __name__ == "__main__":
    from rewardq import cli
    from rewardq.cli import commands

    for name in (*_MODULES, *(f"cli.commands.{module.name}" for module in pkgutil.iter_modules(commands.__path__))):
        importlib.import_module(f"rewardq.{name}")
    gc.freeze()

    _serve(socket.socket(fileno=int(sys.argv[1])))
    cli.main()
