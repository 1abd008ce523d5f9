"""What the team expects of its automation: `recovery`."""

from collections.abc import Iterator
from typing import Any

from spotdrill.checks.problem import Cause, Problem, Record
from spotdrill.history.automation_events import HandlerCalled, WebhookPosted
from spotdrill.history.ecs_events import DeploymentChanged, TaskChanged

_WRONG_PROVIDER = Cause(
    "wrong-provider",
    "Nothing moved the service to that capacity provider",
    "Check that the alarm or schedule fires, and that its target sets the strategy with a forced deployment.",
)
_DEPLOYMENTS = Cause(
    "needless-deployment",
    "The automation deployed a service more often than it needed to",
    "Filter each rule by cluster, service and one lastStatus, and deploy only when something has to change.",
)
_SILENT = Cause("nobody-told", "Too few messages reached the webhook", "Have the handler post to ${webhook.url}.")


def broken_recovery(record: Record) -> Iterator[Problem]:
    expect = record.testbed.expect
    for service in record.testbed.services:
        if provider := _for(service, expect.ends_on):
            yield from _ends_on(record, service, provider)
        if (most := _for(service, expect.max_deployments)) is not None:
            begun = deployments(record, service)
            if len(begun) > most:
                what = f"{service} had {len(begun)} deployments; max_deployments is {most}"
                yield Problem("recovery", _DEPLOYMENTS, what, events=tuple(_calls(record, service)[:6] or begun[:6]))
    if expect.min_posts is not None:
        posts = tuple(event for event in record.events if isinstance(event, WebhookPosted))
        if len(posts) < expect.min_posts:
            what = f"The webhook got {len(posts)} posts; min_posts is {expect.min_posts}"
            yield Problem("recovery", _SILENT, what, events=posts)


def deployments(record: Record, service: str) -> list[DeploymentChanged]:
    changes = (event for event in record.events if isinstance(event, DeploymentChanged))
    return [change for change in changes if change.service == service and change.state == "IN_PROGRESS"]


def _for(service: str, setting: Any) -> Any:
    return setting.get(service) if isinstance(setting, dict) else setting


def _calls(record: Record, service: str) -> list[HandlerCalled]:
    return [event for event in record.events if isinstance(event, HandlerCalled) and event.target == service]


def _ends_on(record: Record, service: str, provider: str) -> Iterator[Problem]:
    latest = {it.task: it for it in record.events if isinstance(it, TaskChanged) and it.service == service}
    running = {it.provider for it in latest.values() if it.last_status == it.desired_status == "RUNNING"}
    if running != {provider}:
        where = f"on {' and '.join(sorted(running))}" if running else "with no task running"
        what = f"{service} ended {where}; ends_on is {provider}"
        yield Problem("recovery", _WRONG_PROVIDER, what, events=tuple(_calls(record, service)[-3:]))
