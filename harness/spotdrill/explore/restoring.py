"""Reads the values that a saved scenario left out from the files that they came from."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spotdrill.driver.masker import MASK
from spotdrill.errors import SpecError
from spotdrill.history.events import Began
from spotdrill.load.document import Document, KeyPath, read_document
from spotdrill.load.plan import Plan, make_plan, read_testbed
from spotdrill.load.references import texts
from spotdrill.spec.given import is_given


def withheld_in(began: Began) -> Sequence[KeyPath]:
    if began.withheld is not None:
        return began.withheld
    # 0.1.0 masked only `secrets` and their copies. Where there are none, a mask is the user's own text.
    saved = dict(texts({"testbed": began.testbed, "scenario": began.scenario}))
    return [path for path in saved if MASK in saved[path]] if any("secrets" in path[:-1] for path in saved) else []


def current_plan(began: Began, file: Path, folder: Path) -> Plan:
    """The testbed file as it is now, under the scenario's own file if that gave values too."""
    if began.scenario_file and not (folder / began.scenario_file).is_file():
        where = f"its scenario file, {began.scenario_file}, is not in {folder}"
        raise SpecError(f"{began.name} has values of its own, which are never saved, and {where}. Put it back.")
    scenario = read_document(folder / began.scenario_file) if began.scenario_file else Document.of({}, began.name)
    return make_plan(began.name, read_testbed(file), scenario)


def restore(saved: dict[str, Any], paths: Sequence[KeyPath], source: Plan | None, file: Path | None) -> None:
    """`saved` holds the testbed and the scenario, and is changed in place."""
    models = {"testbed": source.testbed, "scenario": source.scenario} if source else {}
    now = dict(texts({name: model.model_dump(mode="json") for name, model in models.items()}))
    then = dict(texts(saved))
    for path in paths:
        if (value := _current(path, then, now)) is None:
            where = f"{file} does not hold it" if file else "its testbed file is not here"
            raise SpecError(f"{_named(path)} is never saved, and {where}. Name a file that has it with -f.")
        holder: Any = saved
        for key in path[:-1]:
            holder = holder[key]
        holder[path[-1]] = value


def _current(path: KeyPath, then: dict[KeyPath, str], now: dict[KeyPath, str]) -> str | None:
    if is_given(path[1:]):  # it may have moved between `env` and `secrets`
        places = (path, *((*path[:-2], section, path[-1]) for section in ("env", "secrets") if path[1] == "services"))
        return next((now[place] for place in places if now.get(place, "") not in ("", MASK)), None)
    if not isinstance(path[-1], int) or now.get(path) == then[path]:
        return now.get(path)
    # A word of a command, which may have gained or lost others. The wrong one would test something else.
    shape = re.compile(".+".join(map(re.escape, then[path].split(MASK))), re.DOTALL)
    old, new = ([word for place, word in words.items() if place[:-1] == path[:-1]] for words in (then, now))
    fitting = {index: word for index, word in enumerate(new) if shape.fullmatch(word) and word not in old}
    if len(old) == len(new):
        return new[path[-1]] if shape.fullmatch(new[path[-1]]) else None
    return next(iter(fitting.values())) if len(fitting) == 1 else None


def _named(path: KeyPath) -> str:
    if is_given(path[1:]):
        return f"The {'secret' if path[-2] == 'secrets' else 'value of'} {path[-1]}"
    return f"A value in {'.'.join(map(str, path[1:]))}"
