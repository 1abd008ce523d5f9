"""The team's own Compose file, with a real PostgreSQL."""

from pathlib import Path

import pytest

from spotdrill.clock import Clock
from spotdrill.errors import TestbedError
from tests.docker.hosting import in_loop, open_runtime, plan_of
from tests.support import WORKERS

pytestmark = pytest.mark.docker

PSQL = ["psql", "-h", "db", "-U", "postgres", "-Atc"]

WORKER = """
import json, os, signal, time
import boto3, pg8000.native

stopping = []
signal.signal(signal.SIGTERM, lambda *_: stopping.append(True))
database = pg8000.native.Connection("postgres", host="db")
sqs, url = boto3.client("sqs"), os.environ["QUEUE_URL"]
while not stopping:
    for message in sqs.receive_message(QueueUrl=url, WaitTimeSeconds=5).get("Messages", []):
        receipt = {"QueueUrl": url, "ReceiptHandle": message["ReceiptHandle"]}
        if "DELETES_FIRST" in os.environ:
            sqs.delete_message(**receipt)
        time.sleep(0.3)
        database.run("insert into results values (:id)", id=json.loads(message["Body"])["id"])
        sqs.delete_message(**receipt)
"""


@pytest.fixture
def compose(spotdrill):
    """As teams write it: fixed names, a published port, a data folder, no health check, and the app itself."""
    spotdrill.write("data/precious", "the team's own data")
    database = {
        "build": str(Path(__file__).with_name("postgres")),
        "container_name": "team-db",
        "ports": ["5432:5432"],
        "restart": "always",
        "volumes": ["./data:/var/lib/postgresql/data", "backups:/backups"],
    }
    services = {"db": database, "app": {"build": "./nowhere", "depends_on": ["db"]}}
    spotdrill.write("docker-compose.yml", {"services": services, "volumes": {"backups": {"name": "team-backups"}}})
    return {"file": "docker-compose.yml", "services": ["db"]}


def test_done_check_queries_postgres(spotdrill, compose):
    spotdrill.write("worker.py", WORKER)
    dockerfile = (WORKERS / "minimal" / "Dockerfile").read_text()
    spotdrill.write("Dockerfile", dockerfile.replace("WORKDIR", "RUN pip install --quiet pg8000\nWORKDIR"))
    done = {"check": [*PSQL, "select id from results"]}
    testbed = {"worker": {"build": "."}, "compose": compose, "jobs": {"count": 2, "max_duration": 5}, "done": done}
    spotdrill.write("spotdrill.yaml", testbed)
    spotdrill.write("buggy.yaml", {"steps": [{"at": "deleted", "do": "kill"}], "worker": {"env": {"DELETES_FIRST": 1}}})
    outcome = spotdrill("run", "interrupt-working", "kill-deleting", "buggy.yaml", "--backend", "embedded")
    assert outcome.verdicts == {"interrupt-working": "pass", "kill-deleting": "pass", "buggy": "fail"}
    assert {kind for kind, _ in outcome.findings()} == {"duplicate", "lost"}


@in_loop
async def test_each_scenario_has_a_database_of_its_own(tmp_path, compose, client, base_image):
    plan = plan_of(tmp_path, {"image": base_image}, compose=compose)
    async with (
        open_runtime("docker") as runtime,
        runtime.host(plan, Clock()) as one,
        runtime.host(plan, Clock()) as other,
    ):
        await one.run([*PSQL, "insert into results values ('mine')"], {}, 60)
        counts = [(await it.run([*PSQL, "select count(*) from results"], {}, 60)).stdout for it in (one, other)]
        assert counts == ["1\n", "0\n"]
        assert not any(client.containers.get(one.dependencies[0]).ports.values())
    assert [it.name for it in (tmp_path / "data").iterdir()] == ["precious"]


@in_loop
async def test_migration_runs_first_and_a_failed_service_is_quoted(spotdrill, tmp_path, base_image):
    async def start(script):
        migration = {"image": base_image, "command": ["sh", "-c", script]}
        waits = {"migrate": {"condition": "service_completed_successfully"}}
        cache = {"image": base_image, "command": "python3 -m http.server 6379", "expose": [6379], "depends_on": waits}
        spotdrill.write("compose.yaml", {"services": {"migrate": migration, "cache": cache}})
        async with runtime.host(plan_of(tmp_path, {"image": base_image}, compose="compose.yaml"), Clock()) as host:
            return await host.run(["python3", "-c", "import socket; socket.create_connection(('cache', 6379))"], {}, 60)

    async with open_runtime("docker") as runtime:
        assert (await start("word=x; test $$word = x")).code == 0
    async with open_runtime("docker") as runtime:
        with pytest.raises(TestbedError, match=r"(?s)migrate failed: Exited \(4\).*no such table"):
            await start("echo no such table; exit 4")


@pytest.mark.parametrize(("content", "message"), [(None, "There is no"), ("services: [", "Compose could not read")])
def test_bad_compose_file_gives_exit_3(spotdrill, base_image, content, message):
    if content:
        spotdrill.write("compose.yaml", content)
    spotdrill.write("spotdrill.yaml", {"worker": {"image": base_image}, "compose": "compose.yaml"})
    outcome = spotdrill("run", "clean", "--backend", "embedded")
    assert outcome.status == 3
    assert message in outcome.output


@in_loop
async def test_service_keeps_its_images_words_and_a_missing_program_is_named(spotdrill, tmp_path, base_image):
    spotdrill.write("Dockerfile", f'FROM {base_image}\nENTRYPOINT ["sh", "-c", "word=x; test $word = $0"]\nCMD ["x"]')
    waits = {"first": {"condition": "service_completed_successfully"}}
    services = {"first": {"build": "."}, "second": {"build": ".", "entrypoint": "no-such-program", "depends_on": waits}}
    spotdrill.write("compose.yaml", {"services": services})
    plan = plan_of(tmp_path, {"image": base_image}, compose="compose.yaml")
    with pytest.raises(TestbedError, match="second could not start: `no-such-program`: no such program"):
        async with open_runtime("docker") as runtime, runtime.host(plan, Clock()):
            pass
