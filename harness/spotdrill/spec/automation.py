"""What a team has built to react to the cluster: rules, functions, state machines, topics and schedules."""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema, model_validator

from spotdrill.aws import Json
from spotdrill.awslang import json_path
from spotdrill.awslang.event_pattern import matcher
from spotdrill.awslang.states import INTEGRATION, INVOKE, Where, check_definition, tasks_of
from spotdrill.awslang.timetable import agreeing_rate, check_expression, check_zone
from spotdrill.errors import FieldError, suggest
from spotdrill.spec.values import Command, Duration, Model, Name, Text, accepted_by, between, matching
from spotdrill.spec.worker import Environment

UNIVERSAL = re.compile(r"arn:aws:scheduler:::aws-sdk:(ecs|cloudwatch):(\w+)")
_KINDS = {"function": "functions", "state_machine": "state_machines", "topic": "topics"}


def name_in(reference: str) -> str:
    """The name of a function, state machine or topic, from its name or its ARN, less any version or alias."""
    parts = reference.split(":")
    return parts[min(6, len(parts) - 1)] if parts[0] == "arn" else parts[0]


def _parsed(value: Any) -> Any:
    """AWS takes these as JSON text, so that is how people have them."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError) as error:
        raise ValueError(f"is text that is not JSON ({error}). Mend it, or write it as YAML") from None


_RUNTIME = matching("(python|node).*", "is {!r}, but spotdrill runs Python and Node handlers. Write python or nodejs")
_HANDLER = matching(
    r"[^\s]*[^\s./]\.[\w$]+", "is {!r}. Write the file without its extension, then the function: index.handler"
)
JsonObject = Annotated[Json, BeforeValidator(_parsed), WithJsonSchema({"type": ["object", "string"]})]
JsonPath = Annotated[Text, accepted_by(json_path.parse)]
Expression = Annotated[Text, AfterValidator(check_expression)]


class Function(Model):
    handler: Annotated[Text, _HANDLER]
    """Such as `index.handler`."""
    code: Text = "."
    """The folder that would be zipped."""
    source: Text | None = None
    """In place of `code`: the file's text, as in `ZipFile`. Needs `runtime`."""
    runtime: Annotated[Text, _RUNTIME] | None = None
    """Starts with `python` or `node`; the version is ignored. By default, the file's."""
    interpreter: Command | None = None
    """By default spotdrill's Python, or `node`."""
    timeout: Annotated[Duration, between(1, 900, "Lambda")] = 3
    """Counts its sleeps and its CPU time."""
    retries: int = Field(2, ge=0, le=2)
    """Of an asynchronous invocation, after one minute and then two."""
    env: Environment = Field(default_factory=dict)
    """It gets nothing else from your shell but `PATH`."""

    @model_validator(mode="after")
    def _has_a_language(self) -> Self:
        if self.source is not None and self.runtime is None:
            raise FieldError(("source",), "does not say what language it is in. Add `runtime: python` or `nodejs`")
        return self


class InputTransformer(Model):
    input_paths: dict[str, JsonPath] = Field(default_factory=dict)
    """JSONPaths, by name."""
    input_template: Text
    """Text with `<name>` in it."""


class Target(Model):
    function: Text | None = None
    """A name or ARN."""
    state_machine: Text | None = None
    """A name or ARN."""
    topic: Text | None = None
    """A name or ARN."""
    arn: Text | None = None
    """A universal target of ECS or CloudWatch."""
    input: Annotated[Any, BeforeValidator(_parsed)] = None
    """JSON to send in place of the event."""
    input_path: JsonPath | None = None
    """The part of the event to send."""
    input_transformer: InputTransformer | None = None
    """Makes the input from the event."""

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if sum(given is not None for given in (self.function, self.state_machine, self.topic, self.arn)) != 1:
            raise ValueError("must name one thing to call. Give one of: function, state_machine, topic, arn")
        if sum(given is not None for given in (self.input, self.input_path, self.input_transformer)) > 1:
            raise ValueError("has two kinds of input. Keep one of: input, input_path, input_transformer")
        if self.arn is not None and not UNIVERSAL.fullmatch(self.arn):
            example = "arn:aws:scheduler:::aws-sdk:ecs:updateService"
            raise FieldError(("arn",), f"is not a universal target for ECS or CloudWatch. Write it like {example}")
        if self.arn is not None and not isinstance(self.input, dict):
            raise FieldError(("input",), "must hold the call's parameters. Write it like {Cluster: a, Service: b}")
        return self


class Rule(Model):
    pattern: Annotated[JsonObject, accepted_by(matcher)] | None = None
    """An event pattern."""
    schedule: Expression | None = None
    """`cron(...)` or `rate(...)`, in UTC."""
    targets: tuple[Target, ...] = Field(min_length=1, max_length=5)
    """Up to five, each with one thing to call."""
    enabled: bool = True
    """Whether it fires."""

    @model_validator(mode="after")
    def _has_a_trigger(self) -> Self:
        if self.pattern is None and self.schedule is None:
            raise ValueError("would never fire. Give it a `pattern` or a `schedule`")
        return self


class StateMachine(Model):
    definition: Annotated[JsonObject, AfterValidator(check_definition)]
    """States Language: a mapping, JSON text or a file's name."""
    substitutions: dict[str, Text] = Field(default_factory=dict)
    """A value for each `${Name}`."""

    @model_validator(mode="before")
    @classmethod
    def _substituted(cls, data: Any) -> Any:
        if not isinstance(data, dict) or not isinstance(values := data.get("substitutions"), dict):
            return data
        text = data.get("definition") if isinstance(data.get("definition"), str) else json.dumps(data.get("definition"))
        for name, value in values.items():
            text = str(text).replace(f"${{{name}}}", json.dumps(str(value))[1:-1])
        return data | {"definition": text}


class Topic(Model):
    subscriptions: tuple[Text, ...] = ()
    """Functions."""


class Schedule(Model):
    expression: Expression
    """`cron(...)`, `rate(...)` or `at(...)`."""
    timezone: Annotated[Text, AfterValidator(check_zone)] = "UTC"
    """Of the expression."""
    target: Target
    """What it calls."""
    enabled: bool = True
    """Whether it fires."""


class Automation(Model):
    functions: dict[Name, Function] = Field(default_factory=dict)
    """Lambda functions."""
    rules: dict[str, Rule] = Field(default_factory=dict)
    """EventBridge rules."""
    state_machines: dict[Name, StateMachine] = Field(default_factory=dict)
    """Step Functions."""
    topics: dict[Name, Annotated[Topic, BeforeValidator(lambda topic: topic or {})]] = Field(default_factory=dict)
    """SNS topics."""
    schedules: dict[str, Schedule] = Field(default_factory=dict)
    """EventBridge Scheduler's schedules."""
    delivery_time: Annotated[Duration, between(0.01, 900, "spotdrill")] = 0.5
    """From an event to its target."""
    hang_after: Annotated[Duration, between(0.1, 900, "spotdrill")] = 15
    """Real time with no return or sleep, after which a handler has hung."""

    @model_validator(mode="before")
    @classmethod
    def _has_no_alarms(cls, data: Any) -> Any:
        if isinstance(data, dict) and "alarms" in data:
            raise FieldError(("alarms",), "belong at the top level, where scaling sees them too. Move them there")
        return data

    @model_validator(mode="after")
    def _refers_to_its_own_parts(self) -> Self:
        for path, kind, reference in self._references():
            if name_in(reference) not in (known := getattr(self, _KINDS[kind])):
                what = kind.replace("_", " ")
                raise FieldError(path, f"is {reference!r}, which is not a {what} here. {suggest(reference, known)}")
        return self

    @property
    def is_empty(self) -> bool:
        return not (self.functions or self.rules or self.state_machines or self.topics or self.schedules)

    def _references(self) -> Iterator[tuple[Where, str, str]]:
        targets: dict[Where, Target] = {
            ("schedules", name, "target"): each.target for name, each in self.schedules.items()
        }
        for name, rule in self.rules.items():
            targets |= {("rules", name, "targets", number): it for number, it in enumerate(rule.targets)}
        for path, target in targets.items():
            yield from (((*path, kind), kind, it) for kind in _KINDS if (it := getattr(target, kind)) is not None)
        for name, topic in self.topics.items():
            yield from (
                (("topics", name, "subscriptions"), "function", name_or_arn) for name_or_arn in topic.subscriptions
            )
        for name, machine in self.state_machines.items():
            for path, task in tasks_of(machine.definition, ("state_machines", name, "definition")):
                yield from _function_of(path, task)


def with_agreeing_rates(testbed: Json) -> Json:
    """A saved testbed may hold a rate that 0.1.0 took and a rule refuses."""
    automation = testbed.get("automation", {})
    rules = {
        name: rule | {"schedule": agreeing_rate(rule["schedule"])} if rule.get("schedule") else rule
        for name, rule in automation.get("rules", {}).items()
    }
    return testbed | {"automation": automation | {"rules": rules}} if rules else testbed


def _function_of(path: Where, task: Json) -> Iterator[tuple[Where, str, str]]:
    resource = str(task["Resource"])
    if resource == INVOKE:
        key = "Arguments" if "Arguments" in task else "Parameters"
        name = task[key].get("FunctionName") if isinstance(task.get(key), dict) else None
        if isinstance(name, str) and not name.startswith("{%"):
            yield (*path, key, "FunctionName"), "function", name
    elif not resource.startswith("arn:aws:states:"):
        yield (*path, "Resource"), "function", resource
    elif not INTEGRATION.fullmatch(resource):
        served = "a function, lambda:invoke, sns:publish, aws-sdk:ecs or aws-sdk:cloudwatch"
        raise FieldError((*path, "Resource"), f"is {resource}, which spotdrill does not run. Use {served}")
