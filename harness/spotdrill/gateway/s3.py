"""Calls to S3: forwarded to the scenario's own buckets, and read for the objects that they store."""

import re
from collections import defaultdict
from collections.abc import Iterator
from xml.sax.saxutils import escape

from aiohttp import web

from spotdrill.gateway.buckets import Buckets
from spotdrill.gateway.presigned import unsigned_query
from spotdrill.gateway.s3_request import S3Request
from spotdrill.gateway.upstream import Reply, Upstream
from spotdrill.gateway.writes import Write
from spotdrill.history.packing import unpacked_text

_NOT_THE_OBJECT = {"tagging", "acl", "retention", "legal-hold"}
_NAMES_A_BUCKET = {"location", "x-amz-bucket-arn"}
_PART_NUMBER = re.compile(rb"<PartNumber>\s*(\d+)")


class S3:
    def __init__(self, upstream: Upstream, buckets: Buckets) -> None:
        self._upstream = upstream
        self._buckets = buckets
        # Kept whole, since an id or a compressed stream may run from one part into the next.
        self._parts: defaultdict[str, dict[int, bytes]] = defaultdict(dict)

    async def forward(self, request: web.BaseRequest, body: bytes) -> Reply:
        path, _, query = request.rel_url.raw_path_qs.partition("?")
        target = f"{self._buckets.backend_path(path)}?{unsigned_query(query, self._upstream.date())}".removesuffix("?")
        headers = {
            name: self._buckets.backend_path(value) if name.lower() == "x-amz-copy-source" else value
            for name, value in request.headers.items()
        }
        sent = S3Request.of(request, body)
        body = sent.form.unsigned(self._upstream.date()) if sent.form else body
        reply = await self._upstream.forward("s3", request.method, target, headers, body)
        if reply.status < 300:
            self._track_upload(request, sent.content)
        if sent.form and reply.status == 201 and not reply.body:  # moto leaves it out
            receipt = f"<PostResponse><Bucket>{sent.bucket}</Bucket><Key>{escape(sent.key)}</Key></PostResponse>"
            reply = Reply(201, {"Content-Type": "application/xml"}, receipt.encode())
        reads = "select" in request.query or (request.method == "GET" and "uploadId" not in request.query)
        return self._restored(reply, is_an_object=bool(reads and sent.key and reply.status < 300))

    def writes_in(self, request: web.BaseRequest, body: bytes) -> Iterator[Write]:
        """A part is no result until its upload is complete."""
        sent, upload = S3Request.of(request, body), request.query.get("uploadId")
        is_a_put = sent.key and request.method == "PUT" and not (upload or _NOT_THE_OBJECT & request.query.keys())
        if upload and request.method == "POST":
            parts = self._parts.get(upload, {})
            content = b"".join(parts.get(int(number), b"") for number in _PART_NUMBER.findall(body))
        elif is_a_put or sent.form:
            content = sent.content
        else:
            return
        yield Write("s3", sent.bucket, f"{sent.key}\n{unpacked_text(content)}")

    def _track_upload(self, request: web.BaseRequest, content: bytes) -> None:
        upload = request.query.get("uploadId")
        if upload and request.method == "PUT":
            self._parts[upload][int(request.query["partNumber"])] = content
        elif upload and request.method in ("POST", "DELETE"):
            self._parts.pop(upload, None)

    def _restored(self, reply: Reply, is_an_object: bool) -> Reply:
        headers = {
            name: self._buckets.restored(value) if name.lower() in _NAMES_A_BUCKET else value
            for name, value in reply.headers.items()
        }
        return Reply(reply.status, headers, reply.body if is_an_object else self._buckets.restored_xml(reply.body))
