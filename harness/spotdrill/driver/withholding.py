"""A plan as it is saved: with no value of a variable, a parameter or an env file, whatever its name."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from spotdrill.driver.known_values import KnownValues
from spotdrill.driver.masker import MASK, Masker
from spotdrill.load.document import KeyPath
from spotdrill.load.plan import Plan
from spotdrill.load.references import texts
from spotdrill.spec.given import TRIVIAL, is_given
from spotdrill.spec.variables import literal_parts, outside_references

# Settings into which a value may be filled or copied. The rest are names and figures, which verdicts rest on.
_FREE_TEXT = re.compile(
    r"(^|/)(command|entry_point|health_check|interpreter)(/\d+)?$|/(image|source|input_template)$|^description$"
    r"|^jobs/(send|before|rows|objects|body|slow|poison|attributes/[^/]+/value)\b|^done/(all/\d+/)?check|^expect/never/\d+/check"
    r"|^dependencies/[^/]+/setup|^stubs/.*/(json|body|headers)(/|$)"
    r"|^resources/(objects|tables/[^/]+/items)/"
    r"|^automation/.*/(input|Parameters|Arguments|Result|Output|Comment|Cause)(/|$)"
)


class Withheld(NamedTuple):
    testbed: dict[str, Any]
    scenario: dict[str, Any]
    paths: tuple[KeyPath, ...]  # each begins with `testbed` or `scenario`
    scenario_file: str | None  # only if it is the source of a value


def withhold(plan: Plan) -> Withheld:
    """What comes back is still a valid testbed and scenario, since checkers read them."""
    models = {"testbed": plan.testbed, "scenario": plan.scenario}
    files = {name: model.model_dump(mode="json", exclude_unset=True) for name, model in models.items()}
    filled_in = (given.value for given in plan.given if not TRIVIAL.fullmatch(given.value))
    masker = Masker([*KnownValues.of(files.values(), plan.given).secrets, *filled_in])
    saved = {name: _without_values(data, masker) for name, data in files.items()}
    return Withheld(saved["testbed"], saved["scenario"], tuple(_changes(files, saved)), _source_file(plan, masker))


def _without_values(value: Any, masker: Masker, path: KeyPath = ()) -> Any:
    if is_given(path):  # one that only names variables stays, since it holds no value
        return MASK if any(literal_parts(str(value))) else value
    if isinstance(value, dict):
        return {key: _without_values(inner, masker, (*path, key)) for key, inner in value.items()}
    if isinstance(value, list):
        return [_without_values(inner, masker, (*path, index)) for index, inner in enumerate(value)]
    if isinstance(value, str) and _FREE_TEXT.search("/".join(map(str, path))) and not value.startswith(("$.", "$$.")):
        return outside_references(value, masker.mask)
    return value


def _changes(before: Any, after: Any) -> Iterator[KeyPath]:
    was = dict(texts(before))
    return (path for path, text in texts(after) if was.get(path) != text)


def _source_file(plan: Plan, masker: Masker) -> str | None:
    if not (document := plan.scenario_file) or _without_values(document.data, masker) == document.data:
        return None
    name = document.origins[()].file
    return os.path.relpath(Path(name).resolve(), plan.testbed.folder) if os.path.isfile(name) else name
