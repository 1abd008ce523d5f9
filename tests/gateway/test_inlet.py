"""Messages that come by way of the backend's SQS."""

import re
import signal

import boto3
import pytest

from spotdrill.sqs.message import Draft
from tests.support import WORKERS, read_events, wait_until

ATTRIBUTES = {"raw": {"DataType": "Binary", "BinaryValue": "AP8="}, "n": {"DataType": "Number", "StringValue": "7"}}


@pytest.fixture(params=["jobs", "jobs.fifo"])
def name(request):
    return request.param


@pytest.fixture
def rig(engine, make_rig, name):
    rig = make_rig(engine, queues={"jobs": {"name": name, "fifo": name.endswith(".fifo")}})
    engine.run(rig.gateway.inlet.open_to_jobs())
    return rig


def held_by_backend(rig, name):
    sqs = rig.backend_client("sqs")
    asked = sqs.get_queue_attributes(QueueUrl=rig.gateway.inlet.urls[name], AttributeNames=["All"])
    return sum(int(asked["Attributes"][f"ApproximateNumberOfMessages{state}"]) for state in ("", "NotVisible"))


def test_message_sent_straight_to_the_backend_reaches_the_worker_once(rig, name):
    group = {"MessageGroupId": "g"} if name.endswith(".fifo") else {}
    sent = rig.backend_client("sqs").send_message(QueueUrl=rig.gateway.inlet.urls[name], MessageBody="hello", **group)
    rig.sync()
    rig.sync()
    [message] = rig.sqs.receive_message(QueueUrl=name, MaxNumberOfMessages=10)["Messages"]
    assert (message["MessageId"], message["Body"], held_by_backend(rig, name)) == (sent["MessageId"], "hello", 0)


def test_jobs_come_back_whole_and_in_order(rig, name):
    order = {"group": "g", "deduplication_id": "same"} if name.endswith(".fifo") else {"delay": 900}
    drafts = [Draft(f"é {number}", ATTRIBUTES if number % 2 else None, **order) for number in range(23)]
    drafts += [Draft(letter * 600_000, **order) for letter in "ab"]
    carried = rig.engine.run(rig.gateway.inlet.carry([(name, draft) for draft in drafts]))
    assert carried == drafts
    assert not any(back is sent for back, sent in zip(carried, drafts, strict=True))
    assert (held_by_backend(rig, name), rig.gateway.queues[name].visible) == (0, 0)


@pytest.mark.docker
def test_standing_testbed_takes_a_message_that_is_sent_to_localstack(spotdrill, localstack):
    url = localstack.run(localstack.backend.url())
    testbed = WORKERS / "minimal" / "spotdrill.yaml"
    process = spotdrill.start("up", "-f", testbed, "--runtime", "process", "--backend", url)
    try:
        exports = wait_until(
            lambda: re.search(r"BACKEND_QUEUE_URL=(\S+)", spotdrill("status", "--env", "-f", testbed).output)
        )
        boto3.client("sqs", endpoint_url=url).send_message(QueueUrl=exports[1], MessageBody='{"id": "job-0000000a"}')
        wait_until(lambda: read_events(spotdrill.out / "standing/history.jsonl", "deleted"))
    finally:
        process.send_signal(signal.SIGINT)
        outcome = spotdrill.finish(process)
    assert (outcome.status, [event["id"] for event in outcome.events("standing", "evidence")]) == (0, ["job-0000000a"])
