"""`spotdrill replay` and `--repeat`."""

import shlex
import shutil

SECRET = "hunter2-hunter2"


def test_failure_ends_with_a_command_that_reproduces_it_until_the_worker_is_fixed(spotdrill, testbed):
    testbed("drops-second")
    failed = spotdrill("run", "clean", "kill-received", "--out", "my results")
    command = next(line.partition("Again: ")[2] for line in failed.output.splitlines() if "Again: " in line)
    assert command in (spotdrill.folder / "my results/junit.xml").read_text()
    history = spotdrill.folder / "my results/kill-received/history.jsonl"
    before = history.read_bytes()
    again = spotdrill(*shlex.split(command)[1:])
    assert (again.status, "reproduced 10 of 10" in again.output) == (1, True)
    assert spotdrill("replay", history.parent, "--out", "my results").status == 2
    worker = spotdrill.folder / "worker.py"
    worker.write_text(worker.read_text().replace("receives == 2", "False"))
    fixed = spotdrill("replay", "my results", "--repeat", 2)
    assert (fixed.status, "reproduced 0 of 2" in fixed.output) == (0, True)
    assert history.read_bytes() == before


def test_replay_gets_secrets_from_the_testbed_file_or_says_that_it_cannot(spotdrill, testbed):
    file = testbed("needs-secret", {"secrets": {"TOKEN": SECRET}})
    spotdrill("run", "kill-received")
    assert "reproduced 1 of 1" in spotdrill("replay", "--repeat", 1).output
    assert not [path for path in spotdrill.out.rglob("*") if path.is_file() and SECRET in path.read_text()]
    moved = file.rename(file.with_name("moved.yaml"))
    refused = spotdrill("replay")
    assert (refused.status, "The secret TOKEN is never saved" in refused.output) == (2, True)
    assert "reproduced 1 of 1" in spotdrill("replay", "--repeat", 1, "-f", moved).output


def test_failure_from_another_machine_needs_the_workers_folder(spotdrill, testbed):
    file, there = testbed("drops-second"), spotdrill.folder / "ci"
    there.mkdir()
    for name in ("worker.py", "spotdrill.yaml"):
        shutil.copy(spotdrill.folder / name, there)
    spotdrill("run", "kill-received", "-f", there / "spotdrill.yaml")
    shutil.rmtree(there)
    refused = spotdrill("replay")
    assert (refused.status, "-f" in refused.output) == (2, True)
    assert "reproduced 1 of 1" in spotdrill("replay", "--repeat", 1, "-f", file).output


def test_nothing_to_replay(spotdrill, testbed):
    assert "holds no history" in spotdrill("replay").output
    testbed()
    spotdrill("run", "clean")
    refused = spotdrill("replay")
    assert (refused.status, "Nothing failed" in refused.output) == (2, True)


def test_scenario_that_fails_once_in_five_fails_with_its_rate(spotdrill, testbed):
    testbed("drops-once")
    outcome = spotdrill("run", "clean", "kill-received", "--repeat", 5)
    scenario = outcome.scenario("kill-received")
    assert (outcome.status, outcome.verdicts) == (1, {"clean": "pass", "kill-received": "fail"})
    assert (scenario["failed_runs"], scenario["runs"]) == (1, 5)
    assert "kill-received failed in 1 of 5 runs" in outcome.output
    assert spotdrill("check", f"{scenario['folder']}/history.jsonl").status == 1
    for folder in ("spotdrill-out", "spotdrill-out/kill-received"):
        assert "failed 1 of 5" in spotdrill("check", folder).output
    assert spotdrill("run", "kill-received").status == 0
    assert spotdrill("check", "spotdrill-out/kill-received").status == 0  # the earlier repeats are gone
