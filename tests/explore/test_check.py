"""`spotdrill check`: shards, and histories that are cut short or too new."""

import json
import shutil

import pytest

from tests.support import WORKERS, Command

SCENARIOS = ("clean", "kill-received", "kill-deleted", "interrupt-deleting")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Two shards, each from a checkout of its own, and a second shard of some other run."""
    root = tmp_path_factory.mktemp("shards")
    for name, shard, scenarios in (("1", "1/2", SCENARIOS), ("2", "2/2", SCENARIOS), ("other", "2/2", ["clean"])):
        checkout = shutil.copytree(WORKERS / "minimal", tmp_path_factory.mktemp("checkout") / "worker")
        assert Command(checkout)("run", *scenarios, "--shard", shard, "--out", root / name).status == 0
    return root


@pytest.fixture
def shards(made, spotdrill):
    return shutil.copytree(made, spotdrill.folder, dirs_exist_ok=True)


def test_shards_merge_into_one_set_of_reports(spotdrill, shards):
    outcome = spotdrill("check", 1, 2, "--out", "spotdrill-out", env={"GITHUB_STEP_SUMMARY": str(shards / "step.md")})
    assert (outcome.status, outcome.verdicts) == (0, dict.fromkeys((*SCENARIOS, "clean (2)"), "pass"))
    for report in (outcome.out / "junit.xml", outcome.out / "report.html", shards / "step.md"):
        assert "kill-deleted" in report.read_text()


@pytest.mark.parametrize("paths", [("1",), ("1", "./1"), ("1", "absent"), ("1", "other"), ("1", "2/clean")])
def test_missing_shard_is_inconclusive(spotdrill, shards, paths):
    outcome = spotdrill("check", *paths, "--out", "spotdrill-out")
    assert (outcome.status, outcome.verdicts["shard 2/2"]) == (3, "inconclusive")


def test_no_shard_at_all_is_no_pass(spotdrill):
    assert spotdrill("check", "shards/*").status == 2


def test_shard_with_nothing_to_run_is_refused(spotdrill, testbed):
    testbed()
    outcome = spotdrill("run", "kill-deleted", "--shard", "2/2")
    assert (outcome.status, "fewer shards" in outcome.output) == (2, True)


@pytest.mark.parametrize("share", [0, 0.02, 0.6, 0.999, None])
def test_history_cut_short_opens_and_is_inconclusive(spotdrill, shards, share):
    history = shards / "2/kill-deleted/history.jsonl"
    whole = history.read_bytes()
    history.unlink() if share is None else history.write_bytes(whole[: int(len(whole) * share) - (share > 0.9)])
    outcome = spotdrill("check", 1, 2, "--out", "spotdrill-out")
    assert (outcome.status, outcome.verdicts["kill-deleted"]) == (3, "inconclusive")
    assert ("left no history" if share is None else "cut short") in (outcome.out / "report.html").read_text()


@pytest.mark.parametrize("command", ["check", "replay"])
@pytest.mark.parametrize("name", ["run.json", "clean/history.jsonl"])
def test_newer_format_is_refused(spotdrill, shards, command, name):
    (shards / "1" / name).write_text(json.dumps({"version": 99, "shape": "unknown"}) + "\n")
    outcome = spotdrill(command, 1)
    assert outcome.status == 2
    assert "format version 99" in outcome.output
    assert "Upgrade" in outcome.output
