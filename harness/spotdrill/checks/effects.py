"""Calls to a stub that must happen once, and happened again: `repeated-effect`."""

from collections import defaultdict
from collections.abc import Iterator

from spotdrill.checks.problem import Cause, Problem, Record
from spotdrill.history.stub_events import Effect

_SHOWN = 4


def repeated_effects(record: Record) -> Iterator[Problem]:
    """Calls are alike if they have one method and path. Those that name no job can only be counted."""
    ledger = record.ledger
    alike = defaultdict[tuple[str, str, int, str | None], dict[object, Effect]](
        dict
    )  # and then by what tells them apart
    for number, effect in enumerate(record.events):
        if isinstance(effect, Effect) and effect.task in ledger.tasks:
            for unit in _units(record, effect):
                alike[effect.stub, effect.method, effect.shape, unit].setdefault(effect.key or number, effect)
    most_unnamed = sum(len(job.units) for job in ledger.jobs.values())
    for (stub, method, _, unit), distinct in alike.items():
        effects = tuple(distinct.values())
        if len(effects) > (1 if unit else most_unnamed):
            jobs = (ledger.job_of[unit],) if unit else tuple(job for job in ledger.jobs.values() if len(job.leases) > 1)
            what = f"{len(effects)} {method} calls to {stub} applied for {unit or f'{most_unnamed} jobs'}"
            yield Problem("repeated-effect", _cause(record, effects), what, jobs, events=effects[:_SHOWN])


def _units(record: Record, effect: Effect) -> list[str | None]:
    """The items that a call names, or else its jobs. A call from before a task's first job is part of none."""
    ledger = record.ledger
    named = [id for id in effect.ids if id in ledger.job_of]
    if items := [id for id in named if ledger.job_of[id].id != id]:
        return [*items]
    leases = ledger.tasks[effect.task].leases
    return [*named] or ([None] if leases and leases[0].received.t <= effect.t else [])


def _cause(record: Record, effects: tuple[Effect, ...]) -> Cause:
    name = record.testbed.stubs[effects[0].stub].idempotency_key
    if all(effect.key for effect in effects):
        text = f"each attempt had an idempotency key of its own, so {effects[0].stub} took it for a new request"
        return Cause(
            "idempotency-key-changes", text, f"Make the {name} from the job's id, so that every attempt shares it."
        )
    text = f"the call was made again with no idempotency key, so {effects[0].stub} could not tell it from a new request"
    fix = f"Send an idempotency key made from the job's id, as {name}. A check of your own leaves a gap for a kill."
    return Cause("no-idempotency-key", text, fix)
