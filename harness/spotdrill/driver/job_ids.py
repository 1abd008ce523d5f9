"""Gives jobs their ids."""

import itertools
import secrets

from spotdrill.history import events
from spotdrill.history.journal import Journal
from spotdrill.spec.testbed import Testbed


class JobIds:
    def __init__(self, testbed: Testbed, journal: Journal) -> None:
        self.takes_new_jobs = True  # until the scenario is over, when no time is left for them
        self._journal = journal
        queues = (testbed.queue_of(service) for service in testbed.services.values() if service.consumer)
        self._consumed = {queue.sqs_name for queue in queues if queue}
        # Not seeded: runs that share a store must not share ids. An odd stride visits every id once.
        self._numbers = itertools.count(secrets.randbits(32), secrets.randbits(32) | 1)

    def new(self, prefix: str) -> str:
        return f"{prefix}-{next(self._numbers) % 2**32:08x}"

    def jobs_in(self, ids: tuple[str, ...], queue: str, group: str | None) -> tuple[str, ...]:
        """New ids on a queue that a service consumes, as from a coordinator, are a job that must get done too."""
        ledger = self._journal.ledger
        new = [id for id in ids if id not in ledger.job_of]
        if new and self.takes_new_jobs and queue in self._consumed:
            items = tuple(id for id in new if id.startswith("item-"))
            job = next((id for id in new if id.startswith("job-")), None) or self.new("job")
            self._journal.note(events.JobSent, job, items, group=group)
        return tuple(job.id for job in ledger.named(ids))
