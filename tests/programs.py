"""A real Flower and the `rewardq` command, for tests."""

import re
import sys

import httpx

from tests.processes import Program, clean_environment, wait_for

# A shell starts a background job with SIGINT ignored, which the tests' own programs would inherit.
_MAIN = "import rewardq.cli, signal; signal.signal(signal.SIGINT, signal.default_int_handler); rewardq.cli.main()"
REWARDQ = [sys.executable, "-c", _MAIN]


def flower_environment(**variables):
    inherited = {name: value for name, value in clean_environment().items() if not name.startswith("FLOWER_")}
    return inherited | {name: str(value) for name, value in variables.items()}


class Flower(Program):
    """`celery -A workers flower` on a free port, with these arguments and environment variables."""

    def __init__(self, folder, *arguments, **variables):
        command = [sys.executable, "-m", "celery", "-A", "workers", "flower", "--port=0", *arguments]
        super().__init__(command, folder, flower_environment(**variables))

    def wait_until_ready(self):
        def announced():
            assert self.alive, self.log
            return re.search(r"Flower is at (https?)://\S+:(\d+)(\S*)/rewardq, watching .*\n", self.log)

        found = wait_for(announced, "Flower to start")
        self.url = f"{found[1]}://127.0.0.1:{found[2]}{found[3]}"
        generated = re.search(r"user rewardq, password (\S+)\n", self.log)
        self.login = generated and ("rewardq", generated[1])
        return self

    def request(self, method, path, **options):
        return httpx.request(method, self.url + path, timeout=60, trust_env=False, verify=False, **options)

    def get(self, path, **parameters):
        return self.request("GET", path, params=parameters or None)
