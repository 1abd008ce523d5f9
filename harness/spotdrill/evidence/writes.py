"""`done.writes`: a write of a job's id to the store that holds the results."""

import re

from spotdrill.evidence.witness import Witness
from spotdrill.history import events
from spotdrill.history.journal import Journal
from spotdrill.spec.done import Writes


class WriteWitness(Witness):
    def __init__(self, wanted: Writes, journal: Journal) -> None:
        self._wanted, self._journal = wanted, journal

    def is_result(self, service: str, target: str, text: str) -> bool:
        return self._wanted.names(service, target) and re.search(self._wanted.match or "", text) is not None

    def saw_write(self, write: events.Wrote, text: str) -> None:
        if self.is_result(write.service, write.target, text):
            for id in write.ids:
                self._journal.record(events.Evidence(write.t, id, write.task))
