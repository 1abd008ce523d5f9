"""The one interface to every kind of `done`, and to `expect.never`."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from spotdrill.errors import TestbedError
from spotdrill.evidence.check import Check, DoneCheck, RunCommand
from spotdrill.evidence.lines import LineReader
from spotdrill.evidence.never import Never
from spotdrill.history import events
from spotdrill.history.ids import IdFinder
from spotdrill.history.job_events import PartDone
from spotdrill.history.journal import Journal
from spotdrill.spec.testbed import Testbed

_MAX_EVIDENCE = 100  # for each id: past this it is a flood, and no verdict changes
_KEPT_MENTIONS = 40
_SHOWN_WIDTH = 300


class Witness:
    """Is shown all that tasks print and write, and records an `Evidence` event for each time that a job is done."""

    def __init__(self, testbed: Testbed, finder: IdFinder, journal: Journal, hide: Callable[[str], str]) -> None:
        self._signs = signs = testbed.signs
        self.runs_check = any(sign.check for sign in signs)
        self._finder, self._journal, self._ledger, self._hide = finder, journal, journal.ledger, hide
        self._stores = {part: sign.store for part, sign in enumerate(signs) if sign.store}
        # With no pattern, lines are still read for their mentions.
        patterns: dict[int, str | None] = {part: sign.log for part, sign in enumerate(signs) if sign.log is not None}
        self._readers = defaultdict[str, dict[int, LineReader]](
            lambda: {part: LineReader(pattern, finder) for part, pattern in (patterns or {0: None}).items()}
        )
        self._job_seconds = testbed.jobs.max_duration or 0
        self._times = Counter[tuple[str, int]]()  # by id and part
        self._never = Never(testbed.expect.never, finder, journal, hide)
        self._checks: list[DoneCheck] = []
        self._never_checks: list[Check] = []

    def saw_output(self, task: str, number: int, text: str) -> None:
        """`text` is whole lines, and `number` is that of the first in the task's log."""
        may_name_a_job = self._finder.may_hold_one(text)
        if may_name_a_job or self._never.reads_lines:
            for at, line in enumerate(text.split("\n")[:-1], number):
                self._never.saw_line(task, line)
                if may_name_a_job:
                    self._read(task, at, line)

    def is_result(self, service: str, target: str, text: str) -> bool:
        """Where `done` names no store, any write that holds an id may be the result."""
        return not self._stores or bool(self._parts_shown_by(service, target, text))

    def saw_write(self, write: events.Wrote, text: str) -> None:
        for part in self._parts_shown_by(write.service, write.target, text):
            for id in write.ids:
                self._saw(part, id, write.task)

    def checks(self, run: RunCommand) -> list[Check]:
        """Makes one for each command. The caller keeps each polling."""
        seconds = self._job_seconds
        self._checks = [
            DoneCheck("done.check", sign.check, self._finder, self._journal, run, partial(self._saw, part), seconds)
            for part, sign in enumerate(self._signs)
            if sign.check
        ]
        self._never_checks = self._never.checks(run)
        return [*self._checks, *self._never_checks]

    async def refuse_done_already(self, unsent: Sequence[str]) -> None:
        """A check that lists rows which were only made ready would pass any worker."""
        if not (unsent and self._checks and len(self._checks) == len(self._signs)):
            return
        for check in self._checks:
            shown = await check.ask(must_work=False)
            unsent = [id for id in unsent if id in shown]
        if unsent:
            raise TestbedError(
                f"`done.check` printed {unsent[0]} before that job was sent, so it would pass any worker. "
                "Have it print only the jobs that are finished."
            )

    async def refresh(self) -> None:
        """Run each `done.check` now."""
        for check in self._checks:
            await check.refresh()

    async def close(self) -> None:
        """Run every command a last time. Raises TestbedError if one fails."""
        for check in (*self._checks, *self._never_checks):
            await check.refresh(must_work=True)

    def _read(self, task: str, number: int, line: str) -> None:
        """The first few lines that hold an id and are no evidence are kept too, so that a `done` can be suggested."""
        entry = self._ledger.task(task)
        # A copy that a worker sent of a job with a short id could be any job's.
        has_a_copy = self._finder.short_ids and any(not lease.message.jobs for lease in entry.holding)
        for part, reader in self._readers[task].items():
            for id, is_evidence in reader.read(line, self._ledger.undone if has_a_copy else entry.owing):
                if not (job := self._ledger.job_of.get(id)):
                    continue
                if is_evidence and (id in job.missing or len(job.evidence) < _MAX_EVIDENCE * len(job.units)):
                    self._saw(part, id, task, number)
                elif not is_evidence and len(self._ledger.mentions) < _KEPT_MENTIONS:
                    self._journal.note(events.Mentioned, id, task, "log", self._hide(line)[:_SHOWN_WIDTH])

    def _parts_shown_by(self, service: str, target: str, text: str) -> list[int]:
        stores = self._stores.items()
        return [part for part, store in stores if store.names(service, target) and re.search(store.match or "", text)]

    def _saw(self, part: int, id: str, task: str | None = None, line: int | None = None) -> None:
        """A job is done as many times as the rarest of its signs was seen."""
        if len(self._signs) > 1:
            self._times[id, part] += 1
            if (times := self._times[id, part]) <= _MAX_EVIDENCE:
                self._journal.note(PartDone, id, part, self._signs[part].in_words, task)
            if any(self._times[id, other] < times for other in range(len(self._signs))):
                return
        self._journal.note(events.Evidence, id, task, line)
