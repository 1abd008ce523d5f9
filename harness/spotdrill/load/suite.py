"""Finding scenarios by name or path, and the standard suite."""

import re
from collections.abc import Sequence
from pathlib import Path

from spotdrill.bundle import bundled
from spotdrill.errors import SpecError, suggest
from spotdrill.load.document import Document, read_document
from spotdrill.load.plan import Plan, make_plan

QUICK = (
    "clean",
    "interrupt-polling",
    "interrupt-received",
    "interrupt-working",
    "interrupt-deleting",
    "kill-received",
    "kill-working",
    "kill-deleting",
    "kill-deleted",
)
STANDARD = (
    *QUICK,
    "interrupt-idle",
    "interrupt-polling-late",
    "interrupt-stuck",
    "interrupt-recapture",
    "interrupt-starting",
    "desired-stopped",
    "kill-twice",
    "mass-interruption",
    "deploy",
    "drought",
    "redeliver",
    "redeliver-early",
    "sqs-errors",
    "poison",
)
# The standard suite learns more scenarios from the calls that these two show.
UNDISTURBED, INTERRUPTED = "clean", "interrupt-received"
_LEARNED = re.compile(r"(kill|interrupt|refuse|partial|late|lose)-([a-z0-9_.-]+-)?[A-Z][\w.-]*|interrupt-received-\d")


def named_scenarios(folder: Path) -> dict[str, Path]:
    """The bundled scenarios, then those in `scenarios/` beside the testbed, which win a clash."""
    places = (bundled("chaos"), folder / "scenarios")
    return {path.stem: path for place in places for path in sorted(place.glob("*.y*ml"))}


def find_scenario(name: str, folder: Path) -> Path:
    known = named_scenarios(folder)
    if name in known:
        return known[name]
    if Path(name).suffix or Path(name).is_file():
        return Path(name)
    raise SpecError(f"There is no scenario named {name!r}. {suggest(name, known)}.")


def learned_among(testbed_file: Document, names: Sequence[str]) -> list[str]:
    """Those that have no file, and are named as the suite names what it learns."""
    known = named_scenarios(Path(testbed_file.data["folder"]))
    return [name for name in names if _LEARNED.fullmatch(name) and name not in known and not Path(name).is_file()]


def teacher_of(learned: str) -> str:
    return INTERRUPTED if learned.endswith("-draining") else UNDISTURBED


def make_plans(testbed_file: Document, names: Sequence[str]) -> list[Plan]:
    """Each plan's name is also its output folder, so two files with one stem are told apart.

    In place of a learned scenario stands the one that it is learned from.
    """
    learned = learned_among(testbed_file, names)
    names = [teacher_of(name) if name in learned else name for name in names]
    folder = Path(testbed_file.data["folder"])
    plans: dict[str, Plan] = {}
    for path in dict.fromkeys(find_scenario(name, folder) for name in names):
        name, copies = path.stem, 1
        while name in plans:
            copies += 1
            name = f"{path.stem}-{copies}"
        plans[name] = make_plan(name, testbed_file, read_document(path))
    return list(plans.values())
