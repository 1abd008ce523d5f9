import socket
import subprocess
import sys

import pytest

from spotdrill.errors import TestbedError
from tests.automation.rig import EPOCH, ONCE, function, invoked_once, python, simulate
from tests.support import require


def test_every_way_to_tell_time_and_to_sleep_follows_the_clock(tmp_path):
    handler = """
        import asyncio, datetime
        from concurrent.futures import ThreadPoolExecutor

        def handler(event, context):
            began, steady = time.time(), time.monotonic()
            dates = [datetime.datetime.now(datetime.UTC), datetime.datetime.utcnow(), datetime.date.today()]
            time.sleep(30)
            asyncio.run(asyncio.sleep(20))
            with ThreadPoolExecutor() as pool:
                list(pool.map(time.sleep, [10, 40, 25]))
            post([began, dates, time.strftime("%H:%M"), round(time.monotonic() - steady, -1),
                  round(context.get_remaining_time_in_millis(), -4), type(dates[0]) is datetime.datetime, event])
    """
    ran = simulate(tmp_path, invoked_once(), python(handler))
    dates = ["2025-04-01 10:01:00.500000+00:00", "2025-04-01 10:01:00.500000", "2025-04-01"]
    assert ran.posts == [[EPOCH + 60.5, dates, "10:02", 90, 210_000, True, {"n": 1}]]
    assert ran.events("invocation-ended")[0]["t"] == pytest.approx(150.5, abs=0.5)
    assert ran.outcome.verdict == "pass"


def test_a_warm_environment_keeps_its_globals_and_a_concurrent_one_has_its_own(tmp_path):
    handler = """
        seen = []
        def handler(event, context):
            seen.append(1)
            post(len(seen))
            time.sleep(90)
    """
    schedules = {"s": {"expression": "rate(1 minute)", "target": {"function": "f"}}}
    assert simulate(tmp_path, invoked_once(schedules=schedules), python(handler), duration="5m").posts == [1, 1, 2, 2]


@pytest.mark.parametrize(
    ("body", "code", "words", "attempts"),
    [
        ("raise KeyError('Records')", "handler-raised", "KeyError: 'Records' (index.py:7)", 3),
        ("return {1, 2}", "handler-raised", "Runtime.MarshalError", 3),
        ("time.sleep(1e9)", "handler-timed-out", "timed out after 10s", 3),
        ("[time.sleep(1) for _ in iter(int, 1)]", "handler-timed-out", "timed out after 10s", 3),
        ("[0 for _ in iter(int, 1) if _]", "handler-hung", "no return or sleep in 1s", 1),
        ("print('bye'); os._exit(4)", "handler-crashed", "(bye)", 3),
        ("pass\nimport not_installed", "handler-unloadable", "not_installed", 3),
    ],
)
def test_a_handler_that_goes_wrong_is_a_finding(tmp_path, body, code, words, attempts):
    testbed = invoked_once({"timeout": "10s"}, hang_after="1s" if code == "handler-hung" else "60s")
    ran = simulate(tmp_path, testbed, python(f"def handler(event, context):\n    {body}"))
    assert (ran.outcome.verdict, ran.codes) == ("fail", {code})
    assert words in ran.outcome.findings[0].what
    assert len(ran.events("invoked")) == attempts


def test_lambda_retries_after_one_minute_and_then_two(tmp_path):
    ran = simulate(tmp_path, invoked_once(), python("def handler(event, context):\n    1 / 0"))
    assert [event["t"] for event in ran.events("invoked")] == [60.5, 120.5, 240.5]
    assert "ZeroDivisionError" in (ran.folder / "logs" / "function-f.log").read_text()


@pytest.mark.parametrize(("catch", "codes"), [("KeyError", set()), ("Exception", {"error-swallowed"})])
def test_an_injected_error_may_be_retried_but_not_swallowed(tmp_path, catch, codes):
    handler = f"""
        import boto3
        def handler(event, context):
            try:
                boto3.client("ecs").update_service(cluster="main", service="app", desiredCount=2)
            except {catch}:
                pass
    """
    ran = simulate(tmp_path, invoked_once(), python(handler), steps=[{"do": "ecs-error"}])
    assert ran.codes == codes
    assert ran.events("service-counted")[-1]["running"] == (1 if codes else 2)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("client('ecs').run_task(taskDefinition='app')", "f cannot be rehearsed: spotdrill does not emulate RunTask"),
        ("client('scheduler').list_schedules()", "called scheduler, which spotdrill does not emulate"),
    ],
)
def test_a_call_that_is_not_emulated_stops_the_run_and_blames_nobody(tmp_path, call, words):
    handler = f"import boto3\ndef handler(event, context):\n    boto3.{call}"
    with pytest.raises(TestbedError, match=words):
        simulate(tmp_path, invoked_once(), python(handler))


@pytest.mark.parametrize(("network", "codes"), [("closed", {"handler-raised"}), ("open", set())])
def test_a_closed_network_keeps_a_handler_to_the_gateway(tmp_path, network, codes):
    with socket.create_server(("127.0.0.1", 0)) as ours:
        handler = f"import socket\ndef handler(e, c):\n    socket.create_connection({ours.getsockname()}).close()"
        assert simulate(tmp_path, invoked_once() | {"network": network}, python(handler)).codes == codes


def test_secrets_stay_out_of_what_is_saved(tmp_path, monkeypatch):
    monkeypatch.setenv("CHAT_TOKEN", "hunter2-token")
    monkeypatch.setenv("UNNAMED", "x")
    handler = """
        def handler(event, context):
            post([os.environ["TOKEN"], len(os.environ["TOKEN"]), "UNNAMED" in os.environ])
            raise ValueError(os.environ["TOKEN"])
    """
    settings = {"retries": 0, "env": {"WEBHOOK": "${webhook.url}", "TOKEN": "${env.CHAT_TOKEN}"}}
    assert simulate(tmp_path, invoked_once(settings), python(handler)).posts == [["***", 13, False]]
    assert not [it for it in (tmp_path / "out").rglob("*") if it.is_file() and "hunter2" in it.read_text()]


def test_a_handler_reaches_other_services_and_the_rest_of_the_automation(tmp_path):
    handler = """
        import boto3
        def handler(event, context):
            value = boto3.client("ssm").get_parameter(Name="colour")["Parameter"]["Value"]
            sqs = boto3.client("sqs")
            depth = sqs.get_queue_attributes(QueueUrl=sqs.get_queue_url(QueueName="jobs")["QueueUrl"])
            post([value, depth["Attributes"]["ApproximateNumberOfMessages"]])
            boto3.client("sns").publish(TopicArn="arn:aws:sns:us-east-1:111122223333:news", Message="by SNS")
            boto3.client("events").put_events(Entries=[{"Source": "us", "DetailType": "x", "Detail": '"by bus"'}])
            arn = "arn:aws:states:us-east-1:111122223333:stateMachine:m"
            boto3.client("stepfunctions").start_execution(stateMachineArn=arn, input='{"detail": "by machine"}')

        def listen(event, context):
            post(event["Records"][0]["Sns"]["Message"] if "Records" in event else event["detail"])
    """
    automation = {
        "functions": {"f": function(), "g": function("index.listen")},
        "schedules": {"s": {"expression": ONCE, "target": {"function": "f"}}},
        "topics": {"news": {"subscriptions": ["g"]}},
        "rules": {"r": {"pattern": {"source": ["us"]}, "targets": [{"function": "g"}]}},
        "state_machines": {
            "m": {"definition": {"StartAt": "A", "States": {"A": {"Type": "Task", "Resource": "g", "End": True}}}}
        },
    }
    testbed = {
        "automation": automation,
        "resources": {"parameters": {"colour": "teal"}},
        "queues": {"jobs": {}},
        "simulate": {"load": {"jobs": 120, "job_time": "1s"}},
    }
    assert simulate(tmp_path, testbed, python(handler)).posts == [["teal", "60"], "by SNS", "by bus", "by machine"]


def test_a_handler_that_gives_another_process_id_is_killed_and_that_process_is_not(tmp_path):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as bystander:
        lie = f"import os, sys; os.getpid = lambda: {bystander.pid}; exec(open(__file__ := sys.argv[-1]).read())"
        assert hung_handler_is_gone_by_the_next_invocation(tmp_path, [sys.executable, "-c", lie])
        assert bystander.communicate(b"alive")[0] == b"alive"


def test_a_handler_in_a_namespace_of_its_own_is_killed(tmp_path):
    unshare = ["unshare", "--map-root-user", "--pid", "--fork"]
    require(sys.platform == "linux" and subprocess.run([*unshare, "true"]).returncode == 0, "no user namespaces")
    assert hung_handler_is_gone_by_the_next_invocation(tmp_path, [*unshare, sys.executable])


def hung_handler_is_gone_by_the_next_invocation(folder, interpreter):
    """The first times out with a lock, and will not exit when asked. Lambda's retry waits for that lock."""
    handler = """
        import fcntl, threading
        def handler(event, context):
            is_first = not os.path.exists("lock")
            fcntl.flock(os.open("lock", os.O_CREAT), fcntl.LOCK_EX)
            if is_first:
                os._exit = lambda status: threading.Event().wait()
                time.sleep(1e9)
            post("got the lock")
    """
    testbed = invoked_once({"timeout": "10s", "interpreter": interpreter})
    return simulate(folder, testbed, python(handler)).posts == ["got the lock"]
