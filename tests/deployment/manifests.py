"""ops/kubernetes, as kubectl would apply it."""

import subprocess
from functools import cache

import yaml

from tests.deployment.samples import ROOT


@cache
def manifests(*kinds):
    """Those of these kinds, or all."""
    rendered = subprocess.check_output(["kubectl", "kustomize", ROOT / "ops/kubernetes"])
    return [manifest for manifest in yaml.safe_load_all(rendered) if not kinds or manifest["kind"] in kinds]
