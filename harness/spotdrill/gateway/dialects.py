"""Reads a conversation with a dependency as requests and replies: PostgreSQL's, Redis's, or any other's."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass

_POSTGRES_GREETING = re.compile(rb"\0\0..(\0\x03\0.|\x04\xd2\x16.)", re.DOTALL)
_ASKS_FOR_ENCRYPTION = (b"\x04\xd2\x16\x2f", b"\x04\xd2\x16\x30")
_NOT_CODE = re.compile(r"'(?:[^']|'')*'|--[^\n]*|/\*.*?\*/", re.DOTALL)
_CHANGE = re.compile(
    r"\b(INSERT|UPDATE|DELETE|MERGE)\s+(?:INTO\s+|FROM\s+|ONLY\s+)*(?!SET\b|SKIP\b|OF\b)([\w.]+)", re.I
)
_SOURCE = re.compile(r"\bFROM\s+([\w.]+)", re.I)
_OPENINGS, _ENDINGS = {"BEGIN", "START", "MULTI"}, {"COMMIT", "END", "EXEC", "ROLLBACK", "ABORT", "DISCARD"}
_READS = re.compile(r"SELECT|SHOW|WATCH|ROLLBACK|.?GET(ALL)?|H?EXISTS|P?TTL|.*RANGE.*|.*MEMBERS?|.?SCAN|KEYS|.LEN|TYPE")
_REDIS_HEAD = re.compile(rb"([*$])(\d{1,10})\r\n")


@dataclass(frozen=True, slots=True)
class Request:
    data: bytes
    action: str = ""  # empty for a part of the protocol that does no work, such as a login
    target: str = ""  # a table, or the prefix of a key
    shape: str = ""  # what tells it from others of its name, with data that `shape_of` can take out
    text: str = ""  # all in which it may name a job
    opens: bool = False  # a transaction
    closes: bool = False

    @property
    def is_write(self) -> bool:
        return not _READS.fullmatch(self.action)


def dialect_of(first_bytes: bytes) -> "Dialect":
    if _POSTGRES_GREETING.match(first_bytes):
        return Postgres()
    return Redis() if first_bytes.startswith(b"*") else Dialect()


class Dialect:
    """For an unknown protocol: whatever arrives together is a request, and the next bytes back are its reply."""

    is_serial = False  # the server reads no request until it has answered the one before
    has_failed = False  # the latest request

    def requests(self, data: bytes) -> Iterator[Request]:
        yield Request(data, "CALL", text=data.decode("latin-1"))

    def note_sent(self, request: Request) -> None:
        self.has_failed = False

    def note_reply(self, data: bytes) -> bool:
        """True once all that was sent has been answered."""
        return True


class Redis(Dialect):
    is_serial = True

    def __init__(self) -> None:
        self._unread = bytearray()
        self._is_a_set = False

    def requests(self, data: bytes) -> Iterator[Request]:
        """Commands that arrive together, as a pipeline's do, are one request."""
        self._unread += data
        commands, end = [], 0
        while found := self._command_at(end):
            words, end = found
            commands.append(words)
        if end < len(self._unread) and self._unread[end] != ord("*"):  # an inline command
            end = len(self._unread)
        whole, self._unread[:end] = bytes(self._unread[:end]), b""
        verbs = [words[0].upper() for words in commands]
        main = next((words for words in commands if words[0].upper() != "MULTI"), [""])
        key = "".join(main[3:4] if main[0].upper().startswith(("EVAL", "FCALL")) else main[1:2])
        prefix, action = re.match(r"[A-Za-z_]+(?=:)|", key), "EXEC" if "EXEC" in verbs else main[0].upper()
        if whole and prefix:
            closes = not _ENDINGS.isdisjoint(verbs)
            yield Request(whole, action, prefix[0], key, whole.decode("latin-1"), "MULTI" in verbs, closes)

    def note_sent(self, request: Request) -> None:
        self.has_failed, self._is_a_set = False, request.action == "SET"

    def note_reply(self, data: bytes) -> bool:
        is_error = data.startswith(b"-") and not data.startswith(b"-NOSCRIPT")  # which only asks for the script's text
        self.has_failed |= is_error or (self._is_a_set and data.startswith((b"$-1", b"_")))  # a SET NX that lost
        return True

    def _command_at(self, position: int) -> tuple[list[str], int] | None:
        if not (head := _REDIS_HEAD.match(self._unread, position)):
            return None
        words, position = [], head.end()
        for _ in range(int(head[2])):
            if not (size := _REDIS_HEAD.match(self._unread, position)):
                return None
            position = size.end() + int(size[2]) + len(b"\r\n")
            words.append(self._unread[size.end() : min(position - 2, size.end() + 200)].decode("latin-1"))
        return (words or [""], position) if position <= len(self._unread) else None


class Postgres(Dialect):
    """A request runs to a Sync or a simple query, and its reply to ReadyForQuery. Under TLS it can read nothing."""

    is_serial = True

    def __init__(self) -> None:
        self._from_client, self._from_server = bytearray(), bytearray()
        self._has_started = self._awaits_encryption = self._is_encrypted = False
        self._statements: dict[bytes, str] = {}  # prepared, by name
        self._bound = ""
        self._owed = 0  # ReadyForQuery messages

    def requests(self, data: bytes) -> Iterator[Request]:
        if self._is_encrypted or not self._has_started:
            self._awaits_encryption = not self._is_encrypted and data[4:8] in _ASKS_FOR_ENCRYPTION
            self._has_started = not self._awaits_encryption
            yield Request(data)
            return
        self._from_client += data
        messages, start = list(_messages(self._from_client)), 0
        for number, (kind, _) in enumerate(messages, 1):
            if kind in b"SQ" or (number == len(messages) and kind not in b"PBDEC"):
                yield self._request(messages[start:number])
                start = number
        del self._from_client[: sum(len(whole) for _, whole in messages[:start])]

    def note_sent(self, request: Request) -> None:
        self.has_failed = False
        self._owed += 0 if self._is_encrypted else sum(kind in b"SQF" for kind, _ in _messages(request.data))

    def note_reply(self, data: bytes) -> bool:
        if self._is_encrypted or self._awaits_encryption:
            self._is_encrypted |= data[:1] in (b"S", b"G")
            self._awaits_encryption = False
            return True
        self._from_server += data
        messages = list(_messages(self._from_server))
        del self._from_server[: sum(len(whole) for _, whole in messages)]
        for kind, _ in messages:
            self.has_failed |= kind == b"E"
            if kind in b"ZG":  # G asks for the rows of a COPY, and any Sync is then ignored
                self._owed = max(self._owed - 1, 0) if kind == b"Z" else 0
        return not self._owed

    def _request(self, messages: list[tuple[bytes, bytes]]) -> Request:
        executed = []
        for kind, whole in messages:
            first, second, *_ = *whole[5:].split(b"\0", 2), b""
            if kind == b"P":
                self._statements[first] = second.decode("latin-1")
            elif kind == b"B":
                self._bound = self._statements.get(second, "")
            elif kind == b"C":
                self._statements.pop(first.removeprefix(b"S"), None)
            elif kind in b"EQ":
                executed.append(self._bound if kind == b"E" else first.decode("latin-1"))
        data = b"".join(whole for _, whole in messages)
        code = _NOT_CODE.sub("", ";".join(executed)).replace('"', "")
        statements = [(verb[0].upper(), part) for part in code.split(";") if (verb := re.search("[A-Za-z]+", part))]
        verbs = {verb for verb, _ in statements}
        action, main = next((pair for pair in statements if pair[0] not in {*_OPENINGS, "SAVEPOINT", "SET"}), ("", ""))
        if action != "SELECT" and (change := _CHANGE.search(main)):
            action, table = change[1].upper(), change[2]
        else:
            table = source[1] if (source := _SOURCE.search(main)) else ""
        text = "\n".join((*executed, data.decode("latin-1")))
        opens, closes = bool(verbs & _OPENINGS), bool(verbs & _ENDINGS) and " TO " not in code.upper()
        return Request(data, action, table.rpartition(".")[2], main, text, opens, closes)


def _messages(data: bytes | bytearray) -> Iterator[tuple[bytes, bytes]]:
    """The type and the bytes of each whole message at its start."""
    start = 0
    while len(data) >= start + 5:
        end = start + 1 + max(struct.unpack_from("!I", data, start + 1)[0], 4)
        if end > len(data):
            return
        yield bytes(data[start : start + 1]), bytes(data[start:end])
        start = end
