"""Which service a request is for, and its protocol's encoding."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qsl

import msgspec
from aiohttp import web

from spotdrill.aws import ApiError, Json
from spotdrill.gateway import cbor, query
from spotdrill.gateway.presigned import form_in
from spotdrill.history.packing import unpacked

_SCOPE = re.compile(r"/([\w-]+)/aws4_request")
_REQUEST_ID = "00000000-0000-4000-8000-000000000000"
_MAX_FIELDS = 20_000
_decode = msgspec.json.Decoder(Json).decode


def is_signed(request: web.BaseRequest, body: bytes) -> bool:
    is_presigned = "X-Amz-Credential" in request.query or "AWSAccessKeyId" in request.query
    return is_presigned or "Authorization" in request.headers or bool(form_in(request.method, request.headers, body))


def service_of(request: web.BaseRequest, body: bytes) -> str | None:
    """None for a request that is not an AWS call at all."""
    if request.headers.get("X-Amz-Target", "").startswith("AmazonSQS."):
        return "sqs"
    if scope := _SCOPE.search(request.headers.get("Authorization") or request.query.get("X-Amz-Credential", "")):
        return scope[1]
    # The older signature names no service, but S3 has forms of it that no other has.
    is_presigned = "AWSAccessKeyId" in request.query and "Action" not in request.query
    has_header = request.headers.get("Authorization", "").startswith("AWS ")
    if is_presigned or has_header or form_in(request.method, request.headers, body):
        return "s3"
    if "Action" in request.query or body.startswith(b"Action=") or b"&Action=" in body:
        return "sqs"
    return None


@dataclass(slots=True)
class Exchange:
    """One request to an emulated service, in JSON, Query or CBOR."""

    service: str
    request: web.BaseRequest
    action: str = ""
    stub: str = ""  # its name, where the service is `stub`

    @property
    def _speaks_json(self) -> bool:
        return "X-Amz-Target" in self.request.headers

    @property
    def _speaks_cbor(self) -> bool:
        return self.service == "monitoring" and self.request.headers.get("Smithy-Protocol") == cbor.PROTOCOL

    def unzip(self, body: bytes) -> bytes:
        """From here on the request is as if it had come plain. S3 stores what it is sent, so it is left alone."""
        headers = self.request.headers
        if self.service in ("s3", "http") or "gzip" not in headers.get("Content-Encoding", "").lower():
            return body
        if (content := unpacked(body, nesting=1)) == body:
            raise ValueError("its Content-Encoding is gzip, but its body is not")
        kept = {name: value for name, value in headers.items() if name.lower() != "content-encoding"}
        self.request = self.request.clone(headers=kept)
        return content

    def parse(self, body: bytes) -> Json:
        if self._speaks_json:
            self.action = self.request.headers["X-Amz-Target"].rpartition(".")[2]
            params = _decode(body or b"{}")
        elif self._speaks_cbor:
            self.action = self.request.path.rpartition("/operation/")[2]
            params = cbor.parse_request(body)
        elif "Smithy-Protocol" in self.request.headers:
            raise ApiError("UnsupportedOperation", "spotdrill speaks CBOR for CloudWatch alone. Use JSON or Query.")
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
        if self._speaks_cbor:
            return _cbor(200, cbor.render_reply(self.service, self.action, result), {})
        return _xml(200, query.render_reply(self.service, self.action, result, _REQUEST_ID))

    def error(self, error: ApiError) -> web.Response:
        is_sqs, fault = self.service == "sqs", "Sender" if error.status < 500 else "Receiver"
        has_query_past = is_sqs or self.service == "monitoring"
        legacy = {"x-amzn-query-error": f"{error.query_code};{fault}"} if has_query_past else {}
        if self.stub and not self._speaks_json:
            return web.json_response({"error": {"message": error.message}}, status=error.status)
        if self._speaks_json:
            body = {"__type": f"com.amazonaws.sqs#{error.code}" if is_sqs else error.code, "message": error.message}
            return self._json(error.status, body, legacy)
        if self._speaks_cbor:
            return _cbor(error.status, cbor.render_error(self.service, error), legacy)
        if self.service == "s3":
            return _xml(error.status, f"<Error><Code>{error.code}</Code><Message>{error.message}</Message></Error>")
        if error.code == "QueueDoesNotExist":
            error.message = "The specified queue does not exist for this wsdl version."
        return _xml(error.status, query.render_error(error, _REQUEST_ID))

    def _json(self, status: int, body: Json, headers: dict[str, str]) -> web.Response:
        headers["Content-Type"] = self.request.headers.get("Content-Type", "application/x-amz-json-1.0")
        headers["x-amzn-RequestId"] = _REQUEST_ID
        return web.Response(status=status, body=msgspec.json.encode(body), headers=headers)


def _cbor(status: int, body: bytes, headers: dict[str, str]) -> web.Response:
    headers |= {"Smithy-Protocol": cbor.PROTOCOL, "x-amzn-RequestId": _REQUEST_ID}
    return web.Response(status=status, body=body, headers=headers, content_type="application/cbor" if body else None)


def _xml(status: int, text: str) -> web.Response:
    return web.Response(status=status, text=text, content_type="text/xml", headers={"x-amzn-RequestId": _REQUEST_ID})
