"""AWS's Query protocol, to and from the JSON protocol's shapes, by botocore's service models."""

import functools
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any
from xml.sax.saxutils import escape

from spotdrill.aws import ApiError, Json

_MODEL_NAMES = {"monitoring": "cloudwatch"}
# SQS's model no longer gives its Query names. They are the singular, but for these.
_SQS_NAMES = {"Actions": "ActionName", "queueUrls": "QueueUrl", "tags": "Tag"}
_ENTITIES = {"\r": "&#xD;", '"': "&quot;"}


@functools.cache
def service_model(service: str) -> Any:
    from botocore.loaders import Loader  # slow to import, and most SDKs speak JSON
    from botocore.model import ServiceModel

    return ServiceModel(Loader().load_service_model(_MODEL_NAMES.get(service, service), "service-2"))


def operation_of(service: str, action: str) -> Any:
    if action not in service_model(service).operation_names:
        raise ApiError("InvalidAction", f"The action {action} is not valid for this endpoint.")
    return service_model(service).operation_model(action)


def parse_request(service: str, action: str, form: Mapping[str, str]) -> Json:
    tree: Json = {}
    for key, value in form.items():
        *branches, leaf = key.split(".")
        functools.reduce(lambda node, name: node.setdefault(name, {}), branches, tree)[leaf] = value
    shape = operation_of(service, action).input_shape
    return dict(_parse(shape, tree)) if shape else {}


def render_reply(service: str, action: str, result: Json, request_id: str) -> str:
    shape = operation_of(service, action).output_shape
    body = "".join(_render(f"{action}Result", shape, result)) if shape else ""
    model = service_model(service)
    namespace = model.metadata.get("xmlNamespace") or f"http://queue.amazonaws.com/doc/{model.api_version}/"
    metadata = f"<ResponseMetadata><RequestId>{request_id}</RequestId></ResponseMetadata>"
    return f'<?xml version="1.0"?><{action}Response xmlns="{namespace}">{body}{metadata}</{action}Response>'


def render_error(error: ApiError, request_id: str) -> str:
    fault = "Sender" if error.status < 500 else "Receiver"
    message = escape("".join(letter if letter.isprintable() else "?" for letter in error.message))
    detail = f"<Type>{fault}</Type><Code>{error.query_code}</Code><Message>{message}</Message><Detail/>"
    body = f"<Error>{detail}</Error><RequestId>{request_id}</RequestId>"
    return f'<?xml version="1.0"?><ErrorResponse>{body}</ErrorResponse>'


def _is_flat(shape: Any) -> bool:
    return bool(shape.serialization.get("flattened"))


def _wire_name(name: str, shape: Any) -> str:
    if not _is_flat(shape):
        return name
    if shape.type_name == "list" and shape.member.type_name == "structure":
        return str(shape.member.name)
    return _SQS_NAMES.get(name, name.removesuffix("s"))


def _entry_names(shape: Any) -> tuple[str, str]:
    if not _is_flat(shape):
        return "key", "value"
    return "Key" if shape.name == "TagMap" else "Name", "Value"


def _numbered(shape: Any, node: Any, wrapper: str) -> list[Any]:
    if isinstance(node, str):  # `AttributeName=All`, or an empty list
        return [node] if node else []
    members = node if _is_flat(shape) else node.get(wrapper, {})
    if not all(map(str.isdecimal, members)):  # a lone entry may go unnumbered
        return [members]
    return [members[number] for number in sorted(members, key=int)]


def _parse(shape: Any, node: Any) -> Any:
    match shape.type_name:
        case "structure":
            # SDKs that were generated from the JSON model use the member's own name.
            given = {name: node.get(_wire_name(name, member), node.get(name)) for name, member in shape.members.items()}
            return {name: _parse(shape.members[name], value) for name, value in given.items() if value is not None}
        case "list":
            return [_parse(shape.member, item) for item in _numbered(shape, node, "member")]
        case "map":
            key, value = _entry_names(shape)
            return {pair[key]: _parse(shape.value, pair.get(value, "")) for pair in _numbered(shape, node, "entry")}
        case "integer" | "long":
            return int(node)
        case "double" | "float":
            return float(node)
        case "boolean":
            return node.lower() == "true"
        case "timestamp":
            return datetime.fromisoformat(node).timestamp()
    if not isinstance(node, str):
        raise ValueError(f"{shape.name} has no members")
    return node


def _render(tag: str, shape: Any, value: Any) -> Iterator[str]:
    wrapped = not _is_flat(shape)
    if wrapped:
        yield f"<{tag}>"
    match shape.type_name:
        case "structure":
            for name, member in shape.members.items():
                if value.get(name) is not None:
                    yield from _render(_wire_name(name, member), member, value[name])
        case "list":
            for item in value:
                yield from _render("member" if wrapped else tag, shape.member, item)
        case "map":
            entry, (key_tag, value_tag) = "entry" if wrapped else tag, _entry_names(shape)
            for key, item in value.items():
                yield f"<{entry}><{key_tag}>{escape(key, _ENTITIES)}</{key_tag}>"
                yield from _render(value_tag, shape.value, item)
                yield f"</{entry}>"
        case "boolean":
            yield str(value).lower()
        case "timestamp":
            yield datetime.fromtimestamp(value, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        case _:
            yield escape(str(value), _ENTITIES)
    if wrapped:
        yield f"</{tag}>"
