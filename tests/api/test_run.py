"""Running whole scenarios from Python."""

import asyncio
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from spotdrill.api import DrillFailed, SpecError, Testbed
from tests.api.beds import bed
from tests.support import read_events, wait_until


def test_bundled_saved_and_inline_scenarios_run_together(spotdrill):
    saved = spotdrill.write("mine.yaml", {"steps": [{"at": "received", "do": "kill"}]})
    testbed = Testbed(spotdrill.write("spotdrill.yaml", bed("deletes-first")), out=spotdrill.out)

    result = testbed.run("clean", saved, {"steps": [{"at": "deleted", "do": "kill"}]}, {}, check=False)

    verdicts = {it.name: it.verdict for it in result.scenarios}
    assert verdicts == {"clean": "pass", "mine": "pass", "inline": "fail", "inline-2": "pass"}
    assert (bool(result), result.failures, repr(result)) == (False, {"lost"}, "<Result fail lost>")
    assert (result.folder / "report.html").is_file()
    assert spotdrill("check", result.folder).status == 1
    with pytest.raises(DrillFailed, match=r"(?s)delete-before-work.*dies of SIGKILL.*spotdrill replay \S+/inline"):
        result.check()


def test_a_run_that_proves_nothing_raises(tmp_path):
    testbed = Testbed(bed(), out=tmp_path)
    with pytest.raises(DrillFailed, match="never landed"):
        testbed.run({"steps": [{"at": "extending", "do": "kill"}]})
    with pytest.raises(DrillFailed, match=r"needs a `jobs\.poison` body"):
        testbed.run("poison")
    assert [it.folder.name for it in testbed.results] == ["run-1", "run-2"]


def test_it_runs_inside_an_event_loop(tmp_path):
    async def a_test():
        settings = bed()
        settings["worker"]["command"][0] = Path(sys.executable)
        return Testbed(settings, out=tmp_path, seed=7).run("kill-received", repeat=2)

    result = asyncio.run(a_test())
    assert (bool(result), result.seed, result["kill-received"].runs) == (True, 7, 2)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Testbed("absent.yaml").run(), "absent.yaml: cannot be read"),
        (lambda: Testbed(bed()).run("kill-wroking"), "Use `kill-working`"),
        (lambda: Testbed(bed()).run({"step": []}), "Use `steps`"),
        (lambda: Testbed(bed()).run("clean", repeat=0), "1 or more"),
        (lambda: Testbed(bed(), runtime="podman"), "Use `process` or `docker`"),
        (lambda: Testbed(bed(), out=__file__).run("clean"), "cannot be written"),
        (lambda: Testbed(bed()).start({"steps": []}).__enter__(), "Give a whole scenario to `run`"),
    ],
)
def test_bad_input_is_refused_before_anything_starts(attempt, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SpecError, match=message):
        attempt()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "call"),
    [("clean", "testbed.run('clean')"), ("step-by-step", "with testbed.start() as live: live.send()")],
)
def test_ctrl_c_ends_every_process_in_order(tmp_path, name, call):
    settings = bed(seconds=600) | {"jobs": {"max_duration": "1h"}}
    program = f"from spotdrill.api import Testbed\ntestbed = Testbed({settings!r})\n{call}"
    history = tmp_path / "spotdrill-out/run-1" / name / "history.jsonl"
    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_until(lambda: read_events(history, "replied"))
            started = psutil.Process(process.pid).children(recursive=True)
            process.send_signal(signal.SIGINT)
            assert process.communicate()[1].endswith("KeyboardInterrupt\n")
        finally:
            process.kill()
    assert started
    assert not [it for it in started if it.is_running() and it.status() != psutil.STATUS_ZOMBIE]
    assert [it["reason"] for it in read_events(history, "ended")] == ["cancelled"]
