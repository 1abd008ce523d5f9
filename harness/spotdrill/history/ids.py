"""The ids by which work is followed through bodies, writes and logs."""

import base64
import binascii
import re
import uuid
from collections.abc import Callable

from spotdrill.history.ledger import Ledger
from spotdrill.history.packing import unpacked

OWN_ID = re.compile(r"(?:job|item)-[0-9a-f]{8}")
UUID = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
INTEGERS = range(10**8, 10**9)  # they fit 32 bits, and are unlike a date, a port or a count

_SHORTEST = 6  # a shorter id could be any number in a line
_HYPHENATED = re.compile(r"-[0-9a-fA-F]{4}")  # far quicker to rule out than the ids that hold it
_BARE_UUID = r"(?<![0-9a-fA-F])[0-9a-fA-F]{32}"
_INTEGER = r"(?<![0-9])[0-9]{9}(?![0-9])"
# As PostgreSQL's drivers send a parameter: its length, then its bytes. A bigint begins with four zeros.
_BINARY = re.compile(r"\x00\x00\x00(?=\x10(.{16})|[\x00\x04](.{4}))", re.DOTALL)
_WORD = re.compile(r"[A-Za-z0-9]+(?:[.,:][0-9]+[A-Za-z]*)*")  # a time or a decimal is one word
_BASE64 = re.compile(r"[A-Za-z0-9+/]{16,}")
_NESTING = 3  # Celery wraps a base64 body in a base64 envelope


def is_short(id: str) -> bool:
    return len(id) < _SHORTEST


class IdFinder:
    """Finds spotdrill's own ids by their look, and an app's ids and SQS's MessageIds because it knows them."""

    def __init__(self, ledger: Ledger) -> None:
        self.short_ids: set[str] = set()  # which only a reader that knows more can look for
        self._ledger = ledger
        self._spellings: dict[str, str] = {}
        self._forms: dict[str, None] = {}
        self._pattern: re.Pattern[str] | None = None

    def add(self, id: str) -> None:
        """An id of the app's own."""
        if is_short(id):
            self.short_ids.add(id)
            return
        if UUID.fullmatch(id):
            form, spellings = _BARE_UUID, [id.lower(), uuid.UUID(id).hex, uuid.UUID(id).bytes.decode("latin-1")]
        elif re.fullmatch(_INTEGER, id):
            form, spellings = _INTEGER, [id, int(id).to_bytes(4).decode("latin-1")]
        else:
            form, spellings = rf"(?<![A-Za-z0-9]){re.escape(id)}(?![A-Za-z0-9])", [id]
        self._spellings.update(dict.fromkeys(spellings, id))
        if form not in self._forms:
            self._forms[form], self._pattern = None, None

    def may_hold_one(self, text: str) -> bool:
        return bool(self._forms or self.short_ids or _HYPHENATED.search(text))

    def ids_in(self, text: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(id for word in self._candidates(text) for id in self._named_by(word)))

    def ids_in_payload(self, text: str, nesting: int = _NESTING) -> tuple[str, ...]:
        """As `ids_in`, but where none is in plain sight it looks inside base64, compressed or not."""
        words = self._candidates(text)
        if self._forms and "\0" in text:
            words += (first or second for first, second in _BINARY.findall(text))
        found = [id for word in words for id in self._named_by(word)]
        # A MessageId beside a packed body says nothing of the items in it.
        if nesting and not any(map(self._own_id, words)) and (runs := _BASE64.findall(text)):
            found += self.ids_in_payload("\n".join(map(_decoded, runs)), nesting - 1)
        return tuple(dict.fromkeys(found))

    def short_ids_in(self, text: str) -> list[str]:
        words = dict.fromkeys([*_WORD.findall(text), *text.split()])
        return [word for word in words if word in self.short_ids]

    def replace(self, text: str, change: Callable[[re.Match[str]], str]) -> str:
        """The text with each mention of a job changed."""
        return self._compiled().sub(lambda found: change(found) if self._named_by(found[0]) else found[0], text)

    def _compiled(self) -> re.Pattern[str]:
        if self._pattern is None:
            longest_first = sorted(self._forms, key=len, reverse=True)
            self._pattern = re.compile("|".join([*longest_first, OWN_ID.pattern, UUID.pattern]))
        return self._pattern

    def _candidates(self, text: str) -> list[str]:
        return self._compiled().findall(text) if self.may_hold_one(text) else []

    def _own_id(self, word: str) -> str | None:
        return word if OWN_ID.fullmatch(word) else self._spellings.get(word) or self._spellings.get(word.lower())

    def _named_by(self, word: str) -> tuple[str, ...]:
        if id := self._own_id(word):
            return (id,)
        message = self._ledger.messages.get(word.lower())
        return message.enqueued.jobs if message else ()


def _decoded(run: str) -> str:
    try:
        return unpacked(base64.b64decode(run + "==")).decode("latin-1")
    except binascii.Error:
        return ""
