"""Histories, written out event by event."""

from spotdrill.checks.judge import judge
from spotdrill.history import events
from spotdrill.history.store import History

A, B = "job-0000000a", "job-0000000b"
SH, PYTHON = events.Process("sh", 0, False), events.Process("python", 1, True, True)


class Story:
    """Two jobs and two tasks. Each step takes a second."""

    def __init__(self, fifo=False, **settings):
        queue = {"name": "jobs", "visibility_timeout": 90, "fifo": fifo}
        testbed = {"services": {"worker": {"command": "w"}}, "queues": {"jobs": queue}, "done": {"log": "x"}} | settings
        self.events = [events.Began(0, 1, "0", "story", testbed, {}, 0, 0, "process", "embedded", False)]
        self.t, self.leases = 0, {}
        for task in ("one", "two"):
            self.add(events.TaskStarted, task, "worker", 30).add(events.TaskCalled, task)
        for job in (A, B):
            self.add(events.JobSent, job, (), "healthy", "g" if fifo else None).add(
                events.Enqueued, job, "jobs", (job,)
            )

    def add(self, kind, *fields):
        self.t += 1
        self.events.append(kind(self.t, *fields))
        return self

    def receive(self, task, job, outcome="delivered", seconds=90, is_own=False):
        asked_at = 0 if outcome == "abandoned" else self.t + 1
        lease = self.leases[task, job] = len(self.events)
        self.add(events.Received, task, job, lease, 1, self.t + 1 + seconds, asked_at, is_own)
        return self.add(events.Replied, task, (lease,), outcome)

    def done(self, task, job):
        return self.add(events.Evidence, job, task)

    def delete(self, task, job, outcome="applied"):
        return self.add(events.Deleted, task, job, self.leases[task, job], outcome)

    def release(self, task, job, timeout=0, outcome="applied"):
        return self.add(events.VisibilityChanged, task, job, self.leases[task, job], timeout, True, outcome)

    def extend(self, task, job, timeout, hid_again=False):
        lease = self.leases[task, job]
        return self.add(events.VisibilityChanged, task, job, lease, timeout, False, "applied", hid_again)

    def expire(self, task, job):
        self.t = self.events[self.leases[task, job]].until - 1
        return self.add(events.Reappeared, job, self.leases[task, job])

    def work(self, task, *jobs):
        for job in jobs:
            self.receive(task, job).done(task, job).delete(task, job)
        return self

    def signal(self, task, *processes):
        return self.add(events.Signalled, task, "SIGTERM", processes)

    def exit(self, task, code=0, by="itself"):
        return self.add(events.TaskEnded, task, code, by)

    def end(self, reason="settled"):
        return judge(History(self.add(events.Ended, reason, 1.0).events), "story")
