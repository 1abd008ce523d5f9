"""The kinds of value that the files share."""

import math
import re
import shlex
from collections.abc import Callable
from types import UnionType
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, WithJsonSchema, model_validator

_UNITS = {"ms": 0.001, "s": 1.0, "m": 60.0, "h": 3600.0, "d": 86400.0}
_NUMBER = r"(?:\d+(?:\.\d*)?|\.\d+)"
_PART = re.compile(rf"({_NUMBER})\s*(ms|s|m|h|d)\s*")
_DURATION = re.compile(rf"(?:{_PART.pattern})+")
_SHELL_OPERATORS = {"&&", "||", "|", ";", ">", ">>", "<", "&", "2>&1"}


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, serialize_by_alias=True)


def parse_duration(value: object) -> float:
    """Seconds, from `90`, `90s` or `1m30s`."""
    text = str(value).strip().lower()
    if isinstance(value, int | float) and not isinstance(value, bool):
        seconds = float(value)
    elif re.fullmatch(_NUMBER, text):
        seconds = float(text)
    elif _DURATION.fullmatch(text):
        seconds = sum(float(number) * _UNITS[unit] for number, unit in _PART.findall(text))
    else:
        seconds = -1
    if seconds < 0 or not math.isfinite(seconds):
        raise ValueError(f"is {value!r}, which is not a duration. Write it like 90s, 1m30s or 2h")
    return seconds


def format_duration(seconds: float) -> str:
    if round(seconds, 1) <= 120:
        return f"{round(seconds, 2 if seconds < 1 else 1):g}s"
    rest, parts = round(seconds), []
    for unit in "dhms":
        count, rest = divmod(rest, int(_UNITS[unit]))
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts)


def between(low: float, high: float, who: str) -> AfterValidator:
    """A range of durations that `who` imposes."""

    def check(seconds: float) -> float:
        if not low <= seconds <= high:
            allowed = f"{format_duration(low)} to {format_duration(high)}"
            raise ValueError(f"is {seconds:g}s, but {who} allows {allowed}. Choose a value in that range")
        return seconds

    return AfterValidator(check)


def matching(pattern: str | re.Pattern[str], complaint: str) -> AfterValidator:
    """`complaint` says what is wrong with other text, which `{!r}` in it stands for."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(complaint.format(text))
        return text

    return AfterValidator(check)


def accepted_by(parse: Callable[[Any], object]) -> AfterValidator:
    """Keeps the value as it was written, if `parse` raises nothing."""
    return AfterValidator(lambda value: (parse(value), value)[1])


def bare_value_is(key: str, kinds: type | UnionType = str) -> Any:
    """A model's short form: a value of these kinds, alone, stands for `{key: value}`."""
    return model_validator(mode="before")(lambda data: {key: data} if isinstance(data, kinds) else data)


def as_text(value: str | float | bool) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _as_text(value: Any) -> Any:
    if isinstance(value, str) and "\0" in value:
        raise ValueError("holds a NUL character. Remove it")
    return as_text(value) if isinstance(value, int | float) else value


def _as_words(value: Any) -> Any:
    if isinstance(value, str):
        if "\xa0" in value:
            raise ValueError(
                "has a no-break space, as text copied from a web page does. Type a plain one, or write a list"
            )
        try:
            value = shlex.split(value)
        except ValueError as error:
            raise ValueError(f"cannot be split into words ({error}). Mend the quotes, or write a list") from None
        if operators := _SHELL_OPERATORS.intersection(value):
            raise ValueError(
                f"holds `{min(operators)}`, but commands are not run through a shell. "
                "Write it as a list such as [sh, -c, '...']"
            )
    if value == []:
        raise ValueError("is empty. Name the program to run")
    return value


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"is not a regular expression ({error}). Put a backslash before special characters") from None
    return pattern


_SCALAR = WithJsonSchema({"type": ["string", "number", "boolean"]})
Duration = Annotated[float, BeforeValidator(parse_duration), WithJsonSchema({"type": ["string", "number"]})]
Text = Annotated[str, BeforeValidator(_as_text), _SCALAR]
Name = Annotated[Text, matching(r"(?a)[^\W_][\w-]{0,254}", "is {!r}. Use letters, digits, hyphens and underscores")]
Pattern = Annotated[Text, AfterValidator(_compiles)]
Command = Annotated[tuple[Text, ...], BeforeValidator(_as_words), WithJsonSchema({"type": ["string", "array"]})]
