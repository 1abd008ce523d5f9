"""Why a lease ran out under its job, with a fix for the setting that really gave its length."""

import math

from spotdrill.checks.problem import Cause, Record
from spotdrill.history import events
from spotdrill.history.ledger import Job, Lease
from spotdrill.spec.values import format_duration


def lapse_cause(record: Record, job: Job) -> Cause | None:
    return next((why_expired(record, lease) for lease in job.leases if lapse_under_work(record, lease)), None)


def lapse_under_work(record: Record, lease: Lease) -> events.Reappeared | None:
    """Its task was still at the job when the message came back, and no fault was the reason."""
    if not lease.lapses or lease.delivered_at is None or lease.task.freezes or lease.moved_by:
        return None
    lapse = lease.lapses[0]
    redeliveries = (fault.t for fault in record.ledger.faults if fault.fault == "redeliver")
    if any(lease.received.t <= t <= lapse.t for t in redeliveries) or record.errors_during(lease):
        return None
    return lapse if last_sign_of_work(lease) > lapse.t else None


def last_sign_of_work(lease: Lease) -> float:
    """Until its task was given the message again. A release is no work, nor is evidence that a copy may have given."""
    own = (later.received.t for later in lease.message.leases if later.task is lease.task)
    again = next((t for t in own if t > lease.received.t), math.inf)
    evidence = (sign for job in lease.message.jobs if len(job.messages) == 1 for sign in job.evidence)
    done = (sign.t for sign in evidence if sign.task == lease.task.name and sign.t < again)
    acts = (act.t for act in lease.acts if not (isinstance(act, events.VisibilityChanged) and act.releasing))
    return max([0, *done, *acts])


def why_expired(record: Record, lease: Lease) -> Cause:
    task, lapsed_at = lease.task, lease.lapses[0].t if lease.lapses else lease.until
    beats = [beat for held in task.leases for beat in extensions(held)]
    noticed_at = math.inf if task.noticed_at is None else task.noticed_at
    has_heartbeat = any(
        map(extensions, record.ledger.leases.values())
    )  # the notice may have come before its first beat
    # One beat may have been on its way when the notice came.
    if has_heartbeat and noticed_at <= lapsed_at and sum(beat.t > noticed_at for beat in beats) <= 1:
        return Cause(
            "heartbeat-stops-early",
            "the worker stopped extending visibility when it was told to stop, and went on with the job",
            "Keep the heartbeat going until the job is deleted or released.",
        )
    own = extensions(lease)
    if timely := [beat for beat in own if beat.t < lapsed_at]:
        length = format_duration(timely[-1].timeout)
        text, fix = f"the worker's last extension, of {length}, ran out", "Extend more often, or by more."
    elif own:
        text = f"{setting_of(lease)} ran out before the worker's first extension"
        fix = "Start extending sooner, also for messages that wait their turn, or raise that timeout."
    elif beats:
        text = f"{setting_of(lease)} ran out on a message that the worker did not extend"
        fix = "Extend the messages that wait their turn too, or receive fewer at a time."
    else:
        text = f"work or waiting outlasted {setting_of(lease)}"
        fix = f"Raise {name_of_setting(lease)} above the longest job and the drain, or extend it while a job runs."
    return Cause("lease-too-short", text, fix)


def extensions(lease: Lease) -> list[events.VisibilityChanged]:
    return [act for act in lease.acts if isinstance(act, events.VisibilityChanged) and not act.releasing]


def setting_of(lease: Lease) -> str:
    """What gave the lease its first length."""
    length = format_duration(round(lease.received.until - lease.received.t))
    overrides = ", which overrides the queue's" if lease.received.own_timeout else ""
    return f"{name_of_setting(lease)} ({length}{overrides})"


def name_of_setting(lease: Lease) -> str:
    return "the receive's own VisibilityTimeout" if lease.received.own_timeout else "the queue's visibility_timeout"
