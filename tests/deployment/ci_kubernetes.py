"""The Kubernetes manifests, against a real API server and KEDA's schema. .ci/deploy runs this."""

import json
import subprocess

import pytest
from cloudcoil.models.keda import v1alpha1 as keda

from tests.deployment.manifests import manifests
from tests.processes import Program, free_port, wait_for

KEDA = ("ScaledObject", "TriggerAuthentication")


class Server(Program):
    def __init__(self, folder, name, **flags):
        super().__init__([name, *(f"--{flag.replace('_', '-')}={value}" for flag, value in flags.items())], folder)


@pytest.fixture
def kubectl(started, tmp_path):
    """Of an API server with no nodes: it validates and stores, and runs nothing."""
    etcd, port = f"http://127.0.0.1:{free_port()}", free_port()
    key, tokens = tmp_path / "key", tmp_path / "tokens"
    subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True)
    tokens.write_text("token,admin,1,system:masters\n")
    started(Server, "etcd", listen_client_urls=etcd, advertise_client_urls=etcd, log_level="error")
    server = started(
        Server,
        "kube-apiserver",
        etcd_servers=etcd,
        bind_address="127.0.0.1",
        advertise_address="127.0.0.1",
        endpoint_reconciler_type="none",
        secure_port=port,
        cert_dir=tmp_path,
        token_auth_file=tokens,
        service_account_issuer="test",
        service_account_key_file=key,
        service_account_signing_key_file=key,
    )

    def run(*arguments, **options):
        login = [f"--server=https://127.0.0.1:{port}", "--token=token", "--insecure-skip-tls-verify"]
        own = ["--kubeconfig=/dev/null", f"--cache-dir={tmp_path}"]
        return subprocess.run(["kubectl", *login, *own, *arguments], capture_output=True, text=True, **options)

    wait_for(lambda: not server.alive or not run("get", "--raw=/readyz").returncode, "the API server", seconds=200)
    return run


def test_the_api_server_accepts_them_under_the_restricted_pod_security_standard(kubectl):
    built_in = [manifest for manifest in manifests() if manifest["kind"] not in KEDA]
    text = json.dumps({"apiVersion": "v1", "kind": "List", "items": built_in})
    applied = kubectl("apply", "--validate=strict", "--warnings-as-errors", "--filename=-", input=text)
    assert applied.returncode == 0, applied.stderr
    assert applied.stdout.count(" created") == len(built_in)


@pytest.mark.parametrize("kind", KEDA)
def test_the_autoscaler_fits_keda_s_schema(kind):
    [manifest] = manifests(kind)
    # The model drops a field that it does not know.
    assert getattr(keda, kind).model_validate(manifest).model_dump(by_alias=True, exclude_unset=True) == manifest
