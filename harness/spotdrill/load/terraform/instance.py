"""One resource of a configuration, a plan or a state, and the attributes that AWS would give it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from spotdrill.load.importers.imported import ACCOUNT, has_variable
from spotdrill.load.terraform.values import Place, why_unknown


@dataclass
class Instance:
    type: str  # a data source's begins with `data.`
    address: str
    place: Place
    values: dict[str, Any] = field(default_factory=dict)  # a nested block is a list of mappings
    places: dict[str, Place] = field(default_factory=dict)
    doubt: str | None = None  # why it is not known whether there is one, or how many


# type: (the attribute that names it, its ARN's service and resource, whether its id is its name or else its ARN)
_NAMED = {
    "aws_sqs_queue": ("name", "sqs", "{}", False),
    "aws_sns_topic": ("name", "sns", "{}", False),
    "aws_s3_bucket": ("bucket", "s3", "{}", True),
    "aws_dynamodb_table": ("name", "dynamodb", "table/{}", True),
    "aws_ssm_parameter": ("name", "ssm", "parameter/{}", True),
    "aws_secretsmanager_secret": ("name", "secretsmanager", "secret:{}", False),
    "aws_ecs_cluster": ("name", "ecs", "cluster/{}", False),
    "aws_ecs_service": ("name", "ecs", "service/{}", False),
    "aws_ecs_task_definition": ("family", "ecs", "task-definition/{}:1", True),
    "aws_appautoscaling_policy": ("name", "autoscaling", "scalingPolicy:{address}", True),
    "aws_cloudwatch_metric_alarm": ("alarm_name", "cloudwatch", "alarm:{}", True),
    "aws_cloudwatch_event_rule": ("name", "events", "rule/{}", True),
    "aws_cloudwatch_log_group": ("name", "logs", "log-group:{}", True),
    "aws_scheduler_schedule": ("name", "scheduler", "schedule/default/{}", True),
    "aws_lambda_function": ("function_name", "lambda", "function:{}", True),
    "aws_sfn_state_machine": ("name", "states", "stateMachine:{}", False),
    "aws_iam_role": ("name", "iam", "role/{}", True),
    "aws_iam_policy": ("name", "iam", "policy/{address}", False),
}
IDENTIFIERS = ("arn", "id", "url", "arn_without_revision", "qualified_arn", "revision")
_DEFAULTS = {
    "aws_sqs_queue": {"visibility_timeout_seconds": 30, "message_retention_seconds": 345_600, "fifo_queue": False},
    "aws_ecs_service": {"desired_count": 0},
}


def name_key(kind: str) -> str | None:
    return _NAMED[kind][0] if kind in _NAMED else None


def made_up_name(address: str) -> str:
    """`module.mail["eu"].aws_sqs_queue.this` is `mail-eu-this`."""
    words = re.sub(r"(^|\.)(module|data|aws_\w+)(?=\.)", "", address)
    return "-".join(re.findall(r"(?a)\w+", words))[-60:].strip("_-") or "unnamed"


def computed(kind: str, address: str, stated: Callable[[str], Any], region: str) -> dict[str, Any]:
    """`stated` gives an attribute as it is configured, or None. A name that is not known is made from the address."""
    if kind not in _NAMED:
        return {}
    key, service, pattern, id_is_name = _NAMED[kind]
    name = stated(key)
    if kind == "aws_s3_bucket" and isinstance(name, str):
        name = name.replace(ACCOUNT, "0" * 12)
    if not isinstance(name, str) or not name or why_unknown(name) or has_variable(name):
        is_fifo = str(name).endswith(".fifo") or stated("fifo_queue") is True or stated("fifo_topic") is True
        name = made_up_name(address) + ".fifo" * is_fifo
        name = name.lower().replace("_", "-").ljust(3, "0") if kind == "aws_s3_bucket" else name
    place = {"s3": ":", "iam": f":{ACCOUNT}"}.get(service, f"{region}:{ACCOUNT}")
    arn = f"arn:aws:{service}:{place}:{pattern.format(name.lstrip('/'), address=address)}"
    values: dict[str, Any] = {key: name, "arn": arn, "id": name if id_is_name else arn}
    if kind == "aws_sqs_queue":
        values["id"] = values["url"] = f"https://sqs.{region}.amazonaws.com/{ACCOUNT}/{name}"
    if kind == "aws_ecs_task_definition":
        values |= {"revision": 1, "arn_without_revision": arn.removesuffix(":1")}
    if kind == "aws_lambda_function":
        values["qualified_arn"] = f"{arn}:1"
    return values


def default_of(kind: str, key: str) -> Any:
    return _DEFAULTS.get(kind, {}).get(key)
