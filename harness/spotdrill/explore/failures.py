"""Gives each distinct failure of an exploration a small scenario, a folder to replay, and a file to commit."""

import itertools
import os
import shutil
from dataclasses import replace
from pathlib import Path

from spotdrill.checks.result import ScenarioResult
from spotdrill.driver import scenario_folder
from spotdrill.driver.suite import Suite, judge_saved
from spotdrill.errors import SpecError
from spotdrill.explore.shrink import shrink
from spotdrill.explore.trial import Trial
from spotdrill.history import events
from spotdrill.history.store import read_history
from spotdrill.load.document import Document
from spotdrill.load.plan import load_testbed
from spotdrill.report.coverage import Shrunk
from spotdrill.report.folder import save
from spotdrill.scratch import scratch_folder
from spotdrill.spec.expect import Kind


async def shrink_failure(
    suite: Suite, testbed: Document, trial: Trial, found: ScenarioResult, cause: tuple[Kind, str], seconds: float
) -> tuple[ScenarioResult, Shrunk]:
    name, out = "-".join(dict.fromkeys(cause)), Path(found.folder).parent
    trial = replace(trial, name=name)
    own = load_testbed(testbed)
    tasks = own.services[own.main_service].desired_count
    with scratch_folder() as scratch:
        folders = (Path(scratch, str(number)) for number in itertools.count())
        proofs = [(trial, Path(found.folder))]

        async def attempt(candidate: Trial) -> bool:
            try:
                plan, folder = candidate.plan(testbed), next(folders)
            except SpecError:  # such as fewer tasks than scaling allows
                return False
            result = await suite.run_once(plan, folder)
            if cause not in result.failed_causes or not (own.jobs.every or _ran_as_written(candidate, folder)):
                return False
            proofs.append((candidate, folder))
            return True

        smallest = await shrink(trial, tasks, attempt, seconds)
        scenario_folder.prepare(out / name)
        shutil.copytree(next(folder for it, folder in proofs if it == smallest), out / name, dirs_exist_ok=True)
    # An earlier one that has been edited, or run from here, is the user's by now.
    files = (out / f"{name}{f'-{number}' * (number > 1)}.yaml" for number in itertools.count(1))
    file = next(file for file in files if not os.path.lexists(file))
    save(file, smallest.as_file(f"Found by spotdrill explore, as {cause[0]} ({cause[1]}).").encode())
    shrunk = Shrunk(name, str(file), len(smallest.steps), smallest.jobs_sent, smallest.tasks or tasks)
    return judge_saved(out / name / "history.jsonl", name), shrunk


def _ran_as_written(trial: Trial, folder: Path) -> bool:
    """A step that missed, or that landed only on a job which the driver added, would make the size a lie."""
    sent = 0
    for event in read_history(folder / "history.jsonl").events:
        sent += isinstance(event, events.JobSent)
        if isinstance(event, events.FaultMissed) or (isinstance(event, events.FaultFired) and sent > trial.jobs_sent):
            return False
    return True
