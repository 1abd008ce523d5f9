"""Each scenario on each testbed file, with one seed."""

import itertools
import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from spotdrill.checks.result import RESULT_VERSION, Verdict, overall
from spotdrill.driver.scenario_folder import check_vacant
from spotdrill.errors import TestbedError
from spotdrill.load.document import Document
from spotdrill.load.plan import Plan, make_plan, read_testbed
from spotdrill.load.suite import make_plans, named_scenarios
from spotdrill.report.folder import SIMULATION_PAGE, check_names, save
from spotdrill.report.manifest import Manifest
from spotdrill.report.run import save_manifest
from spotdrill.simulate.outcome import Outcome, outcome_of
from spotdrill.simulate.page import Strips, page, strips_of
from spotdrill.simulate.simulation import USUAL_SECONDS, Simulation
from spotdrill.simulate.weather import check_steps

_RESULT = "result.json"


class Comparison:
    def __init__(self, files: Sequence[Path], scenarios: Sequence[str]) -> None:
        """Reads and checks everything, so that a mistake in the last file costs no run of the first."""
        given = {file.resolve(): file for file in files}
        documents = [_with_inert_workers(read_testbed(file)) for file in given.values()]
        shared = os.path.commonpath([path.parent for path in given])
        self._labels = [str(path.relative_to(shared)) for path in given]
        # Every file meets the same scenario: the one beside the first file that has it.
        known = {
            name: path for it in reversed(documents) for name, path in named_scenarios(Path(it.data["folder"])).items()
        }
        named = [str(known.get(name, name)) for name in scenarios]
        self._plans = [make_plans(it, named) if named else [_unscripted(it)] for it in documents]
        for plans in self._plans:
            for plan in plans:
                check_steps(plan)

    async def run(self, seed: int, seconds: float | None, folder: Path) -> list[list[Outcome]]:
        """For each scenario, the outcome on each file."""
        results: list[list[tuple[Outcome, Strips]]] = []
        try:
            self._begin(seed, folder)
            for plans in zip(*self._plans, strict=True):
                results.append([])
                for label, plan in zip(self._labels, plans, strict=True):
                    simulation = Simulation(plan, seed, folder / plan.name / label)
                    await simulation.run(seconds or _length(plan))
                    results[-1].append((outcome_of(simulation, label), strips_of(simulation.events)))
            outcomes = [outcome for compared in results for outcome, _ in compared]
            result = {"version": RESULT_VERSION, "verdict": verdict_of(outcomes), "seed": seed, "scenarios": outcomes}
            save(folder / SIMULATION_PAGE, page(results, seed))
            save(folder / _RESULT, msgspec.json.format(msgspec.json.encode(result)) + b"\n")
        except OSError as error:
            raise TestbedError(f"The machine refused something that the simulation needs: {error}.") from None
        return [[outcome for outcome, _ in compared] for compared in results]

    def _begin(self, seed: int, folder: Path) -> None:
        names = tuple(plan.name for plan in self._plans[0])
        check_names(folder, names)
        for name, label in itertools.product(names, self._labels):
            check_vacant(folder / name / label, folder)
        folder.mkdir(parents=True, exist_ok=True)
        save_manifest(folder, Manifest(RESULT_VERSION, names, seed, is_simulated=True))


def verdict_of(outcomes: Sequence[Outcome]) -> Verdict:
    return overall(outcome.verdict for outcome in outcomes)


def _with_inert_workers(testbed_file: Document) -> Document:
    """A design can be priced before it has a worker."""
    services = testbed_file.data["services"]
    for name, settings in services.items() if isinstance(services, dict) else ():
        if isinstance(settings, dict | None) and not {"command", "image", "build"}.intersection(settings or ()):
            services[name] = (settings or {}) | {"command": "inert"}
    return testbed_file


def _unscripted(testbed_file: Document) -> Plan:
    return make_plan("month", testbed_file, Document.of({"duration": USUAL_SECONDS}, "the usual month"))


def _length(plan: Plan) -> float | None:
    return plan.scenario.duration or (None if plan.scenario.steps else USUAL_SECONDS)
