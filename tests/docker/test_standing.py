"""`spotdrill up`, `fault` and `status`, and a plain `docker compose up`."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager

import boto3
import pytest
from botocore.exceptions import ClientError

from spotdrill.containers.leftovers import remove_dead_runs
from spotdrill.driver import control
from tests.support import ROOT, WORKERS, require, wait_until

MINIMAL = WORKERS / "minimal"
JOB = '{"id": "job-0000000a"}'


@pytest.fixture(autouse=True)
def _own_sockets(monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        monkeypatch.setenv("XDG_RUNTIME_DIR", folder)
        yield


class Standing:
    def __init__(self, spotdrill):
        self.spotdrill = spotdrill

    def status(self):
        socket = control.socket_of(self.spotdrill.folder / "spotdrill.yaml")
        return control.ask(socket, {}) if control.is_listening(socket) else None

    def wait_for_task(self, name, **wanted):
        def is_there():
            return any(it | wanted | {"name": name} == it for it in (self.status() or {}).get("tasks", ()))

        wait_until(is_there)

    def client(self, service):
        self.environment = self.status()["environment"]
        return boto3.client(service, endpoint_url=self.environment["AWS_ENDPOINT_URL"])

    def send(self, body):
        self.client("sqs").send_message(QueueUrl=self.environment["QUEUE_URL"], MessageBody=body)

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        return self.spotdrill.finish(self.process)


@contextmanager
def standing(spotdrill, *flags, script=None):
    spotdrill.write("worker.py", script or (MINIMAL / "worker.py").read_text())
    shutil.copy(MINIMAL / "Dockerfile", spotdrill.folder)
    testbed = {"worker": {"command": "${python} worker.py"}, "service": {"launch_time": 0}, "done": {"log": "^stored "}}
    spotdrill.write("spotdrill.yaml", testbed)
    testbed = Standing(spotdrill)
    with spotdrill.start("up", "--backend", "embedded", *flags) as testbed.process:
        try:
            testbed.wait_for_task("worker-1", status="RUNNING")
            yield testbed
        finally:
            testbed.process.terminate()
            testbed.process.send_signal(signal.SIGINT)


@pytest.mark.parametrize("runtime", ["process", pytest.param("docker", marks=pytest.mark.docker)])
def test_lost_job_is_reproduced_by_hand(spotdrill, runtime):
    delete = "sqs.delete_message(QueueUrl=url, ReceiptHandle=message['ReceiptHandle'])"
    bug = f"if 'job-0000000b' in message['Body']: {delete}; time.sleep(99)"
    script = (MINIMAL / "worker.py").read_text().replace("time.sleep(0.3)", bug)
    with standing(spotdrill, "--runtime", runtime, script=script) as testbed:
        testbed.send(JOB)
        testbed.send('{"id": "job-0000000b"}')
        wait_until(lambda: (it := testbed.status())["jobs"]["done"] == 1 and not it["messages"])
        assert spotdrill("fault", "kill").output == "kill: worker-1\n"
        testbed.wait_for_task("worker-1", exit_code=137)
        outcome = testbed.stop()
    assert outcome.status == 1
    assert [(it["kind"], it["jobs"]) for it in outcome.scenario("standing")["findings"]] == [("lost", ["job-0000000b"])]
    assert "worker-1 dies of SIGKILL" in outcome.output


def test_correct_worker_passes_all_that_is_done_by_hand(spotdrill):
    require(shutil.which("aws"), "the aws CLI is not on PATH")
    with standing(spotdrill) as testbed:
        # Version 1 of the CLI ignores AWS_ENDPOINT_URL for SQS, and would call AWS itself without the flag.
        aws = 'aws --endpoint-url "$AWS_ENDPOINT_URL"'
        send = f"""{aws} sqs send-message --queue-url "$QUEUE_URL" --message-body '{JOB}'"""
        subprocess.run(["sh", "-c", spotdrill("status", "--env").output + send], check=True)
        wait_until(lambda: testbed.status()["jobs"]["done"])
        assert spotdrill("fault", "desired-stopped", "worker-1", "--lead", "1s").status == 0
        testbed.wait_for_task("worker-2", status="RUNNING")
        assert spotdrill("fault", "drought", "--for", "10m").output == "drought: done\n"
        assert spotdrill("fault", "interrupt", "all").output == "interrupt: worker-2\n"
        testbed.wait_for_task("worker-2", exit_code=0)
        testbed.wait_for_task("worker-1", exit_code=0)

        job = spotdrill("fault", "send", "1").output.split()[-1]
        rows = [line.split() for line in spotdrill("status").output.splitlines()]
        assert ["jobs", "1", "0", "0"] in rows
        assert [job, "jobs", "0", "visible"] in rows
        missed = spotdrill("fault", "kill")
        assert (missed.status, missed.output) == (3, "spotdrill: `kill` did not land: no running task matched it.\n")
        outcome = testbed.stop()  # the drought is skipped, and the last job gets done
    assert (outcome.status, outcome.scenario("standing")["jobs_done"]) == (0, 2)
    assert spotdrill("check").status == 0


def test_next_run_removes_the_socket_of_a_killed_testbed_only(spotdrill):
    path = control.socket_of(spotdrill.folder / "spotdrill.yaml")
    with standing(spotdrill) as testbed:
        assert spotdrill("run", "clean", "--out", "beside").status == 0
        assert testbed.status()
        testbed.process.kill()
    assert path.exists()
    assert spotdrill("run", "clean").status == 0
    assert not path.exists()


def test_message_with_no_id_earns_no_pass(spotdrill):
    with standing(spotdrill) as testbed:
        testbed.send(JOB)
        testbed.send('{"id": "hello"}')
        outcome = testbed.stop()
    assert outcome.status == 3
    assert "held no id" in outcome.output


def test_mistakes_are_explained_and_leave_it_standing(spotdrill):
    with standing(spotdrill) as testbed:
        port = testbed.status()["environment"]["AWS_ENDPOINT_URL"].rpartition(":")[2]
        spotdrill.write("other.yaml", (spotdrill.folder / "spotdrill.yaml").read_text())
        for words, status, message in [
            (["fault", "kil"], 2, "Use `kill`"),
            (["fault", "kill", "worker-9"], 2, "no running task named 'worker-9'"),
            (["fault", "kill", "--service", "web"], 2, "not a service here"),
            (["fault", "kill", "--zone", "mars"], 2, "mars"),
            (["fault", "drought", "soon"], 2, "drought.for is 'soon', which is not a duration"),
            (["fault", "freeze"], 2, "freeze.for is missing"),
            (["status", "-f", "other.yaml"], 3, "No testbed is standing for other.yaml"),
            (["up"], 2, "already standing"),
            (["up", "-f", "other.yaml", "--out", "other", "--port", port], 3, f"Port {port} cannot be used"),
        ]:
            outcome = spotdrill(*words)
            assert (words, outcome.status, message in outcome.output) == (words, status, True)
        assert testbed.status()["tasks"][0]["status"] == "RUNNING"


def test_fake_ecs_starts_only_what_the_file_declares(spotdrill):
    with standing(spotdrill) as testbed:
        ecs = testbed.client("ecs")
        (cluster,) = ecs.list_clusters()["clusterArns"]
        other = [{"name": "worker", "command": ["true"]}]
        for attempt in (
            lambda: ecs.register_task_definition(family="worker", containerDefinitions=other),
            lambda: ecs.run_task(cluster=cluster, taskDefinition="worker", overrides={"containerOverrides": other}),
            lambda: ecs.create_service(cluster=cluster, serviceName="other", taskDefinition="other"),
            lambda: ecs.update_service(cluster=cluster, service="worker", taskDefinition="other:1"),
        ):
            with pytest.raises(ClientError):
                attempt()
        assert [it["name"] for it in testbed.status()["tasks"]] == ["worker-1"]


@pytest.mark.browser
def test_web_page_cannot_drive_it(spotdrill):
    from playwright.sync_api import sync_playwright

    with standing(spotdrill) as testbed, sync_playwright() as playwright:
        send = f"{testbed.status()['environment']['QUEUE_URL']}?Action=SendMessage&MessageBody=job-0000000a"
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium") or shutil.which("chromium-browser")
        )
        page = browser.new_page()
        assert page.goto(send).status == 403
        post = """() => fetch("/", {method: "POST", body: '{"service": "worker", "desiredCount": 2}', headers: {
            "Content-Type": "application/x-amz-json-1.1",
            "X-Amz-Target": "AmazonEC2ContainerServiceV20141113.UpdateService"
        }}).then(reply => reply.status)"""
        assert page.evaluate(post) == 403
        browser.close()
        status = testbed.status()
    assert (status["jobs"]["sent"], len(status["tasks"])) == (0, 1)


@pytest.mark.docker
@pytest.mark.timeout(600)
def test_plain_docker_compose_up(spotdrill, client):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    project = f"spotdrill-test-{secrets.token_hex(4)}"
    environment = os.environ | {"COMPOSE_PROJECT_NAME": project, "SPOTDRILL_PORT": str(port)}

    def compose(*words, check=True):
        command = ["docker", "compose", *words]
        finished = subprocess.run(command, cwd=ROOT / "compose", env=environment, capture_output=True, text=True)
        assert not (check and finished.returncode), finished.stdout + finished.stderr
        return finished.stdout

    def status():
        return json.loads(compose("exec", "-T", "ecs", "spotdrill", "status", "--json", check=False) or "{}")

    try:
        compose("up", "--wait")
        queue = status()["environment"]["QUEUE_URL"]
        sqs = boto3.client("sqs", endpoint_url=f"http://127.0.0.1:{port}")
        sqs.send_message(QueueUrl=queue, MessageBody='{"items": ["item-0000000a", "item-0000000b"]}')
        wait_until(lambda: status()["jobs"]["done"] == 1)
        assert spotdrill("fault", "interrupt", "worker-1").output == "interrupt: worker-1\n"
        services = client.containers.list(filters={"label": f"com.docker.compose.project={project}"})
        assert {it.name for it in services} == {f"{project}-ecs-1", f"{project}-localstack-1"}
        assert {it["HostIp"] for each in services for bindings in each.ports.values() for it in bindings or ()} == {
            "127.0.0.1"
        }
        compose("stop")
        assert "PASS: 1 passed" in compose("logs", "ecs")
        assert client.containers.list(all=True, filters={"network": f"{project}_tasks", "label": "spotdrill.run"}) == []

        def tasks():
            return client.api.containers(all=True, filters={"network": f"{project}_tasks", "label": "spotdrill.run"})

        compose("start")
        alive = {task["Id"] for task in wait_until(tasks)}
        remove_dead_runs(client.api)
        assert alive <= {task["Id"] for task in tasks()}
        compose("kill")
        compose("down", check=False)
        remove_dead_runs(client.api)
        assert alive.isdisjoint(task["Id"] for task in client.api.containers(all=True))
        assert client.api.networks(filters={"label": f"com.docker.compose.project={project}"}) == []
    finally:
        print(compose("logs", "ecs", check=False))
        compose("down", "--volumes", "--timeout", "20")
        for image in ("ecs", "worker"):
            subprocess.run(["docker", "rmi", "--no-prune", f"{project}-{image}"], capture_output=True)
