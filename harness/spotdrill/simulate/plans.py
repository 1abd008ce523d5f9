"""What is to be simulated, and for how long."""

import os
from collections.abc import Sequence
from pathlib import Path

from spotdrill.errors import SpecError
from spotdrill.load.document import Document
from spotdrill.load.plan import Plan, make_plan, read_testbed
from spotdrill.load.suite import make_plans, named_scenarios
from spotdrill.simulate.simulation import USUAL_SECONDS
from spotdrill.spec.values import parse_duration


def parse_length(length: str | float | None, name: str) -> float | None:
    try:
        seconds = None if length is None else parse_duration(length)
    except ValueError as error:
        raise SpecError(f"{name} {error}.") from None
    if seconds is not None and not 1 <= seconds <= 3650 * 86_400:
        raise SpecError(f"{name} is {length}. Choose a length from 1s to 3650d.")
    return seconds


def read_plans(files: Sequence[Path], scenarios: Sequence[str]) -> dict[str, list[Plan]]:
    """For each file, under a short name, a plan for each scenario."""
    given = {file.resolve(): file for file in files}
    documents = [with_inert_workers(read_testbed(file)) for file in given.values()]
    shared = os.path.commonpath([path.parent for path in given])
    # Every file meets the same scenario: the one beside the first file that has it.
    folders = (Path(document.data["folder"]) for document in reversed(documents))
    known = {name: path for folder in folders for name, path in named_scenarios(folder).items()}
    named = [str(known.get(name, name)) for name in scenarios]
    plans = (make_plans(document, named) if named else [unscripted(document)] for document in documents)
    return dict(zip((str(path.relative_to(shared)) for path in given), plans, strict=True))


def with_inert_workers(testbed_file: Document) -> Document:
    """A design can be priced before it has a worker."""
    services = testbed_file.data["services"]
    for name, settings in services.items() if isinstance(services, dict) else ():
        if isinstance(settings, dict | None) and not {"command", "image", "build"}.intersection(settings or ()):
            services[name] = (settings or {}) | {"command": "inert"}
    return testbed_file


def unscripted(testbed_file: Document) -> Plan:
    return make_plan("month", testbed_file, Document.of({"duration": USUAL_SECONDS}, "the usual month"))


def length_of(plan: Plan) -> float | None:
    return plan.scenario.duration or (None if plan.scenario.steps else USUAL_SECONDS)
