"""Which service a request is for, and its protocol's encoding."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qsl

import msgspec
from aiohttp import web

from spotdrill.aws import ApiError, Json
from spotdrill.gateway import query

_SCOPE = re.compile(r"/([\w-]+)/aws4_request")
_REQUEST_ID = "00000000-0000-4000-8000-000000000000"
_MAX_FIELDS = 20_000
_decode = msgspec.json.Decoder(Json).decode


def service_of(request: web.BaseRequest, body: bytes) -> str | None:
    """None for a request that is not an AWS call at all."""
    if request.headers.get("X-Amz-Target", "").startswith("AmazonSQS."):
        return "sqs"
    if scope := _SCOPE.search(request.headers.get("Authorization") or request.query.get("X-Amz-Credential", "")):
        return scope[1]
    if "Action" in request.query or body.startswith(b"Action=") or b"&Action=" in body:
        return "sqs"
    return "s3" if "AWSAccessKeyId" in request.query else None


@dataclass(slots=True)
class Exchange:
    """One request to an emulated service, in JSON or in Query."""

    service: str
    request: web.BaseRequest
    action: str = ""

    @property
    def _speaks_json(self) -> bool:
        return "X-Amz-Target" in self.request.headers

    def parse(self, body: bytes) -> Json:
        if self._speaks_json:
            self.action = self.request.headers["X-Amz-Target"].rpartition(".")[2]
            params = _decode(body or b"{}")
        elif "smithy-protocol" in self.request.headers:
            raise ApiError("UnsupportedOperation", "spotdrill speaks JSON and Query, and not CBOR.")
        else:
            fields = parse_qsl(body.decode(), keep_blank_values=True, max_num_fields=_MAX_FIELDS)
            form = {**self.request.query, **dict(fields)}
            self.action = form.get("Action", "")
            params = query.parse_request(self.service, self.action, form)
        if self.service == "sqs" and "QueueUrl" not in params and self.request.path != "/":
            params["QueueUrl"] = self.request.path  # older SDKs post to the queue's URL
        return params

    def reply(self, result: Json) -> web.Response:
        if self._speaks_json:
            return self._json(200, result, {})
        return _xml(200, query.render_reply(self.service, self.action, result, _REQUEST_ID))

    def error(self, error: ApiError) -> web.Response:
        if self._speaks_json:
            fault = "Sender" if error.status < 500 else "Receiver"
            is_sqs = self.service == "sqs"
            body = {"__type": f"com.amazonaws.sqs#{error.code}" if is_sqs else error.code, "message": error.message}
            has_query_past = is_sqs or self.service == "monitoring"
            legacy = {"x-amzn-query-error": f"{error.query_code};{fault}"} if has_query_past else {}
            return self._json(error.status, body, legacy)
        if self.service == "s3":
            return _xml(error.status, f"<Error><Code>{error.code}</Code><Message>{error.message}</Message></Error>")
        if error.code == "QueueDoesNotExist":
            error.message = "The specified queue does not exist for this wsdl version."
        return _xml(error.status, query.render_error(error, _REQUEST_ID))

    def _json(self, status: int, body: Json, headers: dict[str, str]) -> web.Response:
        headers["Content-Type"] = self.request.headers.get("Content-Type", "application/x-amz-json-1.0")
        headers["x-amzn-RequestId"] = _REQUEST_ID
        return web.Response(status=status, body=msgspec.json.encode(body), headers=headers)


def _xml(status: int, text: str) -> web.Response:
    return web.Response(status=status, text=text, content_type="text/xml", headers={"x-amzn-RequestId": _REQUEST_ID})
