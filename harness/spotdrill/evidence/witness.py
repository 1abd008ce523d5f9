"""The one interface to every kind of `done`."""

import re
from collections import defaultdict
from collections.abc import Callable

from spotdrill.evidence.check import Check, RunCommand, Settle
from spotdrill.evidence.lines import LineReader
from spotdrill.history import events
from spotdrill.history.journal import Journal
from spotdrill.spec.done import Done

_MAX_EVIDENCE = 100  # for each id: past this it is a flood, and no verdict changes
_KEPT_MENTIONS = 40
_SHOWN_WIDTH = 300


class Witness:
    """Is shown all that tasks print and write, and records an `Evidence` event for each time that a job is done."""

    def __init__(self, done: Done | None, journal: Journal, hide: Callable[[str], str]) -> None:
        self.runs_check = bool(done and done.check)
        self._done, self._journal, self._hide = done, journal, hide
        self._writes = done.writes if done else None
        self._readers = defaultdict[str, LineReader](lambda: LineReader(done.log if done else None))
        self._check: Check | None = None

    def saw_line(self, task: str, number: int, line: str) -> None:
        """The first few other lines that hold an id are kept too, so that a `done` can be suggested."""
        ledger = self._journal.ledger
        for id, is_evidence in self._readers[task].read(line):
            if not (job := ledger.job_of.get(id)):
                continue
            if is_evidence and (id in job.missing or len(job.evidence) < _MAX_EVIDENCE * len(job.units)):
                self._journal.note(events.Evidence, id, task, number)
            elif not is_evidence and len(ledger.mentions) < _KEPT_MENTIONS:
                self._journal.note(events.Mentioned, id, task, "log", self._hide(line)[:_SHOWN_WIDTH])

    def is_result(self, service: str, target: str, text: str) -> bool:
        """Where `done` names no store, any write that holds an id may be the result."""
        wanted = self._writes
        return not wanted or (wanted.names(service, target) and re.search(wanted.match or "", text) is not None)

    def saw_write(self, write: events.Wrote, text: str) -> None:
        if self._writes and self.is_result(write.service, write.target, text):
            for id in write.ids:
                self._journal.record(events.Evidence(write.t, id, write.task))

    async def watch(self, run: RunCommand, settle: Settle) -> None:
        """Runs beside the scenario, for evidence that has to be fetched."""
        if self._done and self._done.check:
            self._check = Check(self._done.check, self._journal, run, settle)
            await self._check.poll()

    async def refresh(self, must_work: bool = False) -> None:
        """Fetch such evidence now. With `must_work`, a failure to do so raises TestbedError."""
        if self._check:
            await self._check.refresh(must_work)
