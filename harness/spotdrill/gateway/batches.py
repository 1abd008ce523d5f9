"""Fails one entry of a batch, and reports it as its service does: in a reply whose status is 200."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode
from xml.sax.saxutils import escape

from spotdrill.aws import Json

_MESSAGE = "spotdrill made this entry fail."
_ERROR = {"ErrorCode": "InternalFailure", "ErrorMessage": _MESSAGE}
# For each action: the request's list, the reply's list, the reply's count of failures, and a failed entry.
_LISTS: dict[str, tuple[str, str, str | None, Json]] = {
    "PutEvents": ("Entries", "Entries", "FailedEntryCount", _ERROR),
    "PutRecords": ("Records", "Records", "FailedRecordCount", _ERROR),
    "PutRecordBatch": ("Records", "RequestResponses", "FailedPutCount", _ERROR),
    "BatchExecuteStatement": ("Statements", "Responses", None, {"Error": {"Code": "ThrottlingError"}}),
}
_UNPROCESSED = {"BatchWriteItem": "UnprocessedItems", "BatchGetItem": "UnprocessedKeys"}
_SNS_ENTRY = re.compile(r"PublishBatchRequestEntries\.member\.(\d+)\.Id")
_SNS_EMPTY_REPLY = "<PublishBatchResponse><PublishBatchResult></PublishBatchResult></PublishBatchResponse>"


@dataclass(frozen=True, slots=True)
class Split:
    rest: bytes | None  # the request without the entry; None if it was the only one
    report: Callable[[bytes | None], bytes]  # adds the failure to the reply to `rest`


def can_fail_in_part(action: str, params: Json) -> bool:
    if action in _UNPROCESSED:  # DynamoDB refuses the whole call when it can do none of it
        return sum(len(_table_entries(request)) for request in params.get("RequestItems", {}).values()) > 1
    if action in _LISTS:
        return bool(params.get(_LISTS[action][0]))
    return action == "PublishBatch" and any(map(_SNS_ENTRY.fullmatch, params))


def split_off_an_entry(action: str, body: bytes) -> Split:
    if action == "PublishBatch":
        return _split_publish(dict(parse_qsl(body.decode())))
    params = json.loads(body)
    return _split_tables(params, _UNPROCESSED[action]) if action in _UNPROCESSED else _split_list(params, action)


def _split_list(params: Json, action: str) -> Split:
    sent, answered, failures, failure = _LISTS[action]
    del params[sent][0]

    def report(body: bytes | None) -> bytes:
        reply = json.loads(body or "{}")
        reply[answered] = [failure, *reply.get(answered, ())]
        if failures:
            reply[failures] = reply.get(failures, 0) + 1
        return json.dumps(reply).encode()

    return Split(json.dumps(params).encode() if params[sent] else None, report)


def _split_tables(params: Json, unprocessed: str) -> Split:
    table, request = next(iter(params["RequestItems"].items()))
    entries = _table_entries(request)
    left_out = [entries.pop(0)]
    if not entries:
        del params["RequestItems"][table]

    def report(body: bytes | None) -> bytes:
        left = request | {"Keys": left_out} if isinstance(request, dict) else left_out
        return json.dumps(json.loads(body or "{}") | {unprocessed: {table: left}}).encode()

    return Split(json.dumps(params).encode(), report)


def _table_entries(request: Json | list[Json]) -> list[Json]:
    entries: list[Json] = request.get("Keys", []) if isinstance(request, dict) else request
    return entries


def _split_publish(form: dict[str, str]) -> Split:
    """The last entry fails, so that the others keep their numbers."""
    numbers = [int(found[1]) for key in form if (found := _SNS_ENTRY.fullmatch(key))]
    prefix = f"PublishBatchRequestEntries.member.{max(numbers)}."
    rest = {key: value for key, value in form.items() if not key.startswith(prefix)}
    failed = (
        f"<Failed><member><Id>{escape(form[f'{prefix}Id'])}</Id><Code>InternalError</Code>"
        f"<Message>{_MESSAGE}</Message><SenderFault>false</SenderFault></member></Failed>"
    )

    def report(body: bytes | None) -> bytes:
        reply = re.sub(r"<Failed\s*/>|<Failed>\s*</Failed>", "", body.decode() if body else _SNS_EMPTY_REPLY)
        return reply.replace("</PublishBatchResult>", f"{failed}</PublishBatchResult>").encode()

    return Split(urlencode(rest).encode() if len(numbers) > 1 else None, report)
