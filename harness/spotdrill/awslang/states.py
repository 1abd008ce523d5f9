"""A state machine in States Language, refused where Step Functions would refuse it or spotdrill cannot run it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from spotdrill.aws import Json
from spotdrill.awslang import json_path
from spotdrill.errors import FieldError, suggest

Where = tuple[str | int, ...]

INVOKE = "arn:aws:states:::lambda:invoke"
# A Task's Resource, other than a function: the groups are the service and the action.
INTEGRATION = re.compile(r"arn:aws:states:::(?:aws-sdk:(?=ecs:|cloudwatch:|sns:publish$)|(?=sns:publish$))(\w+):(\w+)")
COMPARISON = re.compile(r"(String|Numeric|Timestamp|Boolean)(Equals|(?:Less|Greater)Than(?:Equals)?|Matches)(Path)?")
_TESTS = {"IsPresent", "IsNull", "IsNumeric", "IsString", "IsBoolean", "IsTimestamp"}

_ONWARD = "Next End Assign Output InputPath OutputPath"
_WORK = f"{_ONWARD} Parameters Arguments ResultPath ResultSelector Retry Catch"
_FIELDS = {
    "Pass": f"{_ONWARD} Parameters Result ResultPath",
    "Task": f"{_WORK} Resource Credentials TimeoutSeconds TimeoutSecondsPath HeartbeatSeconds HeartbeatSecondsPath",
    "Choice": "Choices Default Assign Output InputPath OutputPath",
    "Wait": f"{_ONWARD} Seconds SecondsPath Timestamp TimestampPath",
    "Parallel": f"{_WORK} Branches",
    "Map": f"{_WORK} ItemProcessor Iterator Items ItemsPath ItemSelector MaxConcurrency Label",
    "Succeed": "Output InputPath OutputPath",
    "Fail": "Error Cause ErrorPath CausePath",
}
_MACHINE_FIELDS = ["StartAt", "States", "Comment", "Version", "TimeoutSeconds", "QueryLanguage", "ProcessorConfig"]
_RETRY_FIELDS = ["ErrorEquals", "IntervalSeconds", "MaxAttempts", "BackoffRate", "MaxDelaySeconds", "JitterStrategy"]
_NUMBERS = ("TimeoutSeconds", "Seconds", "MaxConcurrency", *_RETRY_FIELDS[1:5])
_TEMPLATES = ("Parameters", "ResultSelector", "ItemSelector", "Assign")


def check_definition(machine: Json) -> Json:
    _check_machine(machine, (), machine.get("QueryLanguage", "JSONPath"))
    for text in re.findall(r'"\{%((?:[^"\\]|\\.)*)%\}"', json.dumps(machine)):
        from jsonata import JException, Jsonata  # slow to import, and most machines have none

        try:
            Jsonata(json.loads(f'"{text}"'))
        except JException as error:
            raise ValueError(f"holds JSONata that cannot be parsed: {text.strip()} ({error}). Mend it") from None
    return machine


def inner_machines(state: Json) -> Iterator[tuple[Where, Any]]:
    yield from ((("Branches", number), branch) for number, branch in enumerate(state.get("Branches", ())))
    yield from (((key,), state[key]) for key in ("ItemProcessor", "Iterator") if key in state)


def tasks_of(machine: Json, where: Where = ()) -> Iterator[tuple[Where, Json]]:
    for name, state in machine["States"].items():
        if state["Type"] == "Task":
            yield (*where, "States", name), state
        for path, inner in inner_machines(state):
            yield from tasks_of(inner, (*where, "States", name, *path))


def _check_machine(machine: Any, where: Where, language: Any) -> None:
    _check_fields(machine, where, _MACHINE_FIELDS)
    states = machine.get("States")
    if not isinstance(states, dict) or not states:
        raise FieldError((*where, "States"), "must map each state's name to the state. Add one")
    onward = {name: list(_check_state(state, (*where, "States", name), language)) for name, state in states.items()}
    start = ((*where, "StartAt"), machine.get("StartAt"))
    for path, name in (start, *(link for links in onward.values() for link in links)):
        if not isinstance(name, str) or name not in states:
            raise FieldError(path, f"is {name!r}, which is not a state here. {suggest(str(name), states)}")
    reached = [machine["StartAt"]]
    for name in reached:
        reached += {target for _, target in onward[name]}.difference(reached)
    for name in states:
        if name not in reached:
            raise FieldError((*where, "States", name), "cannot be reached. Lead a `Next` to it, or remove it")
    if not any(state.get("End") or state["Type"] in ("Succeed", "Fail") for state in states.values()):
        raise FieldError((*where, "States"), "has no last state, which Step Functions refuses. Give one `End: true`")


def _check_state(state: Any, where: Where, language: Any) -> Iterator[tuple[Where, Any]]:
    """Yields the states that it leads to."""
    kind = state.get("Type") if isinstance(state, dict) else None
    if not isinstance(kind, str) or kind not in _FIELDS:
        raise FieldError((*where, "Type"), f"is {kind!r}, which is not a kind of state. Use: {', '.join(_FIELDS)}")
    fields = _FIELDS[kind].split()
    _check_fields(state, where, ["Type", "Comment", "QueryLanguage", *fields])
    _check_language(state, where, state.get("QueryLanguage", language))
    if "Next" in fields and ("Next" in state) == (state.get("End") is True):
        raise FieldError(where, "must have either `Next` or `End: true`. Keep exactly one")
    one_of = {
        "Task": ["Resource"],
        "Choice": ["Choices"],
        "Wait": ["Seconds", "SecondsPath", "Timestamp", "TimestampPath"],
        "Parallel": ["Branches"],
        "Map": ["ItemProcessor", "Iterator"],
    }.get(kind)
    if one_of and sum(key in state for key in one_of) != 1:
        raise FieldError(where, f"is a {kind} state. Give it exactly one of: {', '.join(one_of)}")
    for key in ("Choices", "Retry", "Catch", "Branches"):
        if not isinstance(state.get(key, []), list):
            raise FieldError((*where, key), "must be a list. Start each entry with `- `")
    for path, inner in inner_machines(state):
        _check_machine(inner, (*where, *path), language)
    yield from (((*where, key), state[key]) for key in ("Next", "Default") if key in state)
    for key, known in (("Retry", _RETRY_FIELDS), ("Catch", ["ErrorEquals", "Next", "ResultPath", "Output", "Assign"])):
        for number, entry in enumerate(state.get(key, ())):
            _check_fields(entry, (*where, key, number), [*known, "Comment"])
            if not isinstance(entry.get("ErrorEquals"), list) or not entry["ErrorEquals"]:
                raise FieldError((*where, key, number, "ErrorEquals"), "must list errors. Write [States.ALL]")
    for number, rule in enumerate(state.get("Choices", ())):
        _check_rule(rule, (*where, "Choices", number), state.get("QueryLanguage", language))
    for key in ("Choices", "Catch"):
        yield from (((*where, key, number, "Next"), it.get("Next")) for number, it in enumerate(state.get(key, ())))


def _check_language(state: Json, where: Where, language: Any) -> None:
    if language not in ("JSONPath", "JSONata"):
        raise FieldError((*where, "QueryLanguage"), f"is {language!r}. Use JSONPath or JSONata")
    for key in state:
        is_jsonpath = key.endswith("Path") or key in ("Parameters", "ResultSelector", "Result")
        if is_jsonpath if language == "JSONata" else key in ("Arguments", "Output", "Items"):
            raise FieldError((*where, key), f"is not a field of a {language} state. Check `QueryLanguage`")


def _check_rule(rule: Any, where: Where, language: str) -> None:
    keys = [key for key in rule if key not in ("Next", "Comment", "Assign", "Output")] if isinstance(rule, dict) else []
    operators = [key for key in keys if key in _TESTS or COMPARISON.fullmatch(key)]
    if language == "JSONata":
        if keys != ["Condition"]:
            raise FieldError(where, "is not a JSONata choice. Give it `Condition` and `Next`")
    elif keys == ["Not"]:
        _check_rule(rule["Not"], (*where, "Not"), language)
    elif keys in (["And"], ["Or"]) and isinstance(rule[keys[0]], list):
        for number, inner in enumerate(rule[keys[0]]):
            _check_rule(inner, (*where, keys[0], number), language)
    elif len(operators) == 1 and set(keys) == {"Variable", *operators}:
        _check_fields(rule, where, list(rule))
    else:
        raise FieldError(where, "is not a choice rule. Give it `Variable` and one comparison, such as StringEquals")


def _check_fields(part: Any, where: Where, known: list[str]) -> None:
    if not isinstance(part, dict):
        raise FieldError(where, "must be a mapping of `key: value` lines")
    for key, value in part.items():
        if key not in known:
            raise FieldError((*where, key), f"is not a field that spotdrill runs here. Use: {', '.join(known)}")
        is_number = type(value) in (int, float) and value >= 0
        if key in _NUMBERS and not is_number and not str(value).startswith("{%"):
            raise FieldError((*where, key), f"is {value!r}, but must be a number, 0 or more")
        if key in _TEMPLATES:
            _check_template(value, (*where, key))
        elif key == "Variable" or (key.endswith("Path") and value is not None):
            _check_reference(value, (*where, key))


def _check_template(template: Any, where: Where) -> None:
    if isinstance(template, dict | list):
        for key, value in template.items() if isinstance(template, dict) else enumerate(template):
            (_check_reference if str(key).endswith(".$") else _check_template)(value, (*where, key))


def _check_reference(value: Any, where: Where) -> None:
    try:
        if not str(value).startswith("States."):
            json_path.parse(str(value))
    except ValueError as error:
        raise FieldError(where, str(error)) from None
