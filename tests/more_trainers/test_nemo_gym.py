"""`/verify` behind NeMo Gym's real agent."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.gateway.rollouts import CALL_ROW, MATH_ROW, SCHEMA_ROW, called, said, thought
from tests.gateway.serving import serving
from tests.requirements import missing
from tests.trainers.pages import ROOT, blocks
from tests.trainers.samples import NUMBER, UNGRADED

pytestmark = pytest.mark.trainers


def scripted(row, *outputs, **last):
    steps = [{"output": output} for output in outputs]
    steps[-1] |= last
    return row | {
        "responses_create_params": row["responses_create_params"] | {"metadata": {"steps": json.dumps(steps)}}
    }


def test_the_manuals_command_sends_an_agents_rollouts_to_rewardq(cluster_url, tmp_path):
    python = os.environ.get("NEMO_GYM_PYTHON") or missing("NEMO_GYM_PYTHON is not set")
    own_row = {"responses_create_params": {"input": "Go."}, "check": NUMBER}
    rows = [
        scripted(MATH_ROW, [thought(r"\boxed{5}"), said(r"\boxed{4}")]),
        scripted(MATH_ROW, [thought(r"\boxed{4}")], incomplete_details={"reason": "max_output_tokens"}),
        scripted(SCHEMA_ROW, [said('{"n": 1}')]),
        scripted(CALL_ROW, [called(n=1)], [said("Done.")]),
        scripted(own_row, [said(UNGRADED)]),
    ]
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    (command,) = (block.text for block in blocks("docs/trainers/more.md") if "gym env start" in block.text)
    configs = ",".join(re.findall(r"--config (\S+)", command))
    arguments = [f"+config_paths=[{configs}]", *re.findall(r"\+\+\S+", command)]
    with serving(cluster_url, "--token", "secret") as address:
        variables = {
            "NEMO_GYM_EXTRA_ROOTS": str(ROOT / "examples/nemo_gym"),
            "REWARDQ_VERIFY_URL": address.replace("//", "//rewardq:secret@") + "/verify?retries=0",
        }
        script = Path(__file__).with_name("gym_run.py")
        subprocess.run([python, script, *arguments], cwd=tmp_path, env=os.environ | variables, check=True, timeout=240)
    outcome = json.loads((tmp_path / "outcome.json").read_text())
    assert [(result["reward"], result["mask_sample"]) for result in outcome["results"]] == [
        *((reward, False) for reward in (1, 0, 1, 1)),
        (0, True),
    ]
    assert outcome["results"][-1]["instance_config"] == {"mask_sample": True}
    assert (outcome["metrics"]["mean/reward"], outcome["metrics"]["mean/rewardq/cut_off"]) == (0.75, 0.25)
