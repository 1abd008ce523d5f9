"""`spotdrill explore`, through the real command."""

import signal

import pytest
import yaml

from tests.cases.prepare import read_case
from tests.support import WORKERS, wait_until

SUBTLE = [read_case(file) for file in sorted((WORKERS / "subtle").glob("*.yaml"))]


def test_bug_that_needs_two_faults_is_found_shrunk_and_replayed(spotdrill, testbed):
    testbed("drops-third", jobs={"count": 3, "max_duration": 1})
    outcome = spotdrill("explore", "--fail-fast", "--budget", "4m")
    assert (outcome.status, outcome.findings("fail")) == (1, {("lost", "gives-up-early")})
    assert "Again: spotdrill replay spotdrill-out/lost-gives-up-early\n" in outcome.output
    file = outcome.out / "lost-gives-up-early.yaml"
    shrunk = yaml.safe_load(file.read_text())
    assert (shrunk["jobs"], len(shrunk["steps"]), shrunk["steps"][1]["when"]) == ({"count": 1}, 2, "redelivered")
    assert "reproduced 10 of 10" in spotdrill("replay", "spotdrill-out/lost-gives-up-early").output
    assert spotdrill("check").status == 1
    assert spotdrill("run", file, "--out", "again").status == 1
    testbed("none")
    assert spotdrill("run", file, "--out", "again").status == 0


@pytest.mark.timeout(600)
def test_shards_of_a_correct_worker_pass_together_and_not_apart(spotdrill, testbed):
    testbed()
    for shard in (1, 2):
        budget = 16
        # On a slow machine the budget runs out first, and that must never be a pass.
        while (outcome := spotdrill("explore", f"--shard={shard}/2", "--out", shard, "--budget", budget)).status:
            assert (outcome.status, "The budget ran out" in outcome.output) == (3, True)
            budget *= 2
    whole = spotdrill("check", 1, 2, "--out", "spotdrill-out")
    coverage = whole.result["coverage"]
    assert whole.status == 0
    assert {"starting", "polling", "deleted", "deleting (draining)", "working (redelivered)"} <= {
        *coverage["boundaries"]
    }
    assert {"interrupt-working", "kill-working"} <= set(coverage["covered"]) <= set(whole.verdicts)
    assert coverage["untried"] == coverage["missed"] == []
    half = spotdrill("check", 2)
    assert (half.status, "shard 1/2" in half.output) == (3, True)


def test_budget_that_runs_out_is_inconclusive(spotdrill, testbed):
    testbed()
    outcome = spotdrill("explore", "--budget", "0")
    assert (outcome.status, outcome.verdicts["clean"], outcome.verdicts["coverage"]) == (3, "pass", "inconclusive")
    assert outcome.result["coverage"]["covered"] == []
    assert "kill-deleting" in outcome.result["coverage"]["untried"]
    assert "Not covered (not tried)" in (outcome.out / "summary.md").read_text().replace("\\", "")
    assert spotdrill("check").status == 3


def test_boundary_that_is_never_hit_again_is_not_covered(spotdrill, testbed):
    testbed("beats-once")
    outcome = spotdrill("explore", "--shard", "17/40", "--budget", "20s")  # the share with `interrupt-extending`
    coverage = outcome.result["coverage"]
    assert (outcome.status, [it.removeprefix("rival-") for it in coverage["missed"]]) == (3, ["interrupt-extending"])
    assert "extending" not in coverage["boundaries"]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_exploration_that_is_stopped_is_inconclusive(spotdrill, testbed, how):
    testbed()
    with spotdrill.start("explore") as process:
        wait_until(lambda: any(spotdrill.out.glob("kill-*/history.jsonl")))
        process.send_signal(how)
        assert spotdrill.finish(process).status == (3 if how == signal.SIGINT else -how)
    checked = spotdrill("check")
    assert checked.status == 3
    assert ("stopped by SIGINT" if how == signal.SIGINT else "cut short") in checked.output


def test_worker_that_cannot_start_is_not_explored(spotdrill):
    outcome = spotdrill("explore", "--", "sh", "-c", "echo no config; exit 1")
    assert (outcome.status, outcome.result["coverage"]["covered"]) == (3, [])
    assert "no config" in outcome.output


@pytest.mark.parametrize("flag", ["--budget=soon", "--shard=0/2", "--shard=3/2", "--shard=2"])
def test_bad_flag_is_refused(spotdrill, testbed, flag):
    testbed()
    outcome = spotdrill("explore", flag)
    assert (outcome.status, flag.partition("=")[2] in outcome.output) == (2, True)


@pytest.mark.parametrize("case", SUBTLE, ids=[case.name for case in SUBTLE])
def test_shrunk_scenario_tells_a_subtle_worker_from_its_twin(spotdrill, case):
    outcome = spotdrill("run", *case.scenarios, "-f", case.file)
    if case.expect != "pass":
        assert (outcome.status, outcome.findings("fail")) == (1, {(case.expect, case.cause)})
    elif case.name == "requeue-by-copy-fixed":  # its fix does away with the call that the scenario aims at
        assert (outcome.status, outcome.findings("fail"), "never landed" in outcome.output) == (3, set(), True)
    else:
        assert outcome.status == 0
