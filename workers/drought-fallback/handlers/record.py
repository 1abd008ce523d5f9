"""Counts a placement failure, for the alarm."""

from datetime import UTC, datetime, timedelta

import boto3

NAME = "TaskPlacementFailureCount"

cloudwatch = boto3.client("cloudwatch")


def handler(event, context):
    service = event["resources"][0].rpartition("/")[2]
    metric = {"MetricName": NAME, "Dimensions": [{"Name": "ServiceName", "Value": service}]}
    cloudwatch.put_metric_data(Namespace=NAME, MetricData=[metric | {"Timestamp": event["time"], "Value": 1}])
    now = datetime.now(UTC)
    query = {"Id": "failures", "MetricStat": {"Metric": metric | {"Namespace": NAME}, "Period": 60, "Stat": "Sum"}}
    recent = cloudwatch.get_metric_data(MetricDataQueries=[query], StartTime=now - timedelta(minutes=10), EndTime=now)
    failures = int(sum(recent["MetricDataResults"][0]["Values"]))
    print(f"{service} has failed to place a task {failures} times in 10 minutes")
    return {"cluster": event["detail"]["clusterArn"], "service": service, "failures": failures}
