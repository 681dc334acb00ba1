"""docker/Dockerfile without Docker: its instructions, run under bubblewrap in a new Debian root. It needs root.

`python -m tests.deployment.image FOLDER` builds it.
"""

import json
import os
import re
import shutil
import ssl
import subprocess
import sys
from pathlib import Path
from string import Template

from tests.deployment.samples import ROOT


class Image:
    def __init__(self, folder):
        self.folder = folder
        self.environment = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
        self.workdir, self.user = "/", "0:0"

    def read(self, *, build=False):
        """Take the settings from the Dockerfile and, with `build`, carry out its steps."""
        text = re.sub(r"(?m)^\s*#.*\n", "", (ROOT / "docker/Dockerfile").read_text()).replace("\\\n", "")
        steps = {"FROM": self._from, "COPY": self._copy, "RUN": self._run}
        for instruction, rest in re.findall(r"(?m)^(\S+) (.*)", text):
            match instruction:
                case "ENV":
                    name, _, value = rest.partition("=")
                    self.environment[name] = Template(value).substitute(self.environment)
                case "WORKDIR":
                    self.workdir = rest
                    self._inside(rest).mkdir(parents=True, exist_ok=True)
                case "USER":
                    self.user = rest
                case "ENTRYPOINT":
                    self.entrypoint = json.loads(rest)
                case "CMD":
                    self.cmd = json.loads(rest)
                case "HEALTHCHECK":
                    self.healthcheck = json.loads(rest.partition("CMD")[2])
                case _:
                    step = steps[instruction]
                    if build:
                        step(rest)
        return self

    def confined(self, hostname, tmp):
        """What goes in front of a command to run it as the image's user, with no capability and a read-only root."""
        user, group = self.user.split(":")
        return [
            *self._bubblewrap("--ro-bind"),
            *("--bind", tmp, "/tmp", "--perms", "1777", "--tmpfs", "/dev/shm", "--as-pid-1"),
            *("--unshare-uts", "--hostname", hostname),
            *("setpriv", "--reuid", user, "--regid", group, "--clear-groups", "--bounding-set=-all"),
        ]

    def _from(self, name):
        suite = re.fullmatch(r"debian:([a-z]+)-slim", name)[1]
        subprocess.run(["mmdebstrap", "--quiet", "--variant=minbase", suite, self.folder], check=True)
        self._inside("/etc/hosts").write_text("127.0.0.1 localhost redis\n")

    def _copy(self, arguments):
        *sources, target = arguments.split()
        in_context = (ROOT / "docker/Dockerfile.dockerignore").read_text().split()
        for source in sources:
            assert f"!{source}" in in_context, f"{source} is left out of the build's context"
            if (ROOT / source).is_dir():
                shutil.copytree(ROOT / source, self._inside(target), ignore=shutil.ignore_patterns("__pycache__"))
            else:
                self._inside(target).mkdir(exist_ok=True)
                shutil.copy(ROOT / source, self._inside(target))

    def _run(self, script):
        """It reaches package registries the way that this host does."""
        network = {name: value for name, value in os.environ.items() if re.search("(?i)_proxy$|^PIP_INDEX", name)}
        files = {"/etc/resolv.conf": "/etc/resolv.conf", "/etc/hosts": "/etc/hosts"}
        if authorities := os.environ.get("PIP_CERT") or ssl.get_default_verify_paths().cafile:
            files[authorities] = network["PIP_CERT"] = "/run/host-authorities.crt"
        mounts = [word for source, target in files.items() for word in ("--ro-bind", source, target)]
        command = [*self._bubblewrap("--bind"), *mounts, "/bin/sh", "-c", script]
        subprocess.run(command, env=self.environment | network, check=True)

    def _bubblewrap(self, bind):
        root = [bind, self.folder, "/", "--proc", "/proc", "--dev", "/dev", "--chdir", self.workdir]
        return [shutil.which("bwrap"), *root, "--unshare-pid", "--die-with-parent"]

    def _inside(self, path):
        return self.folder / path.lstrip("/")


if __name__ == "__main__":
    Image(Path(sys.argv[1])).read(build=True)
