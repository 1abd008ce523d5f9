"""The distinct calls that a history shows, and the faults to try at each. A correct worker survives them all."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from spotdrill.explore.trial import StepData, Trial
from spotdrill.history import events
from spotdrill.history.ledger import Job, Ledger
from spotdrill.history.store import History
from spotdrill.spec.testbed import Testbed

_MOST_SHAPES = 4  # of one name; beyond these, a shape is most likely data
_LATE_SECONDS = 3
_LATER_DELIVERY = 3
_RECEIVE = "sqs:ReceiveMessage"
_READS = ("Get", "BatchGet", "TransactGet", "Head", "List", "Describe", "Query", "Scan", "GET", "HEAD", "SELECT")


@dataclass(frozen=True)
class Sighting:
    """The `nth` call of its name in a run, counted as a step counts it."""

    called: events.Called
    nth: int
    jobs: frozenset[Job]  # that it names
    deletes: int  # that came before it

    @property
    def action(self) -> str:
        return self.called.call.partition(":")[2].partition("/")[0]


def trials_of_jobs(clean: History, testbed: Testbed, jobs: int) -> Iterator[Trial]:
    """From an undisturbed run of this many jobs."""
    ledger, sightings = _sightings(clean)
    if not ledger.leases:
        return
    times_seen = Counter(sighting.called.call for sighting in sightings)
    lease = min(lease.received.until - lease.received.t for lease in ledger.leases.values())
    delay = round(min(_LATE_SECONDS, lease / 3), 1)  # a lease that the delay alone used up would show nothing
    for sighting in _distinct(sightings):
        # One that not every job makes may come from a timer, and may not come again.
        extra = {"optional": True} if times_seen[sighting.called.call] < len(ledger.jobs) else {}
        for verb, description, step in _faults(sighting, delay):
            label = _label(sighting.called.call, testbed) + (f"-{sighting.nth}" if sighting.nth > 1 else "")
            yield Trial(f"{verb}-{label}", (step | extra,), jobs, description=description)
    refusal = {"do": {"call-error": {"call": _RECEIVE, "nth": 2}}, "optional": True}
    yield Trial("refuse-ReceiveMessage", (refusal,), jobs, description="A receive is refused.")
    deliveries = min(_LATER_DELIVERY, len({lease.reply for lease in ledger.leases.values() if lease.delivered_at}))
    if deliveries > 1:
        step = {"at": "received", "nth": deliveries, "do": "interrupt", "optional": True}
        description = "SIGTERM comes with a later job, when the worker may have finished work in a buffer."
        yield Trial(f"interrupt-received-{deliveries}", (step,), jobs, description=description)


def trials_of_a_drain(interrupted: History, first_step: StepData, testbed: Testbed, jobs: int) -> Iterator[Trial]:
    """From a run whose one step was an interruption: the task dies after the first of each call in its drain."""
    calls = (event for event in interrupted.events if isinstance(event, events.Called))
    names = dict.fromkeys(called.call for called in calls if called.is_draining)
    for name in (name for name in names if not name.startswith(_RECEIVE)):
        kill = {"at": "called", "call": name, "when": "draining", "do": "kill", "optional": True}
        description = f"A task dies in its drain, just after {name} applies."
        yield Trial(f"kill-{_label(name, testbed)}-draining", (first_step, kill), jobs, description=description)


def _sightings(history: History) -> tuple[Ledger, list[Sighting]]:
    """Calls before the first delivery are start-up, and no part of a job."""
    ledger, counts, deletes, found = Ledger(), Counter[str](), 0, []
    for event in history.events:
        ledger.apply(event)
        deletes += isinstance(event, events.Deleted)
        if isinstance(event, events.Called) and not event.call.startswith(_RECEIVE):
            counts[event.call] += 1
            if ledger.task(event.task).leases:
                jobs = frozenset(ledger.job_of[id] for id in event.ids if id in ledger.job_of)
                found.append(Sighting(event, counts[event.call], jobs, deletes))
    return ledger, found


def _distinct(sightings: list[Sighting]) -> Iterator[Sighting]:
    """Of each name and shape: the first, the last for that same job, and the first that is a batch."""
    by_name: dict[str, dict[int, list[Sighting]]] = {}
    for sighting in sightings:
        by_name.setdefault(sighting.called.call, {}).setdefault(sighting.called.shape, []).append(sighting)
    for shapes in by_name.values():
        for alike in list(shapes.values())[:_MOST_SHAPES]:
            first = alike[0]
            last = next(other for other in reversed(alike) if _is_for_one_job(first, other))
            batch = next((other for other in alike if other.called.is_batch), first)
            yield from dict.fromkeys((first, batch, last))


def _is_for_one_job(first: Sighting, other: Sighting) -> bool:
    return not first.jobs.isdisjoint(other.jobs) if first.jobs else first.deletes == other.deletes


def _faults(sighting: Sighting, delay: float) -> Iterator[tuple[str, str, StepData]]:
    name = sighting.called.call
    aim = {"call": name} | ({"nth": sighting.nth} if sighting.nth > 1 else {})
    which = name + (f" (call {sighting.nth})" if sighting.nth > 1 else "")

    def spoil(kind: str, **settings: float) -> StepData:
        return {"do": {"call-error": aim | {"kind": kind} | settings}}

    is_delete = name.startswith("sqs:DeleteMessage")
    if not (is_delete and sighting.nth == 1):  # which `kill-deleted` tries
        yield "kill", f"A task dies just after {which} applies.", {"at": "called", **aim, "do": "kill"}
    if not is_delete:
        yield "interrupt", f"SIGTERM comes while {which} is on its way.", {"at": "calling", **aim, "do": "interrupt"}
    yield "refuse", f"{which} is refused, and so are its retries.", spoil("refused")
    if sighting.called.is_batch:
        yield "partial", f"One entry of {which} fails.", spoil("partial")
    yield "late", f"{which} applies, and its reply comes {delay:g}s late.", spoil("late", delay=delay)
    if not sighting.action.startswith(_READS):
        yield "lose", f"{which} applies, and its reply is lost.", spoil("reply-lost")


def _label(name: str, testbed: Testbed) -> str:
    """For a scenario's name, and so for its folder."""
    call, _, target = name.partition("/")
    service, _, action = call.partition(":")
    is_own_queue = service == "sqs" and testbed.jobs_queue is not None and target == testbed.jobs_queue.sqs_name
    is_method = action.isupper() and service != "http"  # as with any REST service, where only the service tells
    return "-".join(filter(None, (service if is_method else "", action, "" if is_own_queue else target)))
