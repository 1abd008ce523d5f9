"""`--vary KEY=A,B,C`: a plan with some of its testbed's settings replaced."""

import itertools
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from spotdrill.errors import SpecError, suggest
from spotdrill.load.document import Document, parse_document
from spotdrill.load.plan import Plan, load_testbed
from spotdrill.spec.testbed import Testbed

Variations = Mapping[str, Sequence[Any]]
Settings = dict[str, Any]

MOST_RUNS = 10_000
_VARIABLES = re.compile(r"\b(env|secrets|args|parameters)[.' ]")
_CONDITIONS = ("assume.", "simulate.")


def is_condition(key: str) -> bool:
    """A team does not choose these, so a set-up has to pass under each of their values."""
    return key.startswith(_CONDITIONS)


def parse_variations(options: Iterable[str]) -> Variations:
    """The values are the inside of a YAML list, so that one may itself be a list or a mapping."""
    variations: dict[str, Any] = {}
    for option in options:
        key, _, values = (part.strip() for part in option.replace("\xa0", " ").partition("="))
        if not (key and values) or key in variations:
            raise SpecError(f"--vary is {option!r}. Name each key once, like --vary service.desired_count=1,2,4.")
        variations[key] = parse_document(f"values: [{values}]", f"--vary {key}").data["values"]
    return variations


def combinations(variations: Variations, repeat: int) -> list[Settings]:
    if lone := next((key for key, values in variations.items() if not isinstance(values, list | tuple)), None):
        raise SpecError(f"{lone} must be varied over a list of values, such as [1, 2, 4].")
    choices = {key: list({shown(value): value for value in values}.values()) for key, values in variations.items()}
    for key, values in choices.items():
        if _VARIABLES.search(f"{key} {list(values)}"):
            raise SpecError(f"--vary {key} sets a variable, whose values are never saved. Compare files with -f.")
    if not 0 < (runs := math.prod(map(len, choices.values())) * repeat) <= MOST_RUNS:
        raise SpecError(f"That is {runs:,} simulations of each file, and it must be from 1 to {MOST_RUNS:,}.")
    return [dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())]


def shown(value: Any) -> str:
    """As `--vary` takes it."""
    return value if isinstance(value, str) and re.fullmatch(r"[\w.+-]+", value) else json.dumps(value)


def short_names(keys: Sequence[str]) -> list[str]:
    """Each key's last word, unless that is a number or would stand for two."""
    ends = [key.rpartition(".")[2] for key in keys]
    return [end if ends.count(end) == 1 and not end.isdecimal() else key for key, end in zip(keys, ends, strict=True)]


def varied(plan: Plan, settings: Settings) -> Plan:
    """They are laid over all else, the scenario's own settings included."""
    if not settings:
        return plan
    data = plan.testbed.model_dump(mode="json", exclude_unset=True)
    defaults = plan.testbed.model_dump(mode="json")
    about = " ".join(f"--vary {key}={shown(value)}" for key, value in settings.items())
    try:
        for key, value in settings.items():
            data = _with(data, defaults, _path(key, plan.testbed), value)
        return replace(plan, testbed=load_testbed(Document.of(data, "varied")))
    except SpecError as error:
        raise SpecError(f"{about}: " + re.sub(r"^varied:\d+: ", "", str(error))) from None


def _path(key: str, testbed: Testbed) -> list[str]:
    first, *rest = re.findall(r"[^.\[\]]+", key) or [key]
    if first in ("service", "worker"):
        return ["services", testbed.main_service, *rest]
    if first == "queue":
        return ["queues", *[name for name, queue in testbed.queues.items() if queue is testbed.jobs_queue], *rest]
    if first in ("services", "queues") and rest and rest[0] not in (known := getattr(testbed, first)):
        raise SpecError(f"{rest[0]!r} is not one of the {first}. {suggest(rest[0], known)}.")
    return [first, *rest]


def _with(stated: Any, whole: Any, path: list[str], value: Any) -> Any:
    """`whole` is `stated` with its defaults. An item of a list is found by its place or its name."""
    if not path:
        return value
    step, *rest = path
    if not isinstance(whole, list):
        stated, whole = (part if isinstance(part, dict) else {} for part in (stated, whole))
        return stated | {step: _with(stated.get(step), whole.get(step), rest, value)}
    items = list(stated or whole)
    names = [item.get("name") or item.get("alarm") if isinstance(item, dict) else None for item in items]
    if step in ("FARGATE", "FARGATE_SPOT") and step not in names:
        items.append({"name": step, "weight": 0})
        names.append(step)
    at = names.index(step) if step in names else int(step) if step.isdecimal() else len(items)
    if at >= len(items):
        raise SpecError(f"{step!r} is not in that list of {len(items)}. Give an item's name, or its place from 0.")
    items[at] = _with(items[at], whole[at] if at < len(whole) else None, rest, value)
    return items
