"""Bodies from a file of real messages."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from spotdrill.errors import SpecError
from spotdrill.load.text_files import local_path, read_text
from spotdrill.spec.jobs import Jobs, as_json, with_bare_id


def sample_bodies(jobs: Jobs, folder: str) -> tuple[str, ...]:
    """Each holds the place for its id, unless something else in the message carries that."""
    if jobs.samples is None:
        return ()
    path = local_path(Path(folder), jobs.samples)
    is_number = jobs.id.form == "integer"
    return _bodies(read_text(path), path, jobs.id_field, jobs.id_variable, jobs.has_id_outside_body, is_number)


@cache
def _bodies(
    text: str, path: Path, id_field: str | None, variable: str, has_id: bool, is_number: bool
) -> tuple[str, ...]:
    bodies = []
    for where, sample in _samples(text, path).items():
        body = _with_id(sample, id_field, variable, where, is_number) if id_field else sample
        if not (has_id or variable in body):
            raise SpecError(
                f"{where} does not hold {variable}, so finished work could not be told apart. "
                "Add it, or name the field that takes it with `jobs.id_field`."
            )
        bodies.append(body)
    if not bodies:
        raise SpecError(f"{path}:1: holds no message. Write one body on each line.")
    return tuple(bodies)


def _samples(text: str, path: Path) -> dict[str, str]:
    """One JSON value, a list of them, what `aws sqs receive-message` prints, or else a body on each line."""
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError) as error:
        lines = {f"{path}:{number}:": line for number, line in enumerate(text.split("\n"), 1) if line.strip()}
        if next(iter(lines.values()), "").strip() in ("[", "{"):
            raise SpecError(f"{path}:{getattr(error, 'lineno', 1)}: is not valid JSON ({error}). Mend it.") from None
        return lines
    match whole:
        case {"Messages": [*messages]} if all(isinstance(it, dict) and "Body" in it for it in messages):
            whole = [message["Body"] for message in messages]
        case dict() | str() | int() | float() | None:
            whole = [whole]
    return {f"{path}: sample {n}": it if isinstance(it, str) else as_json(it) for n, it in enumerate(whole, 1)}


def _with_id(sample: str, id_field: str, variable: str, where: str, is_number: bool) -> str:
    try:
        holder = body = json.loads(sample)
        *parents, last = id_field.split(".")
        for name in parents:
            holder = holder[_key(holder, name)]
        was_number = not isinstance(holder[_key(holder, last)], str)
        holder[_key(holder, last)] = variable
    except (ValueError, LookupError, TypeError, RecursionError):
        raise SpecError(f"{where} is not JSON with the field `{id_field}`. Check `jobs.id_field`.") from None
    return with_bare_id(as_json(body)) if is_number and was_number else as_json(body)


def _key(holder: Any, name: str) -> str | int:
    if isinstance(holder, list):
        return int(name)
    if name not in holder:  # a new field would be one that the worker never reads
        raise KeyError(name)
    return name
