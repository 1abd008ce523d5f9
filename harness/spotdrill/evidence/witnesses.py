"""A testbed's `done`, as one witness."""

import asyncio
from collections.abc import Callable

from spotdrill.evidence.check import CheckWitness, Shell
from spotdrill.evidence.log import LogWitness
from spotdrill.evidence.witness import Witness
from spotdrill.evidence.writes import WriteWitness
from spotdrill.history.events import Wrote
from spotdrill.history.journal import Journal
from spotdrill.spec.done import Done


class Witnesses(Witness):
    def __init__(self, done: Done | None, journal: Journal, hide: Callable[[str], str], shell: Shell) -> None:
        self.reads_log = bool(done and done.log)
        self.runs_check = bool(done and done.check)
        self._reads_writes = bool(done and done.writes)
        self._all: list[Witness] = [LogWitness(done.log if done else None, journal, hide)]
        if done and done.writes:
            self._all.append(WriteWitness(done.writes, journal))
        if done and done.check:
            self._all.append(CheckWitness(done.check, journal, shell))

    def saw_line(self, task: str, number: int, line: str) -> None:
        for witness in self._all:
            witness.saw_line(task, number, line)

    def is_result(self, service: str, target: str, text: str) -> bool:
        """Where `done` names no store, any write that holds an id may be the result."""
        return not self._reads_writes or any(witness.is_result(service, target, text) for witness in self._all)

    def saw_write(self, write: Wrote, text: str) -> None:
        for witness in self._all:
            witness.saw_write(write, text)

    async def watch(self) -> None:
        await asyncio.gather(*(witness.watch() for witness in self._all))

    async def refresh(self, must_work: bool = False) -> None:
        for witness in self._all:
            await witness.refresh(must_work)
