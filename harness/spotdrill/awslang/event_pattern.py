"""EventBridge's event patterns, by the engine behind the embedded backend's TestEventPattern.

It is called in this process, since a pattern is checked before any backend starts. ministack's version is pinned.
"""

import json
from collections.abc import Callable
from typing import Any

from spotdrill.aws import Json


def _engine() -> Any:
    from ministack.services import eventbridge  # most testbeds have no rule

    return eventbridge


def check_pattern(pattern: Json) -> Json:
    if reason := _engine()._event_pattern_error(json.dumps(pattern)):
        raise ValueError(f"is a pattern that EventBridge refuses: {reason}. Give each field a list, as in `a: [b]`")
    return pattern


def matcher(pattern: Json) -> Callable[[Json], bool]:
    engine, text = _engine(), json.dumps(pattern)
    return lambda event: bool(engine._matches_pattern(text, engine._event_from_test_payload(event)))


def render_template(template: str, values: Json) -> str:
    """An input transformer's template, with each `<name>` filled in."""
    return str(_engine()._render_input_template(template, values))
