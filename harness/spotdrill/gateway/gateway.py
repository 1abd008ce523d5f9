"""A scenario's gateway: an endpoint for each caller, and the routing of what arrives there."""

import inspect
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec
from aiohttp import web

from spotdrill.aws import Account, Api, ApiError, Json
from spotdrill.clock import Clock
from spotdrill.errors import TestbedError
from spotdrill.gateway import credentials
from spotdrill.gateway.buckets import Buckets
from spotdrill.gateway.caller import Call, Caller, Hooks
from spotdrill.gateway.endpoint import Endpoint
from spotdrill.gateway.hosts import Hosts, host_of, no_route, with_bucket_in_path
from spotdrill.gateway.inlet import Inlet
from spotdrill.gateway.intent import Intent, intent_of, sqs_intent
from spotdrill.gateway.lacks import lack_behind
from spotdrill.gateway.message_api import KINDS, MessageApi, jobs_of
from spotdrill.gateway.passthrough import Passthrough
from spotdrill.gateway.proxies import Proxies
from spotdrill.gateway.refusals import Refusals
from spotdrill.gateway.spoiling import Respond, answer_watched
from spotdrill.gateway.stubs import Stubs
from spotdrill.gateway.traffic import Traffic
from spotdrill.gateway.upstream import Upstream
from spotdrill.gateway.wire import Exchange, is_signed, service_of
from spotdrill.gateway.writes import Write, WriteWatch
from spotdrill.history.packing import unpacked_text
from spotdrill.history.store import Recorder
from spotdrill.spec.testbed import Testbed
from spotdrill.sqs import errors as sqs_errors
from spotdrill.sqs.message import Draft
from spotdrill.sqs.queue import Context
from spotdrill.sqs.queue_api import QueueApi
from spotdrill.sqs.settings import attributes_of

# Plain HTTP beside the AWS APIs: (caller, method, path, body) -> (status, a JSON value).
Route = Callable[[Caller, str, str, bytes], tuple[int, Any]]

_XML_ERROR = re.compile(r"<Code>(.*?)</Code>\s*(?:<Message>(.*?)</Message>)?", re.DOTALL)
_JSON_ERROR = re.compile(r'"__type":\s*"(?:[^"]*#)?([^"]*)",\s*"[Mm]essage":\s*"(.*)"')
# What a request with members of the wrong type raises on its way through an API.
_MALFORMED = (msgspec.DecodeError, ValueError, TypeError, AttributeError, LookupError, RecursionError)


class Gateway:
    def __init__(
        self,
        testbed: Testbed,
        account: Account,
        clock: Clock,
        recorder: Recorder,
        hooks: Hooks,
        backend_url: Callable[[], Awaitable[str]],
        on_failure: Callable[[Exception], None],
    ) -> None:
        self.tasks_follow_clock = False  # if not, their date is the real one
        self.upstream = Upstream(backend_url, account, self._tasks_date)
        self._context = Context(account, clock, recorder.record, testbed.assume)
        self.queues = self._context.queues
        self.queue_api = QueueApi(self._context)
        self.inlet = Inlet(self.upstream, self.queues, self._admit)
        self.traffic = Traffic()
        self._hooks = hooks
        self._on_failure = on_failure
        self._writes = WriteWatch(testbed, self._context, hooks)
        self._message_api = MessageApi(self._context, hooks, self._writes)
        self._buckets = Buckets(testbed, account)
        self._passthrough = Passthrough(self.upstream, self.inlet, self._writes, self._buckets)
        self._refusals = Refusals(self._context)
        self._hosts, self._stubs = Hosts(testbed, self._refusals), Stubs(testbed, self._context, self._writes)
        self.proxies = Proxies(clock, hooks, self._writes, self.traffic, on_failure)
        self._apis: dict[str, Api] = {}
        self._routes: dict[str, Route] = {
            credentials.PATH: lambda *_: (200, credentials.container_credentials(account, self._tasks_date()))
        }
        self._endpoints: dict[Caller, Endpoint] = {}
        self._create_queues(testbed, account)

    def serve(self, service: str, api: Api) -> None:
        """Emulate a service, named as requests are signed for it, in place of the backend."""
        self._apis[service] = api

    def route(self, prefix: str, route: Route) -> None:
        self._routes[prefix] = route

    async def open(self, caller: Caller, port: int = 0, host: str = "127.0.0.1") -> Caller:
        endpoint = self._endpoints[caller] = Endpoint(
            caller, self._answer, self._hosts, self.traffic, self._context.clock
        )
        await endpoint.open(host, port)
        return caller

    def shut(self, caller: Caller) -> None:
        if endpoint := self._endpoints.pop(caller, None):
            self.proxies.shut(caller)
            endpoint.close()

    async def close(self) -> None:
        for caller in list(self._endpoints):
            self.shut(caller)
        for queue in self.queues.values():
            queue.close()
        await self.upstream.close()

    def _tasks_date(self) -> float:
        return self._context.clock.timestamp() if self.tasks_follow_clock else time.time()

    def _create_queues(self, testbed: Testbed, account: Account) -> None:
        for queue in testbed.queues.values():
            self.queue_api.create(queue.sqs_name, attributes_of(queue, account))
            if queue.model_fields_set <= {"name", "fifo"}:
                self.queue_api.unconfigured.add(queue.sqs_name)
        results = (store.sqs for store in testbed.stores if store.sqs and not testbed.find_queue(store.sqs))
        implied = [queue.dead_letter_name for queue in testbed.queues.values()]
        for name in (*implied, *results):
            if name and name not in self.queues:
                fifo = {"FifoQueue": "true", "ContentBasedDeduplication": "true"} if name.endswith(".fifo") else {}
                self.queue_api.create(name, fifo | {"MessageRetentionPeriod": "1209600"})

    def _admit(self, name: str, draft: Draft, message_id: str) -> None:
        def send() -> None:
            if queue := self.queues.get(name):
                jobs = self._hooks.jobs_in(self._hooks.ids_in(draft.body), name, draft.group)
                queue.send(replace(draft, body=self._buckets.restored_event(draft.body)), jobs, None, message_id)
                queue.dispatch()

        self._context.clock.when_caught_up(send)

    async def _answer(self, call: Call, request: web.BaseRequest, body: bytes) -> web.Response:
        call.arrived_at = self._context.clock.now()
        return await self._or_refusal(self._route, call, Exchange("", request), body)

    async def _route(self, call: Call, exchange: Exchange, body: bytes) -> web.Response:
        request, host = exchange.request, host_of(exchange.request)
        if stub := self._hosts.stub_at(host) or self._stubs.named_in(request.path):
            exchange.service, exchange.stub = "stub", stub
        elif request.method == "CONNECT" or (host and not service_of(request, body)):
            scheme = "HTTPS" if request.method == "CONNECT" or self._hosts.serves(host) else "HTTP"
            exchange.action = f"{scheme} to {request.raw_path if request.method == 'CONNECT' else host}"
            raise no_route()
        elif (route := self._route_at(request.path)) and not is_signed(request, body):
            call.is_idle = True
            status, value = route(call.caller, request.method, request.path, body)
            return web.json_response(value, status=status)
        else:
            exchange.request = with_bucket_in_path(request, host)
            exchange.service = self._service_of(request, body)
            body = exchange.unzip(body)
        await self._hooks.called(call)
        if not self._hooks.watches_calls(call.caller):
            return await self._answer_service(call, exchange, body)
        intent, respond = self._intent(exchange, body), partial(self._or_refusal, self._answer_service)
        return await answer_watched(call, intent, exchange, body, respond, self._hooks, self._context.clock)

    def _route_at(self, path: str) -> Route | None:
        return next((route for prefix, route in self._routes.items() if path.startswith(prefix)), None)

    async def _or_refusal(self, answer: Respond, call: Call, exchange: Exchange, body: bytes) -> web.Response:
        try:
            return await answer(call, exchange, body)
        except ApiError as error:
            refusal = error
        except _MALFORMED as error:
            refusal = ApiError("SerializationException", f"The request is malformed: {error}")
        except Exception as error:
            self._on_failure(error)
            refusal = ApiError("ServiceUnavailable", str(error) if isinstance(error, TestbedError) else "", 503)
        if refusal.status < 500 and refusal.code != "RequestThrottled":
            action = exchange.action or exchange.request.path
            self._record_refusal(call.caller, action, f"{refusal.query_code}: {refusal}", exchange, body)
        return exchange.error(refusal)

    def _intent(self, exchange: Exchange, body: bytes) -> Intent:
        if exchange.stub:
            return self._stubs.intent(exchange.stub, exchange.request, body)
        if exchange.service != "sqs":
            return intent_of(exchange.service, exchange.request, body, self._hooks.ids_in)
        params = exchange.parse(body)
        holds_handles = KINDS.get(exchange.action.removesuffix("Batch")) in ("delete", "visibility")
        held = jobs_of(self.queue_api.find(params), params.get("Entries") or [params]) if holds_handles else ()
        return sqs_intent(exchange.action, params, held, self._hooks.ids_in)

    def _results_path(self, request: web.BaseRequest) -> str:
        paths = (store.target for store in self._writes.wanted if store.http)
        return next((path for path in paths if f"{request.path}/".startswith(f"/{path}/")), "")

    def _service_of(self, request: web.BaseRequest, body: bytes) -> str:
        if self._results_path(request):
            return "http"
        if service := service_of(request, body):
            return service
        raise ApiError("UnknownOperationException", "This is not an AWS call, or a path that spotdrill serves.", 404)

    async def _answer_service(self, call: Call, exchange: Exchange, body: bytes) -> web.Response:
        service, request = exchange.service, exchange.request
        if exchange.stub:
            return await self._stubs.answer(exchange.stub, call, request, body)
        if service in call.caller.barred:
            raise TestbedError(f"The {call.caller.name} called {service}, which spotdrill does not emulate for them.")
        if api := call.caller.apis.get(service) or self._apis.get(service):
            params = exchange.parse(body)
            result = api(exchange.action, params)
            return exchange.reply(await result if inspect.isawaitable(result) else result)
        if service == "sqs":
            params = exchange.parse(body)
            return exchange.reply(await self._answer_sqs(call, exchange.action, params))
        if service == "http":
            return await self._answer_results(call, request, body)
        reply = await self._passthrough.forward(call, service, request, body)
        if reply.status >= 400:
            text = reply.body.decode(errors="replace")
            found = _XML_ERROR.search(text) or _JSON_ERROR.search(text)
            error = ": ".join(filter(None, found.groups())) if found else text or f"status {reply.status}"
            action = intent_of(service, request, body, self._hooks.ids_in).action
            self._record_refusal(call.caller, action, error, exchange, body)
        return web.Response(status=reply.status, headers=reply.headers, body=reply.body)

    async def _answer_sqs(self, call: Call, action: str, params: Json) -> Json:
        kind = KINDS.get(action.removesuffix("Batch"), "other")
        if kind == "receive":
            call.caller.polled.add(self.queue_api.find(params).name)
        if fault := self._hooks.sqs_error(call.caller, kind, action.endswith("Batch")):
            if fault.kind in ("throttle", "500"):
                raise sqs_errors.throttled() if fault.kind == "throttle" else sqs_errors.internal()
            if fault.kind == "delay":
                await call.park(self._context.clock.sleep(fault.delay))
            call.loses_reply = fault.kind == "reply-lost"
            call.fails_an_entry |= fault.kind == "partial-batch"
        if kind != "other":
            return await self._message_api.handle(call, action, self.queue_api.find(params), params)
        if action not in self.queue_api.actions:
            raise ApiError("InvalidAction", f"spotdrill does not emulate the SQS action {action}.")
        return self.queue_api.actions[action](call.caller, params) or {}

    async def _answer_results(self, call: Call, request: web.BaseRequest, body: bytes) -> web.Response:
        async def accept() -> web.Response:
            return web.json_response({})

        write = Write("http", self._results_path(request), f"{request.path_qs}\n{unpacked_text(body)}")
        writes = [write] if request.method in ("POST", "PUT", "PATCH") else []
        return await self._writes.watched(call, writes, accept)

    def _record_refusal(self, caller: Caller, action: str, error: str, exchange: Exchange, body: bytes) -> None:
        if self._refusals.record(caller, action, error):
            now = self._context.clock.now()
            if lacked := lack_behind(error, exchange, body, self._hooks.ids_in, now, caller.name):
                self._context.record(lacked)
