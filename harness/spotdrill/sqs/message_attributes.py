"""A message's attributes: which of them SQS takes, and their digest."""

import base64
import hashlib
import re

from spotdrill.aws import Json
from spotdrill.sqs import errors

FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_MAX_ATTRIBUTES = 10
_MAX_NAME = 256  # of an attribute, and of its type
_ATTRIBUTE_NAME = re.compile(r"(?!(?i:aws|amazon)\.)[\w-]+(\.[\w-]+)*")
_ATTRIBUTE_TYPE = re.compile(r"(String|Number|Binary)(\..+)?")
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")


def checked_attributes(attributes: Json | None) -> Json | None:
    if attributes and len(attributes) > _MAX_ATTRIBUTES:
        raise errors.invalid(f"Number of message attributes [{len(attributes)}] exceeds the allowed maximum [10].")
    for name, attribute in (attributes or {}).items():
        if problem := _attribute_problem(name, attribute):
            raise errors.invalid(problem)
    return attributes or None


def _attribute_problem(name: str, attribute: Json) -> str | None:
    kind, text = attribute.get("DataType", ""), str(attribute.get("StringValue", ""))
    if len(name) > _MAX_NAME or not _ATTRIBUTE_NAME.fullmatch(name):
        return (
            f"Message (user) attribute name '{name}' is invalid. It takes up to {_MAX_NAME} letters, digits, hyphens "
            "and underscores, with single dots between them, and must not begin with 'AWS.' or 'Amazon.'."
        )
    if len(kind) > _MAX_NAME or not _ATTRIBUTE_TYPE.fullmatch(kind) or FORBIDDEN.search(kind):
        return f"The type of message (user) attribute '{name}' is invalid."
    if FORBIDDEN.search(text):
        return f"Message (user) attribute '{name}' contains characters outside the allowed set."
    if not value_of(attribute):
        return f"Message (user) attribute '{name}' must contain a non-empty value."
    if kind.startswith("Number") and not _NUMBER.fullmatch(text):
        return f"Can't cast the value of message (user) attribute '{name}' to a number."
    return None


def value_of(attribute: Json) -> bytes:
    if attribute["DataType"].startswith("Binary"):
        return base64.b64decode(attribute.get("BinaryValue", ""))
    return str(attribute.get("StringValue", "")).encode()


def attributes_md5(attributes: Json) -> str:
    """The encoding is in the SQS developer guide, under "Calculating the MD5 message digest"."""

    def sized(part: bytes) -> bytes:
        return len(part).to_bytes(4, "big") + part

    def encoded(name: str, attribute: Json) -> bytes:
        transport = b"\2" if attribute["DataType"].startswith("Binary") else b"\1"
        return sized(name.encode()) + sized(attribute["DataType"].encode()) + transport + sized(value_of(attribute))

    return md5(b"".join(encoded(name, attributes[name]) for name in sorted(attributes)))


def md5(content: bytes) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()
