"""Health checks, restarts and unknown utilization, with real workers."""

import json

from tests.support import wait_until

# The first task does to itself what its argument says, after 100 s. The rest work.
WORKER = """
import os, signal, sys, time
import boto3

stop, began = [], time.monotonic()
signal.signal(signal.SIGTERM, lambda *_: stop.append(1))
sqs, queue = boto3.client("sqs"), {"QueueUrl": os.environ["QUEUE_URL"]}
mark = os.environ["SCRATCH"] + "/first"
is_first = not os.path.exists(mark)
open(mark, "w").close()
open("healthy", "w").close()
while not stop:
    if is_first and sys.argv[1] != "nothing" and time.monotonic() - began > 100:
        if sys.argv[1] == "exit":
            sys.exit(0)
        os.remove("healthy")
        while not stop:
            time.sleep(10)
        break
    for message in sqs.receive_message(WaitTimeSeconds=10, **queue).get("Messages", []):
        print("stored", message["Body"], flush=True)
        sqs.delete_message(ReceiptHandle=message["ReceiptHandle"], **queue)
"""
LATE_JOB = {"steps": [{"after": "125s", "do": {"send": 1}}]}
CPU = {"metric": {"service": "worker", "name": "CPUUtilization"}, "target": 60}


def run(spotdrill, trouble, scenario=LATE_JOB, **worker):
    spotdrill.write("worker.py", WORKER)
    worker |= {"command": ["${python}", "worker.py", trouble], "env": {"SCRATCH": "${scratch}"}}
    spotdrill.write("spotdrill.yaml", {"worker": worker, "done": {"log": "^stored"}})
    return spotdrill("run", spotdrill.write("case.yaml", scenario), "--out", spotdrill.out)


def test_a_hung_worker_fails_its_checks_and_is_replaced(spotdrill):
    ran = run(spotdrill, "hang", health_check="test -f healthy")
    changes = [(event["task"], event["status"], event["t"] // 30) for event in ran.events("case", "health-changed")]
    assert changes[:2] == [("worker-1", "HEALTHY", 1), ("worker-1", "UNHEALTHY", 6)]
    assert (ran.status, [event["task"] for event in ran.events("case", "evidence")]) == (0, ["worker-2"])


def test_a_check_that_never_passes_outside_its_image_is_disregarded_and_named(spotdrill):
    ran = run(spotdrill, "nothing", health_check=["sh", "-c", "echo no curl here; exit 127"])
    [limit] = [limit for limit in ran.scenario("case")["limits"] if "health check" in limit]
    assert (ran.status, len(ran.events("case", "task-started"))) == (0, 1)
    assert "status 127: 'no curl here'" in limit


def test_a_restart_policy_starts_the_worker_again_with_no_launch_time(spotdrill):
    ran = run(spotdrill, "exit", restart_policy={"attempt_period": 60})
    [restart], (_, second) = ran.events("case", "restarted"), ran.events("case", "task-started")
    assert (restart["successor"], second["task"], second["t"] - restart["t"] < 20) == ("worker-2", "worker-2", True)
    assert ran.scenario("case")["services"]["worker"]["min_running"] == ran.scenario("case")["jobs_done"] == 1


def test_a_late_job_is_no_failure_while_the_scaling_turns_on_an_unknown(spotdrill):
    scaling = {"min_capacity": 1, "max_capacity": 4, "tracking": [CPU]}
    scenario = {"steps": [{"at": "steady", "do": "kill"}, {"do": {"send": 1}}], "expect": {"max_delay": 10}}
    ran = run(spotdrill, "hang", scenario, scaling=scaling)
    assert (ran.status, "utilization: {cpu: {busy: 90" in ran.output) == (3, True)


def test_status_shows_counts_droughts_and_alarms(spotdrill):
    alarm = {"metric": {"service": "app", "name": "RunningTaskCount"}, "comparison": "<", "threshold": 1}
    app = {"command": "sleep 600", "init": True, "scaling": {"min_capacity": 1, "max_capacity": 4}}
    spotdrill.write("spotdrill.yaml", {"queues": {}, "services": {"app": app}, "alarms": {"gone": alarm}})
    with spotdrill.start("up") as standing:
        try:
            wait_until(lambda: "RUNNING  RUNNING" in spotdrill("status").output)
            assert spotdrill("fault", "drought").status == 0
            lines = [" ".join(line.split()) for line in spotdrill("status").output.splitlines()]
            droughts = json.loads(spotdrill("status", "--json").output)["droughts"]
        finally:
            standing.terminate()
            standing.communicate()
    assert "Spot is dry in us-east-1a, us-east-1b, us-east-1c, with no end." in lines
    assert "app 1 1 0 1-4 COMPLETED" in lines
    assert any(line.startswith("gone OK ") for line in lines)
    assert droughts[0] == {"zone": "us-east-1a", "ends_in": None}
