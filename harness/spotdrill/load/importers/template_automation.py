"""A template's rules, schedules and subscriptions, and the functions and state machines that they reach."""

import json
import re
from functools import cache
from typing import Any

from spotdrill.load.document import read_document
from spotdrill.load.importers.cdk_assets import Assets
from spotdrill.load.importers.environment import Environment, Variable
from spotdrill.load.importers.imported import ACCOUNT, lookup
from spotdrill.load.importers.node import Node, UnresolvedError
from spotdrill.load.importers.stack import Resource, Stack
from spotdrill.load.importers.template_stores import json_in
from spotdrill.load.text_files import local_path
from spotdrill.spec.automation import UNIVERSAL, Automation, Function, Rule, Schedule, name_in

_OUR_SOURCES = {"aws.ecs", "aws.cloudwatch"}
_ANY_ACCOUNT = "0" * 12  # in automation, every account stands for the scenario's own


class AutomationImport:
    """A function that nothing here can call, such as one behind a custom resource, needs no code."""

    def __init__(self, stack: Stack, assets: Assets) -> None:
        self._stack = stack
        self._imported = stack.imported
        self._assets = assets
        self.has_function = cache(self._put_function)
        self._has_machine = cache(self._put_machine)

    def put(self) -> None:
        stack = self._stack
        for kind, put in (("Events::Rule", self._put_rule), ("Scheduler::Schedule", self._put_schedule)):
            for resource in stack.all(kind):
                with self._imported.if_possible(resource.node):
                    put(resource)
        for resource in stack.all("SNS::Subscription"):
            self._subscribe(resource["TopicArn"].known_text(), resource.properties)
        for topic in stack.all("SNS::Topic"):
            for subscription in topic["Subscription"]:
                self._subscribe(stack.arn(topic), subscription)
            topic["Subscription"].settle()

    def _put_rule(self, rule: Resource) -> None:
        settings = {**rule.properties.pick(schedule="ScheduleExpression"), **_state(rule)}
        if rule["EventPattern"]:
            settings["pattern"] = pattern = json_in(rule["EventPattern"]).data()
            sources = lookup(pattern, ("source",))
            if isinstance(sources, list) and all(
                isinstance(source, str) and source not in _OUR_SOURCES for source in sources
            ):
                raise UnresolvedError(rule["EventPattern"], "matches no event that ECS or CloudWatch sends")
        if rule["EventBusName"].text("default").rpartition("/")[2] != "default":
            raise UnresolvedError(rule["EventBusName"], "is not the bus that ECS sends to")
        if targets := [target for node in rule["Targets"] if (target := self._target(node))]:
            setting = ("automation", "rules", self._stack.name(rule))
            self._imported.offer(setting, Rule, _in_any_account({**settings, "targets": targets}), rule.node)
            self._imported.emulated.append(rule.properties)

    def _put_schedule(self, schedule: Resource) -> None:
        timing = schedule.properties.pick(expression="ScheduleExpression", timezone="ScheduleExpressionTimezone")
        if target := self._target(schedule["Target"]):
            settings = _in_any_account({**timing, "target": target, **_state(schedule)})
            setting = ("automation", "schedules", self._stack.name(schedule))
            self._imported.offer(setting, Schedule, settings, schedule.node)
            self._imported.emulated.append(schedule.properties)

    def _subscribe(self, topic: str, subscription: Node) -> None:
        protocol, endpoint = subscription["Protocol"].known_text(), name_in(subscription["Endpoint"].known_text())
        if protocol == "sqs" and subscription["RawMessageDelivery"].known_text() != "true":
            text = "feeds a queue, but jobs are sent to it directly. For SNS's envelope, set `jobs.envelope: sns`"
            self._imported.note(subscription, text, ("jobs", "envelope"))
        elif protocol == "lambda" and topic and self.has_function(endpoint):
            self._imported.add(("automation", "topics", name_in(topic), "subscriptions"), endpoint, subscription)
            self._imported.emulated.append(subscription)

    def _target(self, node: Node) -> dict[str, Any] | None:
        arn = node["Arn"].known_text()
        name, settings = name_in(arn), node.pick(input="Input", input_path="InputPath")
        if transformer := node["InputTransformer"]:
            settings["input_transformer"] = transformer.pick(
                input_paths="InputPathsMap", input_template="InputTemplate"
            )
        if UNIVERSAL.fullmatch(arn):
            return {"arn": arn, **settings}
        if ":function:" in arn and self.has_function(name):
            return {"function": name, **settings}
        if ":stateMachine:" in arn and self._has_machine(name):
            return {"state_machine": name, **settings}
        if ":sns:" in arn:
            if self._imported.get(("automation", "topics", name)) is None:
                self._imported.put(("automation", "topics", name), {}, node)
            return {"topic": name, **settings}
        self._imported.note(node, "is left out, since it is not a function, state machine or topic of the testbed")
        node.settle()
        return None

    def _put_function(self, name: str) -> bool:
        imported, setting = self._imported, ("automation", "functions", name)
        own = lookup(imported.stated, setting)
        own = own if isinstance(own, dict) else {}
        if (function := self._stack.find("Lambda::Function", name)) is None or imported.is_removed(setting):
            return "handler" in own
        with imported.if_possible(function.node):
            settings = function.properties.pick(handler="Handler", runtime="Runtime", timeout="Timeout")
            for invocation in self._invocations(name, function):
                settings |= invocation.pick(retries="MaximumRetryAttempts")
                imported.emulated.append(invocation)
            if not own.keys() & {"code", "source"}:
                settings |= self._code(function["Code"], ".".join(setting))
            settings |= {key: own[key] for key in ("handler", "runtime") if key in own}
            if imported.offer(setting, Function, settings, function.node):
                variables = function["Environment"]["Variables"].entries()
                Environment(imported, has_secrets=False).put(
                    setting, [Variable.read(*entry) for entry in variables.items()]
                )
                function["Code"].settle()
                imported.emulated.append(function.properties)
                return True
        return False

    def _invocations(self, name: str, function: Resource) -> list[Node]:
        """Its settings for asynchronous calls: SAM's within it, or a resource of their own."""
        apart = self._stack.all("Lambda::EventInvokeConfig")
        own = (config.properties for config in apart if name_in(config["FunctionName"].known_text()) == name)
        return [function["EventInvokeConfig"], *own]

    def _code(self, node: Node, setting: str) -> dict[str, str]:
        if isinstance(node.value, str):  # a folder, for `aws cloudformation package`
            if not (path := local_path(node.folder, node.text())).is_dir():
                raise UnresolvedError(node, f"is not a folder on this machine. Name one with `{setting}.code`")
            return {"code": self._imported.relative(path)}
        if node["ZipFile"]:
            return {"source": node["ZipFile"].text().replace(ACCOUNT, _ANY_ACCOUNT)}
        if folder := self._assets.folder_of(node["S3Key"].known_text()):
            return {"code": folder}
        raise UnresolvedError(node, f"is not on this machine. Name its folder with `{setting}.code`")

    def _put_machine(self, name: str) -> bool:
        imported, setting = self._imported, ("automation", "state_machines", name)
        machine = self._stack.find("StepFunctions::StateMachine", name)
        if lookup(imported.stated, (*setting, "definition")):
            return True
        if machine is None or imported.is_removed(setting):
            return False
        with imported.if_possible(machine.node):
            settings = {
                "definition": _definition(machine, ".".join(setting)),
                **machine.properties.pick(substitutions="DefinitionSubstitutions"),
            }
            settings = _in_any_account(settings)
            words = dict.fromkeys(re.findall(r"[\w-]+", json.dumps(settings)))
            functions = {word: {"handler": "any.handler"} for word in words if self.has_function(word)}
            together = {"functions": functions, "state_machines": {name: settings}}
            if imported.accepts(Automation, together, machine.node):
                imported.put(setting, settings, machine.node)
                imported.emulated.append(machine.properties)
                return True
        return False


def _definition(machine: Resource, setting: str) -> Any:
    if definition := machine["DefinitionString"] or machine["Definition"]:
        return definition.data()
    location = machine["DefinitionS3Location"]
    if isinstance(location.value, str) and (path := local_path(location.folder, location.text())).is_file():
        return read_document(path).data
    raise UnresolvedError(location, f"is in S3. Set `{setting}.definition`")


def _state(resource: Resource) -> dict[str, bool]:
    """`Enabled` is SAM's."""
    is_enabled = resource["State"].text() != "DISABLED" and resource["Enabled"].is_true(default=True)
    return {} if is_enabled else {"enabled": False}


def _in_any_account(settings: dict[str, Any]) -> dict[str, Any]:
    replaced: dict[str, Any] = json.loads(json.dumps(settings, ensure_ascii=False).replace(ACCOUNT, _ANY_ACCOUNT))
    return replaced
