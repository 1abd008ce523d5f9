"""Takes values out of text, however they are spelt there."""

import base64
import json
import os
import re
import shlex
from collections.abc import Iterable
from urllib.parse import quote, quote_plus

MASK = "***"
URL_PASSWORD = re.compile(r"""(://[^/@\s:"']*:)([^/\s"]+)(?=@)""")
_SHORTEST = 4  # masking a value such as `1` would garble every line, and hide nothing


class Masker:
    def __init__(self, values: Iterable[str] = ()) -> None:
        spellings = (spelling for value in filter(_is_long_enough, values) for spelling in _spellings(value))
        self._longest_first = sorted(set(filter(_is_long_enough, spellings)), key=lambda text: (-len(text), text))

    def mask(self, text: str) -> str:
        """The password of any URL goes too, known or not."""
        for spelling in self._longest_first:  # far faster on a flood of output than one pattern with many branches
            text = text.replace(spelling, MASK)
        return URL_PASSWORD.sub(rf"\1{MASK}", text)


def _is_long_enough(value: str) -> bool:
    return len(value.strip()) >= _SHORTEST


def _spellings(value: str) -> set[str]:
    """As programs print a value: bare, quoted, encoded, or quoted once more inside a JSON log line."""
    raw = os.fsencode(value)
    quoted = (json.dumps(value), json.dumps(value, ensure_ascii=False), repr(value), repr(raw)[1:])
    once = {value, value.strip(), *value.splitlines(), *(text[1:-1] for text in quoted), shlex.quote(value)}
    encoded = (quote(raw), quote(raw, ""), quote_plus(raw), base64.b64encode(raw).decode())
    return {*once, *(json.dumps(text)[1:-1] for text in once), *encoded}
