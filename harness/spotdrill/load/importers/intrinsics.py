"""CloudFormation's `Ref` and `Fn::` functions, worked out as far as a template alone allows."""

import base64
import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from spotdrill.load.importers.imported import ACCOUNT
from spotdrill.load.importers.node import Node, UnknownError
from spotdrill.load.text_files import MAX_BYTES
from spotdrill.spec.values import as_text

_SUBSTITUTION = re.compile(r"\$\{(!?)([^${}]*)\}")


class Intrinsics:
    def __init__(
        self,
        template: dict[str, Any],
        parameters: Mapping[str, str | Node],  # a nested stack's are places in its parent
        region: str,
        attribute: Callable[[str, str], str],  # of a resource, by logical id; `Ref` counts as one
        export: Callable[[str], str],
    ) -> None:
        self._template = template
        self._parameters = parameters
        self._region = region
        self._attribute = attribute
        self._export = export
        self._conditions: dict[str, bool | None] = {}
        self._pseudo = {
            "AWS::AccountId": ACCOUNT,
            "AWS::Region": region,
            "AWS::Partition": "aws",
            "AWS::URLSuffix": "amazonaws.com",
            "AWS::NoValue": None,
        }

    def resolve(self, raw: Any) -> Any:
        """One level deep. None is a value that is not set."""
        value = raw
        if isinstance(raw, dict) and len(raw) == 1:
            ((name, argument),) = raw.items()
            if name == "Ref" or name.startswith(("Fn::", "!")):
                name = name.removeprefix("Fn::").removeprefix("!")
                try:
                    value = self._call(name, argument)
                except (ValueError, TypeError, LookupError, AttributeError):
                    raise UnknownError(f"has a {name} that cannot be worked out") from None
        if isinstance(value, str) and "{{resolve:" in value:
            raise UnknownError("is looked up in AWS at deployment")
        if isinstance(value, str) and len(value) > MAX_BYTES:
            raise UnknownError(f"grows past the limit of {MAX_BYTES >> 20} MiB")
        return value

    def holds(self, condition: str) -> bool:
        if condition not in self._conditions:
            self._conditions[condition] = None
            try:
                verdict = self._is_true(self._template["Conditions"][condition])
            except (LookupError, TypeError):
                raise UnknownError(f"uses the condition {condition}, which is not defined") from None
            finally:
                del self._conditions[condition]
            self._conditions[condition] = verdict
        if (known := self._conditions[condition]) is None:
            raise UnknownError(f"uses the condition {condition}, which depends on itself")
        return known

    def _call(self, name: str, argument: Any) -> Any:
        match name:
            case "Ref":
                return self._ref(self._text(argument))
            case "GetAtt":
                resource, attribute = argument.split(".", 1) if isinstance(argument, str) else argument
                return self._attribute(resource, self._text(attribute))
            case "Sub":
                return self._sub(*([argument, {}] if isinstance(argument, str) else argument))
            case "Join":
                parts = (self.resolve(part) for part in self.resolve(argument[1]))
                return self._text(argument[0]).join(_scalar(part) for part in parts if part is not None)
            case "Select":
                return self.resolve(self.resolve(argument[1])[int(self._text(argument[0]))])
            case "Split":
                return self._text(argument[1]).split(argument[0])
            case "If":
                return self.resolve(argument[1] if self.holds(argument[0]) else argument[2])
            case "FindInMap":
                return self._find_in_map(*argument)
            case "Base64":
                return base64.b64encode(self._text(argument).encode()).decode()
            case "ToJsonString":
                return json.dumps(self._deep(argument), ensure_ascii=False, separators=(",", ":"))
            case "GetAZs":
                return [self._region + letter for letter in "abcdef"]
            case "ImportValue":
                return self._export(self._text(argument))
            case "Condition":
                return self.holds(argument)
            case "Equals":
                return self._text(argument[0]) == self._text(argument[1])
            case "Not":
                return not self._is_true(argument[0])
            case "And" | "Or":
                return (all if name == "And" else any)(map(self._is_true, argument))
        raise UnknownError(f"uses {name}, which spotdrill does not work out")

    def _ref(self, name: str) -> Any:
        if name in self._pseudo:
            return self._pseudo[name]
        declared = (self._template.get("Parameters") or {}).get(name)
        if declared is None:
            return self._parameters.get(name) or self._attribute(name, "Ref")
        kind = str(declared.get("Type"))
        # The default of an SSM parameter is its name, and not its value.
        value = self._parameters.get(name, None if kind.startswith("AWS::SSM::") else declared.get("Default"))
        value = value.text() if isinstance(value, Node) else value
        if value is None:
            raise UnknownError(f"needs the parameter {name}")
        return [part.strip() for part in as_text(value).split(",")] if "List" in kind else value

    def _sub(self, text: Any, own: dict[str, Any]) -> str:
        def replace(found: re.Match[str]) -> str:
            is_literal, name = found[1], found[2].strip()
            if is_literal:
                return f"${{{found[2]}}}"
            if name in own:
                return self._text(own[name])
            return self._text({"Fn::GetAtt" if "." in name else "Ref": name})

        return _SUBSTITUTION.sub(replace, self._text(text))

    def _find_in_map(self, name: Any, first: Any, second: Any, fallback: dict[str, Any] | None = None) -> Any:
        name, first, second = map(self._text, (name, first, second))
        value = self._template["Mappings"][name].get(first, {}).get(second, (fallback or {}).get("DefaultValue"))
        if value is None:
            raise UnknownError(f"looks for {first}.{second} in the mapping {name}, which lacks it")
        return self.resolve(value) if fallback else value

    def _is_true(self, raw: Any) -> bool:
        is_named = isinstance(raw, dict) and "Condition" in raw
        return self.holds(raw["Condition"]) if is_named else self._text(raw) == "true"

    def _text(self, raw: Any) -> str:
        return _scalar(self.resolve(raw))

    def _deep(self, raw: Any) -> Any:
        value = self.resolve(raw)
        if isinstance(value, dict):
            return {key: self._deep(inner) for key, inner in value.items()}
        return [self._deep(inner) for inner in value] if isinstance(value, list) else value


def _scalar(value: Any) -> str:
    if isinstance(value, dict | list):
        raise TypeError("a function was given a mapping or a list in place of text")
    return "" if value is None else as_text(value)
