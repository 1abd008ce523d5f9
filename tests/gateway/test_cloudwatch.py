"""CloudWatch in each of its three protocols, compressed or not."""

import copy
import gzip
import http.client
from datetime import UTC, datetime, timedelta

import boto3
import botocore.session
import pytest
from botocore.exceptions import ClientError
from botocore.loaders import Loader

from spotdrill.automation.cloudwatch_api import CloudWatchApi
from tests.ecs.rig import Rig as Fleet
from tests.gateway.rig import NO_RETRIES

NOW = datetime.fromtimestamp(1_800_000_000, UTC)
SPAN = {"StartTime": NOW - timedelta(minutes=5), "EndTime": NOW + timedelta(minutes=1)}
METRIC = {"Namespace": "Ours", "MetricName": "M"}
ALARM = {"metric": {"namespace": "Ours", "name": "M"}, "comparison": ">", "threshold": 3}
# Puts a value of 7, with indefinite lengths and a half float.
PUT_IN_CBOR = b"\xbfiNamespacedOursjMetricData\x9f\xbfjMetricNameaMeValue\xf9\x47\x00\xff\xff\xff"


@pytest.fixture
def rig(embedded, make_rig):
    rig, fleet = make_rig(embedded), Fleet(alarms={"high": ALARM})
    rig.gateway.serve("monitoring", CloudWatchApi(fleet.monitoring, rig.account, fleet.clock))
    return rig


def client(rig, protocol):
    class OneProtocol(Loader):
        def load_service_model(self, service_name, type_name, api_version=None):
            model = copy.copy(super().load_service_model(service_name, type_name, api_version))
            if type_name == "service-2":
                model["metadata"] = model["metadata"] | {"protocol": protocol, "protocols": [protocol]}
            return model

    core = botocore.session.Session()
    core.register_component("data_loader", OneProtocol())
    return boto3.Session(botocore_session=core).client("cloudwatch", endpoint_url=rig.caller.url, config=NO_RETRIES)


def total(cloudwatch):
    points = cloudwatch.get_metric_statistics(**METRIC, **SPAN, Period=3600, Statistics=["Sum"])["Datapoints"]
    return sum(point["Sum"] for point in points)


def put(rig, body, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", rig.caller.port)
    headers |= {"Smithy-Protocol": "rpc-v2-cbor", "Authorization": "Credential=x/1/us-east-1/monitoring/aws4_request"}
    connection.request("POST", "/service/GraniteServiceVersion20100801/operation/PutMetricData", body, headers)
    reply = connection.getresponse()
    connection.close()
    return reply.status, reply.headers["Smithy-Protocol"]


@pytest.mark.parametrize(
    ("protocol", "content_type"),
    [("json", b"x-amz-json"), ("query", b"x-www-form"), ("smithy-rpc-v2-cbor", b"cbor")],
)
def test_every_action_and_error_in_each_protocol(rig, protocol, content_type):
    cloudwatch, sent = client(rig, protocol), []
    cloudwatch.meta.events.register("before-send", lambda request, **_: sent.append(request.headers))
    earlier = NOW - timedelta(minutes=2)
    cloudwatch.put_metric_data(
        Namespace="Ours", MetricData=[{"MetricName": "M", "Value": 1, "Timestamp": earlier}] * 500
    )
    assert (sent[0]["Content-Encoding"], content_type in sent[0]["Content-Type"]) == (b"gzip", True)
    assert total(cloudwatch) == 500
    query = {"Id": "m", "MetricStat": {"Metric": METRIC, "Period": 60, "Stat": "Sum"}}
    [series] = cloudwatch.get_metric_data(MetricDataQueries=[query], **SPAN)["MetricDataResults"]
    assert (series["Timestamps"], series["Values"]) == ([earlier], [500])
    assert [(alarm["AlarmName"], alarm["Threshold"]) for alarm in cloudwatch.describe_alarms()["MetricAlarms"]] == [
        ("high", 3)
    ]
    with pytest.raises(cloudwatch.exceptions.InvalidParameterValueException, match="Namespace is invalid"):
        cloudwatch.put_metric_data(Namespace="AWS/SQS", MetricData=[{"MetricName": "M", "Value": 1}])
    with pytest.raises(ClientError, match="does not emulate ListDashboards"):
        cloudwatch.list_dashboards()


def test_cbor_from_another_encoder(rig):
    assert put(rig, PUT_IN_CBOR) == (200, "rpc-v2-cbor")
    assert total(client(rig, "json")) == 7


def test_damaged_body_is_the_callers_error(rig):
    for body in (PUT_IN_CBOR[:-4], b"\x01", b"\xa1\x80\x01", b"\x5b" + b"\xff" * 8, b"\x81" * 9999):
        assert put(rig, body) == (400, "rpc-v2-cbor")
    for body in (PUT_IN_CBOR, gzip.compress(PUT_IN_CBOR)[:-9]):
        assert put(rig, body, **{"Content-Encoding": "gzip"}) == (400, "rpc-v2-cbor")
