"""A plan is one scenario with the testbed that it runs on, overrides applied and everything checked."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spotdrill.errors import FieldError
from spotdrill.load.automation_files import check_automation, with_definitions
from spotdrill.load.document import Document, read_document
from spotdrill.load.job_files import check_job_files
from spotdrill.load.references import check_steps, check_variables
from spotdrill.load.samples import sample_bodies
from spotdrill.load.validation import refuse_unknown_keys, validate, without_empty_sections
from spotdrill.spec.fleet import check_fleet
from spotdrill.spec.given import Given
from spotdrill.spec.scaling import MAX_TASKS
from spotdrill.spec.scenario import Need, Scenario
from spotdrill.spec.testbed import Testbed

_SHORT_FORMS = ("service", "worker", "queue")  # of the first two, an error about both points at the later
_TOP_LEVEL_KEYS = (*_SHORT_FORMS, "from", *Testbed.model_fields)


@dataclass(frozen=True)
class Plan:
    name: str
    testbed: Testbed
    scenario: Scenario
    notes: tuple[str, ...] = ()  # what the testbed leaves out of the file that it imports
    given: tuple[Given, ...] = field(default=(), repr=False)  # what was filled into that file
    scenario_file: Document | None = field(default=None, repr=False, compare=False)

    @property
    def skipped_because(self) -> str | None:
        """What would enable a scenario that cannot apply to this testbed."""
        testbed, queue = self.testbed, self.testbed.jobs_queue
        providers = testbed.services[testbed.main_service].capacity_providers
        needs: dict[Need, tuple[object, str]] = {
            "queue": (queue, "needs a queue"),
            "stuck": (
                testbed.jobs.slow or testbed.can_stall_a_job,
                "needs a job that outlasts the drain: set `done.writes` or a `jobs.slow` body",
            ),
            "poison": (testbed.jobs.poison, "needs a `jobs.poison` body that the worker cannot handle"),
            "standard-queue": (queue and not queue.is_fifo, "needs a standard queue: FIFO queues do not do this"),
            "retries": (
                queue and (queue.max_receive_count or 3) >= 3,
                "needs a third receive: raise `max_receive_count`",
            ),
            "simulate": (False, "is for `spotdrill simulate`"),
            "spot": (any(it.name == "FARGATE_SPOT" for it in providers), "needs FARGATE_SPOT among the providers"),
        }
        return next((needs[need][1] for need in self.scenario.needs if not needs[need][0]), None)


def read_testbed(path: Path) -> Document:
    return testbed_document(read_document(path), path.resolve().parent)


def testbed_document(document: Document, folder: Path) -> Document:
    """Read what `from` names, expand the short forms and anchor relative paths."""
    folder /= str(document.data.get("folder") or "")
    if "from" in document.data:
        from spotdrill.load import overlay  # most testbeds import nothing

        nearby = Path(os.path.relpath(folder))  # for short names in messages
        imported = overlay.import_source(document, nearby)
        own = document.part(*(key for key in document.data if key != "from"))
        expanded = overlay.laid_over(imported, _expanded(own, *overlay.short_form_targets(imported, own)))
    else:
        expanded = _expanded(document, service="worker", queue=None)
    if "services" not in expanded.data:
        refuse_unknown_keys(document, _TOP_LEVEL_KEYS)
        raise document.error((), "has no worker. Add `worker: {command: python worker.py}`")
    if "queues" not in expanded.data:
        expanded.data["queues"] = {"jobs": {"name": "jobs"}}
    expanded.data["folder"] = str(folder)
    return expanded


def load_testbed(document: Document) -> Testbed:
    document = with_definitions(document)
    testbed = validate(Testbed, _with_queue_names(document), (*_SHORT_FORMS, "from"))
    try:
        check_fleet(testbed)
    except FieldError as error:
        raise document.error(error.path, str(error)) from None
    check_variables(document, testbed)
    if sum(service.desired_count for service in testbed.services.values()) > MAX_TASKS:
        raise document.error(("services",), f"want more than the limit of {MAX_TASKS:,} tasks in all. Lower the counts")
    check_automation(document, testbed)
    check_job_files(document, testbed)
    for name, dependency in testbed.dependencies.items():
        if dependency.sql and not testbed.path(dependency.sql).is_file():
            raise document.error(("dependencies", name, "sql"), f"is {dependency.sql!r}, which is not a file here")
    sample_bodies(testbed.jobs, testbed.folder)
    return testbed


def make_plan(name: str, testbed_file: Document, scenario_file: Document) -> Plan:
    testbed = load_testbed(testbed_file)
    testbed_keys = {*Testbed.model_fields, *_SHORT_FORMS} - {"version"}
    own = scenario_file.part(*(key for key in scenario_file.data if key not in testbed_keys))
    own.data = without_empty_sections(Scenario, own.data)
    scenario = validate(Scenario, own, sorted(testbed_keys))
    if overrides := testbed_keys.intersection(scenario_file.data):
        queue = next((key for key, it in testbed.queues.items() if it is testbed.jobs_queue), None)
        overlay = _expanded(scenario_file.part(*overrides), testbed.main_service, queue)
        if "done" in overlay.data:  # its kinds exclude each other, so they do not merge
            testbed_file = testbed_file.part(*(key for key in testbed_file.data if key != "done"))
        testbed = load_testbed(testbed_file.overlaid(overlay))
    check_variables(own.part("steps"), testbed)
    check_steps(own, scenario, testbed)
    return Plan(name, testbed, scenario, testbed_file.notes, testbed_file.given, scenario_file)


def _expanded(document: Document, service: str, queue: str | None) -> Document:
    """`worker` and `service` are one entry under `services`, and `queue` is one under `queues`."""
    result = document.part(*(key for key in document.data if key not in _SHORT_FORMS))
    result.data = without_empty_sections(Testbed, result.data)
    for key in _SHORT_FORMS:
        settings = document.data.get(key)
        if settings is None:
            continue
        if not isinstance(settings, dict):
            example = "command: python worker.py" if key == "worker" else "..."
            raise document.error((key,), f"must be a mapping. Write `{key}: {{{example}}}`")
        to = ("queues", queue or str(settings.get("name", "jobs"))) if key == "queue" else ("services", service)
        if key == "worker" and (both := settings.keys() & (document.data.get("service") or {})):
            raise document.error((key, min(both)), "is also set under `service`. Keep one of them")
        short = document.moved(key, to)
        short.data = without_empty_sections(Testbed, short.data)
        # The short form comes first, which makes it the main service or the jobs' queue.
        result = Document(short.data, result.origins | short.origins).overlaid(result).overlaid(short)
    return result


def _with_queue_names(document: Document) -> Document:
    queues = document.data.get("queues")
    if not isinstance(queues, dict):
        return document

    def named(key: str, settings: Any) -> Any:
        return {"name": key} | (settings or {}) if isinstance(settings, dict | None) else settings

    return Document(document.data | {"queues": {key: named(key, it) for key, it in queues.items()}}, document.origins)
