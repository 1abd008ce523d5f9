"""The JSON of `terraform show`, for a state or a plan, and a state file itself."""

import re
from collections.abc import Iterator
from typing import Any

from spotdrill.load.document import Document
from spotdrill.load.importers.node import Node
from spotdrill.load.terraform.instance import Instance, computed
from spotdrill.load.terraform.values import Place, unknown, why_unknown

# In a plan, these hold nothing but other resources' identifiers, so the references in them say what they will be.
_LINKS = re.compile(
    r"task_definition|cluster(_name)?|queue_url|resource_id|(task_)?role(_arn)?|policy_arn|\w+_actions|rule"
    r"|topic_arn|endpoint|secret_id|function_name"
)
_INDEX = re.compile(r'\[(?:\d+|"(?:[^"\\]|\\.)*")\]')
_MAX_HOPS = 32


class Shown:
    def __init__(self, document: Document) -> None:
        self._root = Node(document, (), document.data, lambda raw: raw)
        self._is_plan = bool(self._root["planned_values"])
        self._instances: dict[str, Instance] = {}
        if self._root["resources"]:
            self._read_state_file()
        else:
            self._read_module((self._root["planned_values"] or self._root["values"])["root_module"])
        self.region = next(self._regions(), None)
        if self._is_plan:
            self._fill_in_plan()

    @property
    def instances(self) -> list[Instance]:
        return list(self._instances.values())

    @property
    def variables(self) -> dict[str, tuple[Any, bool]]:
        """A plan's, each with whether it is sensitive."""
        declared = self._root["configuration"]["root_module"]["variables"]
        given = self._root["variables"].entries()
        return {
            name: (node["value"].raw, declared[name]["sensitive"].is_true()) for name, node in given.items() if name
        }

    def _read_module(self, module: Node) -> None:
        for resource in module["resources"]:
            self._add(resource, resource["address"].text(), resource["values"])
        for child in module["child_modules"]:
            self._read_module(child)

    def _read_state_file(self) -> None:
        for resource in self._root["resources"]:
            parts = (resource["module"].text(), "data" * (resource["mode"].raw == "data"), resource["type"].text())
            address = ".".join(filter(None, (*parts, resource["name"].text())))
            for copy in resource["instances"]:
                index = copy["index_key"].raw
                suffix = "" if index is None else f"[{index}]" if isinstance(index, int) else f'["{index}"]'
                self._add(resource, address + suffix, copy["attributes"]) if not copy["deposed"] else None

    def _add(self, resource: Node, address: str, values: Node) -> None:
        if resource["deposed_key"]:
            return
        kind = "data." * (resource["mode"].raw == "data") + resource["type"].text()
        attributes = values.entries()
        places = {name: Place(*node.origin[:2]) for name, node in attributes.items()}
        plain = {name: node.raw for name, node in attributes.items()}
        self._instances[address] = Instance(kind, address, Place(*resource.origin[:2]), plain, places)

    def _regions(self) -> Iterator[str]:
        for instance in self._instances.values():
            if found := re.match(r"arn:[\w-]+:(?:ecs|sqs):([\w-]+):", str(instance.values.get("arn"))):
                yield found[1]
        region = self._root["configuration"]["provider_config"]["aws"]["expressions"]["region"]
        names = (node.text().removeprefix("var.") for node in region["references"])
        stated = (region["constant_value"].raw, *(self.variables.get(name, [None])[0] for name in names))
        yield from (value for value in stated if isinstance(value, str))

    def _fill_in_plan(self) -> None:
        """A plan leaves out both what is unset and what is known only after it is applied."""
        pending = []
        for change in self._root["resource_changes"]:
            if instance := self._instances.get(change["address"].text()):
                module, own = _split(instance)
                listed = self._configuration(module)["resources"]
                configured = next((node for node in listed if node["address"].raw == _INDEX.sub("", own)), None)
                expressions = configured["expressions"].entries() if configured else None
                for name, node in change["change"]["after_unknown"].entries().items():
                    # The configuration that a plan shows has no dynamic blocks.
                    if expressions is None or name in expressions or node.raw is not True or name.endswith("_strategy"):
                        doubt = unknown(f"is known only once the plan is applied, as {instance.address}.{name}")
                        instance.values[name] = _marked(instance.values.get(name), node.raw, doubt)
                        if expressions and name in expressions and instance.values[name] == doubt:
                            pending.append((instance, name, expressions[name]))
                made = computed(instance.type, instance.address, instance.values.get, self.region or "us-east-1")
                instance.values |= {
                    name: value for name, value in made.items() if not _is_known(instance.values.get(name))
                }
        # A scaling policy takes its resource_id from a target, which takes it from a service.
        for instance, name, expression in sorted(
            pending, key=lambda entry: entry[0].type != "aws_appautoscaling_target"
        ):
            if _LINKS.fullmatch(name) or (name, instance.type) == ("arn", "aws_cloudwatch_event_target"):
                self._link(instance, name, expression)

    def _link(self, instance: Instance, name: str, expression: Node) -> None:
        module, own = _split(instance)
        referred = list(self._referred(module, expression, "".join(_INDEX.findall(own)), _MAX_HOPS))
        if name == "resource_id":
            found = [value for other, _ in referred if (value := _resource_id(other))]
        elif name == "task_definition":
            found = [other.values.get("arn") for other, _ in referred if other.type == "aws_ecs_task_definition"]
        else:
            found = [other.values.get(attribute or "arn") for other, attribute in referred]
        if found and all(map(_is_known, found)):
            values = list(dict.fromkeys(found))
            if name.endswith("_actions") or len(values) == 1:
                instance.values[name] = values if name.endswith("_actions") else values[0]

    def _referred(self, module: str, expression: Node, index: str, hops: int) -> Iterator[tuple[Instance, str]]:
        """The instances that an expression refers to, through variables and outputs, each with the attribute."""
        references = (
            [node.text() for node in expression["references"]] if isinstance(expression.raw, dict) and hops else []
        )
        for reference in references:
            if any(other.startswith((f"{reference}.", f"{reference}[")) for other in references):
                continue
            first, second, rest = (*re.split(r'\.(?![^\[]*"\])', reference, maxsplit=2), "", "")[:3]
            if first == "var" and module:
                parent, _, call = module.removesuffix(".").rpartition("module.")
                inputs = self._configuration(parent)["module_calls"][_INDEX.sub("", call) or "?"]["expressions"]
                yield from self._referred(parent, inputs[second or "?"], "".join(_INDEX.findall(call)), hops - 1)
            elif first == "module" and rest:
                inner = f"{module}module.{second}."
                yield from self._referred(
                    inner, self._configuration(inner)["outputs"][rest]["expression"], index, hops - 1
                )
            else:
                names = (f"{module}{first}.{second}{suffix}" for suffix in ("", index, "[0]"))
                other = next((self._instances[name] for name in names if name in self._instances), None)
                yield from [(other, rest)] if other else []

    def _configuration(self, module: str) -> Node:
        node = self._root["configuration"]["root_module"]
        for call in filter(None, _INDEX.sub("", module).split(".")[1::2]):
            node = node["module_calls"][call]["module"]
        return node


def _split(instance: Instance) -> tuple[str, str]:
    """Its module's address, with the dot, and its own within that."""
    module = re.match(rf"(module\.[\w-]+({_INDEX.pattern})?\.)*", instance.address)
    return (module[0], instance.address[module.end() :]) if module else ("", instance.address)


def _marked(value: Any, marks: Any, doubt: str) -> Any:
    if isinstance(marks, dict) and isinstance(value, dict):
        return value | {key: _marked(value.get(key), inner, doubt) for key, inner in marks.items()}
    if isinstance(marks, list) and isinstance(value, list):
        return [_marked(item, inner, doubt) for item, inner in zip(value, [*marks, *value], strict=False)]
    return doubt if marks is True else value


def _is_known(value: Any) -> bool:
    return isinstance(value, str | int) and value != "" and not why_unknown(value)


def _resource_id(instance: Instance) -> Any:
    is_service = instance.type == "aws_ecs_service"
    return f"service/cluster/{instance.values.get('name')}" if is_service else instance.values.get("resource_id")
