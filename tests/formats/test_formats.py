"""What a release stored opens whole in every later one. Never edit `v1`: a new format gets a folder of its own."""

import json
from pathlib import Path

import msgspec

from spotdrill.history.store import read_history
from spotdrill.load.document import read_document
from spotdrill.load.plan import make_plan, read_testbed
from spotdrill.report.run import RunResult

V1 = Path(__file__).with_name("v1")


def test_histories_keep_every_field_and_their_verdicts(spotdrill):
    for file in V1.glob("*/history.jsonl"):
        stored = [json.loads(line) for line in file.read_text().splitlines()]
        assert json.loads(msgspec.json.encode(read_history(file).events)) == stored
    outcome = spotdrill("check", V1, "--out", spotdrill.out)
    assert outcome.verdicts == {"interrupt-polling": "fail", "kill-deleting": "pass", "poison": "skipped"}
    assert outcome.findings("fail") == {("abandoned-poll", "abandoned-poll")}


def test_result_opens():
    result = msgspec.json.decode((V1 / "result.json").read_bytes(), type=RunResult)
    assert (result.verdict, result.scenarios[0].failures) == ("fail", {"abandoned-poll"})


def test_testbed_and_scenario_open():
    folder = V1 / "kill-deleting"
    plan = make_plan("stored", read_testbed(folder / "testbed.yaml"), read_document(folder / "scenario.yaml"))
    assert (plan.testbed.services["worker"].stop_timeout, plan.scenario.steps[0].at) == (115, "deleting")
