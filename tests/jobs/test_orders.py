"""The bundled example with a database, a lock, an upload and a vendor, and its faulty twins."""

import shutil

import pytest

from tests.cases.prepare import prepare
from tests.support import WORKERS, require

TWINS = {
    "charges-twice": ({"at": "called", "call": "stub", "do": "kill"}, "repeated-effect", "no-idempotency-key"),
    "deletes-after-failed-commit": ({"do": {"call-error": "db:UPDATE"}}, "lost", "error-acknowledged"),
    "locks-for-ever": ({"at": "called", "call": "cache:SET", "do": "kill"}, "dead-lettered", "stale-lock"),
    "fails-at-shutdown": ({"at": "working", "do": "interrupt"}, "forbidden", "shutdown-taken-for-failure"),
}


@pytest.fixture
def run_orders(spotdrill):
    require(shutil.which("psql") and shutil.which("redis-server"), "PostgreSQL or Redis is not installed")
    folder, env = prepare(WORKERS / "orders")

    def run(*steps, command=("worker.py",)):
        scenario = spotdrill.write("steps.yaml", {"steps": list(steps)})
        return spotdrill(
            "run",
            scenario,
            "-f",
            folder / "spotdrill.yaml",
            "--",
            "python3",
            folder / command[0],
            *command[1:],
            env=env,
        )

    return run


def test_correct_worker_gets_through_all_four_faults_in_a_row(run_orders):
    order = ("locks-for-ever", "fails-at-shutdown", "charges-twice", "deletes-after-failed-commit")
    assert run_orders(*(TWINS[twin][0] for twin in order)).status == 0


@pytest.mark.parametrize("twin", TWINS)
def test_twin_fails_with_its_cause(run_orders, twin):
    step, kind, cause = TWINS[twin]
    outcome = run_orders(step, command=("twins.py", twin))
    assert (outcome.status, outcome.findings("fail")) == (1, {(kind, cause)})
