"""A runaway worker is ended before it harms the machine. Each here stops by itself too, in case that fails."""

import sys
import uuid

import pytest

from spotdrill.tracer import bounds
from spotdrill.tracer.messages import SetBounds
from tests.run.test_breakage import survivors
from tests.run.workers import write_testbed
from tests.support import require

SMALL = {"threads": 50, "memory": 150}
RUNAWAYS = {
    "forks": ("for _ in range(8): os.fork()", "bounds.threads"),
    "threads": ("for _ in range(300): threading.Thread(target=time.sleep, args=[99]).start()", "bounds.threads"),
    "memory": ("kept = b'x' * 300_000_000", "bounds.memory"),
    "memory-of-children": ("os.fork(), os.fork()\n    kept = b'x' * 80_000_000", "bounds.memory"),
    "files": ("for name in range(30): open(f'/tmp/{name}', 'wb').write(bytes(10_000_000))", "bounds.memory"),
}


@pytest.fixture(autouse=True)
def _has_a_tracer():
    require(sys.platform == "linux", "the tracer needs Linux")


@pytest.mark.parametrize("name", RUNAWAYS)
def test_runaway_is_ended_and_the_run_is_inconclusive(spotdrill, name):
    code, key = RUNAWAYS[name]
    marker = uuid.uuid4().hex
    job = f"def act(message):\n    {code}\n    while True: pass\nserve(act)"
    write_testbed(spotdrill, job, worker={"env": {"MARKER": marker}}, bounds=SMALL)
    outcome = spotdrill("run", "clean")
    (reason,) = outcome.scenario("clean")["reasons"]
    assert (outcome.status, outcome.findings()) == (3, set())
    assert "worker-1 was ended to protect the machine" in reason
    assert key in reason
    assert survivors(marker) == []


def test_memory_that_forks_share_counts_once(spotdrill):
    code = """
    kept = b'x' * 60_000_000
    for _ in range(5):
        if not os.fork():
            time.sleep(9999)
    def act(message):
        began = time.process_time()
        while time.process_time() < began + 0.3: pass
        handle(message)
    serve(act)
    """
    write_testbed(spotdrill, code, bounds=SMALL, jobs={"count": 1})
    assert spotdrill("run", "clean").status == 0


@pytest.mark.parametrize(("held", "left", "bound"), [(2000, 500, "machine"), (2000, 9000, ""), (100, 500, "")])
def test_only_a_large_task_is_ended_when_the_machine_runs_short(monkeypatch, held, left, bound):
    monkeypatch.setattr(bounds, "_bytes_in", lambda _, name: {"MemTotal": 16_000, "MemAvailable": left}[name])
    assert bounds.Bounds(None)._broken_by(SetBounds(10, 4000), held) == bound
