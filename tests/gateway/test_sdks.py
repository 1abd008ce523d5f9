"""How real SDKs find their endpoint and speak to it. Celery and Go are among the cases in `tests/cases`."""

import urllib.error
import urllib.request

import pytest

from tests.cases.prepare import HERE, Unavailable, prepare
from tests.run.workers import write_testbed
from tests.support import WORKERS, require

NOWHERE = "http://127.0.0.1:9"
# Each asks the gateway for the queue's URL, and then sends to whatever host that names.
NODE_CLIENTS = {
    "v3-reads-the-variable": "new (require('@aws-sdk/client-sqs').SQS)()",
    "v2-is-given-the-endpoint": "promising(new (require('aws-sdk/clients/sqs'))({endpoint: process.env.ENDPOINT}))",
}
NODE_WORKER = """
const promising = client => new Proxy({}, {get: (_, name) => params => client[name](params).promise()});
(async sqs => {
  const {QueueUrl} = await sqs.getQueueUrl({QueueName: 'jobs'});
  if (new URL(QueueUrl).origin !== process.env.ENDPOINT) throw new Error(`${QueueUrl} leads elsewhere`);
  for (;;) {
    for (const {Body, ReceiptHandle} of (await sqs.receiveMessage({QueueUrl, WaitTimeSeconds: 5})).Messages ?? []) {
      console.log('stored', JSON.parse(Body).id);
      await sqs.deleteMessage({QueueUrl, ReceiptHandle});
    }
  }
})(%s);
"""


@pytest.mark.parametrize(
    "env", [{"AWS_ENDPOINT_URL_SQS": NOWHERE}, {"AWS_ENDPOINT_URL": NOWHERE}], ids=lambda env: next(iter(env))
)
def test_variable_that_would_beat_the_testbeds_endpoint_does_not(spotdrill, env):
    write_testbed(spotdrill, worker={"command": ["${python}", str(WORKERS / "minimal/worker.py")], "env": env})
    assert spotdrill("run", "clean").status == 0


def test_variable_that_turns_endpoints_off_never_reaches_a_task(spotdrill):
    code = 'assert "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS" not in os.environ\nserve()'
    write_testbed(spotdrill, code, worker={"env": {"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "true"}})
    assert spotdrill("run", "clean").status == 0


@pytest.mark.parametrize("client", NODE_CLIENTS)
def test_javascript_sdk_sends_to_the_queue_urls_host_and_so_stays_in_the_testbed(spotdrill, client):
    try:
        case, _ = prepare(HERE / "node/consumer-wait")
    except Unavailable as missing:
        require(False, str(missing))
    spotdrill.write("worker.js", NODE_WORKER % NODE_CLIENTS[client])
    env = {"NODE_PATH": str(case.parent / "node_modules"), "ENDPOINT": "${endpoint}"}
    write_testbed(spotdrill, worker={"command": "node worker.js", "env": env})
    assert spotdrill("run", "kill-deleting").status == 0


def test_each_services_own_protocol_reaches_it(spotdrill):
    code = """
    import boto3
    assert boto3.client("ecs").list_clusters()["clusterArns"]
    boto3.client("cloudwatch").put_metric_data(Namespace="N", MetricData=[{"MetricName": "M", "Value": 1}])
    assert boto3.client("events").put_events(Entries=[{"Source": "s", "DetailType": "t", "Detail": "{}"}])["Entries"]
    assert boto3.client("sns").create_topic(Name="t")["TopicArn"].endswith(":t")
    assert boto3.client("scheduler").list_schedules()["Schedules"] == []
    serve()
    """
    write_testbed(spotdrill, code)
    assert spotdrill("run", "clean").status == 0


def test_cbor_for_a_service_without_it_is_refused_by_name(embedded, make_rig):
    rig = make_rig(embedded)
    rig.gateway.serve("ecs", lambda action, params: {})
    headers = {"smithy-protocol": "rpc-v2-cbor", "Authorization": "Credential=x/0/us-east-1/ecs/aws4_request"}
    url = f"{rig.caller.url}/service/AmazonEC2ContainerServiceV20141113/operation/ListTasks"
    with pytest.raises(urllib.error.HTTPError) as refusal:
        urllib.request.urlopen(urllib.request.Request(url, b"\xa0", headers))
    assert (refusal.value.status, b"CBOR for CloudWatch alone" in refusal.value.read()) == (400, True)
