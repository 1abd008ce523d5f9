"""Schedule expressions: `cron(...)`, `rate(...)` and `at(...)`."""

import itertools
import re
from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

_FORM = re.compile(r"(cron|rate|at)\((.*)\)")
_RATE = re.compile(r"([1-9]\d{0,8}) (minute|hour|day)s?")
_UNIT_SECONDS = {"minute": 60, "hour": 3600, "day": 86_400}


def check_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"is {name!r}, which is not a time zone. Write an IANA name such as Asia/Tokyo") from None
    return name


def check_expression(expression: str) -> str:
    if next(occurrences(expression, "UTC", 0), None) is None:
        raise ValueError(f"is {expression!r}, a time that never comes. Check the day, month and year")
    return expression


def agreeing_rate(expression: str) -> str:
    """A rate as a rule takes it: 1 minute, but 5 minutes, and no spare space. Scheduler takes either number."""
    if not (expression.strip().startswith("rate(") and (rate := _RATE.search(" ".join(expression.split())))):
        return expression
    return f"rate({rate[1]} {rate[2]}{'' if rate[1] == '1' else 's'})"


def occurrences(expression: str, zone: str, start: float) -> Iterator[float]:
    """The times after `start`, in seconds since 1970. A rate counts from `start`."""
    if not (form := _FORM.fullmatch(expression.strip())):
        raise ValueError(f"is {expression!r}. Write cron(0 18 ? * 2-6 *), rate(5 minutes) or at(2025-04-01T18:00:00)")
    kind, text = form[1], " ".join(form[2].split())
    if kind == "rate":
        if not (rate := _RATE.fullmatch(text)):
            raise ValueError(f"is {expression!r}. A rate is a whole number of minutes, hours or days")
        step = int(rate[1]) * _UNIT_SECONDS[rate[2]]
        return itertools.count(start + step, step)
    place = ZoneInfo(zone)
    walls = _cron_times(text, datetime.fromtimestamp(start, place)) if kind == "cron" else iter([_at(text)])
    return (date for wall in walls if (date := _instant(wall, place)) is not None and date > start)


def _at(text: str) -> datetime:
    try:
        return datetime.strptime(text, "%Y-%m-%dT%H:%M:%S")
    except ValueError:
        raise ValueError(f"is at({text}), which is not a date. Write it like at(2025-04-01T18:00:00)") from None


def _cron_times(text: str, after: datetime) -> Iterator[datetime]:
    """Readings of a wall clock. The library knows only UTC, which here stands for a clock with no daylight saving."""
    from aws_croniter import AwsCroniter

    try:
        cron = AwsCroniter(text)
    except ValueError as error:
        fields = "Its fields are minute, hour, day of month, month, day of week and year"
        raise ValueError(f"is a cron expression that AWS refuses: {str(error).rstrip('.')}. {fields}") from None
    wall = after.replace(tzinfo=UTC)
    while wall := cron.get_next(wall)[0]:
        yield wall.replace(tzinfo=None)


def _instant(wall: datetime, place: tzinfo) -> float | None:
    """A time that daylight saving skips does not run, and one that it repeats runs once."""
    date = wall.replace(tzinfo=place).timestamp()
    return date if datetime.fromtimestamp(date, place).replace(tzinfo=None) == wall else None
