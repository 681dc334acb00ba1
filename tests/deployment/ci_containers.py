"""The commands, variables and health checks of the Compose file and the Kubernetes manifests, run in the image.

.ci/deploy runs this, in a network of its own where the services' fixed ports are free.
"""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
import pytest

from tests.deployment.image import Image
from tests.deployment.manifests import manifests
from tests.deployment.samples import ROOT, assert_scores, workers_at
from tests.processes import Program, wait_for

SECRETS = {"REDIS_PASSWORD": "for-redis", "FLOWER_PASSWORD": "for-flower"}
URL = "redis://:for-redis@127.0.0.1:6379/0"
FLOWER = "http://127.0.0.1:5555"


@dataclass
class Service:
    command: list[str]
    environment: dict[str, str]
    health: list[str] | str
    """A command, or a path to get from Flower."""


def from_compose(image, folder):
    config = ["docker-compose", "--file", ROOT / "docker/compose.yaml", "config", "--format", "json"]
    environment = {"PATH": os.environ["PATH"], "COMPOSE_DISABLE_ENV_FILE": "1", **SECRETS}
    services = {}
    for name, service in json.loads(subprocess.check_output(config, env=environment))["services"].items():
        assert not service.get("privileged")
        assert service["restart"] == "unless-stopped"
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
        command = service.get("command") or image.cmd
        for volume in service.get("volumes", []):
            command = [word.replace(volume["target"], volume["source"]) for word in command]
        health = service["healthcheck"]["test"][1:] if "healthcheck" in service else image.healthcheck
        services[name] = Service(command, service["environment"], health)
    return services


def from_kubernetes(image, folder):
    [files] = manifests("ConfigMap")
    for name, text in files["data"].items():
        (folder / name).write_text(text)
    services = {}
    for workload in manifests("StatefulSet", "Deployment"):
        [container] = workload["spec"]["template"]["spec"]["containers"]
        environment = {}
        for variable in container["env"]:
            secret = variable.get("valueFrom", {}).get("secretKeyRef", {})
            if secret.get("optional"):
                continue
            value = variable.get("value") or SECRETS[secret["key"]]
            environment[variable["name"]] = re.sub(
                r"\$\((\w+)\)", lambda name, known=environment: known[name[1]], value
            )
        command = container.get("command") or container.get("args") or image.cmd
        for mount in container["volumeMounts"]:
            if mount["name"] == "config":
                command = [word.replace(mount["mountPath"], str(folder)) for word in command]
        probe = container["readinessProbe"]
        health = probe["exec"]["command"] if "exec" in probe else probe["httpGet"]["path"]
        services[container["name"]] = Service(command, environment, health)
    return services


class Container(Program):
    """With no image it runs on this host, as Redis must."""

    def __init__(self, folder, service, image=None):
        self._health, self._prefix = service.health, []
        command, environment = service.command, {"PATH": os.environ["PATH"]}
        if image:
            (folder / "tmp").mkdir(parents=True)
            (folder / "tmp").chmod(0o1777)
            self._prefix = image.confined(folder.name.lower(), folder / "tmp")
            command, environment = [*image.entrypoint, *command], image.environment
        super().__init__([*self._prefix, *command], folder, environment | service.environment)

    def is_healthy(self):
        if not isinstance(self._health, str):
            return subprocess.run([*self._prefix, *self._health], env=self.environment).returncode == 0
        try:
            return httpx.get(FLOWER + self._health, trust_env=False).is_success
        except httpx.TransportError:
            return False

    def wait_until_healthy(self):
        wait_for(lambda: not self.alive or self.is_healthy(), "a health check to pass", seconds=150)
        assert self.alive, self.log

    def kill(self):
        """bubblewrap cannot take another user's process with it."""
        if self.alive and self._prefix:
            self.children()[0].kill()
            self.process.wait()
        super().kill()


@pytest.mark.parametrize("read", [from_compose, from_kubernetes])
def test_the_services_start_turn_healthy_score_and_stop(started, tmp_path, read):
    image = Image(Path(os.environ["IMAGE_FOLDER"])).read()
    services = read(image, tmp_path)
    started(Container, services["redis"]).wait_until_healthy()
    worker, flower = (started(Container, services[name], image) for name in ("worker", "flower"))
    worker.wait_until_healthy()
    flower.wait_until_healthy()

    [described] = workers_at(URL)
    assert (described.sandbox, described.problems) == ("landlock", ())
    assert_scores(URL, in_image=True)
    assert 0 not in worker.children()[0].uids()
    command_lines = str([process.info for process in psutil.process_iter(["cmdline"])])
    assert not any(secret in command_lines for secret in SECRETS.values())

    [scaler], [user] = manifests("ScaledObject"), manifests("Secret")
    for trigger in (each["metadata"] for each in scaler["spec"]["triggers"]):
        url = trigger["url"].replace("flower.rewardq.svc", "127.0.0.1")
        assert httpx.get(url, trust_env=False).status_code == 401
        login = user["stringData"]["name"], SECRETS["FLOWER_PASSWORD"]
        assert f"{trigger['valueLocation']} 0.0" in httpx.get(url, auth=login, trust_env=False, timeout=60).text

    worker.children()[0].terminate()
    assert worker.process.wait(35) == 0
    assert not worker.is_healthy()
