"""Answers a call between the points `calling` and `called`, in the way that a `call-error` asks for."""

from collections.abc import Awaitable, Callable

from aiohttp import web

from spotdrill.aws import ApiError
from spotdrill.clock import Clock
from spotdrill.gateway.batches import split_off_an_entry
from spotdrill.gateway.caller import Call, Hooks
from spotdrill.gateway.intent import Intent
from spotdrill.gateway.wire import Exchange

Respond = Callable[[Call, Exchange, bytes], Awaitable[web.Response]]

_REFUSED = "spotdrill refused this call."


async def answer_watched(
    call: Call, intent: Intent, exchange: Exchange, body: bytes, respond: Respond, hooks: Hooks, clock: Clock
) -> web.Response:
    """`respond` returns a refusal as it does any other response."""
    if not await hooks.calling(call, intent):
        return exchange.error(ApiError("InternalFailure", "The call was cut off.", 500))
    fault = hooks.call_error(call.caller, intent)
    kind = fault.kind if fault else None
    if kind == "refused":
        return exchange.error(_refusal(exchange.service))
    if kind == "partial" and exchange.service != "sqs":
        response = await _answer_in_part(call, intent, exchange, body, respond)
    else:
        call.fails_an_entry = kind == "partial"
        response = await respond(call, exchange, body)
    await hooks.answering(call, intent)
    if fault and kind == "late":
        await call.park(clock.sleep(fault.delay))
    call.loses_reply |= kind == "reply-lost"
    return response


def _refusal(service: str) -> ApiError:
    """An error that SDKs do not retry, and that is plainly not about the job, so no worker may give the job up."""
    if service in ("http", "stub"):
        return ApiError("ServiceUnavailable", _REFUSED, 503)
    return ApiError("AccessDenied", _REFUSED, 403) if service == "s3" else ApiError("AccessDeniedException", _REFUSED)


async def _answer_in_part(
    call: Call, intent: Intent, exchange: Exchange, body: bytes, respond: Respond
) -> web.Response:
    request = exchange.request
    split = split_off_an_entry(intent.action, body)
    content_type = request.content_type if "X-Amz-Target" in request.headers else "text/xml"
    if split.rest is None:
        return web.Response(body=split.report(None), content_type=content_type)
    plain = {name: value for name, value in request.headers.items() if name.lower() != "accept-encoding"}
    response = await respond(call, Exchange(exchange.service, request.clone(headers=plain)), split.rest)
    if response.status >= 300 or not isinstance(response.body, bytes):
        return response
    return web.Response(body=split.report(response.body), content_type=content_type)
