"""Calls to S3: forwarded to the scenario's own buckets, and read for the objects that they store."""

import re
from collections import defaultdict
from collections.abc import Iterator
from urllib.parse import unquote

from aiohttp import web

from spotdrill.gateway.buckets import Buckets
from spotdrill.gateway.presigned import Form, form_in, unsigned_query
from spotdrill.gateway.upstream import Reply, Upstream
from spotdrill.gateway.writes import Write
from spotdrill.history.packing import unpacked_text

_NOT_THE_OBJECT = {"tagging", "acl", "retention", "legal-hold"}
_NAMES_A_BUCKET = {"location", "x-amz-bucket-arn"}
_PART_NUMBER = re.compile(rb"<PartNumber>\s*(\d+)")
_CHUNK_HEAD = re.compile(rb"([0-9A-Fa-f]+)[^\r]*\r\n")


class S3:
    def __init__(self, upstream: Upstream, buckets: Buckets) -> None:
        self._upstream = upstream
        self._buckets = buckets
        # Kept whole, since an id or a compressed stream may run from one part into the next.
        self._parts: defaultdict[str, dict[int, bytes]] = defaultdict(dict)

    async def forward(self, request: web.BaseRequest, body: bytes) -> Reply:
        path, _, query = request.rel_url.raw_path_qs.partition("?")
        target = f"{self._buckets.backend_path(path)}?{unsigned_query(query)}".removesuffix("?")
        headers = {
            name: self._buckets.backend_path(value) if name.lower() == "x-amz-copy-source" else value
            for name, value in request.headers.items()
        }
        form = _form_of(request, body)
        reply = await self._upstream.forward("s3", request.method, target, headers, form.unsigned() if form else body)
        if reply.status < 300:
            self._track_upload(request, body)
        return self._restored(request, reply)

    def writes_in(self, request: web.BaseRequest, body: bytes) -> Iterator[Write]:
        """A part is no result until its upload is complete."""
        bucket, key = _place(request)
        upload = request.query.get("uploadId")
        if form := _form_of(request, body):
            key, content = form.key, form.fields["file"].value
        elif upload and request.method == "POST":
            parts = self._parts.get(upload, {})
            content = b"".join(parts.get(int(number), b"") for number in _PART_NUMBER.findall(body))
        elif key and request.method == "PUT" and not (upload or _NOT_THE_OBJECT & request.query.keys()):
            content = _content(request, body)
        else:
            return
        yield Write("s3", bucket, f"{key}\n{unpacked_text(content)}")

    def _track_upload(self, request: web.BaseRequest, body: bytes) -> None:
        upload = request.query.get("uploadId")
        if upload and request.method == "PUT":
            self._parts[upload][int(request.query["partNumber"])] = _content(request, body)
        elif upload and request.method in ("POST", "DELETE"):
            self._parts.pop(upload, None)

    def _restored(self, request: web.BaseRequest, reply: Reply) -> Reply:
        headers = {
            name: self._buckets.restored(value) if name.lower() in _NAMES_A_BUCKET else value
            for name, value in reply.headers.items()
        }
        reads = "select" in request.query or (request.method == "GET" and "uploadId" not in request.query)
        is_an_object = reads and reply.status < 300 and _place(request)[1]
        return Reply(reply.status, headers, reply.body if is_an_object else self._buckets.restored_xml(reply.body))


def _place(request: web.BaseRequest) -> tuple[str, str]:
    bucket, _, key = unquote(request.rel_url.raw_path).lstrip("/").partition("/")
    return bucket, key


def _form_of(request: web.BaseRequest, body: bytes) -> Form | None:
    return None if _place(request)[1] else form_in(request.method, request.headers, body)


def _content(request: web.BaseRequest, body: bytes) -> bytes:
    """Without the frames of `aws-chunked`, in which SDKs send a stream."""
    if not request.headers.get("X-Amz-Content-SHA256", "").startswith("STREAMING-"):
        return body
    chunks, start = [], 0
    while (head := _CHUNK_HEAD.match(body, start)) and (size := int(head[1], 16)):
        chunks.append(body[head.end() : head.end() + size])
        start = head.end() + size + len(b"\r\n")
    return b"".join(chunks)
