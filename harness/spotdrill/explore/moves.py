"""Which faults are tried where. Each is one that a correct worker survives."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from spotdrill.explore.boundaries import Boundary
from spotdrill.explore.calls import trials_of_jobs
from spotdrill.explore.learning import slot_of
from spotdrill.explore.trial import StepData, Trial, send_of
from spotdrill.history.store import History
from spotdrill.spec.scenario import Phase, Point
from spotdrill.spec.testbed import Testbed

# `first`: one fault. `second`: a fault at a call that only a first fault brings out. `pair`: any other two.
Tier = Literal["first", "second", "pair"]

_MOST_JOBS = 12  # one more than it takes to fill a batch of ten and go on
_STOPS = ("interrupt", "kill")
_AFTER_IT_APPLIES = ("written", "deleted")
_REQUIRED_ARRIVALS: dict[Phase, int] = {"draining": 2, "redelivered": 1, "fresh": 0}  # later ones are sampled
_WRITE_ERRORS = {"write-refused": {"write-error": {"status": 400}}, "write-error": {"write-error": {"status": 500}}}
_SQS_CALLS: dict[Point, str] = {"received": "receive", "deleting": "delete", "extending": "visibility"}
_POINTS: tuple[Point, ...] = get_args(Point)
_FAULTS = (*_STOPS, *_WRITE_ERRORS, "desired-stopped", "redeliver", "500", "reply-lost")


@dataclass(frozen=True)
class Move:
    trial: Trial
    tier: Tier
    boundary: str | None = None  # its label
    rank: int = 0  # the lowest goes first
    slot: int = 0  # chooses its shard. It never depends on what a run showed, so shards agree on it
    novelty: tuple[object, ...] = ()  # second faults with the same are equivalent
    seconds: float = 0  # how long its first fault alone took


def undisturbed(testbed: Testbed) -> list[Trial]:
    """`clean`, and one job with a task to spare: only a rival shows a lease that lapsed too soon."""
    clean = Trial("clean", (), min(testbed.jobs.count, _MOST_JOBS))
    service = testbed.services[testbed.main_service]
    if service.scaling or testbed.jobs.every:
        return [clean]
    return [clean, Trial("rival", ({"at": "steady", "do": "send"},), 1, max(2, service.desired_count))]


def standing_moves(clean: Trial) -> Iterator[Move]:
    """What no undisturbed run shows: an empty queue, a job that outlasts the drain, and one that cannot be done."""
    interrupt, send = {"at": "polling", "do": "interrupt"}, {"do": "send"}
    scripts: dict[str, tuple[StepData, ...]] = {
        "interrupt-polling": (interrupt,),
        "kill-polling": ({"at": "polling", "do": "kill"},),
        "interrupt-idle": (interrupt, {"at": "stopped", "do": "send"}),
        "interrupt-polling-late": ({"at": "received", "do": "interrupt", "hold": "3s"},),
        "interrupt-polling-after-work": (send, interrupt, {"do": {"send": {"count": 1}}}),
        "desired-stopped-polling": ({"at": "polling", "do": "desired-stopped"},),
    }
    for slot, (name, steps) in enumerate(scripts.items()):
        yield Move(replace(clean, name=name, steps=steps), "first", "polling", slot=slot)
    stuck = ({"do": {"send": {"kind": "stuck"}}}, {"at": "working", "do": "interrupt"})
    yield Move(Trial("interrupt-stuck", stuck, 1, needs=("stuck",)), "first", "working", rank=-1, slot=6)
    yield Move(Trial("interrupt-only-job", stuck[1:], 1), "first", "working", slot=7)
    poison = ({"do": {"send": {"count": 1, "kind": "poison"}}}, send)
    yield Move(replace(clean, name="poison", steps=poison, needs=("poison",)), "first", rank=-1, slot=8)


def call_moves(clean: Trial, history: History, testbed: Testbed) -> Iterator[Move]:
    """What the standard suite learns, but for the stops at `received`, which are among the first moves."""
    for trial in trials_of_jobs(history, testbed, clean.jobs):
        if (point := trial.steps[0].get("at", "calling")) != "received":
            yield Move(trial, "first", point, -1 if point == "calling" else 0, slot_of(trial.name))


def first_moves(base: Trial, boundaries: list[Boundary], testbed: Testbed) -> Iterator[Move]:
    is_rival = base.tasks is not None
    for boundary in boundaries:
        point, is_first = boundary.point, boundary.nth == 1
        if boundary.phase != "fresh" or point == "polling":
            continue
        # The jobs after the next one change nothing that comes before the fault.
        trial = replace(base, jobs=min(base.jobs, max(boundary.jobs_taken, 1) + 1))
        for fault in _rival_faults(boundary) if is_rival else _first_faults(boundary):
            name = "-".join(filter(None, ("rival" if is_rival else "", _name(fault, boundary))))
            slot = 2 * _POINTS.index(point) + _FAULTS.index(fault)
            rank = (
                -1 if fault in _WRITE_ERRORS else int(is_rival) if is_first else 2
            )  # a failed write is slow to settle
            yield Move(_with_fault(trial, name, fault, boundary, testbed), "first", point, rank, slot)


def later_moves(parent: Trial, boundaries: list[Boundary], testbed: Testbed, seconds: float) -> Iterator[Move]:
    """Second faults. `boundaries` are those that came after the parent's fault."""
    if send_of(parent.steps[-1]) is not None:
        return  # a further step would wait for the send, and the calls were counted from before it
    for boundary in boundaries:
        if boundary.point == "working" and boundary.is_done:
            continue  # a step lands there only on a job that is not done
        is_draining = boundary.phase == "draining"
        # A job that is already done cannot be lost, so it must not stand for one that is not.
        is_new = boundary.nth <= _REQUIRED_ARRIVALS[boundary.phase] and not boundary.is_repeat and not parent.tasks
        writes = ("write-refused",) if boundary.point == "writing" else ()
        for fault in ("kill", *writes) if is_draining else _stops(boundary):
            name = f"{parent.name}+{_name(fault, boundary)}"
            trial = _with_fault(parent, name, fault, boundary, testbed, phased=True)
            novelty = (fault, boundary.label, boundary.nth, is_draining and boundary.is_done)
            yield Move(trial, "second" if is_new else "pair", boundary.label, 1, 0, novelty, seconds)


def _stops(boundary: Boundary) -> tuple[str, ...]:
    """A signal finds the task waiting on the same call just before it applies and just after, so one will do."""
    return ("kill",) if boundary.point in _AFTER_IT_APPLIES else _STOPS


def _rival_faults(boundary: Boundary) -> Iterator[str]:
    """A rival matters while the task still holds the job."""
    if boundary.point == "extending" or (boundary.nth == 1 and boundary.point not in ("starting", *_AFTER_IT_APPLIES)):
        yield "interrupt"
    if (boundary.point, boundary.nth) == ("working", 1):
        yield "kill"


def _first_faults(boundary: Boundary) -> Iterator[str]:
    yield from _stops(boundary)
    if boundary.nth > 1:
        yield from ("write-refused",) if boundary.point == "writing" else ()
        return
    extras = {"writing": "write-error", "working": "desired-stopped", "deleted": "redeliver"}
    if boundary.point in extras:
        yield extras[boundary.point]
    if boundary.point in _SQS_CALLS:  # once each, which an SDK's default retries absorb
        yield "500"
    if boundary.point == "received":
        yield "reply-lost"


def _name(fault: str, boundary: Boundary) -> str:
    phase = "" if boundary.phase == "fresh" else f"-{boundary.phase}"
    prefix = "sqs-" if fault == "500" else ""
    return f"{prefix}{fault}-{boundary.point}{phase}" + (f"-{boundary.nth}" if boundary.nth > 1 else "")


def _with_fault(
    trial: Trial, name: str, fault: str, boundary: Boundary, testbed: Testbed, phased: bool = False
) -> Trial:
    step: dict[str, Any] = {"at": boundary.point}
    step |= {"when": boundary.phase} if phased else {}
    step |= {"nth": boundary.nth} if boundary.nth > 1 else {}
    step["do"] = _WRITE_ERRORS.get(fault, fault)
    if fault in ("500", "reply-lost"):  # these spoil a call before it comes to any point
        step = {"do": {"sqs-error": {"kind": fault, "on": _SQS_CALLS[boundary.point]}}}
    if fault in _WRITE_ERRORS:  # a worker may answer a failed write by exiting, so long as it loses nothing
        trial = replace(trial, allow=tuple(dict.fromkeys((*testbed.allow, "crashed"))))
    needs = (*trial.needs, "standard-queue") if fault == "redeliver" else trial.needs
    return replace(trial, name=name, steps=(*trial.steps, step), needs=needs)
