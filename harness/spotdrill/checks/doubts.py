"""A pass must be earned: the reasons why a history proves too little, and what might mend that."""

import json
import re
from collections.abc import Iterator

from spotdrill.checks.expectations import stalled_deployments
from spotdrill.checks.handlers import handler_doubts
from spotdrill.checks.problem import Record
from spotdrill.history import events
from spotdrill.history.ids import ID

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
    elif not ledger.evidence_count and any(job.can_finish or all(it.gone for it in job.messages) for job in jobs):
        yield NO_EVIDENCE
    by_hand = (it for it in ledger.messages.values() if it.enqueued.task == "by hand" and it.leases)
    if unknown := sum(not message.jobs for message in by_hand):
        yield f"{unknown} of the messages sent by hand held no id like job-1a2b3c4d, so their loss cannot be judged."
    waiting = [job for job in ledger.undone if job.can_finish]
    if ended.reason == "starved" and waiting:
        yield f"{len(waiting)} jobs were left with no consumer running. A queue that never drained proves nothing."
    if "stuck" in record.scenario.needs and any(job.sent.kind == "slow" and job.is_done for job in jobs):
        yield "The slow job finished, so nothing had to be released. Make `jobs.slow` outlast stopTimeout."


def hints(record: Record) -> Iterator[str]:
    """Offered, never assumed: a claim, a "started" row or a requeued copy holds the id too."""
    ledger = record.ledger
    if not ledger.evidence_count:
        if lines := list(done_lines(record)):
            yield "These held a job's id. Add the one that comes only after the work is stored:\n" + "\n".join(lines)
        elif ledger.leases and record.ran_its_course:
            yield (
                "No output line or write held a job's id. Print it once the work is stored, and flush it if it goes "
                "through a pipe. Or use `done.check`."
            )
    refusals = (f"{it.action} was refused: {it.error}" for task in ledger.tasks.values() for it in task.refusals)
    yield from list(dict.fromkeys(refusals))[:3]
    queue = record.testbed.jobs_queue
    polled = {poll.queue for task in ledger.tasks.values() for poll in task.polls}
    if queue and polled and queue.sqs_name not in polled and not ledger.leases:
        yield f"The worker polls {min(polled)}, but the jobs go to {queue.sqs_name}. Set `queue.name` to match."


def done_lines(record: Record) -> Iterator[str]:
    """The latest in a job's life comes first, as the likeliest."""
    found: dict[str, None] = {}
    for event in record.events:
        if isinstance(event, events.Mentioned):
            line = "done: {{log: '{}'}}".format(_pattern(event.text).replace("'", "''"))
        elif isinstance(event, events.Wrote) and event.outcome == "applied":
            line = f"done: {{writes: {{{event.service}: {json.dumps(event.target)}}}}}"
        else:
            continue
        found[line] = None
    yield from (f"  {line}" for line in reversed(list(found)[:6]))


def _pattern(line: str) -> str:
    """The words beside the id, without those that change from job to job."""
    before, *_, after = ID.split(line) if ID.search(line) else (line, "")
    opening = re.search(r"[^\d]*$", before)
    closing = re.match(r"[^\d]*", after)
    assert opening
    assert closing
    if re.search("[A-Za-z]", opening[0]):
        return ("^" if opening[0] == before else "") + _escaped(opening[0][-60:] if opening[0] != before else before)
    return "[0-9a-f]{8}" + _escaped(closing[0][:60])


def _escaped(text: str) -> str:
    return re.sub(r"([\\.^$*+?{}\[\]|()])", r"\\\1", text)
