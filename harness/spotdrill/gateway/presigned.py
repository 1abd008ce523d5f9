"""Presigned S3 requests, as URLs and as forms.

Their signatures cover the bucket's name and the keys, which both differ in the backend, so they are taken off.
They expire by the tasks' date, which is the one that signed them.
"""

import base64
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import unquote

from spotdrill.aws import ApiError

_SIGNING = re.compile(
    r"awsaccesskeyid|signature|expires|x-amz-(algorithm|credential|date|expires|signedheaders|signature|security-token)"
)
_BOUNDARY = re.compile(r'multipart/form-data;.*?boundary="?([^";]+)', re.IGNORECASE)
_PARAMETER = re.compile(r'[; ](name|filename)=(?:"([^"]*)"|([^;\s]+))')


def unsigned_query(query: str, now: float) -> str:
    pairs = [(pair, *map(unquote, pair.partition("=")[::2])) for pair in query.split("&")]
    signing = {name.lower(): value for _, name, value in pairs if _SIGNING.fullmatch(name.lower())}
    if "x-amz-expires" in signing:
        signed_at = datetime.fromisoformat(signing["x-amz-date"]).timestamp()
        _refuse_after(now, signed_at + int(signing["x-amz-expires"]), "Request has expired")
    elif "expires" in signing:
        _refuse_after(now, int(signing["expires"]), "Request has expired")
    return "&".join(pair for pair, name, _ in pairs if name.lower() not in signing)


@dataclass(frozen=True, slots=True)
class Field:
    raw: bytes  # with its headers
    filename: str

    @property
    def value(self) -> bytes:
        return self.raw.partition(b"\r\n\r\n")[2]


@dataclass(frozen=True, slots=True)
class Form:
    """An upload by POST."""

    delimiter: bytes
    fields: Mapping[str, Field]  # by name, in lower case

    @property
    def key(self) -> str:
        return self.fields["key"].value.decode().replace("${filename}", self.fields["file"].filename)

    def unsigned(self, now: float) -> bytes:
        if policy := self.fields.get("policy"):
            expiry = datetime.fromisoformat(json.loads(base64.b64decode(policy.value))["expiration"])
            _refuse_after(now, expiry.timestamp(), "Invalid according to Policy: Policy expired.")
        signing = {"policy", *filter(_SIGNING.fullmatch, self.fields)} - {"expires"}  # here that is the object's
        kept = (field.raw for name, field in self.fields.items() if name not in signing)
        return self.delimiter.join((b"", *kept, b"--\r\n")).removeprefix(b"\r\n")


def form_in(method: str, headers: Mapping[str, str], body: bytes) -> Form | None:
    """None unless it is a form with the key and the file that S3 asks for."""
    if not (method == "POST" and (boundary := _BOUNDARY.match(headers.get("Content-Type", "")))):
        return None
    delimiter, fields = b"\r\n--" + boundary[1].encode(), {}
    for raw in (b"\r\n" + body).split(delimiter)[1:-1]:
        head = raw[: raw.find(b"\r\n\r\n")].decode(errors="replace")
        labels = {name: quoted or bare for name, quoted, bare in _PARAMETER.findall(head)}
        fields[labels.get("name", "").lower()] = Field(raw, labels.get("filename", ""))
    return Form(delimiter, fields) if fields.keys() >= {"key", "file"} else None


def _refuse_after(now: float, expiry: float, message: str) -> None:
    if now > expiry:
        raise ApiError("AccessDenied", message, 403)
