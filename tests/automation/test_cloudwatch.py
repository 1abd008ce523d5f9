"""PutMetricData and GetMetricData, from a real SDK and over Query."""

import pytest

from tests.automation.rig import invoked_once, python, simulate


def test_metrics_over_json(tmp_path):
    handler = """
        import boto3
        from datetime import UTC, datetime, timedelta
        cloudwatch = boto3.client("cloudwatch")

        def put(**datum):
            try:
                cloudwatch.put_metric_data(Namespace="Ours", MetricData=[{"MetricName": "M", **datum}])
            except cloudwatch.exceptions.InvalidParameterValueException:
                post("refused")

        def handler(event, context):
            now, metric = datetime.now(UTC), {"Namespace": "Ours", "MetricName": "M"}
            put(Value=1)
            put(Values=[2, 3], Counts=[2, 1], Timestamp=now - timedelta(minutes=1))
            put(StatisticValues={"SampleCount": 2, "Sum": 9, "Minimum": 4, "Maximum": 5})
            put(Value=100, Dimensions=[{"Name": "Other", "Value": "series"}])
            put(Value=1, Timestamp=now + timedelta(hours=3))
            put()
            span = {"StartTime": now - timedelta(minutes=10), "EndTime": now}
            queries = [
                {"Id": "sum", "MetricStat": {"Metric": metric, "Period": 60, "Stat": "Sum"}},
                {"Id": "top", "MetricStat": {"Metric": metric, "Period": 60, "Stat": "Maximum"}, "ReturnData": False},
                {"Id": "rest", "Expression": "sum - top"},
            ]
            results = cloudwatch.get_metric_data(MetricDataQueries=queries, **span)["MetricDataResults"]
            post({it["Id"]: [it["Values"], [f"{date:%H:%M}" for date in it["Timestamps"]]] for it in results})
            points = cloudwatch.get_metric_statistics(**metric, **span, Period=3600, Statistics=["SampleCount"])
            post([it["SampleCount"] for it in points["Datapoints"]])
    """
    minutes = ["10:01", "10:00"]
    read = {"sum": [[10, 7], minutes], "rest": [[5, 4], minutes]}
    assert simulate(tmp_path, invoked_once(), python(handler)).posts == ["refused", "refused", read, [6]]


def test_metrics_over_query(tmp_path):
    handler = """
        from urllib.parse import urlencode
        from xml.etree import ElementTree

        def call(**form):
            signed = {"Authorization": "AWS4-HMAC-SHA256 Credential=x/20250401/us-east-1/monitoring/aws4_request"}
            request = urllib.request.Request(os.environ["AWS_ENDPOINT_URL"], urlencode(form).encode(), signed)
            return ElementTree.parse(urllib.request.urlopen(request))

        def handler(event, context):
            call(Action="PutMetricData", Namespace="Ours",
                 **{"MetricData.member.1.MetricName": "M", "MetricData.member.1.Value": "2.5"})
            stat = {"Metric.Namespace": "Ours", "Metric.MetricName": "M", "Period": "60", "Stat": "Sum"}
            query = {"Id": "m"} | {f"MetricStat.{key}": value for key, value in stat.items()}
            reply = call(Action="GetMetricData", StartTime="2025-04-01T10:00:00Z", EndTime="2025-04-01T10:05:00Z",
                         **{f"MetricDataQueries.member.1.{key}": value for key, value in query.items()})
            post([reply.findtext(".//{*}Timestamps/{*}member"), float(reply.findtext(".//{*}Values/{*}member"))])
    """
    assert simulate(tmp_path, invoked_once(), python(handler)).posts == [
        ["2025-04-01T10:01:00.000Z", pytest.approx(2.5)]
    ]
