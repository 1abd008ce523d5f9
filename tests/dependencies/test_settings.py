"""Mistakes in `stubs` and `dependencies` are named with their lines."""

import pytest

from spotdrill.errors import SpecError
from spotdrill.load.plan import load_testbed, read_testbed


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ("stubs: {pay: {host: 'https://api.pay.example/v1'}}", "with no scheme, port or path"),
        ("stubs: {pay: {host: localhost}}", "Give only a name"),
        ("stubs: {a: {host: x.example}, b: {host: X.example}}", "is a's too"),
        ("stubs: {pay: {host: x.example}}\nnetwork: open", "would lead to the real host"),
        ("stubs: {pay: {reply: {json: {}, body: a}}}", "both `json` and `body`"),
        ("stubs: {pay: {reply: {body: '${queue.url}'}}}", "not known here"),
        ("stubs: {pay: {routes: {POST v1: 200}}}", "Write a path like"),
        ("stubs: {pay: {routes: [{path: /a, stauts: 200}]}}", "status"),
        ("done: {stub: mial}\nstubs: {mail: {}}", "which is no stub"),
        ("dependencies: {db: mysql}", "postgres"),
        ("dependencies: {db: {}}", "has nothing to start"),
        ("dependencies: {db: {command: redis-server}}", "never uses ${port}"),
        ("dependencies: {db: {server: redis, sql: a.sql}}", "needs `server: postgres`"),
        ("dependencies: {db: {server: postgres, sql: a.sql}}", "not a file here"),
        ("dependencies: {db: {command: 'a ${port} ${queue.url}'}}", "not known here"),
        ("done: {check: 'psql ${dependencies.bd.url}'}\ndependencies: {db: postgres}", "dependencies.db.url"),
    ],
)
def test_mistake_is_named(tmp_path, lines, said):
    (file := tmp_path / "spotdrill.yaml").write_text(f"worker: {{command: a}}\n{lines}\n")
    with pytest.raises(SpecError, match=r"spotdrill\.yaml:2") as error:
        load_testbed(read_testbed(file))
    assert said in str(error.value)
