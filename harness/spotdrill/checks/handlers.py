"""The team's recovery handlers: `handler-failed`."""

from collections import defaultdict
from collections.abc import Iterator

from spotdrill.checks.cost import total_cost, usage
from spotdrill.checks.problem import Cause, Problem, Record
from spotdrill.history import automation_events as events
from spotdrill.history.event import Event

_BY_OUTCOME = {
    "raised": Cause(
        "handler-raised",
        "The handler raised on the event that it was given",
        "Compare the event's shape with what the handler reads. Its traceback is in the scenario's logs folder.",
    ),
    "timed-out": Cause(
        "handler-timed-out",
        "Its sleeps and its work came to more than its timeout",
        "Raise the function's `timeout`, or have it give up sooner.",
    ),
    "hung": Cause(
        "handler-hung",
        "It neither returned nor slept, so spotdrill stopped the automation there",
        "Sleep between polls, and bound every wait. If it is only slow, raise `automation.hang_after`.",
    ),
    "crashed": Cause(
        "handler-crashed",
        "Its process ended, or was left with nothing to run, before it answered",
        "Return or throw, and do not exit. Its output is in the scenario's logs folder.",
    ),
    "unloadable": Cause(
        "handler-unloadable",
        "Its module could not be loaded",
        "Check `handler` and `env`, and install its dependencies, the AWS SDK for Node included, beside its code.",
    ),
}
_SWALLOWED = Cause(
    "error-swallowed",
    "The handler caught the error and returned, so whatever called it recorded a success and will not try again",
    "Let the error out of the handler.",
)
_EXECUTION = Cause(
    "execution-failed",
    "The state machine did not reach its end",
    "Check its paths against the event, and its timeouts against its waits.",
)
_TARGET = Cause("target-failed", "The target could not be called with its input", "Mend the target's input.")
_LOOP = Cause(
    "event-loop",
    "A rule matches events that its own target causes",
    "Narrow the rule's pattern, or have the handler do nothing when there is nothing to mend.",
)
_READS = ("Describe", "List", "Get")


def handler_failures(record: Record) -> Iterator[Problem]:
    if record.testbed.automation.is_empty:
        return
    stories: defaultdict[int | None, list[Event]] = defaultdict(list)
    for event in record.events:
        if isinstance(event, events.Invoked | events.HandlerCalled | events.InvocationEnded | events.ExecutionEnded):
            stories[event.invocation].append(event)
    ends = [event for event in record.events if isinstance(event, events.InvocationEnded)]
    mended = {end.request for end in ends if end.outcome == "returned"}
    for end in ends:
        story = tuple(stories[end.invocation])
        calls = [it for it in story if isinstance(it, events.HandlerCalled)]
        if end.outcome == "returned":
            if lost := _last_refusal(calls):
                what = f"{end.function} returned normally, though {lost.action} on {lost.target} failed: {lost.error}"
                yield Problem("handler-failed", _SWALLOWED, what, events=story)
        # A retry that a state machine was written to make, or that an injected error called for, is as it should be.
        elif not (end.request in mended and (end.awaited or any(call.injected for call in calls))):
            what = f"{end.function} failed with {end.error}" + (f" ({end.detail})" if end.detail else "")
            yield Problem("handler-failed", _BY_OUTCOME[end.outcome], what, events=story)
    yield from _other_failures(record)


def _last_refusal(calls: list[events.HandlerCalled]) -> events.HandlerCalled | None:
    """A change that was refused, and not made by a later call."""
    latest = {(call.action, call.target): call for call in calls if not call.action.startswith(_READS)}
    return next((call for call in latest.values() if call.error), None)


def _other_failures(record: Record) -> Iterator[Problem]:
    starts = {it.execution: it for it in record.events if isinstance(it, events.ExecutionStarted)}
    for event in record.events:
        if isinstance(event, events.ExecutionEnded) and event.status != "SUCCEEDED" and event.invocation is None:
            yield Problem("handler-failed", _EXECUTION, event.told(), events=(starts[event.execution], event))
        elif isinstance(event, events.TargetFailed):
            yield Problem("handler-failed", _TARGET, event.told(), events=(event,))
        elif isinstance(event, events.AutomationLooped):
            lead_up = [it for it in record.events if isinstance(it, events.Invoked | events.HandlerCalled)][-6:]
            yield Problem("handler-failed", _LOOP, event.detail, events=(*lead_up, event))


def handler_doubts(record: Record) -> Iterator[str]:
    if record.testbed.automation.is_empty:
        return
    ended = {it.execution for it in record.events if isinstance(it, events.ExecutionEnded)}
    long_ago = record.events[-1].t - events.LONGEST_OVERTIME
    starts = (it for it in record.events if isinstance(it, events.ExecutionStarted) and it.t <= long_ago)
    for machine in dict.fromkeys(it.machine for it in starts if it.execution not in ended):
        yield f"{machine} was still running a day after all else was over. Bound its loop, or give a longer `duration`."


def scenario_cost(record: Record) -> dict[str, float] | None:
    return total_cost(usage(record).values())
