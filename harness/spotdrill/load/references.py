"""Checks, before anything starts, that what a testbed and its scenario refer to exists."""

import os
import re
from collections.abc import Iterator
from typing import Any

from spotdrill.errors import suggest
from spotdrill.load.document import Document, KeyPath
from spotdrill.spec.scenario import Scenario
from spotdrill.spec.testbed import Testbed
from spotdrill.spec.variables import CREDENTIALS, references

_EVERYWHERE = ("endpoint", "endpoint.host", "endpoint.port", "python", "scratch", "account", "region", "webhook.url")
_APART = ("stubs", "dependencies", "automation")  # sections that have variables of their own


def variable_names(testbed: Testbed) -> list[str]:
    queues = [f"queues.{key}" for key in testbed.queues] + (["queue"] if testbed.queues else [])
    if testbed.stores:
        queues.append("results")
    servers = [*testbed.dependencies, *(testbed.compose.services if testbed.compose else ())]
    return [
        *_EVERYWHERE,
        *(f"{queue}.{part}" for queue in queues for part in ("url", "name", "arn")),
        *(f"stubs.{name}.url" for name in testbed.stubs),
        *(f"dependencies.{name}.{part}" for name in servers for part in ("host", "port")),
        *(f"dependencies.{name}.url" for name, dependency in testbed.dependencies.items() if dependency.server),
    ]


def _is_in_compose(name: str, testbed: Testbed) -> bool:
    """Only Compose can read its file, so such a name is checked once the services have started."""
    return bool(testbed.compose and re.fullmatch(r"dependencies\.[\w.-]+\.(host|port)", name))


def texts(value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from texts(inner, (*path, key))


def check_variables(document: Document, testbed: Testbed) -> None:
    known = variable_names(testbed)
    for path, text in texts(document.data):
        here = known + (["job.id", "job.items", "job.number"] if path[0] == "jobs" else [])
        here += ["job.ids", "job.count"] if path[:2] in (("jobs", "before"), ("jobs", "send")) else []
        if path[0] == "stubs":
            here = ["job.id"]
        elif path[0] == "dependencies" and path[2:3] != ("setup",):  # it starts before all else is known
            here = ["python", "scratch"]
        elif path[0] == "automation":
            here = [name for name in here if not name.startswith("dependencies.")]
        for name in references(text):
            shell_name = name.removeprefix("env.")
            if shell_name == name:
                if name not in here and not (
                    (path[0] not in _APART or path[2:3] == ("setup",)) and _is_in_compose(name, testbed)
                ):
                    raise document.error(path, f"uses ${{{name}}}, which is not known here. {suggest(name, here)}")
            elif CREDENTIALS.fullmatch(shell_name):
                raise document.error(path, f"uses ${{{name}}}, but real AWS credentials never reach a task. Remove it")
            elif shell_name not in os.environ:
                raise document.error(path, f"uses ${{{name}}}, but {shell_name} is not set. Export it first")


def check_steps(document: Document, scenario: Scenario, testbed: Testbed) -> None:
    for number, step in enumerate(scenario.steps):
        where: KeyPath = ("steps", number, "do", step.do.name)
        for path, name in ((where[:2], step.service), (where, getattr(step.do.fault, "service", None))):
            if name is not None and name not in testbed.services:
                remedy = suggest(name, testbed.services)
                raise document.error((*path, "service"), f"is {name!r}, which is not a service here. {remedy}")
        zones = (step.do.drought and step.do.drought.zones) or [getattr(step.do.fault, "zone", None)]
        for zone in zones:
            if zone is not None and testbed.cluster.find_zone(testbed.region, zone) is None:
                remedy = suggest(zone, testbed.cluster.zone_names(testbed.region))
                raise document.error(where, f"names the zone {zone!r}, which the cluster is not in. {remedy}")
        down = step.do.dependency_down
        if down and down.name not in testbed.dependencies and not testbed.compose:
            remedy = suggest(down.name, testbed.dependencies)
            raise document.error(where, f"names {down.name!r}, which is not a dependency here. {remedy}")
        sends_poison = step.do.send and step.do.send.kind == "poison"
        if sends_poison and not testbed.jobs.poison and "poison" not in scenario.needs:
            raise document.error(where, "sends a poison job, but the testbed has none. Add a `jobs.poison` body")
