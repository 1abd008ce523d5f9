import json

import pytest

from tests.onboarding.loading import FILES

WRAPPED = json.loads((FILES / "task-definition.json").read_text())
OWN = {"from": "task.json", "worker": {"image": "orders:dev"}}


def load(project, *containers, own=None, **task):
    project.write("task.json", json.dumps({"containerDefinitions": containers, **task}, indent=1))
    return project.load({"from": "task.json", **(own or {})})


def app(env=(), secrets=(), **settings):
    return {
        "name": "app",
        "image": "app:1",
        "environment": [{"name": name, "value": value} for name, value in dict(env).items()],
        "secrets": [{"name": name, "valueFrom": "arn:aws:ssm:us-east-1:1:parameter/x"} for name in secrets],
        **settings,
    }


@pytest.mark.parametrize(
    "saved",
    [
        json.dumps(WRAPPED),
        json.dumps(WRAPPED["taskDefinition"], indent="\t"),
        json.dumps(WRAPPED, indent=4, ensure_ascii=False).replace("\n", "\r\n").encode("utf-16"),
    ],
    ids=["wrapped", "bare", "from-powershell"],
)
def test_a_real_task_definition(project, saved):
    project.write("task.json", saved)
    testbed = project.load(OWN)
    worker = testbed.services["worker"]
    assert (worker.stop_timeout, worker.command, worker.sidecars, worker.depends_on) == (30, None, {}, {})
    assert (worker.cpu, worker.memory, worker.architecture, testbed.region) == (512, 1024, "ARM64", "eu-west-1")
    assert testbed.jobs_queue.name == "jobs"
    assert worker.env == {
        "SQS_QUEUE_URL": "${queues.jobs.url}",
        "RESULTS_QUEUE_URL": "${queues.order-results.url}",
        "GREETING": "Grüße",
        "DB_PASSWORD": "unset",
    }
    assert "(log_router) is left out" in project.notes
    assert "DB_PASSWORD is `unset`" in project.notes


def test_what_the_testbed_file_supplies_is_no_longer_noted(project):
    project.write("task.json", json.dumps(WRAPPED))
    own = {"worker": {"image": "x", "secrets": {"DB_PASSWORD": "pw"}}, "queue": {"visibility_timeout": 90}}
    testbed = project.load(OWN | own)
    assert testbed.jobs_queue.visibility_timeout == 90
    assert "DB_PASSWORD" not in testbed.services["worker"].env
    assert len(project.notes.splitlines()) == 1


@pytest.mark.parametrize("placeholder", ["<TIMEOUT>", "${TIMEOUT}", "{{ TIMEOUT }}"])
def test_a_placeholder_that_could_change_the_verdict_must_be_filled(project, placeholder):
    project.write("task.json", json.dumps({"containerDefinitions": [app(stopTimeout=placeholder)]}))
    assert f"is the placeholder {placeholder}. Set `services.worker.stop_timeout`" in project.refusal("from: task.json")
    for filled in ({"from": {"file": "task.json", "parameters": {"TIMEOUT": 99}}}, {"worker": {"stop_timeout": 99}}):
        assert project.load({"from": "task.json"} | filled).services["worker"].stop_timeout == 99


def test_placeholders_without_quotes(project):
    project.write("task.json", '{"cpu": <CPU>, "containerDefinitions": [{"name": "a", "image": "<ACCOUNT>/a:1"},]}')
    assert "image is known only at deployment" in project.refusal("from: task.json")
    assert project.load(OWN).services["worker"].cpu_limit is None


def test_an_error_points_into_the_task_definition(project):
    project.write("task.json", '{"containerDefinitions": [{"image": "a",\n"stopTimeout": 300}]}')
    said = "task.json:2: containerDefinitions[0].stopTimeout is 300s, but Fargate allows 2s to 120s"
    assert project.refusal("from: task.json").startswith(said)
    project.write("task.json", '{"containerDefinitions": [{"image": "a"\n"stopTimeout": 30}]}')
    assert project.refusal("from: task.json").startswith("task.json:2: is not valid JSON")


AWS = "https://sqs.eu-west-1.amazonaws.com/123456789012"


@pytest.mark.parametrize(
    ("env", "secrets", "queue", "expected"),
    [
        ({"IN": f"{AWS}/orders.fifo"}, [], "orders.fifo", {"IN": "${queues.orders.fifo.url}"}),
        ({"Q": "https://sqs.<REGION>.amazonaws.com/<ACCOUNT_ID>/a"}, [], "a", {"Q": "${queues.a.url}"}),
        ({"QUEUE_URL": f"{AWS}/<ENV>-orders"}, [], "jobs", {"QUEUE_URL": "${queues.jobs.url}"}),
        ({"QUEUE_NAME": "mail"}, ["QUEUE_URL"], "mail", {"QUEUE_URL": "${queues.mail.url}"}),
        ({}, ["DLQ_URL", "SQS_URL"], "jobs", {"DLQ_URL": "${queues.dlq.url}", "SQS_URL": "${queues.jobs.url}"}),
        ({"OUT": f"{AWS}/next", "FROM": f"{AWS}/orders"}, [], "orders", {"OUT": "${queues.next.url}"}),
        ({"REDIS_QUEUE": "low", "SQS_REGION_NAME": "eu-west-1"}, [], "jobs", {"REDIS_QUEUE": "low"}),
        ({"T": "arn:aws:sns:eu-west-1:123456789012:t"}, [], "jobs", {"T": "arn:aws:sns:${region}:${account}:t"}),
        ({"FORMAT": "id=${job.id} <b>"}, [], "jobs", {"FORMAT": "id=$${job.id} <b>"}),
    ],
)
def test_variables_lead_to_the_testbed(project, env, secrets, queue, expected):
    testbed = load(project, app(env, secrets))
    assert testbed.jobs_queue.name == queue
    assert testbed.services["worker"].env.items() >= expected.items()


SIDECARS = (
    {"name": "proxy", "image": "nginx", "healthCheck": {"command": ["CMD-SHELL", "curl localhost"]}},
    app({"QUEUE_URL": ""}, dependsOn=[{"containerName": "proxy", "condition": "HEALTHY"}], stopTimeout=100),
)


def test_other_sidecars_run(project):
    worker = load(project, *SIDECARS).services["worker"]
    assert (worker.image, worker.stop_timeout, worker.depends_on) == ("app:1", 100, {"proxy": "HEALTHY"})
    assert worker.sidecars["proxy"].health_check == ("/bin/sh", "-c", "curl localhost")


def test_null_removes_a_sidecar(project):
    worker = load(project, *SIDECARS, own={"worker": {"sidecars": {"proxy": None}}}).services["worker"]
    assert (worker.sidecars, worker.depends_on) == ({}, {})


def test_with_no_image_the_entry_point_is_part_of_the_command(project):
    container = app(entryPoint=["sh", "-c"], command=["python worker.py"])
    worker = load(project, container, own={"worker": {"image": None}}).services["worker"]
    assert (worker.needs_docker, worker.entry_point, worker.command) == (False, None, ("sh", "-c", "python worker.py"))


def test_each_run_reads_the_file_again(project, spotdrill):
    """The worker's job fits production's stopTimeout, until the task definition lowers that."""
    source = (FILES.parents[2] / "workers/minimal/worker.py").read_text().replace("QUEUE_URL", "ORDERS")
    project.write("worker.py", source.replace("sleep(0.3)", "sleep(2.6 if stopping else 0)"))
    own = {"worker": {"image": None, "command": "${python} worker.py"}, "jobs": {"count": 1}, "done": {"log": "stored"}}
    kinds = []
    for seconds in (100, 2):
        load(project, app({"ORDERS": f"{AWS}/orders"}, stopTimeout=seconds), own=own)
        outcome = spotdrill("run", "interrupt-received")
        kinds.append((outcome.status, "killed" in {kind for kind, _ in outcome.findings()}))
    assert kinds == [(0, False), (1, True)]
