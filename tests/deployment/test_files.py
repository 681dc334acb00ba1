"""What the Compose file, the Kubernetes manifests and the GitHub workflow must say."""

import re

import yaml

from tests.deployment.samples import ROOT


def read(path):
    return next(yaml.safe_load_all((ROOT / path).read_text()))


JUDGE_SETTINGS = set(re.findall(r"REWARDQ_JUDGE_\w+", (ROOT / "workers/llm/settings.py").read_text()))
[WORKER] = read("ops/kubernetes/worker.yaml")["spec"]["template"]["spec"]["containers"]


def test_every_judge_setting_reaches_the_workers():
    assert len(JUDGE_SETTINGS) >= 5
    compose = read("docker/compose.yaml")["services"]["worker"]["environment"]
    kubernetes = {variable["name"]: variable.get("valueFrom") for variable in WORKER["env"]}
    for name in JUDGE_SETTINGS:
        assert compose[name] == f"${{{name}:-}}"
        assert kubernetes[name] == {"secretKeyRef": {"name": "rewardq", "key": name, "optional": True}}


def test_the_folder_of_databases_reaches_the_workers():
    name, compose = "REWARDQ_SQL_DATABASES", read("docker/compose.yaml")["services"]["worker"]
    assert compose["environment"][name] == f"${{{name}:+/databases}}"
    assert compose["volumes"] == [f"${{{name}:-no-databases}}:/databases:ro"]
    assert name in [variable["name"] for variable in WORKER["env"]]


def test_the_autoscaler_keeps_every_worker_whose_slots_are_busy():
    triggers = [trigger["metadata"] for trigger in read("ops/kubernetes/autoscaler.yaml")["spec"]["triggers"]]
    targets = {trigger["valueLocation"]: trigger["targetValue"] for trigger in triggers}
    assert targets["rewardq_running_tasks"] == WORKER["resources"]["limits"]["cpu"]
    assert 'rewardq_queue_running_tasks{queue="service"}' in targets


def test_the_workflow_allows_user_namespaces_before_the_tests_run():
    commands = "\n".join(step.get("run", "") for step in read(".github/workflows/ci.yml")["jobs"]["checks"]["steps"])
    assert re.search(r"echo 0 >\S*/apparmor_restrict_unprivileged_userns.*\.ci/run", commands, re.S)
