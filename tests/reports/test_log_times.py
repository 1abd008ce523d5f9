"""The times of log lines, and the calls that a history keeps for its readers."""

from contextlib import closing
from types import SimpleNamespace

import pytest

from spotdrill.driver import scenario_folder
from spotdrill.errors import SpecError
from spotdrill.history.log_times import LogTimes, Stamp, read_stamps
from tests.reports.histories import write_history
from tests.run.workers import run_steps, write_testbed


def test_a_stamp_is_saved_only_when_the_time_or_the_history_has_moved(tmp_path):
    journal = SimpleNamespace(count=1, clock=SimpleNamespace(now=lambda: 2.0))
    with closing(LogTimes(tmp_path, journal)) as times:
        times.note("a", "one\ntwo\n")
        times.note("a", "three\n")
        times.note("b", "one\n")
        journal.count = 5
        times.note("a", "four\n")
        journal.clock.now = lambda: 3.0
        times.note("a", "five\n")

    assert read_stamps(tmp_path) == {
        "a": [Stamp("a", 1, 2, 1), Stamp("a", 4, 2, 5), Stamp("a", 5, 3, 5)],
        "b": [Stamp("b", 1, 2, 1)],
    }


@pytest.mark.parametrize("content", ["", '["work', '["worker-1",1,1e-6,3]\n["wor'])
def test_the_next_run_clears_them_however_they_were_cut_short(tmp_path, content):
    (write_history(tmp_path / "run", []) / "logs/times.jsonl").write_text(content)
    scenario_folder.prepare(tmp_path / "run")
    assert list((tmp_path / "run/logs").iterdir()) == []


def test_a_users_file_of_that_name_is_kept(tmp_path):
    (mine := write_history(tmp_path / "run", []) / "logs/times.jsonl").write_text('["lunch", "12:30"]\n')
    with pytest.raises(SpecError, match=r"times\.jsonl is in the way"):
        scenario_folder.prepare(tmp_path / "run")
    assert mine.exists()


def test_a_disturbed_run_keeps_its_calls_and_says_where_it_stops(spotdrill):
    code = "serve(lambda message: ([sqs('GetQueueAttributes') for _ in range(2000)], handle(message, 0)))"
    write_testbed(spotdrill, code, jobs={"count": 1, "max_duration": "5m"})

    outcome = run_steps(spotdrill, {"do": {"drought": {"for": 1}}})

    kinds = [event["event"] for event in outcome.events("steps") if event["event"].startswith("call")]
    assert kinds == ["called"] * 2000 + ["calls-omitted"]
