"""One entry of a batch fails as each service reports it, read by boto3."""

import json

from tests.run.workers import run_steps, write_testbed

CALLS = """
import boto3
db, sns, bus = (boto3.client(name) for name in ("dynamodb", "sns", "events"))
topic = sns.create_topic(Name="news")["TopicArn"]
keys = [{"id": {"S": name}} for name in "ab"]

def act(message):
    wrote = db.batch_write_item(RequestItems={"rows": [{"PutRequest": {"Item": key}} for key in keys]})
    stored = db.scan(TableName="rows")["Items"]
    read = db.batch_get_item(RequestItems={"rows": {"Keys": keys}})
    entries = [{"Id": name, "Message": name} for name in "ab"]
    sent = sns.publish_batch(TopicArn=topic, PublishBatchRequestEntries=entries)
    put = bus.put_events(Entries=[{"Source": "a", "DetailType": "b", "Detail": "{}"}])
    print(json.dumps({
        "unwritten": wrote["UnprocessedItems"], "stored": stored, "unread": read["UnprocessedKeys"],
        "read": read["Responses"], "sent": [[entry["Id"] for entry in sent[key]] for key in ("Successful", "Failed")],
        "put": [put["FailedEntryCount"], put["Entries"][0]["ErrorCode"]],
    }))
    handle(message, 0)
serve(act)
"""


def test_each_service_reports_its_failed_entry(spotdrill):
    write_testbed(spotdrill, CALLS, jobs={"count": 1}, resources={"tables": {"rows": "id"}})
    calls = ("dynamodb:BatchWriteItem", "dynamodb:BatchGetItem/rows", "sns:PublishBatch", "events")
    outcome = run_steps(spotdrill, *({"do": {"call-error": {"call": call, "kind": "partial"}}} for call in calls))
    first, second = ({"id": {"S": name}} for name in "ab")
    assert json.loads((outcome.out / "steps/logs/worker-1.log").read_text().splitlines()[0]) == {
        "unwritten": {"rows": [{"PutRequest": {"Item": first}}]},
        "stored": [second],
        "unread": {"rows": {"Keys": [first]}},
        "read": {"rows": [second]},
        "sent": [["a"], ["b"]],
        "put": [1, "InternalFailure"],
    }
