"""JSON as the events of a YAML parser. libyaml refuses some valid JSON, such as an emoji written as two escapes."""

import json
import re
from collections.abc import Iterator

import yaml

_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[{}\[\]\n]|[^\s,:{}\[\]"]+')


def json_events(text: str) -> Iterator[yaml.Event]:
    """`text` must be valid JSON."""
    mark = yaml.Mark("", 0, 0, 0, None, 0)
    yield yaml.DocumentStartEvent(mark)
    for found in _TOKEN.finditer(text):
        token = found[0]
        if token[0] == '"':
            yield yaml.ScalarEvent(None, None, (True, True), _unquoted(token), mark, style='"')
        elif token == "\n":
            mark = yaml.Mark("", 0, mark.line + 1, 0, None, 0)
        elif token == "{":
            yield yaml.MappingStartEvent(None, None, True, mark)
        elif token == "[":
            yield yaml.SequenceStartEvent(None, None, True, mark)
        elif token == "}":
            yield yaml.MappingEndEvent(mark)
        elif token == "]":
            yield yaml.SequenceEndEvent(mark)
        else:
            yield yaml.ScalarEvent(None, None, (True, True), token, mark)


def _unquoted(token: str) -> str:
    if "\\" not in token:
        return token[1:-1]
    text: str = json.loads(token)
    return text.encode(errors="replace").decode()  # half of a pair could be neither saved nor sent
