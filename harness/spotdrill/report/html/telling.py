"""How the trace tells one event: its words, its mark, and the lanes that it belongs to."""

from collections.abc import Iterator

from spotdrill.checks.timeline import narrate, news_of
from spotdrill.history import automation_events, ecs_events, events, job_events
from spotdrill.history.event import Event, some
from spotdrill.history.ledger import Ledger
from spotdrill.report.html.lanes import FAULTS, PLACEMENT_FAILURE, SPOT, Group
from spotdrill.spec.values import format_duration

# The history tells these by their effects, which say more than the call does.
_TOLD_BY_EFFECT = ("sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:ChangeMessageVisibility")
_ACTS = (
    ecs_events.Scaled,
    ecs_events.DeploymentChanged,
    automation_events.HandlerCalled,
    automation_events.WebhookPosted,
    automation_events.TargetFailed,
    automation_events.Invoked,
    automation_events.ExecutionStarted,
)
_SHAPES: dict[type[Event], str] = {
    **dict.fromkeys(_ACTS, "act"),
    **dict.fromkeys((events.DeadLettered, events.Discarded, events.TaskEnded), "end"),
    **dict.fromkeys((events.SawStopped, ecs_events.TaskChanged), "metadata"),
    **dict.fromkeys((ecs_events.DroughtBegan, ecs_events.DroughtEnded), "drought"),
    events.FaultFired: "strike",
    events.Evidence: "done",
    events.Deleted: "delete",
    events.VisibilityChanged: "visibility",
    events.Signalled: "signal",
    events.Called: "call",
    events.CallsOmitted: "omitted",
}


def shape_of(event: Event) -> str:
    """Without one an event is listed, and not drawn."""
    return "unplaced" if _is_failed_placement(event) else _SHAPES.get(type(event), "")


def words_of(event: Event, ledger: Ledger) -> str | None:
    match event:
        case events.Polled() | events.Wrote():
            return narrate(event, ledger)
        case events.Called():
            jobs = f" for {some(list(_jobs_named(event, ledger)))}" if event.ids else ""
            return None if event.call.startswith(_TOLD_BY_EFFECT) else f"{event.task} calls `{event.call}`{jobs}"
        case events.Evidence() if (job := ledger.job_of.get(event.id)) and job.sent.items:
            # A batch is done with its last item, and several may share that moment.
            last = event.t == job.done_at and next(item for item in reversed(job.evidence) if item.t == event.t)
            return news_of(event, ledger) if event is last else None
        case events.FaultFired():  # with every victim
            where = f"at `{event.point}`" if event.point else ""
            return " ".join(filter(None, ("fault:", event.fault, ", ".join(event.tasks), event.detail, where)))
        case events.FaultMissed():
            return f"the fault {event.fault} never landed: {event.reason}"
        case events.TaskStarted():
            return f"{event.task} starts"
        case events.TaskEnded(by="teardown") | ecs_events.ServiceCounted():
            return None
        case ecs_events.TaskChanged() if not ledger.task(event.task).started:
            return f"{event.task} is stopped before it starts ({event.reason})"
        case ecs_events.TaskChanged():
            return f"the metadata of {event.task} flips to DesiredStatus STOPPED ({event.reason})"
        case ecs_events.DroughtBegan():
            length = "with no end" if event.seconds is None else f"for {format_duration(event.seconds)}"
            return f"a Spot drought begins in {', '.join(event.zones)}, {length}"
        case ecs_events.DroughtEnded():
            return f"the Spot drought ends in {', '.join(event.zones)}"
    return news_of(event, ledger)


def jobs_of(event: Event, ledger: Ledger) -> list[str]:
    if message := ledger.messages.get(getattr(event, "message", "")):
        return [job.id for job in message.jobs]
    match event:
        case events.Replied() | events.Unread():
            return [job.id for number in event.leases for job in ledger.leases[number].message.jobs]
        case events.Evidence() | job_events.PartDone():
            return [job.id] if (job := ledger.job_of.get(event.id)) else []
        case events.FaultFired():
            return list(_jobs_named(event.spoiled, ledger))
    return list(_jobs_named(event, ledger))


def other_lanes_of(event: Event, functions: dict[int, str]) -> Iterator[tuple[Group, str]]:
    """Events name their subjects in fields of the same names. `functions` are by invocation."""
    if isinstance(event, events.FaultFired | events.FaultMissed):
        yield "scenario", FAULTS
    if isinstance(event, ecs_events.DroughtBegan | ecs_events.DroughtEnded) or _is_failed_placement(event):
        yield "scenario", SPOT
    if isinstance(event, automation_events.HandlerCalled):
        yield "function", functions.get(event.invocation or -1, "")
        yield "service", event.target
    if isinstance(event, automation_events.WebhookPosted):
        yield "function", event.by
    yield from (("task", task) for task in getattr(event, "tasks", ()))
    if task := getattr(event, "task", None):
        yield "task", task
    else:
        groups: tuple[Group, ...] = ("service", "alarm", "function", "machine")
        yield from ((group, name) for group in groups if (name := getattr(event, group, None)))


def _jobs_named(source: object, ledger: Ledger) -> dict[str, None]:
    return dict.fromkeys(ledger.job_of[id].id for id in getattr(source, "ids", ()) if id in ledger.job_of)


def _is_failed_placement(event: Event) -> bool:
    return isinstance(event, ecs_events.ServiceActed) and event.name == PLACEMENT_FAILURE
