"""Runs PartiQL's writes as the item calls that they stand for.

moto's own parser lets an INSERT overwrite, and an UPDATE of nothing succeed. Either would be false evidence of a job.
"""

import json
import re
from decimal import Decimal
from typing import Any

from boto3.dynamodb.types import TypeSerializer
from moto.dynamodb.exceptions import DynamodbException, MockValidationException
from moto.dynamodb.models import DynamoDBBackend

_WRITE = re.compile(r'\s*(insert\s+into|update|delete\s+from)\s+"?([\w.-]+)"?\s+(?:value\b)?(.*)', re.I | re.S)
_TOKEN = re.compile(r"""'(?:[^']|'')*'|"[^"]*"|(?<![\w\]?)])-\d[\d.]*|\d[\d.]*|\w+|<<|>>|<>|<=|>=|\S""")
_KEYWORDS = {"SET", "REMOVE", "WHERE", "AND", "OR", "NOT", "BETWEEN", "IN", "IS", "MISSING", "RETURNING"}
_select = DynamoDBBackend.execute_statement


def install() -> None:
    for replacement in (execute_statement, batch_execute_statement):
        setattr(DynamoDBBackend, replacement.__name__, replacement)


def batch_execute_statement(backend: DynamoDBBackend, statements: list[Any]) -> list[dict[str, Any]]:
    def respond(request: Any) -> dict[str, Any]:
        try:
            items = execute_statement(backend, request["Statement"], request.get("Parameters", []))
        except DynamodbException as error:
            code = error.error_type.rpartition("#")[2].removesuffix("Exception")
            return {"Error": {"Code": "ValidationError" if code == "Validation" else code, "Message": error.message}}
        return {"Item": items[0]} if items else {}

    return [respond(request) for request in statements]


def execute_statement(backend: DynamoDBBackend, statement: str, parameters: list[Any]) -> list[dict[str, Any]]:
    if not (write := _WRITE.match(statement)):
        return _select(backend, statement, parameters)
    verb, table, tokens, given = write[1].upper(), write[2], _TOKEN.findall(write[3]), list(parameters)
    keys = backend.get_table(table).table_key_attrs
    try:
        if verb.startswith("INSERT"):
            item = _value(tokens, given)["M"]
            if backend.get_item(table, {name: item[name] for name in keys}):
                raise DynamodbException("DuplicateItemException", "Duplicate primary key exists in table")
            backend.put_item(table, item)
            return []
        text, names, values = _expression(tokens, given)
        changes, _, condition = text.partition(" RETURNING ")[0].partition(" WHERE ")
        equal = {names[name]: values[value] for name, value in re.findall(r"(#\w+) = (:\w+)", condition)}
        key = {name: equal[name] for name in keys}
    except (LookupError, ArithmeticError, ValueError):
        raise MockValidationException("Statement wasn't well formed, or does not give the whole key") from None
    condition = re.sub(r"(#\w+) IS NOT MISSING", r"attribute_exists(\1)", condition)
    condition = re.sub(r"(#\w+) IS MISSING", r"attribute_not_exists(\1)", condition)
    before = backend.get_item(table, key)
    shown = before.to_json() if before else None
    if verb == "UPDATE":
        parts = re.findall(r" (SET|REMOVE) (.*?)(?= SET | REMOVE |$)", changes)
        merged = {kind: ", ".join(part for each, part in parts if each == kind) for kind, _ in parts}
        update = " ".join(f"{kind} {part}" for kind, part in merged.items())
        after = backend.update_item(table, key, update, names, values, condition_expression=condition)
        shown = after.to_json() if text.endswith(" NEW *") else shown
    elif before:
        backend.delete_item(table, key, names, values, condition)
    return [shown["Attributes"]] if shown and " RETURNING " in text else []


def _expression(tokens: list[str], given: list[Any]) -> tuple[str, dict[str, str], dict[str, Any]]:
    """In DynamoDB's own expression syntax, with a placeholder for each name and value."""
    text, names, values = "", dict[str, str](), dict[str, Any]()
    while tokens:
        word = tokens[0].upper()
        if word == "[" and re.search(r"(#\w+|\])$", text):  # an index, not a list
            text += tokens.pop(0) + tokens.pop(0) + tokens.pop(0)
        elif word in ("?", "{", "[", "<<", "TRUE", "FALSE", "NULL") or re.match(r"'|-?\d", word):
            text += f" :v{len(values)}"
            values[f":v{len(values)}"] = _value(tokens, given)
        elif word in _KEYWORDS or " RETURNING" in text:
            text += f" {tokens.pop(0).upper()}"
        elif re.match(r'["\w]', word) and tokens[1:2] != ["("]:
            text += f"{'' if text.endswith('.') else ' '}#n{len(names)}"
            names[f"#n{len(names)}"] = tokens.pop(0).strip('"')
        else:
            text += tokens.pop(0) if word == "." else f" {tokens.pop(0).lower()}"
    return text, names, values


def _value(tokens: list[str], given: list[Any]) -> Any:
    token = tokens.pop(0)
    if end := {"{": "}", "[": "]", "<<": ">>"}.get(token):
        members = []
        while tokens[0] != end:
            members.append(_value(tokens, given))
            if tokens[0] in (",", ":"):
                tokens.pop(0)
        tokens.pop(0)
        if token == "<<":
            return {f"{min(members[0])}S": [member[min(member)] for member in members]}
        pairs = zip(members[::2], members[1::2], strict=True)
        return {"L": members} if token == "[" else {"M": {name["S"]: value for name, value in pairs}}
    if token == "?":
        return given.pop(0)
    if token[0] == "'":
        return {"S": token[1:-1].replace("''", "'")}
    return TypeSerializer().serialize(json.loads(token.lower(), parse_float=Decimal))
