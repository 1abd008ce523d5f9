"""`done.log`: a line of output that matches a pattern and holds a job's id."""

from collections import defaultdict
from collections.abc import Callable

from spotdrill.evidence.lines import LineReader
from spotdrill.evidence.witness import Witness
from spotdrill.history import events
from spotdrill.history.journal import Journal

MAX_EVIDENCE = 100  # for each id: past this it is a flood, and no verdict changes
_KEPT_MENTIONS = 40
_SHOWN_WIDTH = 300


class LogWitness(Witness):
    """It also keeps the first few other lines that hold an id, from which a `done` can be suggested."""

    def __init__(self, pattern: str | None, journal: Journal, hide: Callable[[str], str]) -> None:
        self._journal, self._hide = journal, hide
        self._readers = defaultdict[str, LineReader](lambda: LineReader(pattern))

    def saw_line(self, task: str, number: int, line: str) -> None:
        ledger = self._journal.ledger
        for id, is_evidence in self._readers[task].read(line):
            if not (job := ledger.job_of.get(id)):
                continue
            if is_evidence and (id in job.missing or len(job.evidence) < MAX_EVIDENCE * len(job.units)):
                self._journal.note(events.Evidence, id, task, number)
            elif not is_evidence and len(ledger.mentions) < _KEPT_MENTIONS:
                self._journal.note(events.Mentioned, id, task, "log", self._hide(line)[:_SHOWN_WIDTH])
