"""Checks, before anything starts, that what a testbed and its scenario refer to exists."""

import os
from collections.abc import Iterator
from typing import Any

from spotdrill.errors import suggest
from spotdrill.load.document import Document, KeyPath
from spotdrill.spec.scenario import Scenario
from spotdrill.spec.testbed import Testbed
from spotdrill.spec.variables import CREDENTIALS, references

_EVERYWHERE = ("endpoint", "endpoint.host", "endpoint.port", "python", "scratch", "account", "region", "webhook.url")


def variable_names(testbed: Testbed) -> list[str]:
    queues = [f"queues.{key}" for key in testbed.queues] + (["queue"] if testbed.queues else [])
    if testbed.stores:
        queues.append("results")
    return [*_EVERYWHERE, *(f"{queue}.{part}" for queue in queues for part in ("url", "name", "arn"))]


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
        for name in references(text):
            shell_name = name.removeprefix("env.")
            if shell_name == name:
                if name not in here:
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
        sends_poison = step.do.send and step.do.send.kind == "poison"
        if sends_poison and not testbed.jobs.poison and "poison" not in scenario.needs:
            raise document.error(where, "sends a poison job, but the testbed has none. Add a `jobs.poison` body")
