"""What a finding's reader must know beyond its cause: an assumption under it, or a remedy that ECS offers."""

from collections.abc import Iterator

from spotdrill.checks.problem import Problem, Record
from spotdrill.history import events
from spotdrill.history.ecs_events import ProtectionChanged, TaskChanged

_OUTLASTS_A_STOP = ("drain-overruns", "exit-before-drain", "retry-budget-burned")


def assumptions(problems: list[Problem]) -> Iterator[str]:
    leases = (
        lease
        for problem in problems
        for holder in problem.jobs or filter(None, [problem.task])
        for lease in holder.leases
    )
    if any(isinstance(act, events.VisibilityChanged) and act.hid_again for lease in leases for act in lease.acts):
        yield (
            "This rests on `assume.lapsed_handle_hides`: that a lapsed or released receipt handle can hide its "
            "message again is likely, but AWS does not confirm it"
        )


def task_protection(record: Record, problem: Problem) -> Iterator[str]:
    """It holds off the scheduler, and not Spot."""
    if problem.cause.code not in _OUTLASTS_A_STOP or any(isinstance(e, ProtectionChanged) for e in record.events):
        return
    holders = {lease.task.name for job in problem.jobs for lease in job.leases}
    names = {problem.task.name} if problem.task else holders
    changes = (event for event in record.events if isinstance(event, TaskChanged) and event.task in names)
    if any(change.stop_code == "ServiceSchedulerInitiated" for change in changes):
        yield (
            "This stop came from a scale-in or a deployment, and those wait for a task that turns on ECS task "
            "protection while it holds a job."
        )
