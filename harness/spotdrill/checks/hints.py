"""What might mend a run that did not pass: lines for the testbed file, and the calls that were refused."""

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from spotdrill.checks.obstacles import obstacles, refused_host
from spotdrill.checks.problem import Record
from spotdrill.history import events
from spotdrill.history.ids import OWN_ID, UUID
from spotdrill.history.job_events import PartDone
from spotdrill.spec.done import Writes


def hints(record: Record) -> Iterator[str]:
    """Offered, never assumed: a claim, a "started" row or a requeued copy holds the id too."""
    ledger, found = record.ledger, obstacles(record)
    yield from ("\n  ".join([obstacle.text, *as_lines(obstacle.settings)]) for obstacle in found)
    if not (ledger.evidence_count or any(obstacle.settings for obstacle in found)):
        yield from _about_done(record)
    refusals = (refusal for task in ledger.tasks.values() for refusal in task.refusals)
    others = (refusal for refusal in refusals if not (found and refused_host(refusal)))
    yield from list(dict.fromkeys(f"{refusal.action} was refused: {refusal.error}" for refusal in others))[:3]
    queue = record.testbed.jobs_queue
    polled = {poll.queue for task in ledger.tasks.values() for poll in task.polls}
    if queue and polled and queue.sqs_name not in polled and not ledger.leases:
        yield f"The worker polls {min(polled)}, but the jobs go to {queue.sqs_name}. Set `queue.name` to match."


def as_lines(settings: dict[str, Any]) -> list[str]:
    """A line for each key of a testbed file."""
    texts = {
        key: yaml.safe_dump(value, default_flow_style=True, sort_keys=False, width=2**20)
        for key, value in settings.items()
    }
    return [f"{key}: {text.strip()}" for key, text in texts.items()]


def _about_done(record: Record) -> Iterator[str]:
    ledger, jobs = record.ledger, record.testbed.jobs
    seen = {event.part for event in record.events if isinstance(event, PartDone)}
    never = [sign for part, sign in enumerate(record.testbed.signs) if part not in seen]
    has_deleted = any(lease.deleted for lease in ledger.leases.values())
    if has_deleted and any(sign.check for sign in never):
        yield (
            "`done.check` printed no job's id. It cannot read a file that a task wrote, since each task has a disk "
            "of its own. Have both use a file in ${scratch}."
        )
    if seen:
        yield f"Of `done.all`, no job had {' or '.join(sign.in_words for sign in never) or 'every part'}."
    # A worker that deleted nothing may have finished nothing, and then its lines are only claims.
    elif not has_deleted:
        if ledger.leases and record.ran_its_course:
            body = f" Each body was {jobs.body}. If the worker expects another, set `jobs.body` or `jobs.samples`."
            yield "No job was finished or deleted." + ("" if jobs.send or jobs.samples else body)
    elif lines := list(done_lines(record)):
        yield "These held a job's id. Add the one that comes only after the work is stored:\n" + "\n".join(lines)
    elif record.ran_its_course:
        yield (
            "No output line or write held a job's id. Print it once the work is stored, and flush it if it goes "
            "through a pipe. Or use `done.check`."
        )


def done_lines(record: Record) -> Iterator[str]:
    """The latest in a job's life comes first, as the likeliest."""
    found: dict[str, None] = {}
    for event in record.events:
        if isinstance(event, events.Mentioned):
            line = "done: {{log: '{}'}}".format(_pattern(event).replace("'", "''"))
        elif isinstance(event, events.Wrote) and event.outcome == "applied" and event.service == "stub":
            line = f"done: {{stub: {event.target}}}"
        elif isinstance(event, events.Wrote) and event.outcome == "applied" and event.service in Writes.model_fields:
            line = f"done: {{writes: {{{event.service}: {json.dumps(event.target)}}}}}"
        else:
            continue
        found[line] = None
    yield from (f"  {line}" for line in reversed(list(found)[:6]))


def _pattern(mention: events.Mentioned) -> str:
    """The words beside the id, without those that change from job to job."""
    line, ids = mention.text, re.compile(f"{re.escape(mention.id)}|{OWN_ID.pattern}|{UUID.pattern}")
    before, *_, after = ids.split(line) if ids.search(line) else (line, "")
    opening = re.search(r"[^\d]*$", before)
    closing = re.match(r"[^\d]*", after)
    assert opening
    assert closing
    if re.search("[A-Za-z]", opening[0]):
        return ("^" if opening[0] == before else "") + _escaped(opening[0][-60:] if opening[0] != before else before)
    return ("[0-9a-f]{8}" if OWN_ID.search(line) else "") + _escaped(closing[0][:60])


def _escaped(text: str) -> str:
    return re.sub(r"([\\.^$*+?{}\[\]|()])", r"\\\1", text)
