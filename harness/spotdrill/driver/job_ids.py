"""Gives jobs their ids, and says which jobs a message stands for."""

import itertools
import math
import secrets
import uuid

from spotdrill.errors import TestbedError
from spotdrill.history import events
from spotdrill.history.ids import INTEGERS, OWN_ID, IdFinder, is_short
from spotdrill.history.journal import Journal
from spotdrill.spec.testbed import Testbed


class JobIds:
    def __init__(self, testbed: Testbed, journal: Journal) -> None:
        self.finder = IdFinder(journal.ledger)
        self.takes_new_jobs = True  # until the scenario is over, when no time is left for them
        self._journal, self._form = journal, testbed.jobs.id.form
        stubs = testbed.stubs.values()
        self._follows_calls = bool(testbed.stores) or any(
            stub.once or any(route.once for route in stub.routes) for stub in stubs
        )
        self._printed: set[str] = set()
        queues = (testbed.queue_of(service) for service in testbed.services.values() if service.consumer)
        self._consumed = {queue.sqs_name for queue in queues if queue}
        # Not seeded: runs that share a store must not share ids. Such a stride visits every id once.
        strides = (secrets.randbits(32) for _ in itertools.count())
        stride = next(stride for stride in strides if math.gcd(stride, len(INTEGERS)) == 1)
        self._numbers = itertools.count(secrets.randbits(32), stride)

    def new(self, prefix: str) -> str:
        if self._form is None:
            return f"{prefix}-{next(self._numbers) % 2**32:08x}"
        id = str(uuid.uuid4() if self._form == "uuid" else INTEGERS[next(self._numbers) % len(INTEGERS)])
        self.finder.add(id)
        return id

    def adopt(self, id: str, key: str) -> str:
        """An id that the command of the setting `key` printed."""
        if id in self._printed:
            raise TestbedError(f"`{key}` printed the id {id} for two jobs. Check the pattern in `jobs.id.printed`.")
        if is_short(id) and self._follows_calls:
            raise TestbedError(
                f"`{key}` printed the id {id}, which is too short to be told from other numbers in a call. "
                "`done.writes` and `once` need the app's ids to start at 100000 or more."
            )
        self._printed.add(id)
        self.finder.add(id)
        return id

    def jobs_in(self, ids: tuple[str, ...], queue: str, group: str | None) -> tuple[str, ...]:
        """New ids on a queue that a service consumes, as from a coordinator, are a job that must get done too."""
        ledger = self._journal.ledger
        new = [id for id in ids if id not in ledger.job_of and OWN_ID.fullmatch(id)]
        if new and self.takes_new_jobs and queue in self._consumed:
            items = tuple(id for id in new if id.startswith("item-"))
            job = next((id for id in new if id.startswith("job-")), None) or self.new("job")
            self._journal.note(events.JobSent, job, items, group=group)
        return tuple(job.id for job in ledger.named(ids))
