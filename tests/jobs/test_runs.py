import re
import sys

import pytest
import yaml

from tests.run.workers import PRELUDE, run_steps, write_testbed

AWS = """
def aws(service, method, path, body=None, **headers):
    headers["Authorization"] = f"AWS4-HMAC-SHA256 Credential=x/20200101/us-east-1/{service}/aws4_request"
    request = urllib.request.Request(os.environ["AWS_ENDPOINT_URL"] + path, body, headers, method=method)
    return urllib.request.urlopen(request).read()

def dynamodb(action, **params):
    headers = {"X-Amz-Target": f"DynamoDB_20120810.{action}", "Content-Type": "application/x-amz-json-1.0"}
    return json.loads(aws("dynamodb", "POST", "/", json.dumps(params).encode(), **headers))
"""
THUMBNAILS = """
def act(message):
    row = dynamodb("GetItem", TableName="images", Key={"id": {"N": json.dumps(job(message))}})["Item"]
    assert aws("s3", "GET", "/uploads/" + row["key"]["S"]) == bytes(range(256))
    if b"<Key>" not in aws("s3", "GET", f"/thumbnails?prefix={job(message)}"):
        aws("s3", "PUT", f"/thumbnails/{job(message)}", b"", **{"Content-Type": "image/png"})
        dynamodb("PutItem", TableName="images", Item=row | {"status": {"S": "ready"}})
    delete(message)
serve(act)
"""
PRODUCER = """
for id in {ids}:
    print("created", id, "as", sqs("SendMessage", MessageBody=json.dumps({{"id": id}}))["MessageId"])
open("runs", "a").write("run ")
"""


def test_job_has_its_row_and_object_and_is_lost_with_one_of_two_writes(spotdrill):
    (spotdrill.folder / "sample.png").write_bytes(bytes(range(256)))
    jobs = {
        "count": 2,
        "id": "integer",
        "rows": {"images": {"id": "${job.id}", "key": "${job.id}.png", "status": "new"}},
        "objects": {"uploads/${job.id}.png": {"file": "sample.png"}},
    }
    done = {"all": [{"writes": {"s3": "thumbnails"}}, {"writes": {"dynamodb": "images", "match": "ready"}}]}
    write_testbed(spotdrill, AWS + THUMBNAILS, jobs=jobs, done=done)
    outcome = run_steps(spotdrill, {"at": "written", "do": "kill"})
    assert outcome.findings("fail") == {("lost", "stale-claim")}
    assert "it lacks a write to images that matches `ready`" in outcome.output


def test_message_id_alone_names_a_job(spotdrill):
    write_testbed(spotdrill, "serve(lambda message: (print('stored', message['MessageId']), delete(message)))")
    assert spotdrill("run", "clean").scenario("clean")["jobs_done"] == 2


@pytest.mark.parametrize(
    ("settings", "ids", "runs"),
    [
        ({"id": {"printed": r"created (\S+)"}, "send": "${python} send.py"}, "['ord_' + os.urandom(4).hex()]", 3),
        ({"id": {"printed": r"created (\S+)"}, "send": "${python} send.py ${job.count}"}, "range(int(sys.argv[1]))", 1),
        ({"id": "uuid", "send": "${python} send.py ${job.ids}"}, "reversed(sys.argv[1:])", 1),
    ],
)
def test_producer_may_make_the_ids_and_may_send_all_jobs_at_once(spotdrill, settings, ids, runs):
    spotdrill.write("send.py", PRELUDE + PRODUCER.format(ids=ids))
    write_testbed(spotdrill, jobs={"count": 3, **settings})
    outcome = spotdrill("run", "clean")
    assert (outcome.status, outcome.scenario("clean")["jobs_done"]) == (0, 3)
    assert [event["id"] for event in outcome.events("clean", "evidence")] == [
        event["job"] for event in outcome.events("clean", "job-sent")
    ]
    assert len((spotdrill.folder / "runs").read_text().split()) == runs


def test_before_may_print_the_id_and_gets_the_workers_variables(spotdrill):
    jobs = {"count": 1, "id": {"printed": r"row (\w+)"}, "before": ["sh", "-c", "echo row ${PREFIX}${job.number} >&2"]}
    write_testbed(spotdrill, worker={"env": {"PREFIX": "order"}}, jobs=jobs)
    outcome = spotdrill("run", "clean")
    assert (outcome.status, outcome.events("clean", "evidence")[0]["id"]) == (0, "order1")


@pytest.mark.parametrize(
    ("jobs", "said"),
    [
        (
            {"before": ["sh", "-c", "echo no such table >&2; exit 4"]},
            "`jobs.before` exited with status 4.\n  no such table",
        ),
        ({"id": {"printed": "row (.+)"}, "before": "echo made 7"}, "found 0 ids"),
        ({"id": {"printed": "row (.+)"}, "before": "echo row 7"}, "the id 7 for two jobs"),
    ],
)
def test_job_that_cannot_be_made_is_inconclusive(spotdrill, jobs, said):
    write_testbed(spotdrill, jobs=jobs)
    outcome = spotdrill("run", "clean")
    assert (outcome.status, said in outcome.output) == (3, True)


def test_line_that_a_rule_forbids_fails(spotdrill):
    code = """
    def act(message):
        time.sleep(1)
        print("marked as failed" if stopping else "stored", job(message))
        set_visibility(message, 0) if stopping else delete(message)
    serve(act)
    """
    write_testbed(spotdrill, code, expect={"never": {"log": "marked as failed"}})
    outcome = spotdrill("run", "clean", "interrupt-working")
    assert outcome.verdicts == {"clean": "pass", "interrupt-working": "fail"}
    assert outcome.findings("fail") == {("forbidden", "shutdown-taken-for-failure")}


STORES = """
def act(message):
    import uuid
    uuid.UUID(job(message))
    aws("s3", "PUT", f"/receipts/{job(message)}", b"", **{"Content-Type": "text/plain"})
    key = {"pk": {"S": job(message)}, "at": {"N": "1"}}
    dynamodb("UpdateItem", TableName="orders", Key=key, UpdateExpression="REMOVE due")
    handle(message)
"""


def test_host_with_no_stub_stops_the_run_with_the_line_to_add(spotdrill):
    code = """
    def act(message):
        try:
            urllib.request.urlopen("https://api.payments.example/v1/charges", b"{}")
        except OSError:
            set_visibility(message, 0)
    serve(act)
    """
    write_testbed(spotdrill, code, queue={"visibility_timeout": 90})
    outcome = spotdrill("run", "clean")
    assert (outcome.status, "stubs: {payments: {host: api.payments.example" in outcome.output) == (3, True)
    assert len(outcome.events("clean", "received")) < 8


def test_event_of_an_upload_names_the_jobs_own_object(spotdrill):
    code = """
def act(message):
    key = json.loads(message["Body"])["Records"][0]["s3"]["object"]["key"]
    print(aws("s3", "GET", f"/uploads/{key}").decode(), key)
    delete(message)
serve(act)
"""
    jobs = {"count": 1, "envelope": {"s3": "uploads"}, "objects": {"uploads/in/${job.id}.txt": "stored"}}
    write_testbed(spotdrill, AWS + code, jobs=jobs)
    assert spotdrill("run", "clean").status == 0


def test_init_writes_all_that_the_worker_turns_out_to_need(spotdrill):
    spotdrill.write("worker.py", PRELUDE + AWS + STORES + "serve(act)")
    outcome = spotdrill("init", "--", sys.executable, "worker.py")
    written = yaml.safe_load((spotdrill.folder / "spotdrill.yaml").read_text())
    table = {"key": "pk", "sort_key": "at", "sort_key_type": "N"}
    assert (written["jobs"], written["resources"]) == (
        {"id": "uuid"},
        {"buckets": ["receipts"], "tables": {"orders": table}},
    )
    assert re.search(r"done: \{log: '\^stored '\}", outcome.output)
