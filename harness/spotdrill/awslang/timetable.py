"""Schedule expressions: `cron(...)`, `rate(...)` and `at(...)`."""

import itertools
import re
from collections.abc import Iterator
from datetime import datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

_FORM = re.compile(r"(cron|rate|at)\((.*)\)")
_RATE = re.compile(r"([1-9]\d{0,8}) (minute|hour|day)s?")
_NUMBER = re.compile(r"(?<![/#\d])\d+")  # in a cron field, other than a step or a count
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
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
    walls = _cron(text, datetime.fromtimestamp(start, place)) if kind == "cron" else [_at(text)]
    return (date for wall in walls if (date := _instant(wall, place)) is not None and date > start)


def _at(text: str) -> datetime:
    try:
        return datetime.strptime(text, "%Y-%m-%dT%H:%M:%S")
    except ValueError:
        raise ValueError(f"is at({text}), which is not a date. Write it like at(2025-04-01T18:00:00)") from None


def _cron(text: str, after: datetime) -> Iterator[datetime]:
    """croniter counts weekdays from 0, writes "the last Friday" as L5, and has seconds before the year."""
    from croniter import croniter

    try:
        if len(fields := text.upper().split()) != 6:
            raise ValueError(f"it has {len(fields)} fields, of 6 required")
        minute, hour, day, month, weekday, year = fields
        if (day, weekday).count("?") != 1:
            raise ValueError("either the day of month or the day of week must be a question mark")
        for name, field, highest in (("minute", minute, 59), ("hour", hour, 23), ("day of week", weekday, 7)):
            if any(not int(highest == 7) <= int(number) <= highest for number in _NUMBER.findall(field)):
                raise ValueError(f"the {name} {field} is out of range")
        weekday = _NUMBER.sub(lambda number: str(int(number[0]) - 1), "7" if weekday == "L" else weekday)
        weekday = re.sub("|".join(_WEEKDAYS), lambda name: str(_WEEKDAYS.index(name[0])), weekday)
        early = timedelta(days=int(day[2:])) if day.startswith("L-") else timedelta()
        weekday = re.sub(r"(\w+)L$", r"L\1", weekday)
        unix = f"{minute} {hour} {'L' if early else day} {month} {weekday} 0 {year}".replace("?", "*")
        cron = croniter(unix, after.replace(tzinfo=None) + early, max_years_between_matches=130)
        return (wall - early for wall in cron.all_next(datetime))
    except ValueError as error:
        raise ValueError(
            f"is a cron expression that AWS refuses: {str(error).rstrip('.')}. "
            "Its fields are minute, hour, day of month, month, day of week and year"
        ) from None


def _instant(wall: datetime, place: tzinfo) -> float | None:
    """A time that daylight saving skips does not run, and one that it repeats runs once."""
    date = wall.replace(tzinfo=place).timestamp()
    return date if datetime.fromtimestamp(date, place).replace(tzinfo=None) == wall else None
