"""A worker with a real PostgreSQL and a real Redis."""

import shutil
import sys

import pytest

from tests.run.workers import run_steps, write_testbed
from tests.support import require

WORKER = """
import socket, pg8000.native

bug = os.environ.get("BUG")

def redis(*words):
    with socket.create_connection((os.environ["CACHE_HOST"], os.environ["CACHE_PORT"])) as line:
        line.sendall(f"*{len(words)}\\r\\n".encode() + "".join(f"${len(w)}\\r\\n{w}\\r\\n" for w in words).encode())
        return line.recv(100) or 1 / 0

def store(id):
    with pg8000.native.Connection("postgres", host=os.environ["DB_HOST"], port=int(os.environ["DB_PORT"])) as db:
        db.run("begin")
        db.run("insert into results values (:id) on conflict do nothing", id=id)
        db.run("select pg_sleep(20)")
        db.run("commit")

def act(message):
    try:
        expiry = () if bug == "no-expiry" else ("EX", "60")
        if redis("SET", f"lock:{job(message)}", "1", "NX", *expiry) != b"+OK\\r\\n":
            return
        store(job(message))
        print("stored", job(message))
    except Exception as error:
        print("failed:", repr(error))
        if bug != "deletes-anyway":
            return
    delete(message)

serve(act)
"""
PLACES = {
    f"{name.upper()}_{part.upper()}": f"${{dependencies.{name}.{part}}}"
    for name in ("db", "cache")
    for part in ("host", "port")
}
DEPENDENCIES = {"db": {"server": "postgres", "sql": "schema.sql"}, "cache": "redis"}
KILL_IN_TRANSACTION = {"at": "called", "call": "db:INSERT/results", "do": "kill"}
REFUSE_COMMIT = {"do": {"call-error": "db:COMMIT"}}


@pytest.fixture(autouse=True)
def servers():
    require(shutil.which("redis-server") and shutil.which("psql"), "Redis or PostgreSQL is not installed")


def write_app(spotdrill, bug="", dependencies=DEPENDENCIES, worker=None, **settings):
    spotdrill.write("schema.sql", "\ufeffcreate table if not exists results (id text primary key);\r\n")
    worker = {"env": PLACES | {"BUG": bug}} | (worker or {})
    write_testbed(
        spotdrill, WORKER, worker, dependencies=dependencies, jobs={"count": 2, "max_duration": 40}, **settings
    )


def test_exchanges_are_calls_and_the_servers_keep_the_scenarios_time(spotdrill):
    write_app(spotdrill, done={"check": "psql ${dependencies.db.url} -Atc 'select id from results'"})
    outcome = spotdrill("run", "clean", "kill-db-COMMIT", spotdrill.write("mid.yaml", {"steps": [KILL_IN_TRANSACTION]}))
    assert outcome.verdicts == {"clean": "pass", "kill-db-COMMIT": "pass", "mid": "pass"}
    calls = [event["call"] for event in outcome.events("clean", "called") if event.get("ids")]
    assert calls[:4] == ["cache:SET/lock", "db:INSERT/results", "db:COMMIT", "sqs:DeleteMessage/jobs"]
    assert sum(event["seconds"] for event in outcome.events("mid", "jumped")) > 60
    assert "not skipped" not in outcome.output
    # Time that jumped over the server's reply would make the sleep in the transaction last far longer.
    insert, commit = [event["t"] for event in outcome.events("clean", "called") if event["call"].startswith("db:")][:2]
    assert 20 <= commit - insert < 35
    assert "ready to accept" in (spotdrill.out / "clean/logs/dependency-db.log").read_text()


@pytest.mark.parametrize(
    ("bug", "step", "found"),
    [
        ("deletes-anyway", REFUSE_COMMIT, ("lost", "error-acknowledged")),
        (
            "deletes-anyway",
            {"at": "received", "do": {"dependency-down": {"name": "db", "for": 1}}},
            ("lost", "error-acknowledged"),
        ),
        ("", {"at": "received", "do": {"dependency-down": "db"}}, None),
        ("no-expiry", KILL_IN_TRANSACTION, ("unfinished", "stale-lock")),
    ],
)
def test_fault_at_a_dependency(spotdrill, bug, step, found):
    write_app(spotdrill, bug)
    outcome = run_steps(spotdrill, step)
    failures = [
        (one["kind"], one["code"]) for one in outcome.scenario("steps")["findings"] if one["severity"] == "fail"
    ]
    assert (outcome.status, [failure[: len(found)] for failure in failures]) == ((1, [found]) if found else (0, []))


def test_any_command_is_a_dependency_and_setup_reaches_it(spotdrill):
    cache = {
        "command": "redis-server --port ${port} --bind 127.0.0.1 --dir ${scratch}",
        "setup": "redis-cli -p ${dependencies.cache.port} set greeting hello",
    }
    code = """
        answer = subprocess.check_output(["redis-cli", "-p", os.environ["PORT"], "getdel", "greeting"], text=True)
        serve(handle if answer == "hello\\n" else delete)
    """
    write_testbed(spotdrill, code, {"env": {"PORT": "${dependencies.cache.port}"}}, dependencies={"cache": cache})
    assert spotdrill("run", "clean", "redeliver").verdicts == {"clean": "pass", "redeliver": "pass"}


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"command": "redis-server --port ${port} --colour blue"}, "db exited with status 1. Its last output"),
        ({"command": "no-such-server ${port}"}, "`no-such-server` cannot be started"),
        (
            {
                "command": [sys.executable, "-c", "print('waiting'); import time; time.sleep(99)", "${port}"],
                "start_timeout": 1,
            },
            "within 1s",
        ),
        ({"server": "postgres", "sql": "bad.sql"}, 'bad.sql:2: PostgreSQL refused it: syntax error at or near "tabel"'),
        (
            {"server": "redis", "setup": "sh -c 'echo no migration; exit 4'"},
            "`dependencies.db.setup` exited with status 4",
        ),
    ],
)
def test_failed_start_is_inconclusive_and_says_why(spotdrill, settings, said):
    spotdrill.write("bad.sql", "select 1;\ncreate tabel a ();")
    write_testbed(spotdrill, dependencies={"db": settings})
    outcome = spotdrill("run", "clean")
    assert (outcome.status, said in " ".join(outcome.output.split())) == (3, True)


def test_dependency_that_dies_is_inconclusive(spotdrill):
    code = 'subprocess.run(["redis-cli", "-p", os.environ["PORT"], "shutdown"]); serve()'
    write_testbed(spotdrill, code, {"env": {"PORT": "${dependencies.cache.port}"}}, dependencies={"cache": "redis"})
    outcome = spotdrill("run", "clean")
    assert (outcome.status, "The dependency cache exited" in outcome.output) == (3, True)
