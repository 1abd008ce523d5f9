"""The part of the CloudWatch API that automation uses, on the harness's clock."""

import math
from datetime import datetime
from typing import Annotated, Literal

import msgspec

from spotdrill.automation.metric_math import Series, evaluate
from spotdrill.automation.metrics import Sample
from spotdrill.automation.monitoring import Monitoring
from spotdrill.aws import Account, ApiError, Json
from spotdrill.awslang import metric_math
from spotdrill.clock import Clock
from spotdrill.spec.alarms import Statistic
from spotdrill.spec.fleet import MetricKey

_OLDEST_SECONDS = 14 * 86_400
_NEWEST_SECONDS = 2 * 3600
_MOST_POINTS = 100_800

Date = float | datetime  # Step Functions and Scheduler pass dates as text
Period = Annotated[int, msgspec.Meta(ge=1)]


class _Members(msgspec.Struct, rename="pascal"):
    """Members that make no difference here, such as Unit, are accepted and ignored."""


class _Dimension(_Members):
    name: str
    value: str


class _Metric(_Members, kw_only=True):
    metric_name: str
    namespace: str = ""
    dimensions: list[_Dimension] = []

    def key(self, namespace: str = "") -> MetricKey:
        dimensions = {dimension.name: dimension.value for dimension in self.dimensions}
        return MetricKey.of(namespace or self.namespace, self.metric_name, dimensions)


class _Statistics(_Members):
    sample_count: Annotated[float, msgspec.Meta(gt=0)]
    sum: float
    minimum: float
    maximum: float


class _Datum(_Metric, kw_only=True):
    timestamp: Date | None = None
    value: float | None = None
    values: list[float] = []
    counts: list[float] = []
    statistic_values: _Statistics | None = None

    @property
    def samples(self) -> list[Sample]:
        if given := self.statistic_values:
            return [Sample(given.sample_count, given.sum, given.minimum, given.maximum)]
        values = self.values if self.value is None else [self.value]
        counts = self.counts or [1.0] * len(values)
        if not values or len(counts) != len(values) or not all(map(math.isfinite, values)):
            raise _invalid(f"{self.metric_name} needs a finite Value, Values with as many Counts, or StatisticValues.")
        return [Sample.of(value, count) for value, count in zip(values, counts, strict=True) if count > 0]


class _Put(_Members):
    namespace: Annotated[str, msgspec.Meta(min_length=1)]
    metric_data: Annotated[list[_Datum], msgspec.Meta(min_length=1, max_length=1000)]


class _Stat(_Members):
    metric: _Metric
    period: Period
    stat: Statistic


class _Query(_Members):
    id: Annotated[str, msgspec.Meta(pattern=r"^[a-z]\w*$")]
    metric_stat: _Stat | None = None
    expression: str | None = None
    label: str | None = None
    return_data: bool = True


class _Get(_Members):
    metric_data_queries: Annotated[list[_Query], msgspec.Meta(min_length=1, max_length=500)]
    start_time: Date
    end_time: Date
    scan_by: Literal["TimestampDescending", "TimestampAscending"] = "TimestampDescending"


class _GetStatistics(_Metric, kw_only=True):
    start_time: Date
    end_time: Date
    period: Period
    statistics: list[Statistic]


class CloudWatchApi:
    """An `aws.Api`."""

    def __init__(self, monitoring: Monitoring, account: Account, clock: Clock) -> None:
        self._metrics = monitoring.metrics
        self._alarms = monitoring.alarms
        self._account = account
        self._clock = clock

    def __call__(self, action: str, params: Json) -> Json:
        try:
            match action:
                case "PutMetricData":
                    return self._put(msgspec.convert(params, _Put))
                case "GetMetricData":
                    return self._get(msgspec.convert(params, _Get))
                case "GetMetricStatistics":
                    return self._get_statistics(msgspec.convert(params, _GetStatistics))
                case "DescribeAlarms":
                    return self._describe_alarms(params)
                case "EnableAlarmActions" | "DisableAlarmActions":
                    for name in self._alarms.keys() & params.get("AlarmNames", ()):
                        self._alarms[name].actions_enabled = action == "EnableAlarmActions"
                    return {}
        except msgspec.ValidationError as error:
            raise _invalid(f"{error}.") from None
        served = "DescribeAlarms, Disable- and EnableAlarmActions, GetMetricData, GetMetricStatistics, PutMetricData"
        raise ApiError("UnknownOperationException", f"spotdrill does not emulate {action}. It serves: {served}.")

    def _put(self, request: _Put) -> Json:
        """Everything is checked before anything is kept."""
        if request.namespace.startswith("AWS/"):
            raise _invalid("The value AWS/ for parameter Namespace is invalid.")
        now, points = self._clock.now(), []
        for datum in request.metric_data:
            t = now if datum.timestamp is None else _seconds(datum.timestamp) - self._clock.epoch
            if not now - _OLDEST_SECONDS <= t <= now + _NEWEST_SECONDS:
                raise _invalid("A Timestamp must be no more than two weeks in the past and two hours in the future.")
            points += [(datum.key(request.namespace), t, sample) for sample in datum.samples]
        for point in points:
            self._metrics.put(*point)
        return {}

    def _get(self, request: _Get) -> Json:
        queries = request.metric_data_queries
        stats = {query.id: query.metric_stat for query in queries if query.metric_stat}
        texts = {query.id: query.expression for query in queries if query.expression}
        if not stats or len(stats) + len(texts) != len(queries) or stats.keys() & texts.keys():
            raise _invalid("Each query needs an Id of its own and one of MetricStat and Expression.")
        results = []
        for query in (query for query in queries if query.return_data):
            period = stats[query.id].period if query.id in stats else max(stat.period for stat in stats.values())
            dates = self._dates(request.start_time, request.end_time, period)
            try:
                formula = metric_math.parse(query.id, dict.fromkeys(stats) | texts)
            except ValueError as error:
                raise ApiError("ValidationError", f"The expression {query.id} {error}.") from None
            used = {query.id: stats[query.id]} if query.id in stats else stats
            inputs = {name: self._read(stat.metric.key(), stat.stat, dates) for name, stat in used.items()}
            value = evaluate(formula, inputs, period, len(dates) - 1)
            label = query.label or (query.metric_stat.metric.metric_name if query.metric_stat else query.id)
            for series in value if formula.kind == "array" else [value]:
                points = [(date, point) for date, point in zip(dates, series, strict=False) if point is not None]
                points.sort(reverse=request.scan_by == "TimestampDescending")
                columns = {"Timestamps": [date for date, _ in points], "Values": [point for _, point in points]}
                results.append({"Id": query.id, "Label": label, **columns, "StatusCode": "Complete"})
        return {"MetricDataResults": results, "Messages": []}

    def _get_statistics(self, request: _GetStatistics) -> Json:
        dates = self._dates(request.start_time, request.end_time, request.period)
        points: dict[int, Json] = {}
        for statistic in request.statistics:
            for date, value in zip(dates, self._read(request.key(), statistic, dates), strict=False):
                if value is not None:
                    points.setdefault(date, {"Timestamp": date, "Unit": "None"})[statistic] = value
        return {"Label": request.metric_name, "Datapoints": list(points.values())}

    def _describe_alarms(self, params: Json) -> Json:
        names, prefix, state = params.get("AlarmNames"), params.get("AlarmNamePrefix", ""), params.get("StateValue")
        alarms = [
            {
                "AlarmName": name,
                "AlarmArn": self._account.arn("cloudwatch", f"alarm:{name}"),
                "ActionsEnabled": alarm.actions_enabled,
                "StateValue": alarm.state,
                "ComparisonOperator": alarm.spec.comparison,
                "Threshold": alarm.spec.threshold,
                "EvaluationPeriods": alarm.spec.evaluation_periods,
            }
            for name, alarm in self._alarms.items()
            if name in (names or [name]) and name.startswith(prefix) and state in (None, alarm.state)
        ]
        return {"MetricAlarms": alarms, "CompositeAlarms": []}

    def _dates(self, start: Date, end: Date, period: int) -> range:
        """The edges of the periods. CloudWatch rounds the start down to the minute."""
        first, last = int(_seconds(start) // 60 * 60), _seconds(end)
        if not _seconds(start) < last <= first + period * _MOST_POINTS:
            raise _invalid(f"EndTime must be after StartTime, and within {_MOST_POINTS} periods of it.")
        return range(first, math.floor(last) + period + 1, period)

    def _read(self, key: MetricKey, statistic: Statistic, dates: range) -> Series:
        self._metrics.sample([key])
        return self._metrics.read(key, statistic, [date - self._clock.epoch for date in dates])


def _seconds(date: Date) -> float:
    return date.timestamp() if isinstance(date, datetime) else date


def _invalid(message: str) -> ApiError:
    return ApiError("InvalidParameterValueException", message, query_code="InvalidParameterValue")
