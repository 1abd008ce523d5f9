"""Messages that come by way of the backend's SQS."""

import pytest

from spotdrill.sqs.message import Draft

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
