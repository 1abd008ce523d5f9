"""`expect.never`: lines that no task may print, and commands that may print no job's id."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from spotdrill.errors import TestbedError
from spotdrill.evidence.check import Check, RunCommand
from spotdrill.history.ids import IdFinder
from spotdrill.history.job_events import Forbidden
from spotdrill.history.journal import Journal
from spotdrill.spec.expect import Rule

_KEPT_LINES = 3  # for each rule, task and set of jobs
_SHOWN_WIDTH = 300
# How psql, MySQL, redis-cli, the AWS CLI and JSON say that there is nothing.
_NOTHING = re.compile(r'\(0 rows\)|Empty set|\(empty \w+\)|"Count": 0\b|\A[\s\[\]{}]*(null|None|\(nil\))?\s*\Z')


class _NeverCheck(Check):
    def _doubt(self, output: str, must_work: bool) -> None:
        """A rule whose offenders have no id could never fail."""
        super()._doubt(output, must_work=True)
        if not _NOTHING.search(output):
            raise TestbedError(
                f"`{self.key}` printed text that names no job. Have it print the offenders' ids, and else nothing."
            )


class Never:
    def __init__(self, rules: Sequence[Rule], finder: IdFinder, journal: Journal, hide: Callable[[str], str]) -> None:
        self._rules, self._finder, self._journal, self._hide = rules, finder, journal, hide
        self._patterns = {number: re.compile(rule.log) for number, rule in enumerate(rules) if rule.log is not None}
        self.reads_lines = bool(self._patterns)
        self._kept = Counter[tuple[object, ...]]()

    def saw_line(self, task: str, line: str) -> None:
        for number, pattern in self._patterns.items():
            if pattern.search(line):
                ledger = self._journal.ledger
                ids = tuple(job.id for job in ledger.named(self._finder.ids_in(line)))
                self._kept[key := (number, task, ids, len(ledger.task(task).leases))] += 1
                if self._kept[key] <= _KEPT_LINES:
                    self._journal.note(Forbidden, number, ids, task, self._hide(line)[:_SHOWN_WIDTH])

    def checks(self, run: RunCommand) -> list[Check]:
        return [
            _NeverCheck(
                "expect.never.check", rule.check, self._finder, self._journal, run, partial(self._saw_id, number)
            )
            for number, rule in enumerate(self._rules)
            if rule.check
        ]

    def _saw_id(self, number: int, id: str) -> None:
        self._journal.note(Forbidden, number, (id,))
