"""Turns a document into a model, or into one message with the file, the line and the remedy."""

import typing
from collections.abc import Collection, Iterable
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from spotdrill.errors import FieldError, SpecError, suggest
from spotdrill.load.document import Document, KeyPath

M = TypeVar("M", bound=BaseModel)

_WANTED = {
    **dict.fromkeys(("dict_type", "model_type"), "a mapping of `key: value` lines"),
    **dict.fromkeys(("int_parsing", "int_from_float", "int_type"), "a whole number"),
    **dict.fromkeys(("bool_parsing", "bool_type"), "true or false"),
    "tuple_type": "a list, such as [a, b]",
    "string_type": "text. Put it in quotes",
}


def validate(model: type[M], document: Document, other_keys: Iterable[str] = ()) -> M:
    """`other_keys` are top-level keys that were taken out earlier, and that a misspelling may still have meant."""
    try:
        return model.model_validate(document.data)
    except ValidationError as failure:
        # A misspelt key also makes the right one look missing, so it is reported first.
        error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
        path: KeyPath = tuple(key for key in error["loc"] if key != "[key]")
        cause = error.get("ctx", {}).get("error")
        if isinstance(cause, FieldError):
            path += cause.path
        if error["type"] == "extra_forbidden":
            known = [*_keys_at(model, path[:-1]), *(other_keys if len(path) == 1 else ())]
            raise _unknown_key(document, path, known) from None
        raise document.error(path, str(cause) if cause else _explain(error)) from None


def refuse_unknown_keys(document: Document, known: Collection[str]) -> None:
    for key in document.data:
        if key not in known:
            raise _unknown_key(document, (key,), known)


def without_empty_sections(annotation: Any, data: Any) -> Any:
    """A heading whose lines are all commented out says nothing."""
    if not isinstance(data, dict):
        return data
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields
        sections = {name for name, field in fields.items() if field.default_factory or field.default == ()}
        return {
            key: without_empty_sections(fields[key].annotation, value) if key in fields else value
            for key, value in data.items()
            if value is not None or key not in sections
        }
    inner = typing.get_args(annotation)
    if typing.get_origin(annotation) is dict:
        return {key: without_empty_sections(inner[1], value) for key, value in data.items()}
    return without_empty_sections(inner[0], data) if inner else data


def _unknown_key(document: Document, path: KeyPath, known: Iterable[str]) -> SpecError:
    return document.error(path, f"is not a setting. {suggest(str(path[-1]), known)}")


def _explain(error: ErrorDetails) -> str:
    if error["type"] == "missing":
        return "is missing. Add it"
    given = "empty" if error["input"] is None else f"{error['input']!r:.60}"
    if {"secrets", "env", "args", "parameters"}.intersection(error["loc"]):  # an error must not quote a value
        given = "a list" if isinstance(error["input"], list) else "of the wrong kind"
    if error["type"] == "literal_error":
        choices = error["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return f"is {given}. {suggest(str(error['input']), choices)}"
    if error["type"] in _WANTED:
        return f"is {given}, but must be {_WANTED[error['type']]}"
    return f"is {given}, but {error['msg'].removeprefix('Input ')}"


def _keys_at(annotation: Any, path: KeyPath) -> list[str]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = {field.alias or name: field.annotation for name, field in annotation.model_fields.items()}
        return _keys_at(fields.get(str(path[0])), path[1:]) if path else list(fields)
    is_container = typing.get_origin(annotation) in (dict, tuple, list)
    return [key for inner in typing.get_args(annotation) for key in _keys_at(inner, path[is_container:])]
