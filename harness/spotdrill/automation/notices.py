"""The shapes in which events, alarms and SNS messages reach their targets."""

import functools
from datetime import UTC, datetime

from spotdrill.automation.alarms import LiveAlarm, Transition
from spotdrill.automation.site import Site
from spotdrill.aws import Json
from spotdrill.spec.fleet import MetricKey


def iso_time(date: float, precision: str = "milliseconds", zone: str = "Z") -> str:
    return datetime.fromtimestamp(date, UTC).replace(tzinfo=None).isoformat(timespec=precision) + zone


def bus_event(site: Site, source: str, detail_type: str, resources: list[str], detail: Json) -> Json:
    return {
        "version": "0",
        "id": site.new_id(),
        "detail-type": detail_type,
        "source": source,
        "account": site.account.id,
        "time": iso_time(site.clock.timestamp(), "seconds"),
        "region": site.account.region,
        "resources": resources,
        "detail": detail,
    }


def sns_event(site: Site, topic: str, message_id: str, publication: Json) -> Json:
    arn, given = site.account.arn("sns", topic), publication.get("MessageAttributes") or {}
    attributes = {
        name: {"Type": held.get("DataType"), "Value": held.get("StringValue", held.get("BinaryValue"))}
        for name, held in given.items()
    }
    message = {
        "Type": "Notification",
        "MessageId": message_id,
        "TopicArn": arn,
        "Subject": publication.get("Subject"),
        "Message": publication["Message"],
        "Timestamp": iso_time(site.clock.timestamp()),
        "SignatureVersion": "1",
        "MessageAttributes": attributes,
    }
    subscription = f"{arn}:{site.new_id()}"
    return {
        "Records": [
            {"EventSource": "aws:sns", "EventVersion": "1.0", "EventSubscriptionArn": subscription, "Sns": message}
        ]
    }


def alarm_arn(site: Site, name: str) -> str:
    return site.account.arn("cloudwatch", f"alarm:{name}")


def alarm_message(site: Site, alarm: LiveAlarm, change: Transition) -> Json:
    """What an alarm publishes to SNS."""
    spec = alarm.spec

    def described(key: MetricKey) -> Json:
        dimensions = [{"value": value, "name": name} for name, value in key.dimensions]
        return {"MetricName": key.name, "Namespace": key.namespace, "Dimensions": dimensions}

    if spec.metric:
        watched = described(alarm.keys["metric"])
        watched |= {"StatisticType": "Statistic", "Statistic": spec.metric.statistic.upper(), "Unit": None}
    else:
        stats = {
            name: {"Metric": described(key), "Period": int(spec.period), "Stat": spec.metrics[name].statistic}
            for name, key in alarm.keys.items()
        }
        parts = [{"Id": name, "MetricStat": stat, "ReturnData": False} for name, stat in stats.items()]
        watched = {"Metrics": [{"Id": "expr_1", "Expression": spec.expression, "ReturnData": True}, *parts]}
    return {
        "AlarmName": alarm.name,
        "AlarmDescription": spec.description or None,
        "AWSAccountId": site.account.id,
        "NewStateValue": change.new,
        "NewStateReason": change.reason,
        "StateChangeTime": iso_time(site.clock.timestamp(), zone="+0000"),
        "Region": region_name(site.account.region),
        "AlarmArn": alarm_arn(site, alarm.name),
        "OldStateValue": change.old,
        "Trigger": watched
        | {
            "Period": int(spec.period),
            "EvaluationPeriods": spec.evaluation_periods,
            "DatapointsToAlarm": spec.needed_breaches,
            "ComparisonOperator": spec.comparison,
            "Threshold": spec.threshold,
            "TreatMissingData": spec.treat_missing_data,
            "EvaluateLowSampleCountPercentile": "",
        },
    }


def alarm_detail(site: Site, alarm: LiveAlarm, change: Transition) -> Json:
    """What an alarm tells EventBridge, or a function that it calls directly."""
    metrics = [
        {
            "id": name,
            "metricStat": {
                "metric": {"namespace": key.namespace, "name": key.name, "dimensions": dict(key.dimensions)},
                "period": int(alarm.spec.period),
                "stat": alarm.spec.inputs[name].statistic,
            },
            "returnData": alarm.spec.metric is not None,
        }
        for name, key in alarm.keys.items()
    ]
    return {
        "alarmName": alarm.name,
        "state": {
            "value": change.new,
            "reason": change.reason,
            "timestamp": iso_time(site.clock.timestamp(), zone="+0000"),
        },
        "previousState": {"value": change.old},
        "configuration": {"description": alarm.spec.description, "metrics": metrics},
    }


@functools.cache
def region_name(region: str) -> str:
    from botocore.loaders import Loader

    partitions = Loader().load_data("partitions")["partitions"]
    return next((part["regions"][region]["description"] for part in partitions if region in part["regions"]), region)
