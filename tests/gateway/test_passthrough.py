"""Other services go through to the backend, and writes there are evidence."""

import gzip
import http.client
import io
import json
from unittest.mock import patch
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from boto3.s3.transfer import TransferConfig
from botocore.exceptions import ClientError

from spotdrill.gateway.upstream import Reply
from spotdrill.history.events import Evidence, Wrote
from tests.support import wait_until

JOB, OTHER = "job-0000000a", "job-0000000b"


def evidence(rig):
    return [event.id for event in rig.events if isinstance(event, Evidence)]


def item(job, **more):
    return {"pk": {"S": job}} | {name: {"S": value} for name, value in more.items()}


@pytest.fixture
def writing_to(embedded, make_rig):
    return lambda **writes: make_rig(embedded, done={"writes": writes})


def test_each_scenario_has_its_own_bucket_of_one_name(engine, make_rig):
    first, second = (make_rig(engine).client("s3") for _ in range(2))
    for s3, body in ((first, b"one"), (second, b"two")):
        s3.create_bucket(Bucket="results")
        s3.put_object(Bucket="results", Key="a b/é", Body=body)
    first.copy_object(Bucket="results", Key="copy", CopySource="results/a b/é")
    assert first.get_object(Bucket="results", Key="copy")["Body"].read() == b"one"
    assert second.head_object(Bucket="results", Key="a b/é")["ContentLength"] == 3
    listing = second.list_objects_v2(Bucket="results")
    assert (listing["Name"], [it["Key"] for it in listing["Contents"]]) == ("results", ["a b/é"])


def test_object_of_40_mb_is_put_in_one_request(embedded, make_rig):
    s3 = make_rig(embedded).client("s3")
    s3.create_bucket(Bucket="uploads")
    s3.put_object(Bucket="uploads", Key="big", Body=bytes(40_000_000))
    assert s3.head_object(Bucket="uploads", Key="big")["ContentLength"] == 40_000_000


def test_s3_write_counts_once_and_only_when_it_succeeds(writing_to):
    rig = writing_to(s3="results")
    s3 = rig.client("s3")
    with pytest.raises(ClientError):
        s3.put_object(Bucket="results", Key=JOB, Body=b"no bucket yet")
    for bucket in ("results", "claims"):
        s3.create_bucket(Bucket=bucket)
    s3.put_object(Bucket="claims", Key=JOB)
    assert evidence(rig) == []
    s3.put_object(Bucket="results", Key=JOB, Body=JOB.encode())
    s3.get_object(Bucket="results", Key=JOB)
    assert evidence(rig) == [JOB]


def test_multipart_upload_counts_when_it_is_complete(writing_to):
    rig = writing_to(s3="results")
    s3 = rig.client("s3")
    s3.create_bucket(Bucket="results")
    unfinished = s3.create_multipart_upload(Bucket="results", Key=OTHER)["UploadId"]
    s3.upload_part(Bucket="results", Key=OTHER, UploadId=unfinished, PartNumber=1, Body=OTHER.encode())
    s3.upload_fileobj(io.BytesIO(JOB.encode()), "results", "key", Config=TransferConfig(multipart_threshold=1))
    assert evidence(rig) == [JOB]


def test_results_table_is_made_with_the_key_that_the_worker_uses(writing_to):
    rig = writing_to(dynamodb="results")
    dynamodb = rig.client("dynamodb")
    dynamodb.put_item(TableName="results", Item={"note": {"S": "first"}} | item(JOB))
    assert dynamodb.get_item(TableName="results", Key=item(JOB))["Item"]["note"] == {"S": "first"}
    with pytest.raises(ClientError, match="ConditionalCheckFailed"):
        dynamodb.put_item(TableName="results", Item=item(JOB), ConditionExpression="attribute_not_exists(pk)")
    dynamodb.batch_write_item(
        RequestItems={"results": [{"PutRequest": {"Item": item(OTHER)}}, {"DeleteRequest": {"Key": item(JOB)}}]}
    )
    assert evidence(rig) == [JOB, OTHER]


def outcomes(rig):
    return {id: event.outcome for event in rig.events if isinstance(event, Wrote) for id in event.ids}


def test_each_statement_of_a_batch_counts_only_if_it_succeeded(writing_to):
    rig = writing_to(dynamodb="results")
    dynamodb, third = rig.client("dynamodb"), "job-0000000c"

    def statement(text, *values):
        return {"Statement": text, "Parameters": [{"S": value} for value in values]}

    insert = "INSERT INTO \"results\" VALUE {'note': ?, 'pk': ?}"
    dynamodb.batch_execute_statement(Statements=[statement(insert, "first", JOB)])
    dynamodb.put_item(TableName="results", Item=item("taken"))
    batch = [statement(insert, OTHER, "taken"), statement("UPDATE results SET note = ? WHERE pk = ?", third, "taken")]
    responses = dynamodb.batch_execute_statement(Statements=batch)["Responses"]
    assert ["Error" in response for response in responses] == [True, False]
    dynamodb.batch_execute_statement(Statements=[statement("SELECT * FROM results WHERE pk = ?", JOB)])
    assert (evidence(rig), outcomes(rig)[OTHER]) == ([JOB, third], "rejected")


def answering(rig, body):
    """For what AWS answers under load, and no backend does."""

    real = rig.gateway.upstream.forward

    async def forward(service, *request):
        return await real(service, *request) if service == "sqs" else Reply(200, {}, body.encode())

    return patch.object(rig.gateway.upstream, "forward", forward)


def test_unprocessed_item_is_no_evidence(writing_to):
    rig, puts = writing_to(dynamodb="results"), [{"PutRequest": {"Item": item(job)}} for job in (JOB, OTHER)]
    with answering(rig, json.dumps({"UnprocessedItems": {"results": puts[:1]}})):
        rig.client("dynamodb").batch_write_item(RequestItems={"results": puts})
    assert (evidence(rig), outcomes(rig)[JOB]) == ([OTHER], "rejected")


def test_failed_entry_of_a_publish_is_no_evidence(writing_to):
    rig, entries = writing_to(sns="results"), [{"Id": "a", "Message": JOB}, {"Id": "b", "Message": OTHER}]
    result = "<Failed><member><Id>a</Id></member></Failed><Successful><member><Id>b</Id></member></Successful>"
    with answering(rig, f"<R><PublishBatchResult>{result}</PublishBatchResult></R>"):
        rig.client("sns").publish_batch(TopicArn=rig.account.arn("sns", "results"), PublishBatchRequestEntries=entries)
    assert (evidence(rig), outcomes(rig)[JOB]) == ([OTHER], "rejected")


def test_compressed_attribute_and_compressed_post_are_evidence(writing_to):
    packed = gzip.compress(f"{JOB} {list(range(200))}".encode())
    assert JOB.encode() not in packed
    table, path = writing_to(dynamodb="results"), writing_to(http="results")
    table.client("dynamodb").put_item(TableName="results", Item=item("key") | {"data": {"B": packed}})
    assert request(path, "POST", "/results", packed, Content_Encoding="gzip") == 200
    assert evidence(table) == evidence(path) == [JOB]


def test_match_tells_a_result_from_a_claim(writing_to):
    rig = writing_to(dynamodb="results", match="finished")
    dynamodb = rig.client("dynamodb")
    dynamodb.put_item(TableName="results", Item=item(JOB, state="started"))
    assert evidence(rig) == []
    dynamodb.transact_write_items(
        TransactItems=[{"Put": {"TableName": "results", "Item": item(JOB, state="finished")}}]
    )
    assert evidence(rig) == [JOB]


def test_a_copy_to_the_jobs_queue_is_no_result(embedded, make_rig):
    rig = make_rig(embedded, queues={"jobs": {"name": "jobs"}}, done={"writes": {"sqs": "results"}})
    for name, job in (("jobs", OTHER), ("results", JOB)):
        rig.sqs.send_message(QueueUrl=rig.sqs.get_queue_url(QueueName=name)["QueueUrl"], MessageBody=job)
    assert evidence(rig) == [JOB]


def test_sns_publish_is_evidence_and_reaches_a_subscribed_queue(writing_to):
    rig = writing_to(sns="results")
    sns, url = rig.client("sns"), rig.sqs.create_queue(QueueName="fan-out")["QueueUrl"]
    topic = sns.create_topic(Name="results")["TopicArn"]
    queue_arn = rig.account.arn("sqs", "fan-out")
    allow = {"Effect": "Allow", "Principal": "*", "Action": "sqs:SendMessage", "Resource": queue_arn}
    rig.sqs.set_queue_attributes(QueueUrl=url, Attributes={"Policy": json.dumps({"Statement": [allow]})})
    sns.subscribe(TopicArn=topic, Protocol="sqs", Endpoint=queue_arn)
    sns.publish(TopicArn=topic, Message=JOB)
    [message] = wait_until(lambda: rig.sync() or rig.sqs.receive_message(QueueUrl=url).get("Messages"), 10)
    assert (json.loads(message["Body"])["Message"], evidence(rig)) == (JOB, [JOB])


def request(rig, method, path, body=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", rig.caller.port)
    connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
    status = connection.getresponse().status
    connection.close()
    return status


def test_http_results_count_for_writes_alone(writing_to):
    rig = writing_to(http="results")
    assert [request(rig, "GET", f"/results/{OTHER}"), request(rig, "POST", "/results", JOB)] == [200, 200]
    assert request(rig, "POST", "/elsewhere", OTHER) == 404
    assert evidence(rig) == [JOB]


def test_a_web_page_is_refused(writing_to):
    rig = writing_to(http="results")
    assert request(rig, "POST", "/results", JOB, Origin="http://localhost:3000") == 403
    assert request(rig, "GET", "/?Action=ListQueues", Sec_Fetch_Site="cross-site") == 403
    backend = rig.engine.run(rig.engine.backend.url())
    with pytest.raises(HTTPError, match="403"):
        urlopen(Request(f"{backend}/", headers={"Origin": "http://localhost:3000"}))
    assert evidence(rig) == []


@pytest.mark.parametrize("body", ["{", "[]", '{"QueueUrl": 7}', '{"QueueUrl": "jobs", "MessageBody": 7}', "[" * 9999])
def test_malformed_request_is_the_callers_error(embedded, make_rig, body):
    rig = make_rig(embedded, queues={"jobs": {"name": "jobs"}})
    assert request(rig, "POST", "/", body, X_Amz_Target="AmazonSQS.SendMessage") == 400
