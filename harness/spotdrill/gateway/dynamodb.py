"""Calls to DynamoDB: what they write, which of that took effect, and the table that they imply."""

import json
import re
from collections.abc import Iterator

from spotdrill.aws import Json
from spotdrill.gateway.intent import FindIds
from spotdrill.gateway.writes import Write
from spotdrill.history.ids import OWN_ID

_STATEMENT = re.compile(r'\s*(?:insert\s+into|update)\s+"?([\w.-]+)', re.IGNORECASE)
_INSERTED = re.compile(r"'(\w+)'\s*:\s*(?:'([^']*)'|(\?))")


def writes_in(action: str, params: Json) -> Iterator[Write]:
    for table, write, entry in _writes(action, params):
        yield Write("dynamodb", table, json.dumps(write), entry)


def failed_entries(reply: Json) -> set[str]:
    """A batch answers 200 though some of it failed."""
    statements = (str(number) for number, answer in enumerate(reply.get("Responses", ())) if "Error" in answer)
    left = reply.get("UnprocessedItems", {}).items()
    return {*statements, *(_entry(table, request) for table, requests in left for request in requests)}


def implied_tables(action: str, params: Json, ids_in: FindIds) -> Iterator[Json]:
    """A definition for each table whose key the call shows."""
    uses = [(table, write) for table, write, _ in _writes(action, params)]
    for table, use in (*uses, (params.get("TableName", ""), params)):
        if key := use.get("Key") or _likely_key(use.get("Item") or _inserted(use), ids_in):
            roles = zip(key, ("HASH", "RANGE"), strict=False)
            yield {
                "TableName": table,
                "BillingMode": "PAY_PER_REQUEST",
                "KeySchema": [{"AttributeName": name, "KeyType": role} for name, role in roles],
                "AttributeDefinitions": [{"AttributeName": name, "AttributeType": min(key[name])} for name in key],
            }


def _writes(action: str, params: Json) -> Iterator[tuple[str, Json, str]]:
    if action in ("PutItem", "UpdateItem"):
        yield _table(params.get("TableName", "")), params, ""
    elif action == "BatchWriteItem":
        for name, requests in params.get("RequestItems", {}).items():
            puts = (request for request in requests if "PutRequest" in request)
            yield from ((_table(name), put["PutRequest"], _entry(name, put)) for put in puts)
    elif action == "TransactWriteItems":
        for item in params.get("TransactItems", ()):
            if write := item.get("Put") or item.get("Update"):
                yield _table(write.get("TableName", "")), write, ""
    elif action in ("ExecuteStatement", "ExecuteTransaction", "BatchExecuteStatement"):
        for number, statement in enumerate(params.get("TransactStatements") or params.get("Statements") or [params]):
            if found := _STATEMENT.match(statement.get("Statement", "")):
                yield found[1], statement, str(number) if "Statements" in params else ""


def _table(name: str) -> str:
    return name.rpartition("/")[2]  # it may be an ARN


def _entry(table: str, request: Json) -> str:
    return json.dumps([_table(table), request], sort_keys=True)


def _inserted(statement: Json) -> Json:
    """The text and the parameters that an INSERT gives its item."""
    parameters = iter(statement.get("Parameters", ()))
    values = _INSERTED.findall(statement.get("Statement", ""))
    return {name: next(parameters, {}) if mark else {"S": text} for name, text, mark in values}


def _likely_key(item: Json, ids_in: FindIds) -> Json:
    """The attribute that holds an id, an item's before a job's; else the first that could be a key."""
    scalars = {name: value for name, value in item.items() if value.keys() & {"S", "N", "B"}}
    holders = sorted((found[0][:3], name) for name in scalars if (found := OWN_ID.search(str(scalars[name]))))
    holders += ((id, name) for name in scalars for id in ids_in(str(scalars[name])))
    name = holders[0][1] if holders else next(iter(scalars), None)
    return {} if name is None else {name: scalars[name]}
