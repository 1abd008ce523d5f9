"""A queue as a fluid: work flows in at one rate, and out at the rate of the tasks that are taking it."""

import math

from spotdrill.aws import ApiError, Json
from spotdrill.clock import Clock
from spotdrill.spec.simulation import Load

NO_LOAD = Load(jobs=0, job_time=1)


class QueueModel:
    """It is brought up to date only when it is read or changed, so a calm month costs nothing."""

    delayed = 0.0

    def __init__(self, load: Load, retention: float, clock: Clock) -> None:
        self.largest = 0.0
        self.longest_wait = 0.0
        self.expired = 0.0
        self._load = load
        self._arrivals = load.jobs / load.per
        self._retention = retention
        self._clock = clock
        self._slots = 0
        self._backlog = 0.0
        self._updated_at = 0.0
        self._empty_at = 0.0  # the last time that nothing was waiting

    @property
    def visible(self) -> float:
        self._update()
        return math.floor(self._backlog + 1e-9)

    @property
    def in_flight(self) -> float:
        self._update()
        return self._slots if self._backlog else min(self._slots, round(self._arrivals * self._load.job_time))

    @property
    def oldest_age(self) -> float:
        self._update()
        return self._age(self._backlog, self._updated_at)

    def add_tasks(self, count: int) -> None:
        self._update()
        self._slots += count * self._load.concurrency

    def add_jobs(self, count: int) -> None:
        self._update()
        self._backlog += count
        self.largest = max(self.largest, self._backlog)

    def _age(self, backlog: float, t: float) -> float:
        return min(backlog / self._arrivals if self._arrivals else math.inf, t - self._empty_at)

    def _update(self) -> None:
        now = self._clock.now()
        if now == self._updated_at:
            return
        growth = self._arrivals - self._slots / self._load.job_time
        backlog = self._backlog + growth * (now - self._updated_at)
        if backlog <= 0:
            if self._backlog:  # the wait of a burst is longest as its last job is taken
                self.longest_wait = max(self.longest_wait, self._age(0, self._updated_at - self._backlog / growth))
            backlog, self._empty_at = 0, now
        elif self._age(backlog, now) > self._retention:
            self.expired += backlog - self._arrivals * self._retention
            backlog = self._arrivals * self._retention
        self._backlog, self._updated_at = backlog, now
        self.largest = max(self.largest, backlog)
        self.longest_wait = max(self.longest_wait, min(self._age(backlog, now), self._retention))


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
    return {"Attributes": {f"ApproximateNumberOfMessages{kind}": str(int(it)) for kind, it in counts.items()}}
