"""A plan is one scenario with the testbed that it runs on, overrides applied and everything checked."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spotdrill.spec.document import Document, read_document
from spotdrill.spec.references import check_steps, check_variables
from spotdrill.spec.scenario import Need, Scenario
from spotdrill.spec.testbed import Testbed
from spotdrill.spec.validation import validate

_SHORT_FORMS = ("worker", "service", "queue")


@dataclass(frozen=True)
class Plan:
    name: str
    testbed: Testbed
    scenario: Scenario

    @property
    def skipped_because(self) -> str | None:
        """What would enable a scenario that cannot apply to this testbed."""
        testbed, queue = self.testbed, self.testbed.jobs_queue
        providers = testbed.services[testbed.main_service].capacity_providers
        needs: dict[Need, tuple[object, str]] = {
            "queue": (queue, "needs a queue"),
            "stuck": (
                testbed.jobs.slow or (testbed.done and testbed.done.writes),
                "needs a job that outlasts the drain: set `done.writes` or a `jobs.slow` body",
            ),
            "poison": (testbed.jobs.poison, "needs a `jobs.poison` body that the worker cannot handle"),
            "standard-queue": (queue and not queue.is_fifo, "needs a standard queue: FIFO queues do not do this"),
            "spot": (any(it.name == "FARGATE_SPOT" for it in providers), "needs FARGATE_SPOT among the providers"),
        }
        return next((needs[need][1] for need in self.scenario.needs if not needs[need][0]), None)


def read_testbed(path: Path) -> Document:
    return testbed_document(read_document(path), path.resolve().parent)


def testbed_document(document: Document, folder: Path) -> Document:
    """Expand the short forms and anchor relative paths."""
    expanded = _expanded(document, service="worker", queue=None)
    if "services" not in expanded.data:
        raise document.error((), "has no worker. Add `worker: {command: python worker.py}`")
    if "queues" not in expanded.data:
        expanded.data["queues"] = {"jobs": {"name": "jobs"}}
    expanded.data["folder"] = str(folder / str(expanded.data.get("folder", "")))
    return expanded


def load_testbed(document: Document) -> Testbed:
    testbed = validate(Testbed, _with_queue_names(document), _SHORT_FORMS)
    check_variables(document, testbed)
    return testbed


def make_plan(name: str, testbed_file: Document, scenario_file: Document) -> Plan:
    testbed = load_testbed(testbed_file)
    testbed_keys = {*Testbed.model_fields, *_SHORT_FORMS} - {"version"}
    own = scenario_file.part(*(key for key in scenario_file.data if key not in testbed_keys))
    scenario = validate(Scenario, own, sorted(testbed_keys))
    if overrides := testbed_keys.intersection(scenario_file.data):
        queue = next((key for key, it in testbed.queues.items() if it is testbed.jobs_queue), None)
        overlay = _expanded(scenario_file.part(*overrides), testbed.main_service, queue)
        if "done" in overlay.data:  # its kinds exclude each other, so they do not merge
            testbed_file = testbed_file.part(*(key for key in testbed_file.data if key != "done"))
        testbed = load_testbed(testbed_file.overlaid(overlay))
    check_variables(own.part("steps"), testbed)
    check_steps(own, scenario, testbed)
    return Plan(name, testbed, scenario)


def _expanded(document: Document, service: str, queue: str | None) -> Document:
    """`worker` and `service` are one entry under `services`, and `queue` is one under `queues`."""
    result = document.part(*(key for key in document.data if key not in _SHORT_FORMS))
    for key in _SHORT_FORMS:
        settings = document.data.get(key)
        if settings is None:
            continue
        if not isinstance(settings, dict):
            example = "command: python worker.py" if key == "worker" else "..."
            raise document.error((key,), f"must be a mapping. Write `{key}: {{{example}}}`")
        to = ("queues", queue or str(settings.get("name", "jobs"))) if key == "queue" else ("services", service)
        short = document.moved(key, to)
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
