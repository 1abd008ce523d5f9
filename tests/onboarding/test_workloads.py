"""Each worker here prints `stored` only if it got what AWS would have given it."""

import json
import textwrap

import pytest

from spotdrill.load.samples import sample_bodies

LOOP = """\
import json, os, urllib.parse, boto3
sqs, urls = boto3.client("sqs"), [os.environ["QUEUE_URL"]]
{before}
while True:
    for url in urls:
        reply = sqs.receive_message(QueueUrl=url, WaitTimeSeconds=1, MessageAttributeNames=["All"])
        for message in reply.get("Messages", []):
            body = json.loads(message["Body"])
{handle}
            sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])
"""


def run(spotdrill, handle, before="", **testbed):
    spotdrill.write(
        "worker.py",
        LOOP.format(before=textwrap.dedent(before), handle=textwrap.indent(textwrap.dedent(handle), " " * 12)),
    )
    spotdrill.write(
        "spotdrill.yaml", {"worker": {"command": "${python} worker.py"}, "done": {"log": "^stored "}, **testbed}
    )
    return spotdrill("run", "clean")


def stored(outcome):
    lines = (outcome.out / "clean/logs/worker-1.log").read_text().splitlines()
    return [line.partition("stored ")[2].split()[1:] for line in lines if "stored " in line]


def test_samples_and_attributes_over_queues_that_the_worker_lists(spotdrill):
    spotdrill.write(
        "real.jsonl", '{"order": {"id": 1}, "note": "${endpoint}"}\r\n\r\n{"order": {"id": 2}, "note": "é"}\r\n'
    )
    attributes = {"tries": 3, "trace": "t-${job.id}", "blob": {"value": "raw", "type": "Binary"}}
    jobs = {
        "count": 2,
        "queues": ["high", "low"],
        "samples": "real.jsonl",
        "id_field": "order.id",
        "attributes": attributes,
    }
    handle = """
        given = message["MessageAttributes"]
        assert given["tries"] == {"DataType": "Number", "StringValue": "3"} and given["blob"]["BinaryValue"] == b"raw"
        assert given["trace"]["StringValue"] == "t-" + body["order"]["id"]
        print("stored", body["order"]["id"], url.rpartition("/")[2], ascii(body["note"]))"""
    outcome = run(spotdrill, handle, 'urls = sqs.list_queues()["QueueUrls"]', queues={"high": {}, "low": {}}, jobs=jobs)
    assert outcome.status == 0
    assert stored(outcome) == [["high", "'${endpoint}'"], ["low", r"'\xe9'"]]


def test_a_queue_that_the_worker_neglects_fails_the_run(spotdrill):
    jobs = {"count": 2, "queues": ["high", "low"], "max_duration": 1}
    outcome = run(spotdrill, 'print("stored", body["id"])', queues={"high": {}, "low": {}}, jobs=jobs)
    assert (outcome.status, {kind for kind, _ in outcome.findings()}) == (1, {"unfinished"})


def test_a_worker_that_creates_its_own_queue(spotdrill):
    before = 'urls = [sqs.create_queue(QueueName="mine", Attributes={"VisibilityTimeout": "77"})["QueueUrl"]]'
    outcome = run(spotdrill, 'print("stored", body["id"])', before, queue={"name": "mine"})
    assert outcome.status == 0
    assert {round(it["until"] - it["t"]) for it in outcome.events("clean", "received")} == {77}


def test_an_upload_announced_through_a_topic_with_everything_that_must_exist(spotdrill):
    resources = {
        "tables": {"users": {"indexes": {"by-team": {"key": "team"}}, "items": [{"id": "u", "team": "red", "n": 0.5}]}},
        "objects": {"models/v1/weights.json": {"bias": 2}},
        "parameters": {"/app/queue": "${queue.url}"},
        "secrets": {"db": {"password": "sesame"}},
    }
    before = """
        s3 = boto3.client("s3")
        urls = [boto3.client("ssm").get_parameter(Name="/app/queue")["Parameter"]["Value"]]
        secret = boto3.client("secretsmanager").get_secret_value(SecretId="db")["SecretString"]
        assert json.loads(secret) == {"password": "sesame"}
        assert json.load(s3.get_object(Bucket="models", Key="v1/weights.json")["Body"]) == {"bias": 2}
        team = {"KeyConditionExpression": "team = :t", "ExpressionAttributeValues": {":t": {"S": "red"}}}
        (user,) = boto3.client("dynamodb").query(TableName="users", IndexName="by-team", **team)["Items"]
        assert user["n"] == {"N": "0.5"}"""
    handle = """
        assert body["TopicArn"].endswith(":uploaded")
        assert body["MessageAttributes"] == {"a": {"Type": "String", "Value": "b"}}
        event = json.loads(body["Message"])["Records"][0]["s3"]
        found = s3.get_object(Bucket=event["bucket"]["name"], Key=urllib.parse.unquote_plus(event["object"]["key"]))
        print("stored", json.load(found["Body"])["id"], event["object"]["key"].partition("/")[0])"""
    envelope = {"s3": "inbox", "sns": "uploaded", "key": "new café/${job.id}"}
    jobs = {"count": 2, "envelope": envelope, "attributes": {"a": "b"}}
    outcome = run(spotdrill, handle, before, resources=resources, jobs=jobs)
    assert outcome.status == 0
    assert stored(outcome) == [["new+caf%C3%A9"]] * 2


BODIES = [{"id": "a", "n": 1}, {"id": "b", "n": 2}]


@pytest.mark.parametrize(
    "saved",
    [
        "\n".join(map(json.dumps, BODIES)),
        json.dumps(BODIES, indent=2).encode("utf-8-sig"),
        json.dumps({"Messages": [{"MessageId": "m", "Body": json.dumps(it)} for it in BODIES]}),
    ],
    ids=["lines", "list", "receive-message"],
)
def test_each_form_of_samples(project, saved):
    project.write("samples", saved)
    testbed = project.load({"worker": {"command": "w"}, "jobs": {"samples": "samples", "id_field": "id"}})
    assert sample_bodies(testbed.jobs, testbed.folder) == ('{"id": "${job.id}", "n": 1}', '{"id": "${job.id}", "n": 2}')


@pytest.mark.parametrize(
    ("saved", "id_field", "said"),
    [
        ('{"id": "${job.id}"}\n{"id": 2}', None, "samples:2: does not hold ${job.id}"),
        ('{"id": 1}\n{"key": 2}', "id", "samples:2: is not JSON with the field `id`"),
        ('[\n{"id": 1},\n]', "id", "is not valid JSON"),
        ("\n", "id", "holds no message"),
    ],
)
def test_samples_that_could_not_be_followed_are_refused(project, saved, id_field, said):
    project.write("samples", saved)
    assert said in project.refusal({"worker": {"command": "w"}, "jobs": {"samples": "samples", "id_field": id_field}})


def test_a_body_written_as_a_mapping_keeps_its_items_a_list(project):
    jobs = project.load({"worker": {"command": "w"}, "jobs": {"items": 2, "body": {"all": "${job.items}"}}}).jobs
    assert jobs.body == '{"all": ${job.items}}'


def test_a_producer_that_fails_is_reported_once(spotdrill):
    outcome = run(spotdrill, "pass", jobs={"count": 6, "send": ["sh", "-c", "echo no broker; exit 7", "${job.id}"]})
    assert outcome.status == 3
    assert outcome.output.count("`jobs.send` exited with status 7") == 1
    assert "Traceback" not in outcome.output
