"""A queue as a fluid: work flows in, and out in the same order at the rate of the tasks that are taking it."""

from collections import deque
from dataclasses import dataclass

from spotdrill.aws import ApiError, Json
from spotdrill.clock import Clock
from spotdrill.spec.simulation import Load

NO_LOAD = Load(job_time=1)
_NOTHING = 1e-9  # of a job: what rounding leaves
_EXPIRY_STEP = 60


@dataclass(slots=True)
class _Batch:
    """Waiting jobs that came at an even pace."""

    first_at: float
    gap: float  # from one to the next
    jobs: float

    def take(self, jobs: float) -> None:
        self.first_at += jobs * self.gap
        self.jobs -= jobs


class QueueModel:
    """It is brought up to date only when it is read or changed, so a calm month costs nothing."""

    delayed = 0.0

    def __init__(self, load: Load, retention: float, clock: Clock) -> None:
        self.depths: list[tuple[float, float]] = []  # times and backlogs, between which it changed evenly
        self.longest_wait = 0.0
        self.longest_wait_ended_at = 0.0
        self.expired = 0.0
        self._load, self._retention, self._clock = load, retention, clock
        self._rate = 0.0  # jobs a second
        self._slots = 0
        self._is_asleep = False
        self._batches: deque[_Batch] = deque()
        self._backlog = self._sent = self._updated_at = 0.0

    @property
    def visible(self) -> float:
        self._update()
        return int(self._backlog + _NOTHING)

    @property
    def in_flight(self) -> float:
        self._update()
        return self._slots if self._backlog else min(self._slots, round(self._rate * self._load.job_time))

    @property
    def busy_share(self) -> float:
        self._update()
        return 1 if self._backlog or not self._slots else min(self._rate * self._load.job_time / self._slots, 1)

    @property
    def oldest_age(self) -> float:
        self._update()
        return self._updated_at - self._batches[0].first_at if self._batches else 0

    @property
    def sent(self) -> float:
        self._update()
        return int(self._sent + _NOTHING)

    @property
    def received(self) -> float:
        self._update()
        return int(self._sent - self._backlog - self.expired + _NOTHING)

    deleted = received

    def add_tasks(self, count: int) -> None:
        self._update()
        self._slots += count * self._load.concurrency

    def set_rate(self, jobs_a_second: float) -> None:
        self._update()
        self._rate = jobs_a_second

    def set_asleep(self, is_asleep: bool) -> None:
        """Whether its consumers have all been scaled to zero."""
        if is_asleep != self._is_asleep:
            self._update()
            self._is_asleep = is_asleep

    def add_jobs(self, count: int) -> None:
        self._update()
        self.depths.append((self._updated_at, self._backlog))
        self._batches.append(_Batch(self._updated_at, 0, count))
        self._backlog, self._sent = self._backlog + count, self._sent + count
        self.depths.append((self._updated_at, self._backlog))

    def _update(self) -> None:
        now = self._clock.now()
        while (start := self._updated_at) < now:
            if not self._backlog and self._rate * self._load.job_time <= self._slots:
                self._sent += self._rate * (now - start)
                self._updated_at = now
                return
            # No job is served past the retention, so a step ends where the oldest would expire.
            expires_at = (self._batches[0].first_at if self._batches else start) + self._retention
            self._updated_at = min(now, max(expires_at, start + _EXPIRY_STEP))
            self._flow(start, self._updated_at)

    def _flow(self, start: float, end: float) -> None:
        before, speed = self._backlog, self._slots / self._load.job_time
        if not before:
            self.depths.append((start, 0))
        self._arrive(start, end)
        self._serve(start, speed * (end - start), speed)
        self._expire(end - self._retention)
        if self._batches:
            self._note_wait(self._batches[0].first_at, end)
        else:
            self._backlog = 0
            end = min(end, start + before / (speed - self._rate)) if speed > self._rate else end
        self.depths.append((end, self._backlog))

    def _arrive(self, start: float, end: float) -> None:
        if not (jobs := self._rate * (end - start)):
            return
        batches, gap, before = self._batches, 1 / self._rate, self._backlog
        self._backlog, self._sent = before + jobs, self._sent + jobs
        last = batches[-1] if batches else None
        if self._is_asleep and not self._slots and before < 1 - _NOTHING:
            # A sleeping service is woken by a whole job, which has not been waiting while it formed.
            batches.clear()
            batches.append(_Batch(whole_at := min(start + (1 - before) * gap, end), 0, min(self._backlog, 1)))
            batches.extend([_Batch(whole_at, gap, self._backlog - 1)] if self._backlog > 1 else ())
        elif last and last.gap == gap and abs(last.first_at + last.jobs * gap - start) < 0.001:
            last.jobs += jobs
        else:
            batches.append(_Batch(start, gap, jobs))

    def _serve(self, start: float, most: float, speed: float) -> None:
        batches, served = self._batches, 0.0
        while batches and served < most:
            batch = batches[0]
            jobs = min(batch.jobs, most - served)
            batch.take(jobs)
            served += jobs
            self._note_wait(batch.first_at, start + served / speed)
            if batch.jobs > _NOTHING:
                break
            batches.popleft()
        self._backlog -= served

    def _expire(self, cutoff: float) -> None:
        while self._batches and (batch := self._batches[0]).first_at < cutoff:
            jobs = min(batch.jobs, (cutoff - batch.first_at) / batch.gap) if batch.gap else batch.jobs
            batch.take(jobs)
            self._backlog, self.expired = self._backlog - jobs, self.expired + jobs
            if batch.jobs > _NOTHING:
                break
            self._batches.popleft()

    def _note_wait(self, sent_at: float, until: float) -> None:
        if until - sent_at > self.longest_wait < self._retention:
            self.longest_wait, self.longest_wait_ended_at = min(until - sent_at, self._retention), until


def answer_sqs(queues: dict[str, QueueModel], url: str, action: str, params: Json) -> Json:
    """A handler may read a queue's depth. There are no messages to send or receive."""
    if action not in ("GetQueueUrl", "GetQueueAttributes"):
        raise ApiError("UnknownOperationException", f"a simulated queue has no messages for {action}.")
    name = str(params.get("QueueName") or params.get("QueueUrl")).rpartition("/")[2]
    if (queue := queues.get(name)) is None:
        raise ApiError("QueueDoesNotExist", "The specified queue does not exist.")
    if action == "GetQueueUrl":
        return {"QueueUrl": f"{url}/{name}"}
    counts = {"": queue.visible, "NotVisible": queue.in_flight, "Delayed": queue.delayed}
    return {"Attributes": {f"ApproximateNumberOfMessages{kind}": str(int(count)) for kind, count in counts.items()}}
