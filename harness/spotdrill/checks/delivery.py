"""Jobs that stayed in a queue: `unfinished` and `dead-lettered`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from spotdrill.checks.lease_causes import lapse_cause
from spotdrill.checks.loss import has_unread_copies
from spotdrill.checks.problem import Cause, Problem, Record
from spotdrill.checks.review import FEWEST_RECEIVES
from spotdrill.history import events
from spotdrill.history.ledger import Job, Lease, Message, Task
from spotdrill.spec.values import format_duration

_LOOP_DIED_FIX = "Catch errors inside the loop, and exit if the loop ever ends."
_MAY_BE_SLOW = "If the job is only slow, raise jobs.max_duration."
_HEARTBEAT_OUTLIVES_JOB = Cause(
    "heartbeat-outlives-job",
    "the worker goes on extending a message whose job has failed or was skipped, so it is never retried or set aside",
    "Stop a message's heartbeat however its job ends.",
)


def unfinished(record: Record) -> Iterator[Problem]:
    ledger = record.ledger
    if not (record.ended and record.ended.reason in ("overdue", "settled")):
        return
    if record.ended.reason == "overdue":
        yield from _stuck_on_poison(record, record.ended.t)
    if lacks_evidence(record):
        return
    may_be_in_a_copy = has_unread_copies(record)
    for job in ledger.jobs.values():
        left = [message for message in job.messages if not message.gone]
        if not job.can_finish or any(message.dead_lettered for message in left):
            continue
        if not job.is_done and (left or may_be_in_a_copy):
            what = f"{job.id} was still not done when its time ran out"
            yield Problem("unfinished", _why_unfinished(record, job), what, (job,))
        elif record.ended.reason == "overdue" and any(len(message.leases) > 1 for message in left):
            yield Problem(
                "unfinished", why_not_deleted(record, job), f"{job.id} is done, but keeps coming back", (job,)
            )


def dead_lettered(record: Record) -> Iterator[Problem]:
    for message in record.ledger.messages.values():
        jobs = tuple(job for job in message.jobs if job.can_finish)
        if message.dead_lettered and jobs:
            cause = _burned(record, message, message.dead_lettered.receives) or (
                why_not_deleted(record, jobs[0])
                if jobs[0].is_done
                else lapse_cause(record, jobs[0]) or _why_unfinished(record, jobs[0])
            )
            yield Problem("dead-lettered", cause, f"{jobs[0].id} was moved to {message.dead_lettered.queue}", jobs)


def lacks_evidence(record: Record) -> bool:
    """`done` matched nothing though it had the chance, so it may be wrong."""
    if not record.testbed.done or record.ledger.evidence_count:
        return False
    jobs = record.ledger.jobs.values()
    tried = [job for job in jobs if job.can_finish and job.leases]
    is_held_back = bool(tried) and (
        all(_is_behind_poison(record, job) for job in tried) or _hung_task(record) is not None
    )
    return not is_held_back or any(all(message.gone for message in job.messages) for job in tried)


def why_not_deleted(record: Record, job: Job) -> Cause:
    """Of a job that is done, and whose message came back."""
    if cause := lapse_cause(record, job):
        return cause
    refusals = [refusal for lease in job.leases for refusal in lease.task.refusals]
    if refused := next((refusal for refusal in refusals if refusal.action.startswith("DeleteMessage")), None):
        fix = "Correct that call. After a refused batch, do not send the same entries again unchanged."
        return Cause("delete-refused", f"SQS refuses the worker's {refused.action} with {refused.error}", fix)
    if len(job.evidence) <= len(job.units) and any(lease.lapses or lease.released for lease in job.leases[1:]):
        later = next((refusal for refusal in refusals if refusal.t > (job.done_at or 0)), None)
        return Cause(
            "fails-when-redelivered",
            "the job was done, but the worker cannot get through a second delivery of it"
            + (f": {later.action} gives {later.error}" if later else ""),
            "Keep what a job reads until its message is gone, or delete a message whose job turns out to be done.",
        )
    fix = "Delete each message once its work is stored."
    return Cause("never-deleted", "the job gets done, but its message is never deleted", fix)


def _stuck_on_poison(record: Record, end: float) -> Iterator[Problem]:
    """A poison message need never be done, but the worker must let go of it and carry on."""
    for message in record.ledger.messages.values():
        if not (message.is_poison and message.leases) or message.gone or message.dead_lettered:
            continue
        last, name = message.leases[-1], message.jobs[0].id
        task = last.task
        if not _lived_on(task):
            continue
        asked = (it.received.t for it in task.leases)
        if last.reappeared and max(asked) < last.reappeared.t < end - record.testbed.jobs.longest:
            text = "a message that it could not handle ended the worker's loop, while its process lived on"
            cause = Cause("loop-died", text, _LOOP_DIED_FIX)
            yield Problem("unfinished", cause, f"{task.name} asked for nothing more after {name}", message.jobs, task)
        elif _is_kept_hidden(record, last):
            yield Problem(
                "unfinished", _HEARTBEAT_OUTLIVES_JOB, f"{task.name} never let go of {name}", message.jobs, task
            )


def _is_kept_hidden(record: Record, lease: Lease) -> bool:
    is_extended = bool(lease.acts) and lease.acts[-1].t > lease.received.t + record.testbed.jobs.longest
    return _lived_on(lease.task) and is_extended and not (lease.reappeared or lease.released)


def _burned(record: Record, message: Message, receives: int) -> Cause | None:
    # A message that SQS delivers again after its delete is a new one in the ledger.
    leases = [lease for lease in message.jobs[0].leases if lease.received.message == message.enqueued.message]
    wasted = sum(_was_cut_short(lease) or _was_wasted_by_sqs(record, lease) for lease in leases)
    if not wasted or 2 * wasted < receives:
        return None
    was_released = any(lease.released for lease in leases)
    return Cause(
        "retry-budget-burned",
        f"stops, errors and repeated deliveries used up {wasted} of its {receives} receives"
        + (": a release counts as one too" if was_released else ""),
        f"Raise max_receive_count to {max(FEWEST_RECEIVES, 2 * receives)} or more"
        + (", and finish a job in the drain when there is time." if was_released else "."),
    )


def _was_cut_short(lease: Lease) -> bool:
    task = lease.task
    stopped_at = task.noticed_at or (task.ended.t if task.ended and task.ended.by == "kill" else None)
    return stopped_at is not None and lease.until >= stopped_at


def _was_wasted_by_sqs(record: Record, lease: Lease) -> bool:
    is_repeated = any(fault.fault == "redeliver" and fault.t >= lease.received.t for fault in record.ledger.faults)
    return lease.delivered_at is None or is_repeated or bool(record.errors_during(lease))


def _is_behind_poison(record: Record, job: Job) -> bool:
    """Its first delivery came in one batch with a poison message of its FIFO group."""
    reply = job.leases[0].reply if job.leases and job.sent.group is not None else None
    batch = (record.ledger.leases[number].message for number in (reply.leases if reply else ()))
    return any(message.is_poison and message.jobs[0].sent.group == job.sent.group for message in batch)


def _why_unfinished(record: Record, job: Job) -> Cause:
    leases = job.leases
    taken = Counter(lease.task.name for lease in leases if lease.delivered_at)
    hung = _hung_task(record)
    if leases and _is_kept_hidden(record, leases[-1]) and not hung:
        return replace(_HEARTBEAT_OUTLIVES_JOB, fix=f"{_HEARTBEAT_OUTLIVES_JOB.fix} {_MAY_BE_SLOW}")
    if fault := _error_that_ended_the_loop(record):
        text = f"an error ({fault.detail}) ended the worker's loop, while its process lived on"
        return Cause("loop-died", text, _LOOP_DIED_FIX)
    if hung:
        waited = format_duration(round(record.events[-1].t - hung.leases[-1].received.t))
        text = f"{hung.name} took a job, and for {waited} neither let go of it nor asked for another"
        return Cause("hung", text, f"Give whatever the job waits for a timeout. {_MAY_BE_SLOW}")
    if not taken and (blocker := _first_undone_of_its_group(record, job)) and blocker is not job:
        return _why_unfinished(record, blocker)
    if not taken:
        fix = "Check that the worker goes on polling this queue, and that no earlier job blocks it."
        return Cause("never-received", "no task asked for it", fix)
    if _is_behind_poison(record, job):
        text = "it came in one batch with a poison message of its group each time, and was left along with it"
        return Cause("behind-poison", text, "Release only the message that failed, or receive one message at a time.")
    if any(not message.gone and not message.leases for message in job.messages[1:]):
        return Cause("parked", "the worker moved it to a queue that nothing reads", "Read its output for the error.")
    if dead := _died_with_its_lock(record, job):
        text = f"{dead.name} ended with the job, and every later delivery left it undone, as if it were still locked"
        return Cause(
            "stale-lock", text, "Give each lock or claim an expiry that is shorter than the visibility timeout."
        )
    refusal = next((refusal for lease in leases for refusal in reversed(lease.task.refusals)), None)
    return Cause(
        "keeps-failing",
        f"it was received {taken.total()} times and never finished"
        + (f", and {refusal.action} gave {refusal.error}" if refusal else ""),
        f"Read the worker's output for the error. {_MAY_BE_SLOW}",
    )


def _first_undone_of_its_group(record: Record, job: Job) -> Job | None:
    group = (it for it in record.ledger.jobs.values() if job.sent.group is not None and it.sent.group == job.sent.group)
    return next((it for it in group if it.can_finish and not it.is_done and it.leases), None)


def _died_with_its_lock(record: Record, job: Job) -> Task | None:
    """Its first taker was stopped. Tasks that got other jobs done then had it twice or more, and met no error."""
    first, *later = (lease for lease in job.leases if lease.delivered_at is not None)
    was_cut_off = not _lived_on(first.task) and _was_cut_short(first)
    is_passed_over = len(later) > 1 and all(_lived_on(lease.task) and not lease.task.refusals for lease in later)
    return first.task if was_cut_off and is_passed_over and record.ledger.evidence_count else None


def _error_that_ended_the_loop(record: Record) -> events.FaultFired | None:
    """Its task lived on, and asked for nothing more."""
    for fault in record.errors[-1:]:
        task = record.ledger.tasks[fault.tasks[0]]
        if _lived_on(task) and _last_asked_at(task) < fault.t:
            return fault
    return None


def _hung_task(record: Record) -> Task | None:
    """The last job that it took is not done, or is done and still kept hidden. It has asked for nothing since."""
    if not (record.ended and record.ended.reason == "overdue"):
        return None
    for task in record.ledger.tasks.values():
        if _lived_on(task) and task.leases and (last := task.leases[-1]).delivered_at is not None:
            is_kept = not last.deleted and _is_kept_hidden(record, last)
            is_undone = any(job.can_finish and (is_kept or not job.is_done) for job in last.message.jobs)
            is_overdue = last.delivered_at + record.testbed.jobs.longest < record.ended.t
            if is_undone and is_overdue and not last.released and _last_asked_at(task) <= last.delivered_at:
                return task
    return None


def _lived_on(task: Task) -> bool:
    return not task.ended or task.ended.by == "teardown"


def _last_asked_at(task: Task) -> float:
    return max((*(poll.t for poll in task.polls), *(lease.received.asked_at for lease in task.leases)), default=0)
