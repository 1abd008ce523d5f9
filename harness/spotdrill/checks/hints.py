"""What might mend a run that did not pass: the `done` lines that it suggests, and the calls that were refused."""

import json
import re
from collections.abc import Iterator

from spotdrill.checks.problem import Record
from spotdrill.history import events
from spotdrill.history.ids import ID


def hints(record: Record) -> Iterator[str]:
    """Offered, never assumed: a claim, a "started" row or a requeued copy holds the id too."""
    ledger = record.ledger
    # A worker that deleted nothing may have finished nothing, and then its lines are only claims.
    if not ledger.evidence_count and any(lease.deleted for lease in ledger.leases.values()):
        if record.testbed.done and record.testbed.done.check:
            yield (
                "`done.check` printed no job's id. It cannot read a file that a task wrote, since each task has a disk "
                "of its own. Have both use a file in ${scratch}."
            )
        if lines := list(done_lines(record)):
            yield "These held a job's id. Add the one that comes only after the work is stored:\n" + "\n".join(lines)
        elif record.ran_its_course:
            yield (
                "No output line or write held a job's id. Print it once the work is stored, and flush it if it goes "
                "through a pipe. Or use `done.check`."
            )
    elif not ledger.evidence_count and ledger.leases and record.ran_its_course:
        jobs = record.testbed.jobs
        yield "No job was finished or deleted." + (
            ""
            if jobs.send or jobs.samples
            else f" Each body was {jobs.body}. If the worker expects another, set `jobs.body` or `jobs.samples`."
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
