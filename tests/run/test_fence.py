"""A process task is a machine of its own: its ports, its disk, and no route out."""

import socket
import sys
import threading

import pytest

from tests.run import offline
from tests.run.workers import write_testbed
from tests.support import SPOTDRILL, Command, require

ONE_JOB = {"count": 1}


@pytest.fixture(autouse=True)
def _linux():
    require(sys.platform == "linux", "it needs namespaces")


@pytest.fixture
def cut_off(tmp_path):
    return Command(tmp_path, [sys.executable, offline.__file__, *SPOTDRILL])


def first_line(outcome, scenario="clean", task="worker-1"):
    assert outcome.status == 0
    return (outcome.out / scenario / f"logs/{task}.log").read_text().splitlines()[0]


def greeter(family, address):
    server = socket.create_server(address, family=family)
    threading.Thread(target=offline.greet, args=[server], daemon=True).start()
    return server


@pytest.mark.parametrize(("network", "said"), [("closed", "Network is unreachable"), ("open", "hello")])
def test_task_cannot_reach_a_server_outside_its_fence(cut_off, network, said):
    code = f"""
    import socket
    try:
        print(socket.create_connection({offline.OUTSIDE}).recv(9).decode())
    except OSError as error:
        print(error.strerror)
    serve()
    """
    write_testbed(cut_off, code, network=network, jobs=ONE_JOB)
    assert first_line(cut_off("run", "clean")) == said


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_sdk_that_ignores_the_endpoint_lands_on_the_gateway_and_stays_on_the_clock(cut_off, scheme):
    code = f"""
    import boto3
    del os.environ["AWS_ENDPOINT_URL"]
    client = boto3.client("sqs", use_ssl={scheme == "https"})
    print(client.meta.endpoint_url)
    def sqs(action, **params):
        name = {{"ReceiveMessage": "receive_message", "DeleteMessage": "delete_message"}}[action]
        return getattr(client, name)(QueueUrl=os.environ["QUEUE_URL"], **params)
    serve(lambda message: handle(message, 20))
    """
    write_testbed(cut_off, code, jobs=ONE_JOB)
    outcome = cut_off("run", "kill-working")
    assert first_line(outcome, "kill-working") == f"{scheme}://sqs.us-east-1.amazonaws.com"
    assert outcome.scenario("kill-working")["clock_seconds"] > 100
    assert "Time is not skipped" not in outcome.output


def test_tasks_listen_on_one_port_though_the_machine_uses_it_too(spotdrill):
    with greeter(socket.AF_INET, ("127.0.0.1", 0)) as theirs:
        code = f"""
        import socket
        health = socket.create_server(("", {theirs.getsockname()[1]}))
        caller = socket.create_connection(("localhost", health.getsockname()[1]))
        health.accept()[0].sendall(b"mine")
        print(caller.recv(9).decode())
        serve()
        """
        write_testbed(spotdrill, code, service={"desired_count": 2})
        outcome = spotdrill("run", "mass-interruption")
    assert first_line(outcome, "mass-interruption") == first_line(outcome, "mass-interruption", "worker-2") == "mine"


def test_users_own_servers_stay_reachable_and_a_closed_port_is_refused(spotdrill):
    path = str(spotdrill.folder / "s")
    with greeter(socket.AF_INET, ("127.0.0.1", 0)) as server, greeter(socket.AF_UNIX, path), socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        code = f"""
        import socket
        by_path = socket.socket(socket.AF_UNIX)
        by_path.connect({path!r})
        heard = [socket.create_connection({server.getsockname()}).recv(9).decode() for _ in range(2)]
        print(*heard, by_path.recv(9).decode(), os.strerror(socket.socket().connect_ex({closed.getsockname()})))
        serve(wait=1)
        """
        write_testbed(spotdrill, code, jobs=ONE_JOB)
        assert first_line(spotdrill("run", "clean")) == "hello hello hello Connection refused"


SPOOLS = """
import pathlib
spool = pathlib.Path(os.path.expanduser(os.environ["SPOOL"]))
spool.mkdir(exist_ok=True)

def drain():
    for file in spool.iterdir():
        time.sleep(0.3)
        print("stored", file.name)
        file.unlink()

drain()
serve(lambda message: [(spool / job(message)).touch(), delete(message), drain()])
"""


@pytest.mark.parametrize(
    ("spool", "status"),
    [("spool", 1), ("~/spool", 1), ("/tmp/spotdrill-test-spool", 1), ("${scratch}/spool", 0), ("kept/spool", 0)],
)
def test_only_a_shared_spool_outlives_its_task(spotdrill, spool, status):
    (spotdrill.folder / "kept").mkdir()
    write_testbed(spotdrill, SPOOLS, {"env": {"SPOOL": spool}, "volumes": ["./kept:/kept"]})
    outcome = spotdrill("run", "kill-deleted")
    assert (outcome.status, {kind for kind, _ in outcome.findings("fail")}) == (status, {"lost"} if status else set())


def test_task_changes_none_of_the_users_files(spotdrill):
    code = """
    import shutil
    print(open("notes/mine.txt").read())
    shutil.rmtree("notes")
    os.mkdir("notes")
    open("worker.py", "w").close()
    serve()
    """
    write_testbed(spotdrill, code, jobs=ONE_JOB)
    notes = spotdrill.write("notes/mine.txt", "my own")
    assert first_line(spotdrill("run", "clean")) == notes.read_text() == "my own"
    assert "rmtree" in (spotdrill.folder / "worker.py").read_text()


@pytest.mark.parametrize(("file", "status"), [("done.txt", 3), ("${scratch}/done.txt", 0)])
def test_check_that_reads_a_tasks_own_disk_is_told_of_scratch(spotdrill, file, status):
    code = """
    def store(message):
        with open(os.environ["DONE"], "a") as done:
            print(job(message), file=done)
        delete(message)
    serve(store)
    """
    check = {"check": ["sh", "-c", 'cat "$DONE" 2>/dev/null; true']}
    write_testbed(spotdrill, code, {"env": {"DONE": file}}, done=check, jobs=ONE_JOB)
    outcome = spotdrill("run", "clean")
    assert (outcome.status, "a file in ${scratch}" in " ".join(outcome.output.split())) == (status, bool(status))
