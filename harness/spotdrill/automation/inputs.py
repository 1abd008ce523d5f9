"""What a target is given in the place of its event."""

import json
from typing import Any

from spotdrill.automation.flows import Failure
from spotdrill.automation.notices import iso_time
from spotdrill.automation.site import Site
from spotdrill.awslang import json_path
from spotdrill.awslang.event_pattern import render_template
from spotdrill.spec.automation import Target


def target_input(site: Site, target: Target, event: Any, rule: str) -> Any:
    if target.input is not None:
        text = json.dumps(site.resolved(target.input))
        if event["source"] == "aws.scheduler":
            known = {
                "scheduled-time": event["time"],
                "execution-id": event["id"],
                "schedule-arn": event["resources"][0],
            }
            for name, value in (known | {"attempt-number": "1"}).items():
                text = text.replace(f"<aws.scheduler.{name}>", value)
        return json.loads(text)
    if target.input_path:
        return _at(target.input_path, event, {})
    if not (transformer := target.input_transformer):
        return event
    values = {name: _at(path, event, "") for name, path in transformer.input_paths.items()} | {
        "aws.events.event.json": event,
        "aws.events.event": {key: value for key, value in event.items() if key != "detail"},
        "aws.events.event.ingestion-time": iso_time(site.clock.timestamp()),
        "aws.events.rule-name": rule,
        "aws.events.rule-arn": site.account.arn("events", f"rule/{rule}"),
    }
    text = render_template(site.resolved(transformer.input_template), values)
    try:
        return json.loads(text)
    except ValueError:
        raise Failure("InvalidInput", f"The input template gave text that is not JSON: {text[:200]}") from None


def _at(path: str, event: Any, default: Any) -> Any:
    try:
        return json_path.select(json_path.parse(path)[1], event)
    except json_path.NoSuchPath:
        return default
