"""A pass must be earned: the reasons why a history proves too little."""

from collections.abc import Iterator

from spotdrill.checks.claims import work_after_a_claim
from spotdrill.checks.delivery import lacks_evidence, unfinished
from spotdrill.checks.expectations import broken_expectations, stalled_deployments
from spotdrill.checks.handlers import handler_doubts
from spotdrill.checks.problem import Record
from spotdrill.checks.scaling import blind_spots, could_scaling_break_a_pass
from spotdrill.history import events
from spotdrill.history.ledger import Job

NO_DONE = "The testbed has no `done:`, so loss cannot be judged."
NO_EVIDENCE = "`done` matched nothing, so finished work cannot be told from lost work."


def doubts(record: Record) -> Iterator[str]:
    ledger, ended = record.ledger, record.ended
    if ended is None:
        yield "The history was cut short."
        return
    if not record.ran_its_course:
        yield ended.detail
        return
    for miss in ledger.missed:
        which = f"Step {miss.step + 1} ({miss.fault})" if miss.step >= 0 else f"`{miss.fault}`"
        yield f"{which} never landed: {miss.reason}."
    landed = {it.step for it in ledger.faults} | {it.step for it in ledger.missed}
    if not ledger.missed and any(n not in landed for n, it in enumerate(record.scenario.steps) if not it.do.send):
        yield "The history does not show every step of the scenario."
    for task in ledger.tasks.values():
        if task.gave_up and task.ended and task.ended.by == "itself" and task.noticed_at is None:
            yield f"{task.name} timed out while held at `{task.gave_up.point}`, and exited. That is not its fault."
    if not any(task.started for task in ledger.tasks.values()):
        yield "No task ever started."
    for name, expected in record.testbed.expect.alarms.items():
        alarm = record.testbed.alarms[name]
        if expected == "quiet" and ended.t < alarm.period * alarm.needed_breaches:
            yield f"The scenario ended before {name} could have fired. Give it a longer `duration`."
    unknown = list(blind_spots(record.testbed))
    if unknown and (could_scaling_break_a_pass(record.testbed) or any(broken_expectations(record))):
        yield from unknown
    yield from stalled_deployments(record)
    yield from handler_doubts(record)
    if record.testbed.queues:
        yield from _doubts_about_jobs(record, ended)


def _doubts_about_jobs(record: Record, ended: events.Ended) -> Iterator[str]:
    ledger, jobs = record.ledger, record.ledger.jobs.values()
    if not ledger.leases or not jobs:
        yield "No task received a job." if jobs else "No job was sent."
    elif record.testbed.done is None:
        yield NO_DONE
    elif lacks_evidence(record) and any(map(_could_have_shown_evidence, jobs)):
        yield NO_EVIDENCE
    may_be_a_claim = record.testbed.done and "early-evidence" not in record.testbed.allow
    if may_be_a_claim and (later := work_after_a_claim(record)):
        sign = f"printed {later.text!r}" if isinstance(later, events.Mentioned) else f"wrote to {later.target}"
        yield (
            f"`done` seems to match a claim, which would hide a loss: the worker {sign} long after that job counted "
            "as done and was deleted. Point `done` at the end of the work, or set `allow: [early-evidence]`."
        )
    by_hand = (it for it in ledger.messages.values() if it.enqueued.task == "by hand" and it.leases)
    if unknown := sum(not message.jobs for message in by_hand):
        yield f"{unknown} of the messages sent by hand held no id like job-1a2b3c4d, so their loss cannot be judged."
    waiting = [job for job in ledger.undone if job.can_finish]
    if ended.reason == "starved" and waiting:
        yield f"{len(waiting)} jobs were left with no consumer running. A queue that never drained proves nothing."
    if ended.reason == "overdue" and ledger.leases and not any(unfinished(record)):
        yield "The time ran out with messages still in the queue. A queue that never drained proves nothing."
    if "stuck" in record.scenario.needs and any(job.sent.kind == "slow" and job.is_done for job in jobs):
        yield "The slow job finished, so nothing had to be released. Make `jobs.slow` outlast stopTimeout."


def _could_have_shown_evidence(job: Job) -> bool:
    return (job.can_finish and bool(job.leases)) or all(message.gone for message in job.messages)
