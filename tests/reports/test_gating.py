"""The Action's scripts and the examples in docs/ci.md, run as a runner would run them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from spotdrill.checks.result import Finding, ScenarioResult
from spotdrill.report.digest import Digest
from spotdrill.report.manifest import Shard
from spotdrill.report.markdown import markdown
from spotdrill.report.run import begin_run
from tests.api.beds import bed
from tests.reports.histories import one_job, write_history
from tests.support import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step.get("id") or step["uses"]: step for step in ACTION["runs"]["steps"]}
*WORKFLOWS, GITLAB = map(yaml.safe_load, re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text()))


def bash(script, folder, env=None):
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
    finished = subprocess.run(command, cwd=folder, env=os.environ | (env or {}), capture_output=True, text=True)
    print(finished.stdout, finished.stderr)
    return finished


class Job:
    """One job of a workflow, with this environment standing in for the one that the Action installs."""

    def __init__(self, folder):
        self.folder, self.venv = folder, folder / "runner's venv"
        (self.venv / "bin").mkdir(parents=True)
        (self.venv / "bin/python").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
        (self.venv / "bin/python").chmod(0o755)

    def run(self, **inputs):
        values = {f"inputs.{name}": inputs.get(name, it["default"]) for name, it in ACTION["inputs"].items()}
        values["steps.install.outputs.venv"] = str(self.venv)
        env = {name: values[text.strip("${} ")] for name, text in STEPS["drill"]["env"].items()}
        files = {name: self.folder / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
        for file in files.values():
            file.write_text("")
        finished = bash(STEPS["drill"]["run"], self.folder, env | files)
        self.outputs = dict(line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines())
        self.summary, self.log = files["GITHUB_STEP_SUMMARY"].read_text(), finished.stdout
        return finished.returncode, self.outputs.get("verdict")


def test_a_failure_fails_the_step_and_fills_the_summary(spotdrill):
    spotdrill.write("my beds/bad.yaml", bed("deletes-first"))
    spotdrill.write("$(touch ran) *.yaml", {"steps": [{"at": "deleted", "do": "kill"}]})
    job = Job(spotdrill.folder)

    assert job.run(file="my beds/bad.yaml", args="'$(touch ran) *.yaml'\n--seed 3") == (1, "fail")

    assert re.search(r"(?s)spotdrill: FAIL.*lost.*delete-before-work.*dies of SIGKILL.*spotdrill replay", job.summary)
    assert re.fullmatch(r"(?s)::stop-commands::(\w{64})\n.*FAIL.*\n::\1::\n", job.log)
    assert job.outputs["artifact"] == "spotdrill"
    assert not (spotdrill.folder / "ran").exists()


@pytest.mark.parametrize("inputs", [{"command": "list"}, {"args": "'open"}, {"command": "check"}, {"file": "absent"}])
def test_a_step_that_ran_nothing_does_not_pass(tmp_path, inputs):
    status, verdict = Job(tmp_path).run(**inputs)
    assert status == 2
    assert verdict in (None, "inconclusive")


def test_a_gate_passes_only_with_every_shard(spotdrill):
    spotdrill.write("spotdrill.yaml", bed(seconds=0))
    job, gate = Job(spotdrill.folder), Job(spotdrill.folder / "gate")
    pattern = STEPS["actions/download-artifact@v8"]["with"]["pattern"].replace("${{ inputs.artifact }}", "spotdrill")
    gitlab = GITLAB["gate"]["script"][0].replace("/tmp/spotdrill/bin/", f"'{sys.executable}' -m ")

    for shard, status, verdict in [("1/2", 3, "inconclusive"), ("2/2", 0, "pass")]:
        assert job.run(args="kill-received kill-deleted", shard=shard) == (0, "pass")
        assert Path(job.outputs["artifact"]).match(pattern)
        shutil.move(spotdrill.out, gate.venv / "shards" / job.outputs["artifact"])

        assert gate.run(command="check") == (status, verdict)
        assert ("This shard is missing" in gate.summary) == (verdict != "pass")
        assert bash(gitlab, gate.venv).returncode == status

    artifacts = GITLAB["gate"]["artifacts"]
    assert all((gate.venv / path).is_file() for path in (*artifacts["paths"], artifacts["reports"]["junit"]))
    assert (gate.folder / "spotdrill-out/report.html").read_text().count('data-verdict="pass"') == 2


def test_a_lone_shard_is_found_where_the_download_leaves_it(tmp_path):
    gate = Job(tmp_path)
    (shards := gate.venv / "shards").mkdir()
    begin_run(shards, ["clean"], 1, shard=Shard(1, 2, "whole"))
    write_history(shards / "clean", one_job())

    assert gate.run(command="check") == (3, "inconclusive")
    assert re.search(r"(?s)1 inconclusive, 1 passed.*shard 2/2", gate.summary)


@pytest.mark.parametrize(
    ("machine", "has_sudo", "before", "during", "warns"),
    [
        ("github-hosted", True, "1", "0", False),
        ("github-hosted", False, "1", "1", True),
        ("self-hosted", True, "1", "1", True),
        ("github-hosted", True, "0", "0", False),
        ("github-hosted", True, "", "", False),  # a kernel with no such setting
    ],
)
def test_user_namespaces_are_allowed_only_on_a_hosted_runner_and_only_for_the_run(
    tmp_path, machine, has_sudo, before, during, warns
):
    setting, outputs = tmp_path / "kernel.apparmor_restrict_unprivileged_userns", tmp_path / "outputs"
    setting.write_text(before)
    outputs.touch()
    stand_ins = {
        "sysctl": 'if [ "$1" = -n ]; then grep . "$2"; else [ "$AS_ROOT" ] && printf %s "${3#*=}" > "${3%=*}"; fi',
        "sudo": 'shift; AS_ROOT=1 "$@"' if has_sudo else "exit 1",
    }
    for name, script in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "MACHINE": machine, "GITHUB_OUTPUT": str(outputs)}

    allowed = bash(STEPS["namespaces"]["run"], tmp_path, env)

    assert (allowed.returncode, setting.read_text(), allowed.stdout.startswith("::warning")) == (0, during, warns)
    assert list(STEPS).index("namespaces") < list(STEPS).index("drill") < list(STEPS).index("restore")
    if lifted := outputs.read_text().strip().removeprefix("lifted="):
        assert bash(STEPS["restore"]["run"], tmp_path, env | {"SETTING": lifted}).returncode == 0
    assert setting.read_text() == before


def test_the_workflows_use_only_the_actions_inputs():
    steps = [step for workflow in WORKFLOWS for job in workflow["jobs"].values() for step in job["steps"]]
    used = {name for step in steps if step.get("uses") == "./tools/spotdrill" for name in step["with"]}
    assert {"command", "shard"} <= used <= set(ACTION["inputs"])


def test_a_summary_stays_within_githubs_limit():
    findings = [Finding("crashed", "fail", f"c{n}", "", "", "", (), (), (), ("é" * 300,) * 20) for n in range(200)]
    text = markdown(Digest("fail", [ScenarioResult("many", "fail", tuple(findings))], lambda _: ""))
    assert len(text.encode()) < 2**20
    assert text.endswith("The rest is in `report.html`.\n")
