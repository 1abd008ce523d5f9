"""Calls to services that the gateway does not emulate: forwarded to the backend, and read for writes."""

import json
import re
from collections.abc import Iterator
from urllib.parse import parse_qsl

from aiohttp import web

from spotdrill.gateway import dynamodb
from spotdrill.gateway.buckets import Buckets
from spotdrill.gateway.caller import Call
from spotdrill.gateway.inlet import Inlet
from spotdrill.gateway.s3 import S3
from spotdrill.gateway.upstream import Reply, Upstream
from spotdrill.gateway.writes import Write, WriteWatch
from spotdrill.history.packing import unpacked_text

_DELIVERS_TO_QUEUES = {"sns", "events", "lambda", "states"}
_NAMES_A_QUEUE = re.compile(rb"(:|%3[Aa])sqs(:|%3[Aa])")
_READS = ("GET", "HEAD")
_SNS_FAILED = re.compile(r"<Failed>.*?</Failed>", re.DOTALL)


class Passthrough:
    def __init__(self, upstream: Upstream, inlet: Inlet, writes: WriteWatch, buckets: Buckets) -> None:
        self._upstream = upstream
        self._inlet = inlet
        self._writes = writes
        self._s3 = S3(upstream, buckets)
        self._unseen_tables = {store.dynamodb for store in writes.wanted if store.dynamodb}
        self._has_delivery = False  # a topic, a rule or a bucket has been pointed at a queue

    async def forward(self, call: Call, service: str, request: web.BaseRequest, body: bytes) -> Reply:
        async def apply() -> Reply:
            if service == "dynamodb":
                await self._ensure_results_table(request, body)
            sets_delivery = service in _DELIVERS_TO_QUEUES or "notification" in request.query
            self._has_delivery |= service == "lambda" or (sets_delivery and bool(_NAMES_A_QUEUE.search(body)))
            may_deliver = self._has_delivery and (sets_delivery or (service == "s3" and request.method not in _READS))
            if may_deliver:
                await self._inlet.open()
            if service == "s3":
                reply = await self._s3.forward(request, body)
            else:
                target = request.rel_url.raw_path_qs
                reply = await self._upstream.forward(service, request.method, target, request.headers, body)
            if may_deliver:
                await self._inlet.sweep()
                self._inlet.expect()
            return reply

        writes = list(self._writes_in(service, request, body))
        return await self._writes.watched(call, writes, apply, _succeeded)

    def _writes_in(self, service: str, request: web.BaseRequest, body: bytes) -> Iterator[Write]:
        if service == "dynamodb":
            yield from dynamodb.writes_in(_action(request), json.loads(body))
        elif service == "sns":
            yield from _sns_writes(dict(parse_qsl(body.decode(errors="replace"))))
        elif service == "s3":
            yield from self._s3.writes_in(request, body)

    async def _ensure_results_table(self, request: web.BaseRequest, body: bytes) -> None:
        """`done.writes` names a table but not its key, which the worker's first use of it shows."""
        if not self._unseen_tables:
            return
        for definition in dynamodb.implied_tables(_action(request), json.loads(body), self._writes.ids_in):
            if definition["TableName"] in self._unseen_tables:
                await self._upstream.attempt("dynamodb", "CreateTable", definition)  # refused if it exists
                self._unseen_tables.discard(definition["TableName"])


def _action(request: web.BaseRequest) -> str:
    return request.headers.get("X-Amz-Target", "").rpartition(".")[2]


def _sns_writes(form: dict[str, str]) -> Iterator[Write]:
    topic = (form.get("TopicArn") or form.get("TargetArn") or "").rpartition(":")[2]
    if form.get("Action") == "Publish":
        yield Write("sns", topic, " ".join(form.values()))
    elif form.get("Action") == "PublishBatch":
        entries = (key.removesuffix("Message") for key in form if key.endswith(".Message"))
        yield from (Write("sns", topic, form[f"{entry}Message"], form.get(f"{entry}Id", "")) for entry in entries)


def _succeeded(reply: Reply, write: Write) -> bool:
    if reply.status >= 300 or not write.entry:
        return reply.status < 300
    text = unpacked_text(reply.body)
    if write.service == "dynamodb":
        return write.entry not in dynamodb.failed_entries(json.loads(text))
    return not any(f"<Id>{write.entry}</Id>" in failed for failed in _SNS_FAILED.findall(text))
