"""Where the AWS provider shapes a resource, or defaults a value, otherwise than CloudFormation does."""

from collections.abc import Callable
from typing import Any

from spotdrill.load.terraform.values import is_unknown


def _blocks(holder: dict[str, Any], key: str) -> list[dict[str, Any]]:
    """Those that are known. JSON syntax may give one block without a list."""
    if isinstance(holder.get(key), dict):
        holder[key] = [holder[key]]
    return [block for block in holder[key] if isinstance(block, dict)] if isinstance(holder.get(key), list) else []


def _service(values: dict[str, Any]) -> None:
    _blocks(values, "capacity_provider_strategy")
    if values.get("desired_count") is None:
        values["desired_count"] = 0  # the provider's default, where CloudFormation's is 1
    moved = {key: values.pop(f"deployment_{key}", None) for key in ("minimum_healthy_percent", "maximum_percent")}
    moved["deployment_circuit_breaker"] = values.pop("deployment_circuit_breaker", None)
    stated = _blocks(values, "deployment_configuration")
    values["deployment_configuration"] = moved | (stated[0] if stated else {})
    values["network_configuration"] = [
        {"awsvpc_configuration": block} for block in _blocks(values, "network_configuration")
    ]


def _policy(values: dict[str, Any]) -> None:
    """The provider sends 0 for a cooldown that is not set, where the API's own default is 300."""
    for block in _blocks(values, "step_scaling_policy_configuration"):
        block["cooldown"] = block.get("cooldown") or 0
        _blocks(block, "step_adjustment")
    for block in _blocks(values, "target_tracking_scaling_policy_configuration"):
        block |= {key: block.get(key) or 0 for key in ("scale_in_cooldown", "scale_out_cooldown")}


def _alarm(values: dict[str, Any]) -> None:
    _list_dimensions(values)
    for query in _blocks(values, "metric_query"):
        query["return_data"] = query.get("return_data") or False
        for metric in _blocks(query, "metric"):
            _list_dimensions(metric)
            query["metric_stat"] = {key: metric.pop(key, None) for key in ("period", "stat", "unit")}
            query["metric_stat"]["metric"] = query.pop("metric")
        if is_unknown(query.get("metric")):
            query["metric_stat"] = query.pop("metric")


def _list_dimensions(holder: dict[str, Any]) -> None:
    if isinstance(dimensions := holder.get("dimensions"), dict):
        holder["dimensions"] = [{"name": name, "value": value} for name, value in dimensions.items()]


def _rule(values: dict[str, Any]) -> None:
    if is_unknown(is_enabled := values.pop("is_enabled", None)) or is_enabled in (False, "false"):
        values["state"] = is_enabled if is_unknown(is_enabled) else "DISABLED"


def _table(values: dict[str, Any]) -> None:
    for attribute in _blocks(values, "attribute"):
        attribute |= {f"attribute_{key}": attribute.pop(key, None) for key in ("name", "type")}
    indexes = [*_blocks(values, "global_secondary_index"), *_blocks(values, "local_secondary_index")]
    hash_key = values.get("hash_key")
    for keyed in (values, *indexes):
        keys = {"HASH": keyed.pop("hash_key", hash_key), "RANGE": keyed.pop("range_key", None)}
        schema = [{"attribute_name": name, "key_type": role} for role, name in keys.items() if name]
        keyed["key_schema"] = keyed.get("key_schema") or schema
    for index in indexes:
        index["index_name"] = index.pop("name", None)


def _role(values: dict[str, Any]) -> None:
    for policy in _blocks(values, "inline_policy"):
        policy["policy_document"] = policy.pop("policy", None)


RESHAPES: dict[str, Callable[[dict[str, Any]], None]] = {
    "aws_ecs_service": _service,
    "aws_appautoscaling_policy": _policy,
    "aws_cloudwatch_metric_alarm": _alarm,
    "aws_cloudwatch_event_rule": _rule,
    "aws_dynamodb_table": _table,
    "aws_iam_role": _role,
}
