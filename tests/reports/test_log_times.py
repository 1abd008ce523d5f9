"""The times of log lines, and the calls that a history keeps for its readers."""

from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from spotdrill.api import Testbed
from spotdrill.driver import hooks, scenario_folder
from spotdrill.errors import SpecError
from spotdrill.history.log_times import LogTimes, Stamp, read_stamps
from tests.api.beds import bed
from tests.reports.histories import write_history
from tests.support import read_events


def test_a_stamp_is_saved_only_when_the_time_or_the_history_has_moved(tmp_path):
    journal = SimpleNamespace(count=1, clock=SimpleNamespace(now=lambda: 2.0))
    with closing(LogTimes(tmp_path, journal)) as times:
        times.note("early", "ready\n")
        times.has_begun = True
        times.note("a", "one\ntwo\n")
        times.note("a", "three\n")
        times.note("b", "one\n")
        journal.count = 5
        times.note("a", "four\n")
        journal.clock.now = lambda: 3.0
        times.note("a", "five\n")

    assert read_stamps(tmp_path) == {
        "early": [Stamp("early", 1, 0, 1)],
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


def test_a_disturbed_run_keeps_its_calls_and_says_where_it_stops(tmp_path, monkeypatch):
    monkeypatch.setattr(hooks, "_KEPT_FOR_READERS", 2)

    result = Testbed(bed(seconds=0), out=tmp_path).run({"steps": [{"do": {"drought": {"for": 1}}}]})

    history = read_events(Path(result.scenarios[0].folder, "history.jsonl"))
    calls = [event.get("call", event["event"]) for event in history if event["event"].startswith("call")]
    assert calls == ["sqs:ReceiveMessage/jobs", "sqs:DeleteMessage/jobs", "calls-omitted"]


def test_a_dependencys_lines_have_the_times_at_which_it_printed_them(tmp_path):
    code = "import socket, time; port = socket.create_server(('127.0.0.1', ${port})); print('ready'); time.sleep(40)"
    ticker = {"command": ["${python}", "-uc", f"{code}; print('later'); time.sleep(999)"]}
    testbed = Testbed(bed(seconds=0) | {"dependencies": {"ticker": ticker}}, out=tmp_path)

    logs = Path(testbed.run({"duration": 90}).scenarios[0].folder, "logs")

    stamps = read_stamps(logs)["dependency-ticker"]
    assert (logs / "dependency-ticker.log").read_text() == "ready\nlater\n"
    assert (stamps[0].t, stamps[-1].line) == (0, 2)
    assert 0 < stamps[-1].t < 45  # its 40 seconds began during the set-up
