"""The fake ECS through the gateway, with real clients and real workers."""

import shutil

import pytest

from tests.support import WORKERS

OPERATOR = """
import json, os, subprocess, sys, urllib.request
import boto3

ecs, where = boto3.client("ecs"), {"cluster": "spotdrill"}
strategy = [
    {"capacityProvider": "FARGATE", "base": 2, "weight": 1},
    {"capacityProvider": "FARGATE_SPOT", "weight": 3},
]
update = {"service": "app", "desiredCount": 3, "capacityProviderStrategy": strategy, **where}
try:
    ecs.update_service(**update)
except ecs.exceptions.InvalidParameterException:
    print("refused")
if sys.argv[1] == "boto3":
    ecs.update_service(forceNewDeployment=True, **update)
else:
    command = (
        "aws ecs update-service --cluster spotdrill --service app --desired-count 3 --force-new-deployment "
        "--capacity-provider-strategy capacityProvider=FARGATE,base=2,weight=1 capacityProvider=FARGATE_SPOT,weight=3"
    )
    subprocess.run(command.split(), check=True, stdout=subprocess.DEVNULL)
ecs.get_waiter("services_stable").wait(services=["app"], WaiterConfig={"Delay": 0.1, "MaxAttempts": 300}, **where)
pages = ecs.get_paginator("list_tasks").paginate(serviceName="app", PaginationConfig={"PageSize": 2}, **where)
tasks = ecs.describe_tasks(tasks=[arn for page in pages for arn in page["taskArns"]], **where)["tasks"]
print(*sorted(task["capacityProviderName"] for task in tasks))
url = os.environ["ECS_AGENT_URI"] + "/task-protection/v1/state"
reply = json.load(urllib.request.urlopen(urllib.request.Request(url, b'{"ProtectionEnabled": true}', method="PUT")))
(task,) = ecs.get_task_protection(tasks=[reply["protection"]["TaskArn"]], **where)["protectedTasks"]
print(task["protectionEnabled"])
sqs, queue = boto3.client("sqs"), {"QueueUrl": os.environ["QUEUE_URL"]}
while True:
    for message in sqs.receive_message(WaitTimeSeconds=20, **queue).get("Messages", []):
        print("stored", message["Body"])
        sqs.delete_message(ReceiptHandle=message["ReceiptHandle"], **queue)
"""
SLEEPER = ["sh", "-c", "trap exit TERM; sleep 600 & wait"]
MINIMAL = WORKERS / "minimal" / "spotdrill.yaml"


@pytest.mark.parametrize("client", ["boto3", "aws"])
def test_an_operator_raises_the_base_and_waits_for_it(spotdrill, client):
    if client == "aws" and not shutil.which("aws"):
        pytest.skip("the AWS CLI is not on PATH")  # it pins a botocore of its own, so it cannot be a dependency
    spotdrill.write("operate.py", OPERATOR)
    app = {"command": SLEEPER, "consumer": False, "launch_time": 0.2, "healthy_after": 0}
    worker = {"command": ["${python}", "operate.py", client]}
    spotdrill.write("spotdrill.yaml", {"worker": worker, "services": {"app": app}, "done": {"log": "^stored"}})
    run = spotdrill("run", "clean", "--out", spotdrill.out)
    log = (run.out / "clean" / "logs" / "worker-1.log").read_text().split("\n")
    assert (run.status, log[:3]) == (0, ["refused", "FARGATE FARGATE FARGATE_SPOT", "True"])
    assert [it["state"] for it in run.events("clean", "deployment-changed")] == ["IN_PROGRESS", "COMPLETED"]


def test_a_release_that_crashes_fails_the_run_and_is_rolled_back(spotdrill):
    steps = [{"at": "steady", "do": {"deploy": {"command": ["sh", "-c", "exit 3"]}}}, {"at": "steady", "do": "send"}]
    spotdrill.write("release.yaml", {"service": {"circuit_breaker": {"rollback": True}}, "steps": steps})
    run = spotdrill("run", "release.yaml", "-f", MINIMAL, "--out", spotdrill.out)
    states = [it["state"] for it in run.events("release", "deployment-changed")]
    assert (run.status, {kind for kind, _ in run.findings("fail")}) == (1, {"crashed"})
    assert states == ["IN_PROGRESS", "FAILED", "IN_PROGRESS", "COMPLETED"]
    assert run.scenario("release")["services"]["worker"]["downtime_seconds"] == 0


def test_a_run_waits_for_the_replacement_before_it_judges_downtime(spotdrill):
    steps = [{"at": "deleted", "do": "kill"}]
    spotdrill.write("last.yaml", {"jobs": {"count": 1}, "steps": steps, "expect": {"max_downtime": "20s"}})
    run = spotdrill("run", "last.yaml", "-f", MINIMAL, "--out", spotdrill.out)
    figures = run.scenario("last")["services"]["worker"]
    assert (run.status, run.findings("fail")) == (1, {("downtime", "launch-time")})
    assert (figures["min_running"], figures["max_running"]) == (0, 1)
    assert figures["downtime_seconds"] >= 30


def test_an_alarm_is_given_time_to_fire_before_it_counts_as_quiet(spotdrill):
    alarm = {"metric": {"service": "worker", "name": "RunningTaskCount"}, "comparison": "<", "threshold": 2}
    scenario = {"alarms": {"few": alarm | {"evaluation_periods": 3}}, "expect": {"alarms": {"few": "quiet"}}}
    spotdrill.write("unbounded.yaml", scenario)
    spotdrill.write("short.yaml", scenario | {"duration": "1m"})
    run = spotdrill("run", "unbounded.yaml", "short.yaml", "-f", MINIMAL, "--out", spotdrill.out)
    assert run.verdicts == {"unbounded": "fail", "short": "inconclusive"}
