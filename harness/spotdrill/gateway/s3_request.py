"""What a request to S3 names and carries, however it was sent."""

import re
from dataclasses import dataclass
from typing import Self
from urllib.parse import unquote

from aiohttp import web

from spotdrill.gateway.presigned import Form, form_in

_CHUNK_HEAD = re.compile(rb"([0-9A-Fa-f]+)[^\r]*\r\n")


@dataclass(frozen=True, slots=True)
class S3Request:
    bucket: str
    key: str
    content: bytes
    form: Form | None = None

    @classmethod
    def of(cls, request: web.BaseRequest, body: bytes) -> Self:
        bucket, _, key = unquote(request.rel_url.raw_path).lstrip("/").partition("/")
        if not key and (form := form_in(request.method, request.headers, body)):
            return cls(bucket, form.key, form.fields["file"].value, form)
        is_a_stream = request.headers.get("X-Amz-Content-SHA256", "").startswith("STREAMING-")
        return cls(bucket, key, _without_frames(body) if is_a_stream else body)


def _without_frames(body: bytes) -> bytes:
    """Those of `aws-chunked`."""
    chunks, start = [], 0
    while (head := _CHUNK_HEAD.match(body, start)) and (size := int(head[1], 16)):
        chunks.append(body[head.end() : head.end() + size])
        start = head.end() + size + len(b"\r\n")
    return b"".join(chunks)
