"""S3 through the gateway: presigned requests, the user's own names, and objects as evidence."""

import gzip
import http.client
import json
import random
from urllib.parse import urlsplit

import pytest

from spotdrill.history.events import Evidence
from tests.support import wait_until

JOB = "job-0000000a"
PACKED = gzip.compress(json.dumps({"id": JOB, "rows": list(range(200))}).encode())
LONG_NAME = "results-" + "x" * 55
SIGNATURES = pytest.mark.parametrize("signature", ["s3", "s3v4"])


@pytest.fixture
def rig(engine, make_rig):
    rig = make_rig(engine, done={"writes": {"s3": "results"}})
    rig.client("s3").create_bucket(Bucket="results")
    return rig


def evidence(rig):
    return [event.id for event in rig.events if isinstance(event, Evidence)]


def fetch(rig, method, url, body=None, headers=None):
    connection = http.client.HTTPConnection("127.0.0.1", rig.caller.port)
    connection.request(method, urlsplit(url)._replace(scheme="", netloc="").geturl(), body, headers or {})
    reply = connection.getresponse()
    answer = reply.status, reply.read()
    connection.close()
    return answer


def post(rig, presigned, content):
    parts = [(f'name="{name}"', value.encode()) for name, value in presigned["fields"].items()]
    parts.append(('name="file"; filename="out.gz"', content))
    head = b"--edge\r\nContent-Disposition: form-data; %b\r\n\r\n%b\r\n"
    form = b"".join(head % (label.encode(), value) for label, value in parts) + b"--edge--\r\n"
    return fetch(rig, "POST", presigned["url"], form, {"Content-Type": "multipart/form-data; boundary=edge"})


@SIGNATURES
def test_presigned_urls_put_get_and_delete(rig, signature):
    s3, where = rig.client("s3", signature_version=signature), {"Bucket": "results", "Key": "a b/é+"}
    content = f"{JOB}&Action=looks like SQS".encode()
    assert fetch(rig, "PUT", s3.generate_presigned_url("put_object", where), content)[0] == 200
    url = s3.generate_presigned_url("get_object", where | {"ResponseContentType": "text/csv"})
    assert (fetch(rig, "GET", url), evidence(rig)) == ((200, content), [JOB])
    assert fetch(rig, "DELETE", s3.generate_presigned_url("delete_object", where))[0] == 204
    assert fetch(rig, "GET", url)[0] == 404


@SIGNATURES
def test_presigned_post_stores_its_file_and_is_evidence(rig, signature):
    s3 = rig.client("s3", signature_version=signature)
    assert post(rig, s3.generate_presigned_post("results", "in/${filename}"), PACKED)[0] == 204
    assert (s3.get_object(Bucket="results", Key="in/out.gz")["Body"].read(), evidence(rig)) == (PACKED, [JOB])
    status, body = post(rig, s3.generate_presigned_post("results", "k", {"success_action_status": "201"}), b"x")
    assert (status, b"<Bucket>results</Bucket>" in body, rig.account.id.encode() in body) == (201, True, False)


@SIGNATURES
def test_expired_url_or_form_is_refused(rig, signature):
    s3 = rig.client("s3", signature_version=signature)
    url = s3.generate_presigned_url("put_object", {"Bucket": "results", "Key": JOB}, ExpiresIn=-5)
    form = s3.generate_presigned_post("results", JOB, ExpiresIn=-5)
    for status, body in (fetch(rig, "PUT", url, b"x"), post(rig, form, b"x")):
        assert (status, b"expired" in body) == (403, True)
    assert (evidence(rig), s3.list_objects_v2(Bucket="results")["KeyCount"]) == ([], 0)


def test_bucket_may_be_named_as_a_path_of_the_gateways(rig):
    rig.gateway.route("/api/", lambda *_: (404, {}))
    s3 = rig.client("s3")
    s3.create_bucket(Bucket="api")
    s3.put_object(Bucket="api", Key="k", Body=b"content")
    assert fetch(rig, "GET", s3.generate_presigned_url("get_object", {"Bucket": "api", "Key": "k"})) == (
        200,
        b"content",
    )


@pytest.mark.parametrize("name", ["bills", "{}-results", "bills-{}-eu", LONG_NAME])
def test_replies_give_back_the_users_own_names(rig, name):
    s3, account = rig.client("s3"), rig.account.id
    bucket, key = name.format(account), f"{account}-bills/{account}-march.csv"
    s3.create_bucket(Bucket=bucket)
    s3.put_object(Bucket=bucket, Key=key, Body=f"<Name>{account}-results</Name>".encode())
    listing = s3.list_objects_v2(Bucket=bucket)
    assert (listing["Name"], [found["Key"] for found in listing["Contents"]]) == (bucket, [key])
    assert s3.list_objects_v2(Bucket=bucket, Delimiter="/")["CommonPrefixes"] == [{"Prefix": f"{account}-bills/"}]
    assert s3.get_object(Bucket=bucket, Key=key)["Body"].read() == f"<Name>{account}-results</Name>".encode()
    assert {found["Name"] for found in s3.list_buckets()["Buckets"]} == {bucket, "results"}
    assert s3.list_objects_v2(Bucket="results")["KeyCount"] == 0
    upload = s3.create_multipart_upload(Bucket=bucket, Key=key)
    parts = s3.list_parts(Bucket=bucket, Key=key, UploadId=upload["UploadId"])
    assert (upload["Bucket"], upload["Key"]) == (parts["Bucket"], parts["Key"]) == (bucket, key)
    deleted = s3.delete_objects(Bucket=bucket, Delete={"Objects": [{"Key": key}]})["Deleted"]
    assert [found["Key"] for found in deleted] == [key]


@pytest.mark.parametrize(
    ("engine", "bucket", "by_topic"),
    [
        ("embedded", "results", False),
        ("embedded", LONG_NAME, True),
        pytest.param("localstack", LONG_NAME, False, marks=pytest.mark.docker),
    ],
    indirect=["engine"],
)
def test_notification_names_the_users_bucket_and_key(rig, bucket, by_topic):
    s3, key, bodies = rig.client("s3"), f"{rig.account.id}-results", []
    url, arn = rig.sqs.create_queue(QueueName="events")["QueueUrl"], rig.account.arn("sqs", "events")
    kind = "Topic" if by_topic else "Queue"
    if by_topic:
        sns, queue = rig.client("sns"), arn
        arn = sns.create_topic(Name="events")["TopicArn"]
        sns.subscribe(TopicArn=arn, Protocol="sqs", Endpoint=queue)
    s3.create_bucket(Bucket=bucket)
    targets = {f"{kind}Configurations": [{f"{kind}Arn": arn, "Events": ["s3:ObjectCreated:*"]}]}
    s3.put_bucket_notification_configuration(Bucket=bucket, NotificationConfiguration=targets)
    s3.put_object(Bucket=bucket, Key=key)

    def has_both():
        rig.sync()
        for message in rig.sqs.receive_message(QueueUrl=url).get("Messages", ()):
            bodies.append(json.loads(json.loads(message["Body"])["Message"] if by_topic else message["Body"]))
        return len(bodies) == 2

    wait_until(has_both, 20)
    test_event, event = sorted(bodies, key=lambda body: "Records" in body)
    named = event["Records"][0]["s3"]
    assert (test_event["Bucket"], named["object"]["key"]) == (bucket, key)
    assert (named["bucket"]["name"], named["bucket"]["arn"]) == (bucket, f"arn:aws:s3:::{bucket}")


@pytest.mark.parametrize("labels", [{}, {"ContentEncoding": "gzip"}])
def test_compressed_object_is_evidence_and_is_stored_as_sent(rig, labels):
    s3 = rig.client("s3")
    s3.put_object(Bucket="results", Key="cut-short", Body=PACKED[:-9], **labels)
    assert evidence(rig) == []
    s3.put_object(Bucket="results", Key="whole", Body=PACKED, **labels)
    assert (evidence(rig), s3.get_object(Bucket="results", Key="whole")["Body"].read()) == ([JOB], PACKED)


def test_streamed_object_is_read_across_its_frames(rig):
    frames = b"".join(b"%x;chunk-signature=0\r\n%b\r\n" % (len(part), part) for part in (PACKED[:20], PACKED[20:], b""))
    headers = {
        "Authorization": "AWS4-HMAC-SHA256 Credential=x/1/us-east-1/s3/aws4_request",
        "X-Amz-Content-SHA256": "STREAMING-AWS4-HMAC-SHA256-PAYLOAD",
        "X-Amz-Decoded-Content-Length": str(len(PACKED)),
        "Content-Encoding": "aws-chunked",
    }
    assert (fetch(rig, "PUT", "/results/key", frames, headers)[0], evidence(rig)) == (200, [JOB])


def test_compressed_upload_counts_by_the_parts_that_complete_it_even_after_a_refusal(rig):
    s3, where = rig.client("s3"), {"Bucket": "results", "Key": "key"}
    size = 5 << 20  # the least that a part may be
    packed = gzip.compress(random.Random(0).randbytes(size + 100_000) + JOB.encode() * 50, 1)
    where["UploadId"] = s3.create_multipart_upload(**where)["UploadId"]
    bodies = {3: b"job-0000000b", 2: packed[size:], 1: packed[:size]}
    tags = {number: s3.upload_part(**where, PartNumber=number, Body=body)["ETag"] for number, body in bodies.items()}
    with pytest.raises(s3.exceptions.ClientError, match="InvalidPart"):
        s3.complete_multipart_upload(**where, MultipartUpload={"Parts": [{"PartNumber": 4, "ETag": "none"}]})
    parts = [{"PartNumber": number, "ETag": tags[number]} for number in (1, 2)]
    s3.complete_multipart_upload(**where, MultipartUpload={"Parts": parts})
    assert evidence(rig) == [JOB]
