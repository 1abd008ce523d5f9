"""Calls to services that the gateway does not emulate: forwarded to the backend, and read for writes."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import parse_qsl, unquote

from aiohttp import web

from spotdrill.aws import Json
from spotdrill.gateway.caller import Call
from spotdrill.gateway.mirror import Mirror
from spotdrill.gateway.upstream import Reply, Upstream
from spotdrill.gateway.writes import Write, WriteWatch
from spotdrill.history.ids import ID, ids_in

_DELIVERS_TO_QUEUES = {"sns", "events", "lambda", "states"}
_BUCKET = re.compile(r"[^/]+")
_STATEMENT = re.compile(r'\s*(?:insert\s+into|update)\s+"?([\w.-]+)', re.IGNORECASE)


class Passthrough:
    def __init__(self, upstream: Upstream, mirror: Mirror, writes: WriteWatch) -> None:
        self._upstream = upstream
        self._mirror = mirror
        self._writes = writes
        self._uploads: dict[str, str] = {}  # the ids in each multipart upload so far
        self._has_results_table = False

    async def forward(self, call: Call, service: str, request: web.BaseRequest, body: bytes) -> Reply:
        async def apply() -> Reply:
            if service == "dynamodb":
                await self._ensure_results_table(request, body)
            if service in _DELIVERS_TO_QUEUES or "notification" in request.query:
                self._mirror.watches = True
            if self._mirror.watches:
                await self._mirror.sync()  # the queues must exist before anything is delivered to them
            if service == "s3":
                reply = await self._forward_s3(request, body)
            else:
                target = request.rel_url.raw_path_qs
                reply = await self._upstream.forward(service, request.method, target, request.headers, body)
            if self._mirror.watches:
                await self._mirror.sync()
            return reply

        writes = list(self._writes_in(service, request, body))
        return await self._writes.watched(call, writes, apply, lambda reply: reply.status < 300)

    async def _forward_s3(self, request: web.BaseRequest, body: bytes) -> Reply:
        """Each scenario has buckets of its own, under names that its tasks never see."""
        account = self._upstream.account

        def renamed(path: str) -> str:
            return _BUCKET.sub(lambda found: account.bucket(found[0]), path, count=1)

        path, mark, query = request.rel_url.raw_path_qs.partition("?")
        headers = {
            name: renamed(value) if name.lower() == "x-amz-copy-source" else value
            for name, value in request.headers.items()
        }
        reply = await self._upstream.forward("s3", request.method, renamed(path) + mark + query, headers, body)
        is_an_object = request.method == "GET" and reply.status < 300 and path.strip("/").count("/") > 0
        return reply if is_an_object else replace(reply, body=reply.body.replace(f"{account.id}-".encode(), b""))

    def _writes_in(self, service: str, request: web.BaseRequest, body: bytes) -> Iterator[Write]:
        if service == "dynamodb":
            for table, write in _dynamodb_writes(_action(request), json.loads(body)):
                yield Write(service, table, json.dumps(write))
        elif service == "sns":
            form = dict(parse_qsl(body.decode(errors="replace")))
            topic = (form.get("TopicArn") or form.get("TargetArn") or "").rpartition(":")[2]
            if form.get("Action") == "Publish":
                yield Write(service, topic, " ".join(form.values()))
            elif form.get("Action") == "PublishBatch":
                yield from (Write(service, topic, text) for key, text in form.items() if key.endswith(".Message"))
        elif service == "s3" and request.method in ("PUT", "POST"):
            yield from self._s3_writes(request, body)

    def _s3_writes(self, request: web.BaseRequest, body: bytes) -> Iterator[Write]:
        bucket, _, key = unquote(request.rel_url.raw_path).lstrip("/").partition("/")
        text = f"{key}\n{body.decode(errors='replace')}"
        if upload := request.query.get("uploadId"):
            # A part is no result until the upload is complete.
            self._uploads[upload] = " ".join(ids_in(f"{self._uploads.get(upload, '')} {text}"))
            if request.method == "POST":
                yield Write("s3", bucket, f"{key}\n{self._uploads.pop(upload)}")
        elif key and request.method == "PUT" and not {"tagging", "acl", "retention"} & request.query.keys():
            yield Write("s3", bucket, text)

    async def _ensure_results_table(self, request: web.BaseRequest, body: bytes) -> None:
        """`done.writes` names a table but not its key, which the worker's first use of it shows."""
        if self._has_results_table:
            return
        params = json.loads(body)
        uses = [*_dynamodb_writes(_action(request), params), (params.get("TableName", ""), params)]
        for table, use in uses:
            if self._writes.is_result_store("dynamodb", table) and (key := use.get("Key") or _likely_key(use)):
                definition = {
                    "TableName": table,
                    "BillingMode": "PAY_PER_REQUEST",
                    "KeySchema": [
                        {"AttributeName": n, "KeyType": t} for n, t in zip(key, ("HASH", "RANGE"), strict=False)
                    ],
                    "AttributeDefinitions": [{"AttributeName": n, "AttributeType": min(it)} for n, it in key.items()],
                }
                await self._upstream.attempt("dynamodb", "CreateTable", definition)  # refused if it exists
                self._has_results_table = True
                return


def _action(request: web.BaseRequest) -> str:
    return request.headers.get("X-Amz-Target", "").rpartition(".")[2]


def _dynamodb_writes(action: str, params: Json) -> Iterator[tuple[str, Json]]:
    def table(name: str) -> str:
        return name.rpartition("/")[2]  # it may be an ARN

    if action in ("PutItem", "UpdateItem"):
        yield table(params.get("TableName", "")), params
    elif action == "BatchWriteItem":
        for name, requests in params.get("RequestItems", {}).items():
            yield from ((table(name), it["PutRequest"]) for it in requests if "PutRequest" in it)
    elif action == "TransactWriteItems":
        for item in params.get("TransactItems", ()):
            if write := item.get("Put") or item.get("Update"):
                yield table(write.get("TableName", "")), write
    elif action in ("ExecuteStatement", "ExecuteTransaction"):
        for statement in params.get("TransactStatements") or [params]:
            if found := _STATEMENT.match(statement.get("Statement", "")):
                yield found[1], statement


def _likely_key(write: Json) -> Json:
    """The attribute that holds an id, an item's before a job's; else the first that could be a key."""
    scalars = {name: value for name, value in write.get("Item", {}).items() if value.keys() & {"S", "N", "B"}}
    holders = sorted((found[0][:3], name) for name, it in scalars.items() if (found := ID.search(str(it))))
    name = holders[0][1] if holders else next(iter(scalars), None)
    return {} if name is None else {name: scalars[name]}
