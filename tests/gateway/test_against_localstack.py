"""Seeded sequences of SQS calls, each made to the gateway and straight to LocalStack. The answers must agree.

LocalStack keeps real time, so a lease here is either released or outlasts the test. The gateway's lapses are held by
test_queue_model.py. CONTRIBUTING.md lists the known differences.
"""

import json
import os
import random

import pytest
from botocore.exceptions import ClientError

pytestmark = pytest.mark.docker

SEEDS = range(int(os.environ.get("SPOTDRILL_SEEDS", "3")))
CALLS = 60
COUNTS = [f"ApproximateNumberOfMessages{state}" for state in ("", "NotVisible", "Delayed")]
SHOWN = ("ApproximateReceiveCount", "MessageGroupId", "MessageDeduplicationId")
ATTRIBUTES = [
    {},
    {"MessageAttributes": {"text": {"DataType": "String", "StringValue": "é & <b>"}}},
    {"MessageAttributes": {"n": {"DataType": "Number.int", "StringValue": "7"}}},
    {"MessageAttributes": {"raw": {"DataType": "Binary", "BinaryValue": b"\0\xff"}}},
]
BAD_SENDS = [
    {"MessageBody": "\x00"},
    {"MessageBody": ""},
    {"MessageAttributes": {"AWS.x": {"DataType": "String", "StringValue": "a"}}},
    {"MessageAttributes": {"a": {"DataType": "Text", "StringValue": "a"}}},
    {"MessageAttributes": {"a": {"DataType": "String", "StringValue": ""}}},
]


class Side:
    """One SQS, with a queue and its dead-letter queue. Handles go by the order in which they were given out."""

    def __init__(self, sqs, fifo):
        self.sqs, self.handles = sqs, []
        suffix, kind = (".fifo", {"FifoQueue": "true"}) if fifo else ("", {})
        self.dead = sqs.create_queue(QueueName=f"dead{suffix}", Attributes=kind)["QueueUrl"]
        arn = sqs.get_queue_attributes(QueueUrl=self.dead, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
        policy = json.dumps({"deadLetterTargetArn": arn, "maxReceiveCount": 2})
        attributes = kind | {"VisibilityTimeout": "900", "RedrivePolicy": policy}
        self.url = sqs.create_queue(QueueName=f"jobs{suffix}", Attributes=attributes)["QueueUrl"]

    def call(self, action, **params):
        """The answer, without what is random or worded freely."""
        params = self._with_handle(params)
        if "Entries" in params:
            params["Entries"] = [self._with_handle(entry) for entry in params["Entries"]]
        try:
            reply = getattr(self.sqs, action)(**{"QueueUrl": self.url} | params)
        except ClientError as error:
            return error.response["Error"]["Code"]
        messages = sorted(reply.get("Messages", ()), key=lambda message: message["Body"])
        self.handles += [message["ReceiptHandle"] for message in messages]
        return {
            **digests(reply),
            "Messages": [as_seen(message) for message in messages],
            "Successful": {entry["Id"]: digests(entry) for entry in reply.get("Successful", ())},
            "Failed": {entry["Id"]: entry["Code"] for entry in reply.get("Failed", ())},
        }

    def counts(self):
        asked = (self.sqs.get_queue_attributes(QueueUrl=url, AttributeNames=COUNTS) for url in (self.url, self.dead))
        return [reply["Attributes"] for reply in asked]

    def _with_handle(self, params):
        handle = params.get("ReceiptHandle")
        return params | {"ReceiptHandle": self.handles[handle]} if isinstance(handle, int) else dict(params)


def digests(reply):
    return {key: value for key, value in reply.items() if key.startswith("MD5")}


def as_seen(message):
    system = {name: message["Attributes"].get(name) for name in SHOWN}
    return {
        "Body": message["Body"],
        "MessageAttributes": message.get("MessageAttributes"),
        **system,
        **digests(message),
    }


@pytest.fixture
def sides(localstack, make_rig):
    rig = make_rig(localstack)
    return lambda fifo: (Side(rig.sqs, fifo), Side(rig.backend_client("sqs"), fifo))


class Calls:
    """Draws the next call. It keeps clear of the known differences, and of orders that SQS leaves open."""

    def __init__(self, seed, fifo):
        self.random, self.fifo = random.Random(f"{seed}/{fifo}"), fifo
        self.sent, self.received = 0, 0
        self.held = []  # the handles of messages in flight

    def took(self, answer):
        count = len(answer["Messages"]) if isinstance(answer, dict) else 0
        self.held += range(self.received, self.received + count)
        self.received += count

    def draw(self, waiting):
        kinds = [self.receive] * 4 + [self.refused] + [self.send, self.send_batch] * (waiting < 7)
        return self.random.choice(kinds + [self.delete, self.change, self.change, self.batch] * bool(self.held))()

    def message(self):
        self.sent += 1
        message = {"MessageBody": f"{self.sent:03} é"} | self.random.choice(ATTRIBUTES)
        if not self.fifo:
            return message | {"DelaySeconds": self.random.choice([0] * 9 + [900])}
        group, id = self.random.choice("abc"), self.sent - (self.random.random() < 0.15)
        return message | {"MessageGroupId": group, "MessageDeduplicationId": str(id)}

    def send(self):
        return "send_message", self.message()

    def send_batch(self):
        return "send_message_batch", {"Entries": [{"Id": str(number)} | self.message() for number in range(3)]}

    def receive(self):
        names = self.random.choice([["All"], ["text"], []])
        return "receive_message", {"MaxNumberOfMessages": 10, "AttributeNames": ["All"], "MessageAttributeNames": names}

    def any_held(self):
        return self.held.pop(self.random.randrange(len(self.held)))

    def delete(self):
        return "delete_message", {"ReceiptHandle": self.any_held()}

    def change(self):
        if self.random.random() < 0.3:
            return "change_message_visibility", {"ReceiptHandle": self.held[0], "VisibilityTimeout": 600}
        if self.fifo:
            entries = [
                {"Id": str(handle), "ReceiptHandle": handle, "VisibilityTimeout": 0} for handle in self.held[:10]
            ]
            self.held = self.held[10:]
            return "change_message_visibility_batch", {"Entries": entries}
        return "change_message_visibility", {"ReceiptHandle": self.any_held(), "VisibilityTimeout": 0}

    def batch(self):
        entries = [{"Id": "good", "ReceiptHandle": self.held.pop(0)}, {"Id": "bad", "ReceiptHandle": "nonsense"}]
        return "delete_message_batch", {"Entries": entries}

    def refused(self):
        entry = {"Id": "a"} | self.message()
        return self.random.choice(
            [
                *(("send_message", self.message() | mistake) for mistake in BAD_SENDS),
                ("send_message_batch", {"Entries": []}),
                ("send_message_batch", {"Entries": [entry, entry]}),
                ("send_message_batch", {"Entries": [entry | {"Id": str(number)} for number in range(11)]}),
                ("send_message_batch", {"Entries": [entry | {"Id": "a b"}]}),
                ("receive_message", {"MaxNumberOfMessages": 11}),
                ("receive_message", {"WaitTimeSeconds": 21}),
                ("delete_message", {"ReceiptHandle": "nonsense"}),
                ("change_message_visibility", {"ReceiptHandle": "nonsense", "VisibilityTimeout": 5}),
                ("get_queue_attributes", {"AttributeNames": ["Colour"]}),
            ]
        )


@pytest.mark.parametrize("fifo", [False, True], ids=["standard", "fifo"])
@pytest.mark.parametrize("seed", SEEDS)
def test_answers_agree(sides, seed, fifo):
    (ours, theirs), calls, made = sides(fifo), Calls(seed, fifo), []
    for _ in range(CALLS):
        counts = ours.counts()
        assert counts == theirs.counts(), made[::-1]
        action, params = calls.draw(waiting=int(counts[0][COUNTS[0]]))
        made.append((action, params))
        answer = ours.call(action, **params)
        assert answer == theirs.call(action, **params), made[::-1]
        calls.took(answer)
    assert calls.received


def send(body="a", **more):
    return "send_message", {"MessageBody": body, **more}


def change(handle, seconds):
    return "change_message_visibility", {"ReceiptHandle": handle, "VisibilityTimeout": seconds}


def delete(handle):
    return "delete_message", {"ReceiptHandle": handle}


RECEIVE = "receive_message", {"MaxNumberOfMessages": 10, "AttributeNames": ["All"]}
REFUSED = "InvalidParameterValue"
IN_GROUP = [send(body, MessageGroupId="g", MessageDeduplicationId=body) for body in "ab"]
TAKEN_TWICE = [send(), RECEIVE, change(0, 0), RECEIVE]
# What the sequences keep clear of: the calls, then the last one's error or bodies, at the gateway and at LocalStack.
CORNERS = {
    "delay over 900 s": (False, [send(DelaySeconds=901)], REFUSED, []),
    "visibility over 12 h": (False, [send(), RECEIVE, change(0, 43_201)], REFUSED, []),
    "change after a delete": (False, [send(), RECEIVE, delete(0), change(0, 5)], REFUSED, REFUSED),
    "second delete": (False, [send(), RECEIVE, delete(0), delete(0)], [], []),
    "delete after a release": (False, [send(), RECEIVE, change(0, 0), delete(0), RECEIVE], [], []),
    "extension after a release": (False, [send(), RECEIVE, change(0, 0), change(0, 600), RECEIVE], [], ["a"]),
    "release by a superseded handle": (False, [*TAKEN_TWICE, change(0, 0), delete(1)], [], []),
    "delete by a superseded handle": (False, [*TAKEN_TWICE, delete(0), change(1, 5)], [], REFUSED),
    "FIFO head released alone": (True, [*IN_GROUP, RECEIVE, change(0, 0), RECEIVE], ["a"], ["a"]),
    "FIFO tail released alone": (True, [*IN_GROUP, RECEIVE, change(1, 0), RECEIVE], [], ["b"]),
    "FIFO delete after a release": (True, [*IN_GROUP, RECEIVE, change(0, 0), delete(0)], REFUSED, REFUSED),
    "FIFO change after a release": (True, [*IN_GROUP, RECEIVE, change(0, 0), change(0, 5)], REFUSED, []),
}


@pytest.mark.parametrize(("fifo", "calls", "at_gateway", "at_localstack"), CORNERS.values(), ids=CORNERS)
def test_corner_is_as_listed(sides, fifo, calls, at_gateway, at_localstack):
    def outcome(side):
        *_, last = [side.call(action, **params) for action, params in calls]
        return last if isinstance(last, str) else [message["Body"] for message in last["Messages"]]

    assert [outcome(side) for side in sides(fifo)] == [at_gateway, at_localstack]
