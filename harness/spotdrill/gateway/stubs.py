"""Answers the calls to a stub, and records those that must happen once."""

import hashlib
import json
import re
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, unquote_plus

from aiohttp import web

from spotdrill.aws import ApiError
from spotdrill.gateway.caller import Call
from spotdrill.gateway.intent import Intent, shape_of
from spotdrill.gateway.writes import Write, WriteWatch
from spotdrill.history.packing import unpacked_text
from spotdrill.history.stub_events import Effect
from spotdrill.spec.stubs import READS, Reply
from spotdrill.spec.testbed import Testbed
from spotdrill.spec.variables import expand
from spotdrill.sqs.queue import Context

PATH = "/stubs/"  # on an endpoint, followed by a stub's name
_DATA = re.compile(r"[^/]*\d[^/]*|[^/]{24,}")  # a segment of a path that is most likely some record's id


class Stubs:
    def __init__(self, testbed: Testbed, context: Context, writes: WriteWatch) -> None:
        self._stubs, self._context, self._writes = testbed.stubs, context, writes

    def named_in(self, path: str) -> str | None:
        name = path.startswith(PATH) and path.split("/")[2]
        return name if name and name in self._stubs else None

    def intent(self, name: str, request: web.BaseRequest, body: bytes) -> Intent:
        ids = self._writes.ids_in(_text(request, body))
        return Intent(
            f"stub:{request.method}/{name}", ids, shape_of(_DATA.sub("", _path(name, request)), ids), is_batch=False
        )

    async def answer(self, name: str, call: Call, request: web.BaseRequest, body: bytes) -> web.Response:
        """A call takes effect as it arrives, and the delay comes after, when a caller that gives up does most harm."""
        stub, path, intent = self._stubs[name], _path(name, request), self.intent(name, request, body)
        if not (route := stub.route_for(request.method, path)):
            raise ApiError("NoRoute", f"The stub {name} has no route for {request.method} {path}. Add one.", 404)
        reply, has_effect = route.reply, request.method not in READS

        async def apply() -> web.Response:
            if reply.status < 400 and (stub.once and has_effect if route.once is None else route.once):
                key = _digest(_field(stub.idempotency_key, request, body))
                effect = (call.caller.name, name, request.method, intent.shape, intent.ids, key)
                self._context.record(Effect(self._context.clock.now(), *effect))
            return _response(reply, next((id for id in intent.ids if not id.startswith("item-")), ""))

        writes = [Write("stub", name, _text(request, body))] if has_effect else []
        response = await self._writes.watched(call, writes, apply, lambda response, _: response.status < 400)
        if delay := stub.delay if reply.delay is None else reply.delay:
            await call.park(self._context.clock.sleep(delay))
        return response


def _path(name: str, request: web.BaseRequest) -> str:
    return request.path.removeprefix(PATH + name) or "/"


def _text(request: web.BaseRequest, body: bytes) -> str:
    """All in which a call may name its job. A form's text is decoded, or `%22` would join the id after it."""
    content = unpacked_text(body)
    content = unquote_plus(content) if request.content_type == "application/x-www-form-urlencoded" else content
    headers = (value for header, value in request.headers.items() if header.lower() != "authorization")
    return "\n".join((unquote_plus(request.path_qs), content, *headers))


def _field(name: str, request: web.BaseRequest, body: bytes) -> str:
    """The header or field of that name, in any of its usual spellings."""

    def plain(text: str) -> str:
        return text.lower().removeprefix("x-").replace("-", "").replace("_", "")

    fields: list[tuple[str, Any]] = [*request.headers.items(), *request.query.items()]
    with suppress(ValueError, AttributeError, RecursionError):
        fields += parse_qsl(body.decode())
        fields += json.loads(body).items()
    return next((str(value) for field, value in fields if plain(field) == plain(name) and value), "")


def _digest(key: str) -> str:
    return key and hashlib.sha256(key.encode(errors="replace")).hexdigest()[:12]


def _response(reply: Reply, job: str) -> web.Response:
    def filled(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: filled(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [*map(filled, value)]
        return expand(value, {"job.id": job}) if isinstance(value, str) else value

    text = json.dumps(filled(reply.content)) if reply.body is None else filled(reply.body)
    kind = "application/json" if reply.body is None else "text/plain; charset=utf-8"
    response = web.Response(status=reply.status, body=text.encode(), headers={"Content-Type": kind})
    response.headers.update(filled(reply.headers))
    return response
