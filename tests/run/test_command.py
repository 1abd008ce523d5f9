"""Bad files and flags, the saved results, and `list` and `check`."""

import os
import pty
import subprocess
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spotdrill.load.suite import QUICK, STANDARD
from spotdrill.spec.values import format_duration, parse_duration
from tests.run.workers import write_testbed
from tests.support import SPOTDRILL

WORKER = "worker:\n  command: touch started\n"


@pytest.mark.parametrize(
    ("testbed", "message"),
    [
        (
            WORKER + "  stop_timeout: 150s\n",
            "spotdrill.yaml:3: worker.stop_timeout is 150s, but Fargate allows 2s to 120s.",
        ),
        (
            WORKER + "queue:\n  visibilty_timeout: 9\n",
            "spotdrill.yaml:4: queue.visibilty_timeout is not a setting. Use `visibility_timeout`",
        ),
        (WORKER + "jobs:\n  body: hello\n", "spotdrill.yaml:4: jobs.body does not hold ${job.id}"),
        (WORKER + "done:\n  log: '('\n", "spotdrill.yaml:4: done.log is not a regular expression"),
        (
            WORKER + "  env: {A: '${queue.uri}'}\n",
            "spotdrill.yaml:3: worker.env.A uses ${queue.uri}, which is not known here. Use `queue.url`",
        ),
        (WORKER + "  env: {A: '${env.AWS_SECRET_ACCESS_KEY}'}\n", "real AWS credentials never reach a task"),
        ("worker:\n  command: a && b\n", "spotdrill.yaml:2: worker.command holds `&&`"),
        ("worker: [\n", "spotdrill.yaml:2: is not valid YAML"),
    ],
)
def test_bad_testbed_is_one_message_before_anything_starts(spotdrill, testbed, message):
    spotdrill.write("spotdrill.yaml", testbed)
    outcome = spotdrill("run")
    assert (outcome.status, message in outcome.output, outcome.output.count("\n")) == (2, True, 1)
    assert [path.name for path in spotdrill.folder.iterdir()] == ["spotdrill.yaml"]


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        ("steps:\n  - {at: delete, do: kill}\n", "s.yaml:2: steps[0].at is 'delete'. Use `deleted`"),
        ("steps:\n  - {at: deleted, do: kil}\n", "s.yaml:2: steps[0].do is 'kil', which is not a fault. Use `kill`"),
        ("steps:\n  - do: {kill: {zone: q}}\n", "s.yaml:2: steps[0].do.kill names the zone 'q'"),
        ("description: x\nworker: {stop_timeout: 1s}\n", "s.yaml:2: worker.stop_timeout is 1s"),
    ],
)
def test_bad_scenario_stops_the_good_ones_too(spotdrill, scenario, message):
    spotdrill.write("spotdrill.yaml", WORKER)
    spotdrill.write("s.yaml", scenario)
    outcome = spotdrill("run", "clean", "s.yaml")
    assert (outcome.status, message in outcome.output, spotdrill.out.exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["kill-delete"], "Use `kill-deleted`"),
        (["--quik"], "--quick"),
        (["-f", "none.yaml"], "none.yaml: cannot be read"),
    ],
)
def test_bad_flag(spotdrill, args, message):
    spotdrill.write("spotdrill.yaml", WORKER)
    outcome = spotdrill("run", *args)
    assert (outcome.status, message in outcome.output) == (2, True)


def test_results_are_saved_and_check_judges_them_the_same(spotdrill):
    write_testbed(spotdrill, 'serve(lambda it: [delete(it), print("stored", job(it))])')
    outcome = spotdrill("run", "clean", "kill-deleted", "poison")
    assert outcome.verdicts == {"clean": "pass", "kill-deleted": "fail", "poison": "skipped"}
    assert (outcome.status, outcome.result["version"], outcome.result["verdict"]) == (1, 1, "fail")
    failed = outcome.scenario("kill-deleted")
    assert failed["clock_seconds"] > 30 > 0 < failed["wall_seconds"]
    assert failed["findings"][0]["jobs"] == [outcome.events("kill-deleted", "job-sent")[0]["job"]]
    assert "worker-1 dies of SIGKILL" in outcome.output
    cases = ElementTree.parse(outcome.out / "junit.xml").iter("testcase")
    assert [[child.tag for child in case] for case in cases] == [[], ["failure"], ["skipped"]]
    assert {path.name for path in (outcome.out / "clean").iterdir()} >= {"testbed.yaml", "scenario.yaml", "logs"}

    (spotdrill.folder / "worker.py").unlink()
    again = spotdrill("check", outcome.out)
    assert (again.status, failed["findings"][0]["what"] in again.output) == (1, True)
    assert spotdrill("check", outcome.out / "clean/history.jsonl").status == 0


def test_run_in_which_all_is_skipped_is_no_pass(spotdrill):
    write_testbed(spotdrill)
    outcome = spotdrill("run", "poison")
    assert (outcome.status, "`jobs.poison`" in outcome.output) == (3, True)


def test_terminal_shows_live_progress(spotdrill):
    write_testbed(spotdrill, "serve()\nwhile time.process_time() < 1: pass  # a drain that only waits is skipped")
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen(
        [*SPOTDRILL, "run", "interrupt-idle"], cwd=spotdrill.folder, stdout=theirs, env=env
    ) as process:
        shown = b""
        while b"Results are in" not in shown:
            shown += os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    assert (process.returncode, b"worker-1 is draining" in shown) == (0, True)


def test_list_names_the_suite(spotdrill):
    rows = [line.split()[:2] for line in spotdrill("list").output.splitlines()]
    assert rows[: len(STANDARD)] == [[name, "quick" if name in QUICK else "standard"] for name in STANDARD]


@given(st.integers(0, 10**8))
def test_whole_seconds_read_back_as_they_are_shown(seconds):
    assert parse_duration(format_duration(seconds)) == parse_duration(str(seconds)) == seconds


@given(st.integers(0, 99), st.integers(0, 99), st.integers(0, 99), st.sampled_from(["", " "]))
def test_parts_of_a_duration_add_up(hours, minutes, seconds, gap):
    assert parse_duration(f"{hours}h{gap}{minutes}m{gap}{seconds}{gap}s") == 3600 * hours + 60 * minutes + seconds


@pytest.mark.parametrize("value", ["", "-1", -1, "1x", "m", "1m30", True, None, float("inf"), float("nan"), [1]])
def test_what_is_not_a_duration(value):
    with pytest.raises(ValueError, match="not a duration"):
        parse_duration(value)
