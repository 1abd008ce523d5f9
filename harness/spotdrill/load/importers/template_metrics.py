"""The time series that a template's alarm or target tracking policy watches."""

from typing import Any, get_args

from spotdrill.load.importers.node import Node, NotEmulatedError
from spotdrill.load.importers.stack import Stack, cluster_of
from spotdrill.spec.alarms import QUEUE_NAMESPACE, SERVICE_NAMESPACE, UTILIZATION_NAMESPACE, Statistic
from spotdrill.spec.fleet import QUEUE_METRICS, SERVICE_METRICS, UTILIZATION_METRICS

_PUBLISHED = {
    QUEUE_NAMESPACE: QUEUE_METRICS,
    SERVICE_NAMESPACE: SERVICE_METRICS,
    UTILIZATION_NAMESPACE: UTILIZATION_METRICS,
}


def watched(stack: Stack, node: Node) -> dict[str, Any]:
    if not (queries := node["Metrics"]):
        metric = _metric(stack, node, node["Statistic"] or node["ExtendedStatistic"], node["Unit"])
        return {"metric": metric, **node.pick(period="Period")}
    statistics = {query["Id"].text(): query["MetricStat"] for query in queries if query["MetricStat"]}
    expressions = {query["Id"].text(): query["Expression"].text() for query in queries if query["Expression"]}
    returned = [query["Id"].text() for query in queries if query["ReturnData"].is_true(default=True)] or [""]
    periods = {holder["Period"].text() for holder in (*statistics.values(), *queries)} - {""}
    if len(periods) > 1:
        raise NotEmulatedError(queries, "has no single period")
    return {
        "expression": expressions.pop(returned[0], returned[0]),
        "metrics": {id: _metric(stack, stat["Metric"], stat["Stat"], stat["Unit"]) for id, stat in statistics.items()},
        **({"period": periods.pop()} if periods else {}),
        **({"expressions": expressions} if expressions else {}),
    }


def _metric(stack: Stack, node: Node, statistic: Node, unit: Node) -> dict[str, Any]:
    """An alarm on a metric that never comes would prove nothing, or fire for no reason."""
    namespace, name = node["Namespace"].text(), node["MetricName"].text()
    is_ours = name in _PUBLISHED.get(namespace, ())
    if not is_ours and (namespace.startswith("AWS/") or namespace in _PUBLISHED):
        raise NotEmulatedError(node["MetricName"], f"is {name} of {namespace}, which spotdrill does not publish")
    if statistic.text() not in get_args(Statistic):
        raise NotEmulatedError(statistic, f"is {statistic.text() or 'missing'}, which spotdrill does not compute")
    metric = {"name": name, "statistic": statistic.text()}
    dimensions = {dimension["Name"].text(): dimension["Value"] for dimension in node["Dimensions"]}
    if not is_ours:
        return {**metric, "namespace": namespace, "dimensions": {key: dimensions[key].text() for key in dimensions}}
    own_unit = "Percent" if name in UTILIZATION_METRICS else "Seconds" if "Age" in name else "Count"
    if unit.text(own_unit) != own_unit:
        raise NotEmulatedError(unit, f"is {unit.text()}, but {name} is in {own_unit}, so on AWS it gets no data")
    key, needed = (
        ("queue", ["QueueName"]) if namespace == QUEUE_NAMESPACE else ("service", ["ClusterName", "ServiceName"])
    )
    subject = dimensions[needed[-1]].text() if needed[-1] in dimensions else ""
    if stack.imported.get((f"{key}s", subject)) is None:
        raise NotEmulatedError(node["Dimensions"], f"name no {key} of the testbed")
    if sorted(dimensions) != needed:
        raise NotEmulatedError(node["Dimensions"], f"must be exactly {' and '.join(needed)}, or on AWS it gets no data")
    if key == "service" and (service := stack.find("ECS::Service", subject)):
        clusters = {dimensions["ClusterName"].known_text(), cluster_of(service)}
        if len(clusters - {""}) > 1:
            raise NotEmulatedError(
                node["Dimensions"], "name another cluster than the service's, so on AWS it gets no data"
            )
    return {**metric, key: subject}
