"""SAM's functions and state machines, written out as the resources that its transform makes of them."""

from dataclasses import replace
from typing import Any

from spotdrill.load.document import Document, KeyPath, merged
from spotdrill.load.importers.imported import lookup

_TYPES = {
    "AWS::Serverless::Function": ("AWS::Lambda::Function", {"CodeUri": "Code"}),
    "AWS::Serverless::StateMachine": (
        "AWS::StepFunctions::StateMachine",
        {"Name": "StateMachineName", "DefinitionUri": "DefinitionS3Location"},
    ),
}
_RULE = ("AWS::Events::Rule", {"Pattern": "EventPattern", "Schedule": "ScheduleExpression", "RuleName": "Name"})
_EVENTS = {
    **dict.fromkeys(("EventBridgeRule", "CloudWatchEvent", "Schedule"), _RULE),
    "ScheduleV2": ("AWS::Scheduler::Schedule", {}),
    "SNS": ("AWS::SNS::Subscription", {"Topic": "TopicArn"}),
    "SQS": ("AWS::Lambda::EventSourceMapping", {}),
}
_OF_THE_TARGET = ("Input", "InputPath", "InputTransformer", "RetryPolicy", "DeadLetterConfig")


def without_sam(document: Document) -> Document:
    resources = _mapping(document.data, "Resources")
    if not (ids := [id for id in resources if str(lookup(resources, (id, "Type"))) in _TYPES]):
        return document
    document = replace(document, data=document.data | {"Resources": dict(resources)}, origins=dict(document.origins))
    for id in ids:
        _expand(document, id)
    return document


def _expand(document: Document, id: str) -> None:
    resources, where = document.data["Resources"], ("Resources", id, "Properties")
    resource = resources[id]
    kind, names = _TYPES[resource["Type"]]
    section = resource["Type"].rpartition("::")[2]
    shared = _mapping(document.data, "Globals", section)
    _share_origins(document, ("Globals", section), where, shared)
    properties = merged(shared, _mapping(resource, "Properties"))
    if "InlineCode" in properties:
        properties["CodeUri"] = {"ZipFile": properties.pop("InlineCode")}
    events = dict(_mapping(properties, "Events"))
    for name in [name for name in events if str(lookup(events, (name, "Type"))) in _EVENTS]:
        event_kind, event_names = _EVENTS[events[name]["Type"]]
        settings, at = _mapping(events.pop(name), "Properties"), ("Resources", id + name)
        document.origins[at] = document.origin((*where, "Events", name))[0]
        _share_origins(document, (*where, "Events", name, "Properties"), (*at, "Properties"), settings)
        trigger = _trigger(event_kind, _renamed(document, (*at, "Properties"), settings, event_names), id)
        condition = {"Condition": resource["Condition"]} if "Condition" in resource else {}
        resources[id + name] = {"Type": event_kind, "Properties": trigger, **condition}
    resources[id] = resource | {
        "Type": kind,
        "Properties": _renamed(document, where, properties | {"Events": events}, names),
    }


def _trigger(kind: str, settings: dict[str, Any], id: str) -> dict[str, Any]:
    arn = {"Fn::GetAtt": [id, "Arn"]}
    if kind == "AWS::SNS::Subscription":
        return settings | {"Protocol": "lambda", "Endpoint": arn}
    target = {"Arn": arn} | {key: settings.pop(key) for key in _OF_THE_TARGET if key in settings}
    return settings | ({"Targets": [target]} if kind == "AWS::Events::Rule" else {"Target": target})


def _renamed(document: Document, where: KeyPath, settings: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    for theirs in names.keys() & settings.keys():
        _share_origins(document, (*where, theirs), (*where, names[theirs]), settings[theirs])
    return {names.get(key, key): value for key, value in settings.items()}


def _share_origins(document: Document, written: KeyPath, used: KeyPath, value: Any) -> None:
    if written in document.origins:
        document.origins.setdefault(used, document.origins[written])
    for key, inner in value.items() if isinstance(value, dict) else ():
        _share_origins(document, (*written, key), (*used, key), inner)


def _mapping(data: Any, *keys: str) -> dict[str, Any]:
    return found if isinstance(found := lookup(data, keys), dict) else {}
