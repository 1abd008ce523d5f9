"""What a call asks for, in terms that hold for every service: its name, its ids and its shape."""

import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, unquote

import msgspec
from aiohttp import web

from spotdrill.aws import Json
from spotdrill.gateway.batches import can_fail_in_part
from spotdrill.gateway.s3_request import S3Request
from spotdrill.history.ids import OWN_ID
from spotdrill.history.packing import unpacked

_TARGET_KEYS = ("QueueUrl", "TableName", "TopicArn", "StreamName", "StreamARN", "DeliveryStreamName")
_VARIABLE = re.compile(rf"{OWN_ID.pattern}|[0-9a-f-]*\d[0-9a-f-]*")
_SEARCHED_BYTES = 1024 * 1024  # of a body, for ids
_S3_VERBS = {"GET": "GetObject", "HEAD": "HeadObject", "PUT": "PutObject", "DELETE": "DeleteObject"}
_S3_UPLOAD_VERBS = {"PUT": "UploadPart", "POST": "CompleteMultipartUpload", "DELETE": "AbortMultipartUpload"}

FindIds = Callable[[str], tuple[str, ...]]


@dataclass(frozen=True, slots=True)
class Intent:
    name: str  # service:Action/target, such as dynamodb:PutItem/results
    ids: tuple[str, ...]
    shape: int  # tells apart calls of one name that do different things, such as a claim and a result
    is_batch: bool  # one of its entries can fail while the call succeeds

    @property
    def action(self) -> str:
        return self.name.partition(":")[2].partition("/")[0]


def sqs_intent(action: str, params: Json, held_jobs: tuple[str, ...], ids_in: FindIds) -> Intent:
    """`held_jobs` are those that its receipt handles stand for."""
    bodies = (str(entry.get("MessageBody", "")) for entry in params.get("Entries") or [params])
    ids = held_jobs or ids_in("\n".join(bodies))
    return Intent(call_name("sqs", action, _target(params)), ids, 0, action.endswith("Batch"))


def intent_of(service: str, request: web.BaseRequest, body: bytes, ids_in: FindIds) -> Intent:
    path = unquote(request.rel_url.raw_path).strip("/")
    sent = S3Request.of(request, body) if service == "s3" else None
    text = unpacked(sent.content if sent else body)[:_SEARCHED_BYTES].decode(errors="replace")
    params: Json = {}
    if target := request.headers.get("X-Amz-Target"):
        params = _json_object(body)
        action, store, shape = target.rpartition(".")[2], _target(params), " ".join(sorted(set(_outline(params))))
    elif service not in ("s3", "http") and "Action" in (form := dict(parse_qsl(text))):
        params, text = form, " ".join(form.values())
        action, store, shape = form["Action"], _target(form), ""
    elif sent:
        store, shape, text = sent.bucket, sent.key, f"{sent.key}\n{text}"
        action = "PostObject" if sent.form else _s3_action(request, has_key=bool(shape))
    elif "Smithy-Protocol" in request.headers:
        action, store, shape = path.rpartition("/")[2], "", ""
    else:
        action, store, shape = request.method, path.partition("/")[0] if service == "http" else "", path
    ids = ids_in(f"{unquote(request.path_qs)}\n{text}")
    return Intent(call_name(service, action, store), ids, shape_of(shape, ids), can_fail_in_part(action, params))


def shape_of(text: str, ids: tuple[str, ...]) -> int:
    """The same for texts that differ only in their ids and numbers."""
    for id in ids[:1]:  # an id of the app's own may have any look
        text = text.replace(id, "")
    return zlib.crc32(_VARIABLE.sub("", text).encode(errors="replace"))


def call_name(service: str, action: str, target: str) -> str:
    return "/".join(filter(None, (f"{service}:{action}", re.sub(r"[^\w.-]", "", target)[:80])))


def _json_object(body: bytes) -> Json:
    """A body that is malformed still has a name, and is for its service to judge."""
    try:
        return msgspec.json.decode(body, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError):
        return {}


def _target(params: Json) -> str:
    named = (params[key] for key in _TARGET_KEYS if key in params)
    tables = params.get("RequestItems") or [""]
    return re.split("[:/]", str(next(named, None) or next(iter(tables))))[-1]


def _outline(value: object) -> Iterator[str]:
    """A request's keys and expressions, without its data."""
    if isinstance(value, list):
        for entry in value[:1]:
            yield from _outline(entry)
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield f"{key}={inner}" if key.endswith("Expression") else key
            yield from _outline(inner)


def _s3_action(request: web.BaseRequest, has_key: bool) -> str:
    if "uploadId" in request.query:
        return _S3_UPLOAD_VERBS.get(request.method, "ListParts")
    if has_key:
        return _S3_VERBS.get(request.method, "CreateMultipartUpload")
    if "delete" in request.query:
        return "DeleteObjects"
    return {"GET": "ListObjects", "HEAD": "HeadBucket"}.get(request.method, request.method)
