"""The team's recovery handlers: `handler-failed`."""

from collections.abc import Iterator

from spotdrill.checks.problem import Problem, Record


def handler_failures(record: Record) -> Iterator[Problem]:
    yield from ()


def scenario_cost(record: Record) -> dict[str, float] | None:
    return None
