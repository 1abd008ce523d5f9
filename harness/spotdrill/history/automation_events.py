"""Events of rules, functions, state machines and schedules."""

from typing import Literal

from spotdrill.history.event import Event

LONGEST_OVERTIME = 86_400  # seconds for which a scenario that is otherwise over waits for its automation

# `hung`: it neither returned nor slept in real time. `crashed`: its process ended. `unloadable`: its import raised.
Outcome = Literal["returned", "raised", "timed-out", "hung", "crashed", "unloadable"]
Status = Literal["SUCCEEDED", "FAILED", "TIMED_OUT"]


class Invoked(Event, frozen=True):
    function: str
    invocation: int
    by: str  # such as `rule spot-interruption`

    def told(self) -> str:
        return f"{self.by} invokes {self.function}"


class HandlerCalled(Event, frozen=True):
    """A handler, a state machine or a schedule asked ECS for a change."""

    by: str
    action: str
    target: str  # the service or the task
    detail: str = ""
    error: str | None = None
    invocation: int | None = None
    injected: bool = False  # the error was an `ecs-error`

    def told(self) -> str:
        asked = " ".join(filter(None, (self.by, "calls", self.action, "on", self.target, self.detail)))
        return f"{asked}, and is refused: {self.error}" if self.error else asked


class InvocationEnded(Event, frozen=True):
    function: str
    invocation: int
    request: str  # the same for each attempt at one event or state
    outcome: Outcome
    error: str = ""
    detail: str = ""  # where it was raised, or its last output
    awaited: bool = False  # by a state machine

    def told(self) -> str:
        return f"{self.function} returns" if self.outcome == "returned" else f"{self.function} fails: {self.error}"


class ExecutionStarted(Event, frozen=True):
    machine: str
    execution: int
    by: str

    def told(self) -> str:
        return f"{self.by} starts {self.machine}"


class ExecutionEnded(Event, frozen=True):
    machine: str
    execution: int
    status: Status
    error: str = ""
    invocation: int | None = None  # whose failure ended it

    def told(self) -> str:
        return f"{self.machine} ends as {self.status}" + (f": {self.error}" if self.error else "")


class TargetFailed(Event, frozen=True):
    """A universal target was refused, or a target's input could not be made."""

    by: str
    error: str

    def told(self) -> str:
        return f"{self.by} fails: {self.error}"


class WebhookPosted(Event, frozen=True):
    by: str
    text: str

    def told(self) -> str:
        return f"{self.by} posts to the webhook: {self.text[:200]}"


class AutomationLooped(Event, frozen=True):
    """It kept setting itself off, and was stopped."""

    by: str
    detail: str

    def told(self) -> str:
        return f"spotdrill stops the automation: {self.detail}"
