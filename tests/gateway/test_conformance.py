"""SQS's documented and reported behaviour, through the gateway, in each protocol. No backend has a part in it.

The expected values come from the SQS API reference and developer guide, and from responses that LocalStack's
maintainers recorded from AWS. Nothing here was compared with live AWS.
"""

import functools
import hashlib
import json
import string
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.exceptions import ClientError, ReadTimeoutError

from spotdrill.history.events import Received, VisibilityChanged
from spotdrill.sqs import queue as queue_module
from tests.support import wait_until

MIB = 1_048_576
NOT_AVAILABLE = "Reason: Message does not exist or is not available for visibility timeout change."


class Q:
    """One queue, with its URL filled in."""

    def __init__(self, rig, name="jobs", **attributes):
        self.rig, self.name = rig, name
        if name.endswith(".fifo"):
            attributes = {"FifoQueue": "true", "ContentBasedDeduplication": "true"} | attributes
        attributes = {key: str(value) for key, value in attributes.items()}
        self.url = rig.sqs.create_queue(QueueName=name, Attributes=attributes)["QueueUrl"]

    def __getattr__(self, action):
        return functools.partial(getattr(self.rig.sqs, action), QueueUrl=self.url)

    def send(self, body="hello", group=None, **params):
        return self.send_message(MessageBody=body, **params, **({"MessageGroupId": group} if group else {}))

    def receive(self, count=1, **params):
        return self.receive_message(MaxNumberOfMessages=count, AttributeNames=["All"], **params).get("Messages", [])

    def bodies(self, count=10, **params):
        return [message["Body"] for message in self.receive(count, **params)]

    def take(self, **params):
        return self.receive(**params)[0]["ReceiptHandle"]

    def change(self, handle, seconds):
        return self.change_message_visibility(ReceiptHandle=handle, VisibilityTimeout=seconds)

    def delete(self, handle):
        return self.delete_message(ReceiptHandle=handle)

    def attribute(self, name):
        return self.get_queue_attributes(AttributeNames=[name])["Attributes"][name]


def refusal(call, *args, **params):
    with pytest.raises(ClientError) as caught:
        call(*args, **params)
    reply = caught.value.response
    return reply["ResponseMetadata"]["HTTPStatusCode"], reply["Error"]["Code"], reply["Error"]["Message"]


def status(reply):
    return reply["ResponseMetadata"]["HTTPStatusCode"]


def entries(count, **fields):
    return [{"Id": f"e{n}", "MessageBody": "x"} | fields for n in range(count)]


def with_dead_letters(rig, suffix="", count=2, **attributes):
    dead = Q(rig, f"dead{suffix}")
    policy = json.dumps({"deadLetterTargetArn": dead.attribute("QueueArn"), "maxReceiveCount": count})
    return Q(rig, f"jobs{suffix}", RedrivePolicy=policy, **attributes), dead


@pytest.fixture
def q(rig):
    return Q(rig)


@pytest.fixture
def fifo(rig):
    return Q(rig, "jobs.fifo")


def test_visibility_defaults_to_30s_and_a_change_counts_from_the_call_for_one_receive(rig, q):
    q.send()
    handle = q.take()
    rig.advance(29)
    q.change(handle, 100)
    rig.advance(99)
    assert q.bodies() == []
    rig.advance(1)
    assert q.bodies() == ["hello"]
    rig.advance(30)
    assert q.bodies() == ["hello"]


@pytest.mark.parametrize("seconds", [-1, 43_201])
def test_visibility_is_0_to_12_hours(q, seconds):
    q.send()
    assert refusal(q.change, q.take(), seconds)[:2] == (400, "InvalidParameterValue")
    assert refusal(q.receive, VisibilityTimeout=seconds)[:2] == (400, "InvalidParameterValue")


def test_going_past_12_hours_from_the_receive_is_an_error(rig, q):
    q.send()
    handle = q.take(VisibilityTimeout=200)
    rig.advance(100)
    assert "beyond the limit [43200 seconds]" in refusal(q.change, handle, 43_101)[2]
    assert status(q.change(handle, 43_100)) == 200


def test_changing_a_deleted_message_is_an_invalid_parameter(q):
    q.send()
    q.delete(handle := q.take())
    expected = f"Value {handle} for parameter ReceiptHandle is invalid. {NOT_AVAILABLE}"
    assert refusal(q.change, handle, 10) == (400, "InvalidParameterValue", expected)


@pytest.mark.parametrize("hides", [True, False])
def test_lapsed_or_released_handle_hides_again_as_assumed(embedded, make_rig, hides):
    rig = make_rig(embedded, **({} if hides else {"assume": {"lapsed_handle_hides": False}}))
    q = Q(rig)
    q.send("lapsed")
    q.send("released")
    lapsed, released = q.take(), q.take()
    q.change(released, 0)
    rig.advance(30)
    assert [status(q.change(handle, 100)) for handle in (lapsed, released)] == [200, 200]
    changes = [(event.outcome, event.hid_again) for event in rig.events if isinstance(event, VisibilityChanged)]
    assert changes == [("applied", False), *[("applied" if hides else "stale", hides)] * 2]
    rig.advance(99)
    assert q.attribute("ApproximateNumberOfMessagesNotVisible") == ("2" if hides else "0")
    rig.advance(1)
    assert [message["Attributes"]["ApproximateReceiveCount"] for message in q.receive(10)] == ["2", "2"]


def test_superseded_handle_extends_and_releases_a_later_receive(rig, q):
    q.send()
    old = q.take()
    rig.advance(30)
    q.take()
    q.change(old, 100)
    rig.advance(99)
    assert q.bodies() == []
    q.change(old, 0)
    assert q.bodies() == ["hello"]


def test_superseded_fifo_handle_changes_nothing(rig, fifo):
    fifo.send(group="g")
    old = fifo.take()
    rig.advance(30)
    fifo.take()
    _, code, message = refusal(fifo.change, old, 0)
    assert (code, message.endswith(NOT_AVAILABLE), fifo.bodies()) == ("InvalidParameterValue", True, [])


def test_superseded_handle_deletes_if_that_is_assumed(embedded, make_rig):
    q = Q(make_rig(embedded, assume={"stale_delete_applies": True}))
    q.send()
    old = q.take()
    q.rig.advance(30)
    q.take()
    q.delete(old)
    q.rig.advance(30)
    assert q.bodies() == []


@pytest.mark.parametrize("suffix", ["", ".fifo"])
def test_handle_of_another_queue_is_invalid_even_for_its_own_dead_letter(embedded, make_rig, suffix):
    rig = make_rig(embedded, assume={"stale_delete_applies": True})
    q, dead = with_dead_letters(rig, suffix, count=1)
    q.send(group="g")
    handle = q.take()
    rig.advance(30)
    assert (q.bodies(), dead.bodies()) == ([], ["hello"])
    assert refusal(dead.delete, handle)[1] == refusal(dead.change, handle, 0)[1] == "ReceiptHandleIsInvalid"
    [failed] = dead.delete_message_batch(Entries=[{"Id": "a", "ReceiptHandle": handle}])["Failed"]
    assert (failed["Code"], "not valid for this queue" in failed["Message"]) == ("ReceiptHandleIsInvalid", True)
    assert dead.attribute("ApproximateNumberOfMessagesNotVisible") == "1"


def test_malformed_handle_is_invalid_and_deleting_twice_succeeds(q):
    assert refusal(q.delete, "garbage")[1] == "ReceiptHandleIsInvalid"
    q.send()
    handle = q.take()
    assert [status(q.delete(handle)), status(q.delete(handle))] == [200, 200]


def test_each_receive_has_a_new_handle_and_an_old_one_leaves_the_message(rig, q):
    q.send()
    old = q.take()
    rig.advance(30)
    assert q.take() != old
    assert status(q.delete(old)) == 200
    rig.advance(30)
    assert q.bodies() == ["hello"]


def test_expired_handle_that_is_still_the_newest_deletes(rig, q):
    q.send()
    handle = q.take()
    rig.advance(30)
    q.delete(handle)
    assert q.bodies() == []


def test_expired_fifo_handle_is_refused(rig, fifo):
    fifo.send("foobar", "g")
    [message] = fifo.receive()
    assert message["MD5OfBody"] == "3858f62230ac3c915f300c664312c63f"
    rig.advance(30)
    handle = message["ReceiptHandle"]
    expected = f"Value {handle} for parameter ReceiptHandle is invalid. Reason: The receipt handle has expired."
    assert refusal(fifo.delete, handle) == (400, "InvalidParameterValue", expected)


def test_deleted_message_can_be_delivered_again(rig, q):
    sent = q.send()
    q.delete(handle := q.take())
    queue = rig.gateway.queues["jobs"]
    rig.engine.call(queue.redeliver, queue.last_received)
    assert [it["MessageId"] for it in q.receive()] == [sent["MessageId"]]
    assert refusal(q.change, handle, 0)[2].endswith(NOT_AVAILABLE)


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("MaxNumberOfMessages", 11, "Must be between 1 and 10, if provided."),
        ("MaxNumberOfMessages", 0, "Must be between 1 and 10, if provided."),
        ("WaitTimeSeconds", 21, "Must be >= 0 and <= 20, if provided."),
        ("WaitTimeSeconds", -1, "Must be >= 0 and <= 20, if provided."),
    ],
)
def test_receive_ranges(q, name, value, reason):
    expected = f"Value {value} for parameter {name} is invalid. Reason: {reason}"
    assert refusal(q.receive_message, **{name: value}) == (400, "InvalidParameterValue", expected)


def test_short_poll_is_the_default_and_an_empty_result_omits_messages(q):
    assert "Messages" not in q.receive_message()
    for params in ({}, {"WaitTimeSeconds": 0}):
        q.send("message")
        [message] = q.receive_message(**params)["Messages"]
        assert message.keys() == {"Body", "MD5OfBody", "MessageId", "ReceiptHandle"}
        assert message["MD5OfBody"] == "78e731027d8fd50ed642340b7c9a63b3"


def test_long_poll_ends_with_a_message_or_with_its_wait(rig, q):
    with ThreadPoolExecutor(1) as pool:
        for act, expected in ((q.send, ["hello"]), (lambda: rig.advance(20), [])):
            poll = pool.submit(q.bodies, WaitTimeSeconds=20)
            wait_until(lambda: rig.caller.waiting_polls)
            act()
            assert poll.result() == expected


@pytest.mark.parametrize(("later", "is_taken"), [(19, True), (20, False)])
def test_long_poll_outlives_its_client_and_raises_the_receive_count(rig, q, later, is_taken):
    with pytest.raises(ReadTimeoutError):
        rig.client("sqs", read_timeout=0.05).receive_message(QueueUrl=q.url, WaitTimeSeconds=20)
    wait_until(lambda: rig.caller.waiting_polls)
    rig.advance(later)
    q.send()
    assert q.attribute("ApproximateNumberOfMessagesNotVisible") == str(int(is_taken))
    rig.advance(30)
    assert q.receive()[0]["Attributes"]["ApproximateReceiveCount"] == str(1 + is_taken)


def test_batch_answers_200_with_successes_and_failures(q):
    q.send_message_batch(Entries=entries(10))
    good = [{"Id": f"g{n}", "ReceiptHandle": it["ReceiptHandle"]} for n, it in enumerate(q.receive(9))]
    batch = [*good, {"Id": "bad", "ReceiptHandle": "garbage"}]
    changed = q.change_message_visibility_batch(Entries=[it | {"VisibilityTimeout": 60} for it in batch])
    for reply in (changed, q.delete_message_batch(Entries=batch)):
        assert (status(reply), [it["Id"] for it in reply["Successful"]]) == (200, [it["Id"] for it in good])
        [failed] = reply["Failed"]
        assert failed.pop("Message")
        assert failed == {"Id": "bad", "SenderFault": True, "Code": "ReceiptHandleIsInvalid"}


@pytest.mark.parametrize(
    ("batch", "code", "message"),
    [
        ([], "EmptyBatchRequest", "There should be at least one SendMessageBatchRequestEntry in the request."),
        (
            entries(20),
            "TooManyEntriesInBatchRequest",
            "Maximum number of entries per request are 10. You have sent 20.",
        ),
        (entries(2, Id="same"), "BatchEntryIdsNotDistinct", "Id same repeated."),
        (
            entries(1, Id="a:b"),
            "InvalidBatchEntryId",
            "A batch entry id can only contain alphanumeric characters, hyphens and underscores. "
            "It can be at most 80 letters long.",
        ),
        (
            [{"Id": "a", "MessageBody": "x" * MIB}, {"Id": "b", "MessageBody": "x"}],
            "BatchRequestTooLong",
            "Batch requests cannot be longer than 1048576 bytes. You have sent 1048577 bytes.",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and " " not in value else "",
)
def test_whole_batch_errors(q, batch, code, message):
    assert refusal(q.send_message_batch, Entries=batch) == (400, f"AWS.SimpleQueueService.{code}", message)
    assert q.bodies() == []


def test_one_entry_over_the_queues_size_fails_alone(rig):
    q = Q(rig, MaximumMessageSize=1024)
    reply = q.send_message_batch(
        Entries=[{"Id": "a", "MessageBody": "a" * 1024}, {"Id": "b", "MessageBody": "a" * 1025}]
    )
    assert reply["Successful"][0]["MD5OfMessageBody"] == "c9a34cfc85d982698c6ac89f76071abd"
    message = "One or more parameters cannot be validated. Reason: Message must be shorter than 1024 bytes."
    assert reply["Failed"] == [{"Id": "b", "SenderFault": True, "Code": "InvalidParameterValue", "Message": message}]


def test_message_is_delivered_max_receive_count_times_and_a_release_uses_one(rig):
    q, dead = with_dead_letters(rig)
    q.send()
    q.change(q.take(), 0)
    q.change(q.take(), 0)
    assert dead.bodies() == []  # it moves only on a later receive
    assert (q.bodies(), dead.bodies()) == ([], ["hello"])


@pytest.mark.parametrize(("suffix", "shift"), [("", 0), (".fifo", 30_000)])
def test_dead_letter_keeps_its_time_unless_fifo(rig, suffix, shift):
    q, dead = with_dead_letters(rig, suffix, count=1)
    q.send(group="g")
    sent = int(q.receive()[0]["Attributes"]["SentTimestamp"])
    rig.advance(30)
    q.receive()
    assert int(dead.receive()[0]["Attributes"]["SentTimestamp"]) == sent + shift


def test_dead_letter_queue_must_be_of_the_same_type(rig, fifo):
    policy = json.dumps({"deadLetterTargetArn": fifo.attribute("QueueArn"), "maxReceiveCount": 1})
    assert refusal(Q, rig, RedrivePolicy=policy)[0] == 400


def test_retention_is_a_minute_to_14_days_and_4_by_default(rig, q):
    for seconds in (59, 1_209_601):
        assert refusal(Q, rig, "other", MessageRetentionPeriod=seconds)[1] == "InvalidAttributeValue"
    q.send()
    rig.advance(4 * 86_400 - 1)
    assert q.attribute("ApproximateNumberOfMessages") == "1"
    rig.advance(1)
    assert q.bodies() == []


def test_delay_is_0_to_900s(rig):
    q = Q(rig, DelaySeconds=10)
    assert refusal(q.send, DelaySeconds=901)[1] == "InvalidParameterValue"
    q.send("queue's")
    q.send("own", DelaySeconds=900)
    assert (q.bodies(), q.attribute("ApproximateNumberOfMessagesDelayed")) == ([], "2")
    rig.advance(10)
    q.delete(q.take())
    rig.advance(889)
    assert q.bodies() == []
    rig.advance(1)
    assert q.bodies() == ["own"]


def test_size_limit_is_1_mib(q):
    q.send("x" * MIB)
    assert q.bodies() == ["x" * MIB]
    message = "One or more parameters are invalid. Reason: Message must be shorter than 1048576 bytes."
    assert refusal(q.send, "x" * (MIB + 1)) == (400, "InvalidParameterValue", message)


def test_too_many_in_flight_is_over_limit_unless_fifo(q, fifo, monkeypatch):
    assert queue_module.MAX_IN_FLIGHT == 120_000
    monkeypatch.setattr(queue_module, "MAX_IN_FLIGHT", 1)
    for queue in (q, fifo):
        queue.send("a", "a")
        queue.send("b", "b")
        queue.take()
    assert refusal(q.receive)[1] == "OverLimit"
    assert fifo.bodies() == []


def test_fifo_needs_a_group_and_has_no_delay_of_its_own(fifo):
    assert refusal(fifo.send)[1] == "MissingParameter"
    assert refusal(fifo.send, group="g", DelaySeconds=1)[1] == "InvalidParameterValue"


@pytest.mark.parametrize("name", ["MessageGroupId", "MessageDeduplicationId"])
def test_group_and_deduplication_ids_are_1_to_128_letters_digits_and_signs(q, fifo, name):
    for bad in ("", "x" * 129, "two words", "tab\t", "line\n", "é"):
        for queue in (q, fifo):
            assert refusal(queue.send, **{"MessageGroupId": "g", name: bad})[1] == "InvalidParameterValue"
    good = string.punctuation.ljust(128, "x")
    fifo.send(**{"MessageGroupId": "g", name: good})
    assert [message["Attributes"][name] for message in fifo.receive(10)] == [good]


@pytest.mark.parametrize("name", ["MessageGroupId", "MessageDeduplicationId"])
def test_fifo_entry_without_an_id_fails_the_whole_batch_and_a_bad_one_fails_alone(rig, name):
    fifo = Q(rig, "jobs.fifo", ContentBasedDeduplication="false")
    good, bad = entries(2, MessageGroupId="g", MessageDeduplicationId="d")
    del bad[name]
    assert refusal(fifo.send_message_batch, Entries=[good, bad])[:2] == (400, "InvalidParameterValue")
    assert fifo.bodies() == []
    reply = fifo.send_message_batch(Entries=[good, bad | {name: "two words"}])
    assert ([entry["Id"] for entry in reply["Failed"]], fifo.bodies()) == ([bad["Id"]], ["x"])


def test_history_says_whether_a_receive_gave_its_own_timeout(rig, q):
    q.send_message_batch(Entries=entries(2))
    q.take()
    q.take(VisibilityTimeout=30)
    assert [event.own_timeout for event in rig.events if isinstance(event, Received)] == [False, True]


def test_attribute_names_types_and_values_are_checked(q):
    def attribute(name="note", kind="String", value="1"):
        return {name: {"DataType": kind, "StringValue": value}}

    names = ("AWS.a", "aWs.a", "Amazon.a", ".a", "a.", "a..b", "a?", "a!", "a b", "a§", "n" * 257)
    bad = [
        *map(attribute, names),
        *(attribute(kind=kind) for kind in ("Text", "string", "Number.", "Number." + "t" * 250)),
        *(attribute(value=value) for value in ("", "back\bspace", "\ufffe")),
        attribute(kind="Number", value="one"),
    ]
    assert {refusal(q.send, MessageAttributes=attributes)[1] for attributes in bad} == {"InvalidParameterValue"}
    good = attribute("a.good-name_1øß", value="tab\tline\n") | attribute("n" * 256) | attribute("awsome")
    good |= attribute("number", "Number." + "t" * 249, "-1.5")
    q.send(MessageAttributes=good)
    assert [message["MessageAttributes"] for message in q.receive(10, MessageAttributeNames=["All"])] == [good]


def test_fifo_message_behind_one_in_flight_waits_and_comes_back_in_order(rig, fifo):
    for body in ("a1", "a2", "a3", "b1"):
        fifo.send(body, body[0])
    first, second = fifo.receive(2)
    assert [first["Body"], second["Body"], *fifo.bodies(VisibilityTimeout=100)] == ["a1", "a2", "b1"]
    fifo.change(second["ReceiptHandle"], 0)
    assert fifo.bodies() == []
    rig.advance(30)
    assert fifo.bodies() == ["a1", "a2", "a3"]


@pytest.mark.parametrize(("held", "offered"), [(0, []), (1, ["a"]), (2, ["a", "b"])])
def test_fifo_message_in_flight_blocks_only_those_behind_it(rig, fifo, held, offered):
    for body in "abc":
        fifo.send(body, "g")
    fifo.change(fifo.receive(3)[held]["ReceiptHandle"], 100)
    rig.advance(30)
    assert fifo.bodies() == offered


def test_released_fifo_head_goes_to_an_open_poll_while_the_tail_is_in_flight(rig, fifo):
    for body in ("head", "tail", "last"):
        fifo.send(body, "g")
    head, _ = fifo.receive(2)
    with ThreadPoolExecutor(1) as pool:
        poll = pool.submit(fifo.bodies, WaitTimeSeconds=20)
        wait_until(lambda: rig.caller.waiting_polls)
        fifo.change(head["ReceiptHandle"], 0)
        rig.advance(20)
        assert poll.result() == ["head"]


@pytest.mark.parametrize("extended", [False, True])
def test_fifo_batch_lapses_as_one_while_time_runs(rig, fifo, extended):
    rig.clock.restart()
    rig.clock.mode = "skipping"  # so no two readings of it are the same
    for body in "abc":
        fifo.send(body, "g")
    held = [{"Id": message["Body"], "ReceiptHandle": message["ReceiptHandle"]} for message in fifo.receive(3)]
    if extended:
        fifo.change_message_visibility_batch(Entries=[entry | {"VisibilityTimeout": 35} for entry in held])
    rig.advance(20)
    with ThreadPoolExecutor(1) as pool:
        poll = pool.submit(fifo.bodies, WaitTimeSeconds=20)
        wait_until(lambda: rig.caller.waiting_polls)
        rig.advance(20)
        assert poll.result() == ["a", "b", "c"]


def test_deduplication_is_by_body_alone_and_lasts_5_minutes_past_a_delete(rig, fifo):
    first = fifo.send("same", "g")
    [message] = fifo.receive()
    assert message["Attributes"]["MessageDeduplicationId"] == hashlib.sha256(b"same").hexdigest()
    fifo.delete(message["ReceiptHandle"])
    rig.advance(299)
    again = fifo.send("same", "g", MessageAttributes={"new": {"DataType": "String", "StringValue": "yes"}})
    assert (again["MessageId"], fifo.bodies()) == (first["MessageId"], [])
    rig.advance(1)
    fifo.send("same", "g")
    assert fifo.bodies() == ["same"]


def test_standard_queue_accepts_a_group_and_does_not_block_it(q):
    q.send("a", "tenant")
    q.send("b", "tenant")
    assert [q.receive()[0]["Attributes"]["MessageGroupId"], *q.bodies()] == ["tenant", "b"]


def test_missing_queue_has_the_old_error_code(rig, q):
    ending = " for this wsdl version." if rig.protocol == "query" else "."
    expected = (400, "AWS.SimpleQueueService.NonExistentQueue", f"The specified queue does not exist{ending}")
    assert refusal(rig.sqs.get_queue_url, QueueName="nope") == expected
    assert refusal(rig.sqs.send_message, QueueUrl=f"{q.url}x", MessageBody="x") == expected


def test_queue_urls_name_the_callers_own_endpoint(rig, q):
    other = rig.open("worker-2")
    sqs = rig.client("sqs", other)
    urls = [sqs.get_queue_url(QueueName="jobs")["QueueUrl"], *sqs.list_queues()["QueueUrls"]]
    assert urls == [f"{other.url}/{rig.account.id}/jobs"] * 2


def test_bodies_and_attributes_arrive_whole_with_the_digests_that_the_backend_gives(rig, q):
    body = "<a href=\"x\">&amp;</a>\r\n+%20 é 🙂 'quoted'"
    attributes = {
        "text": {"DataType": "String", "StringValue": "é & <b>"},
        "n.count": {"DataType": "Number.int", "StringValue": "7"},
        "raw": {"DataType": "Binary", "BinaryValue": b"\0\xff"},
    }
    sent = q.send(body, MessageAttributes=attributes)
    [message] = q.receive(MessageAttributeNames=["All"], VisibilityTimeout=0)
    assert (message["Body"], message["MessageAttributes"]) == (body, attributes)
    rig.advance(0)
    assert q.receive(MessageAttributeNames=["n.*"])[0]["MessageAttributes"].keys() == {"n.count"}

    direct = rig.backend_client("sqs")
    url = direct.create_queue(QueueName="direct")["QueueUrl"]
    theirs = direct.send_message(QueueUrl=url, MessageBody=body, MessageAttributes=attributes)
    assert message["MD5OfMessageAttributes"] == sent["MD5OfMessageAttributes"] == theirs["MD5OfMessageAttributes"]
    assert message["MD5OfBody"] == theirs["MD5OfMessageBody"]


def test_queue_settings_and_tags_can_be_changed(rig, q):
    q.set_queue_attributes(Attributes={"VisibilityTimeout": "5"})
    q.tag_queue(Tags={"team": "probes", "old": "1"})
    q.untag_queue(TagKeys=["old"])
    assert (q.attribute("VisibilityTimeout"), q.list_queue_tags()["Tags"]) == ("5", {"team": "probes"})
    assert refusal(Q, rig, VisibilityTimeout=6)[1] == "QueueAlreadyExists"
    q.delete_queue()
    assert "QueueUrls" not in rig.sqs.list_queues()
