"""How data flows through one state, in JSONPath or JSONata."""

import contextlib
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from spotdrill.automation.expressions import call_intrinsic, evaluate_jsonata
from spotdrill.automation.flows import Failure
from spotdrill.automation.notices import iso_time
from spotdrill.aws import Json
from spotdrill.awslang import json_path
from spotdrill.awslang.states import COMPARISON

_ORDERS: dict[str, Callable[[Any, Any], Any]] = {
    "Equals": operator.eq,
    "LessThan": operator.lt,
    "LessThanEquals": operator.le,
    "GreaterThan": operator.gt,
    "GreaterThanEquals": operator.ge,
    "Matches": lambda text, pattern: re.fullmatch(".*".join(map(_literal, re.split(r"(?<!\\)\*", pattern))), text),
}


def _literal(part: str) -> str:
    return re.escape(part.replace("\\*", "*"))


def as_kind(kind: str, value: Any) -> Any:
    """None if it is not of that kind."""
    if kind == "Timestamp":
        with contextlib.suppress(TypeError, ValueError):
            return datetime.fromisoformat(value).timestamp() if "T" in value else None
        return None
    return value if type(value) in {"String": (str,), "Numeric": (int, float), "Boolean": (bool,)}[kind] else None


@dataclass(frozen=True)
class StateData:
    state: Json
    raw: Any  # its input
    context: Json
    variables: Json
    is_jsonata: bool
    now: Callable[[], float]

    @property
    def input(self) -> Any:
        return self._filtered("InputPath", self.raw)

    @property
    def arguments(self) -> Any:
        key = "Arguments" if self.is_jsonata else "Parameters"
        return self.fill(self.state[key], self.input) if key in self.state else self.input

    def setting(self, name: str, kind: str, default: Any = None) -> Any:
        """A field that may be given outright, by a path or by an expression."""
        if f"{name}Path" in self.state:
            value = self._read(self.state[f"{name}Path"], self.input)
        elif name in self.state:
            value = self.fill(self.state[name], self.input)
        else:
            return default
        if (found := as_kind(kind, value)) is None:
            raise Failure("States.Runtime", f"{name} is {value!r}, which is not {kind.lower()}")
        return found

    @property
    def items(self) -> list[Any]:
        given = (
            self.fill(self.state["Items"], None) if "Items" in self.state else self._filtered("ItemsPath", self.input)
        )
        if not isinstance(given, list):
            raise Failure("States.Runtime", f"The items of a Map must be an array, and not {given!r}")
        return given

    def output(self, result: Any, holder: Json | None = None) -> Any:
        """Also does its Assign. `holder` is the catcher or the choice that applies in the state's place."""
        fields = self.state if holder is None else holder
        if self.is_jsonata:
            output = self.fill(fields["Output"], result) if "Output" in fields else result
        else:
            result = self.fill(fields["ResultSelector"], result) if "ResultSelector" in fields else result
            output = self._placed(fields.get("ResultPath", "$"), result)
            output = output if "ErrorEquals" in fields else self._filtered("OutputPath", output)
        self.variables.update(self.fill(fields.get("Assign", {}), result))
        return output

    def fill(self, template: Any, value: Any) -> Any:
        if isinstance(template, list):
            return [self.fill(inner, value) for inner in template]
        if isinstance(template, dict) and self.is_jsonata:
            return {key: self.fill(inner, value) for key, inner in template.items()}
        if isinstance(template, dict):
            return {
                key.removesuffix(".$"): (self._read if key.endswith(".$") else self.fill)(inner, value)
                for key, inner in template.items()
            }
        if not (self.is_jsonata and isinstance(template, str) and template[:2] + template[-2:] == "{%%}"):
            return template
        states = {"input": self.raw, "context": self.context, "result": value, "errorOutput": value}
        clock = {"now": lambda: iso_time(self.now()), "millis": lambda: int(self.now() * 1000)}
        return evaluate_jsonata(template[2:-2], self.variables | {"states": states}, clock)

    def holds(self, rule: Json) -> bool:
        if "Condition" in rule:
            return self.fill(rule["Condition"], None) is True
        if "Not" in rule:
            return not self.holds(rule["Not"])
        if "Variable" not in rule:
            return all(map(self.holds, rule["And"])) if "And" in rule else any(map(self.holds, rule["Or"]))
        if "IsPresent" in rule:
            try:
                self._read(rule["Variable"], self.input)
            except Failure:
                return not rule["IsPresent"]
            return bool(rule["IsPresent"])
        value = self._read(rule["Variable"], self.input)
        key = next(key for key in rule if key.startswith("Is") or COMPARISON.fullmatch(key))
        if not (comparison := COMPARISON.fullmatch(key)):
            return bool(rule[key] == (value is None if key == "IsNull" else as_kind(key[2:], value) is not None))
        kind, order, by_path = comparison.groups()
        pair = as_kind(kind, value), as_kind(kind, self._read(rule[key], self.input) if by_path else rule[key])
        return None not in pair and bool(_ORDERS[order](*pair))

    def _filtered(self, key: str, value: Any) -> Any:
        return {} if (path := self.state.get(key, "$")) is None else self._read(path, value)

    def _read(self, path: str, value: Any) -> Any:
        if path.startswith("States."):
            return call_intrinsic(path, lambda inner: self._read(inner, value))
        root, steps = json_path.parse(path)
        try:
            return json_path.select(steps, self.context if root == "$" else self.variables[root] if root else value)
        except LookupError:
            where = self.context["State"]["Name"]
            raise Failure("States.Runtime", f"The path {path} of the state {where} finds nothing") from None

    def _placed(self, path: str | None, result: Any) -> Any:
        def put(into: Any, steps: tuple[json_path.Step, ...]) -> Any:
            if not steps:
                return result
            if not isinstance(into, dict) or not isinstance(steps[0], str):
                raise Failure("States.ResultPathMatchFailure", f"{path} cannot be applied to the state's input")
            return into | {steps[0]: put(into.get(steps[0], {}), steps[1:])}

        return self.raw if path is None else put(self.raw, json_path.parse(path)[1])
