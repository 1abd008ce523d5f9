"""Events of the run itself, its jobs, messages, tasks and faults."""

from typing import Any, Literal

import msgspec

from spotdrill.history.event import Event, some
from spotdrill.spec.faults import CallErrorKind
from spotdrill.spec.jobs import JobKind
from spotdrill.spec.scenario import Phase, Point


class Began(Event, frozen=True):
    version: int
    spotdrill: str
    name: str
    testbed: dict[str, Any]
    scenario: dict[str, Any]
    seed: int
    epoch: float  # the date and time at t = 0, in seconds since 1970
    runtime: str
    backend: str
    real_time: bool
    limits: tuple[str, ...] = ()  # what this runtime could not check
    withheld: tuple[tuple[str | int, ...], ...] | None = None  # where values were left out; 0.1.0 did not say
    scenario_file: str | None = None  # from the testbed's folder, if it holds some of those values


class Ended(Event, frozen=True):
    """The last line. A history without one was cut short."""

    # `settled`: nothing is left to do. `overdue`: work is left and its time is up. `starved`: work is left and no
    # consumer will come.
    reason: Literal["settled", "overdue", "starved", "skipped", "cancelled", "broke"]
    wall_seconds: float
    detail: str = ""
    output: tuple[str, ...] = ()  # the workers' last lines


class Jumped(Event, frozen=True):
    """The clock skipped `seconds` and arrived at `t`."""

    seconds: float


class JobSent(Event, frozen=True):
    job: str
    items: tuple[str, ...] = ()
    kind: JobKind = "healthy"
    group: str | None = None
    slot: int | None = None  # its place in each cycle of `jobs.every`


class Evidence(Event, frozen=True):
    """A job, or one item of a batch, was done once."""

    id: str
    task: str | None = None  # unknown under `done.check`
    line: int | None = None  # in the task's log


class Mentioned(Event, frozen=True):
    """An id turned up somewhere that `done` does not count. Only the first few are kept, to suggest a `done`."""

    id: str
    task: str
    source: str  # `log`, or the service that was written to
    text: str  # the line, or the store's name


class Enqueued(Event, frozen=True):
    message: str
    queue: str
    jobs: tuple[str, ...] = ()
    task: str | None = None  # None for the harness


class Polled(Event, frozen=True):
    """A receive found the queue empty. Only the first few of a streak are kept."""

    task: str
    queue: str
    wait: int


class Received(Event, frozen=True):
    """SQS hid a message for a task, which may never read the reply."""

    task: str
    message: str
    lease: int
    count: int
    until: float
    asked_at: float  # when the poll was opened
    own_timeout: bool = False  # the receive gave its own VisibilityTimeout, in place of the queue's


class Replied(Event, frozen=True):
    """`abandoned`: the client had gone. `lost`: a fault dropped the reply."""

    task: str
    leases: tuple[int, ...]
    outcome: Literal["delivered", "abandoned", "lost"]


class Unread(Event, frozen=True):
    """A delivered reply was still in the task's socket when the task closed it."""

    task: str
    leases: tuple[int, ...]


class Deleted(Event, frozen=True):
    """`stale`: accepted, to no effect. `dropped`: a fault stopped it before it applied."""

    task: str
    message: str
    lease: int
    outcome: Literal["applied", "stale", "rejected", "dropped"]


class VisibilityChanged(Event, frozen=True):
    """`lease` is the handle's. A change that applies moves the end of the message's newest, which may be a rival's."""

    task: str
    message: str
    lease: int
    timeout: int
    releasing: bool
    outcome: Literal["applied", "stale", "rejected", "dropped"]
    hid_again: bool = False  # the message was visible, so this applied only by `assume.lapsed_handle_hides`


class Reappeared(Event, frozen=True):
    """A lease ran out."""

    message: str
    lease: int


class DeadLettered(Event, frozen=True):
    message: str
    queue: str
    receives: int


class Discarded(Event, frozen=True):
    message: str
    reason: Literal["retention", "purge"]


class Wrote(Event, frozen=True):
    """A write to another service that holds ids. `failed`: a fault refused it. `dropped`: it never applied."""

    task: str
    service: str
    target: str
    ids: tuple[str, ...]
    outcome: Literal["applied", "rejected", "failed", "dropped"]


class Stalled(Event, frozen=True):
    """A stuck job's write, which gets no answer for as long as its task lives."""

    task: str
    ids: tuple[str, ...]

    def told(self) -> str:
        return f"{self.task} writes {some(self.ids, 2)}, and the store never answers"


class Refused(Event, frozen=True):
    """A call got an error that no fault caused. Only the first few of each kind are kept."""

    task: str
    action: str
    error: str

    def told(self) -> str:
        return f"{self.task} calls {self.action}, and is refused: {self.error}"


class Reached(Event, frozen=True):
    """A task came to a point where a step could have caught it. Only an exploration keeps these."""

    task: str
    point: Point
    phase: Phase
    ids: tuple[str, ...] = ()


class Called(Event, frozen=True):
    """A consumer made a call. Faults are aimed at those of an undisturbed run and of a drain."""

    task: str
    call: str  # such as dynamodb:PutItem/results
    ids: tuple[str, ...] = ()
    shape: int = 0  # differs between calls of one name that do different things
    is_batch: bool = False
    is_draining: bool = False


class CallsOmitted(Event, frozen=True):
    """So many calls have been kept that later ones are not."""

    def told(self) -> str:
        return "later calls are too many to list; their receives, deletes and writes still are"


class GaveUp(Event, frozen=True):
    """The client hung up on a call that the gateway was holding."""

    task: str
    point: str


# Their processes are all called `node`, so they go by their script's name.
NODE_LAUNCHERS = {"yarn", "pnpm", "pm2-runtime", "pm2-docker", "nodemon"}


class Process(msgspec.Struct, frozen=True):
    """One process of a task, as it stood just before a signal."""

    name: str
    depth: int  # 0 for PID 1
    handles_signal: bool | None  # catches, blocks or waits for the stop signal; None where that cannot be seen
    calls_gateway: bool = False


class TaskStarted(Event, frozen=True):
    task: str
    service: str
    stop_timeout: float
    init: bool = False


class TaskCalled(Event, frozen=True):
    """The task's first call."""

    task: str


class SawStopped(Event, frozen=True):
    """The task first read DesiredStatus STOPPED from its metadata."""

    task: str


class Signalled(Event, frozen=True):
    task: str
    signal: str
    processes: tuple[Process, ...]  # parents before their children


class Frozen(Event, frozen=True):
    task: str
    seconds: float


class TaskEnded(Event, frozen=True):
    task: str
    exit_code: int
    by: Literal["itself", "kill", "stop-timeout", "out-of-memory", "teardown"]
    output: tuple[str, ...] = ()
    container: str | None = None  # in a task of several, the one that ended it


class SpoiledCall(msgspec.Struct, frozen=True):
    call: str
    kind: CallErrorKind
    ids: tuple[str, ...]


class FaultFired(Event, frozen=True):
    step: int
    fault: str
    point: str | None = None
    tasks: tuple[str, ...] = ()
    detail: str = ""
    spoiled: SpoiledCall | None = None  # by a `call-error`


class FaultMissed(Event, frozen=True):
    """A step never landed, so the scenario proves nothing about it."""

    step: int
    fault: str
    reason: str
