"""The grid says that a fault was tried at a call only if it landed there."""

import pytest

from spotdrill.checks.result import ScenarioResult
from spotdrill.history import events
from spotdrill.report import terminal
from spotdrill.report.digest import Digest
from spotdrill.report.markdown import markdown
from tests.reports.histories import write_history

RECEIVE, GET, PUT, DELETE = (
    "sqs:ReceiveMessage/jobs",
    "s3:GetObject/out",
    "s3:PutObject/out",
    "sqs:DeleteMessageBatch/jobs",
)
CALLS = [
    events.Called(0, "worker-1", RECEIVE),
    events.Called(0, "worker-1", GET),
    events.Called(0, "worker-1", PUT),
    events.Wrote(0, "worker-1", "s3", "out", (), "applied"),
    events.Called(0, "worker-1", DELETE, is_batch=True),
]


@pytest.fixture
def ran(tmp_path):
    def scenario(name, *steps, verdict="pass", lands=True, calls=CALLS):
        fired = [events.FaultFired(0, step, "any") for step in range(len(steps) if lands else 0)]
        folder = write_history(tmp_path / name, [*calls, *fired], {"steps": steps})
        return ScenarioResult(name, verdict, folder=str(folder))

    return scenario


def digest_of(*scenarios):
    return Digest("pass", scenarios, lambda _: "")


def tried(*scenarios):
    grid = digest_of(*scenarios).grid
    cells = (
        (row, column, cell)
        for row, cells in (grid.rows | {None: grid.others}).items()
        for column, cell in cells.items()
    )
    return {(row, column): f"{cell.state} {cell.score}" for row, column, cell in cells if cell.attempts}


@pytest.mark.parametrize(
    ("step", "row", "column"),
    [
        ({"at": "polling", "do": "interrupt"}, RECEIVE, "SIGTERM"),
        ({"at": "deleted", "do": "kill"}, DELETE, "SIGKILL"),
        ({"at": "written", "do": "kill"}, PUT, "SIGKILL"),
        ({"at": "working", "do": "desired-stopped"}, "In the middle of a job", "SIGTERM"),
        ({"at": "called", "call": GET, "do": "kill"}, GET, "SIGKILL"),
        ({"at": "releasing", "do": "kill"}, "sqs:ChangeMessageVisibility", "SIGKILL"),
        ({"do": {"call-error": {"call": "s3:PutObject", "kind": "late"}}}, PUT, "Late reply"),
        ({"do": {"call-error": "s3"}}, "s3", "Refused"),  # which may have hit either of two calls
        ({"do": {"sqs-error": {"kind": "partial-batch", "on": "delete"}}}, DELETE, "Partly fails"),
        ({"do": {"sqs-error": "reply-lost"}}, "Any call to SQS", "Reply lost"),
        ({"do": "write-error"}, PUT, "Refused"),
    ],
)
def test_a_step_has_one_cell(ran, step, row, column):
    assert tried(ran("one", step)) == {(row, column): "pass 1"}


def test_a_cell_shows_the_worst_of_its_scenarios(ran):
    step = {"at": "received", "do": "kill"}
    scenarios = ran("a", step), ran("b", step, verdict="fail"), ran("c", step, verdict="inconclusive")
    assert tried(*scenarios) == {(RECEIVE, "SIGKILL"): "fail 1/3"}


def test_a_fault_that_never_landed_is_not_a_pass(ran):
    assert tried(ran("idle", {"at": "deleting", "do": "kill"}, lands=False)) == {(DELETE, "SIGKILL"): "skipped 1"}


def test_a_failure_in_a_drain_is_not_blamed_on_the_interruption(ran):
    steps = {"at": "received", "do": "interrupt"}, {"at": "called", "call": PUT, "when": "draining", "do": "kill"}
    assert tried(ran("drain", *steps, verdict="fail")) == {(PUT, "SIGKILL"): "fail 1"}


def test_faults_that_aim_at_no_call_stand_apart(ran):
    drought = ran("dry", {"do": "drought"})
    assert digest_of(drought).grid is None
    poison = ran("poison", {"do": {"send": {"kind": "poison"}}}, {"at": "starting", "do": "kill"}, verdict="skipped")
    assert tried(drought, poison) == {
        ("While it starts", "SIGKILL"): "skipped 1",
        (None, "drought"): "pass 1",
        (None, "poison"): "skipped 1",
    }


def test_a_pass_shows_its_grid_in_the_terminal_and_the_summary(ran):
    digest = digest_of(ran("killed", {"at": "deleted", "do": "kill"}))

    assert list(terminal.conclusion(digest, None, None))[1:9] == [
        "Scenarios passed (-: not tried)  SIGTERM  SIGKILL  Refused  Partly fails  Late reply  Reply lost",
        "  While it starts                      -        -",
        "  sqs:ReceiveMessage/jobs              -        -        -                         -           -",
        "  In the middle of a job               -        -",
        "  s3:GetObject/out                     -        -        -                         -           -",
        "  s3:PutObject/out                     -        -        -                         -           -",
        "  sqs:DeleteMessageBatch/jobs          -        1        -             -           -           -",
        "  Other faults: deploy -, drought -, redeliver -, poison -",
    ]
    assert f"| ` {DELETE} ` | not tried | ✅ 1 | not tried |" in markdown(digest)
