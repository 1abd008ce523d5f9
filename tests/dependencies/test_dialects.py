"""Reading PostgreSQL's and Redis's requests, however their bytes arrive."""

import struct

import pytest

from spotdrill.gateway.dialects import dialect_of

LOGIN = struct.pack("!II", 23, 3 << 16) + b"user\0postgres\0\0"
ASK_FOR_TLS = struct.pack("!II", 8, 80877103)


def message(kind, content=b""):
    return kind + struct.pack("!I", len(content) + 4) + content


def query(sql):
    return message(b"Q", sql.encode() + b"\0")


def command(*words):
    return "".join([f"*{len(words)}\r\n", *(f"${len(word)}\r\n{word}\r\n" for word in words)]).encode()


READY, SYNC = message(b"Z", b"I"), message(b"S")


def logged_in():
    dialect = dialect_of(ASK_FOR_TLS)
    assert [request.data for request in dialect.requests(ASK_FOR_TLS)] == [ASK_FOR_TLS]
    dialect.note_reply(b"N")
    assert [request.data for request in dialect.requests(LOGIN)] == [LOGIN]
    dialect.note_reply(READY)
    return dialect


def read(dialect, data, size):
    requests = [found for at in range(0, len(data), size) for found in dialect.requests(data[at : at + size])]
    assert b"".join(request.data for request in requests) == data
    return requests


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (
            '/* app */ insert into public."orders" values (1) on conflict do update set a = 1',
            ("INSERT", "orders", True),
        ),
        ("BEGIN; UPDATE ONLY orders SET note = 'delete from x; commit'", ("UPDATE", "orders", True)),
        ("select * from orders for update skip locked", ("SELECT", "orders", False)),
        ("with one as (select 1 from jobs for update) delete from orders", ("DELETE", "orders", True)),
        ("commit;", ("COMMIT", "", True)),
    ],
)
def test_statement_is_named(sql, expected):
    [request] = read(logged_in(), query(sql), 3)
    assert (request.action, request.target, request.is_write) == expected
    assert (request.opens, request.closes) == (sql.startswith("BEGIN"), sql.startswith("commit"))


def test_prepared_statement_is_a_call_when_it_runs_and_ends_when_the_server_is_ready():
    dialect = logged_in()
    prepare = message(b"P", b"s1\0insert into orders values ($1)\0\0\0") + SYNC
    run = message(b"B", b"\0s1\0job-0000000a") + message(b"E", b"\0\0\0\0\0") + SYNC
    prepared, ran = read(dialect, prepare + run, 7)
    assert (prepared.action, ran.action, "job-0000000a" in ran.text) == ("", "INSERT", True)
    dialect.note_sent(prepared)
    dialect.note_sent(ran)
    replies = [READY, message(b"2"), message(b"E", b"Mno\0\0") + READY[:3], READY[3:]]
    assert ([dialect.note_reply(reply) for reply in replies], dialect.has_failed) == ([False, False, False, True], True)


def test_encrypted_conversation_is_passed_on_as_it_is():
    dialect = dialect_of(ASK_FOR_TLS)
    list(dialect.requests(ASK_FOR_TLS))
    dialect.note_reply(b"S")
    assert [request.action for request in read(dialect, b"\x16\x03\x01 any bytes", 100)] == [""]


@pytest.mark.parametrize(
    ("data", "size", "expected"),
    [
        (command("set", "lock:a", "\r\n*1\r\n", "NX") + command("GET", "a"), 1, [("SET", "lock"), ("GET", "")]),
        (command("EVALSHA", "abc", "1", "lock:a"), 5, [("EVALSHA", "lock")]),
        (command("MULTI") + command("INCR", "tries:a") + command("EXEC"), 1000, [("EXEC", "tries")]),
    ],
)
def test_commands_are_named(data, size, expected):
    assert [(request.action, request.target) for request in read(dialect_of(data), data, size)] == expected
