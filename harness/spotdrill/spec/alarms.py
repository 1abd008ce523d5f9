"""CloudWatch alarms, and the metrics that they watch."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema, model_validator

from spotdrill.awslang import metric_math
from spotdrill.errors import FieldError
from spotdrill.spec.values import Duration, Model, Text

QUEUE_NAMESPACE = "AWS/SQS"
SERVICE_NAMESPACE = "ECS/ContainerInsights"
UTILIZATION_NAMESPACE = "AWS/ECS"

_MAX_METRICS = 10
_MAX_EXPRESSIONS = 10
_DAY_SECONDS = 86_400

Statistic = Literal["Average", "Sum", "Minimum", "Maximum", "SampleCount"]
Comparison = Literal[
    "GreaterThanThreshold", "GreaterThanOrEqualToThreshold", "LessThanThreshold", "LessThanOrEqualToThreshold"
]
_SIGNS = {
    ">": "GreaterThanThreshold",
    ">=": "GreaterThanOrEqualToThreshold",
    "<": "LessThanThreshold",
    "<=": "LessThanOrEqualToThreshold",
}


class Metric(Model):
    """`service` or `queue` stands for the namespace and dimensions under which AWS publishes that one's metrics."""

    name: Text
    """Such as `RunningTaskCount`."""
    service: Text | None = None
    """The service whose metric it is."""
    queue: Text | None = None
    """The queue whose metric it is."""
    namespace: Text | None = None
    """For AWS's spelling, or a metric of your own."""
    dimensions: dict[str, Text] = Field(default_factory=dict)
    """Those of `namespace`."""
    statistic: Statistic = "Average"
    """Over each period."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(source is not None for source in (self.service, self.queue, self.namespace)) != 1:
            raise ValueError("must say whose metric it is. Give one of: service, queue, namespace")
        if self.dimensions and self.namespace is None:
            raise FieldError(("dimensions",), "follow from `service` or `queue`. Remove them")
        return self


def _is_period(seconds: float) -> float:
    if seconds not in (10, 20, 30) and (seconds < 60 or seconds % 60):
        raise ValueError(f"is {seconds:g}s, but CloudWatch allows 10s, 20s, 30s or whole minutes. Round it")
    return seconds


def _spelt_out(comparison: Any) -> Any:
    return _SIGNS.get(comparison, comparison) if isinstance(comparison, str) else comparison


class Watched(Model):
    """The one time series that an alarm or a target tracking policy watches."""

    metric: Metric | None = None
    """The one metric to watch."""
    expression: Text | None = None
    """In place of `metric`: metric math."""
    metrics: dict[str, Metric] = Field(default_factory=dict)
    """The expression's metrics, by id."""
    expressions: dict[str, Text] = Field(default_factory=dict)
    """Named parts of the expression."""

    @model_validator(mode="after")
    def _watches_one_series(self) -> Self:
        if (self.metric is None) == (self.expression is None):
            raise ValueError("must watch one thing. Give it either `metric`, or `expression` and `metrics`")
        if self.expression is None:
            if self.metrics or self.expressions:
                raise FieldError(("metric",), "cannot stand beside `metrics` or `expressions`. Use `expression`")
            return self
        if not 1 <= len(self.metrics) <= _MAX_METRICS or len(self.expressions) >= _MAX_EXPRESSIONS:
            raise FieldError(("metrics",), "must list 1 to 10 metrics, for at most 10 expressions. Mend the list")
        for key, names in (("metrics", self.metrics), ("expressions", self.expressions)):
            for name in names:
                if not metric_math.METRIC_ID.fullmatch(name) or (key == "expressions" and name in self.metrics):
                    remedy = "Start it with a lower-case letter, use only letters, digits and _, and use it once"
                    raise FieldError((key, name), f"is not an id that CloudWatch accepts. {remedy}")
        for name, text in self.expressions.items():
            self._parse_at(("expressions", name), text)
        if self._parse_at(("expression",), self.expression).kind == "array":
            raise FieldError(("expression",), "gives an array, but an alarm watches one time series. Wrap it in SUM()")
        return self

    def _parse_at(self, path: tuple[str, ...], text: str) -> metric_math.Node:
        try:
            return metric_math.parse(text, dict.fromkeys(self.metrics) | self.expressions)
        except ValueError as error:
            raise FieldError(path, str(error)) from None

    @property
    def inputs(self) -> dict[str, Metric]:
        """The metrics, by the ids that `formula` uses."""
        return {"metric": self.metric} if self.metric else self.metrics

    @property
    def formula(self) -> metric_math.Node:
        return metric_math.parse(self.expression or "metric", dict.fromkeys(self.inputs) | self.expressions)


class Alarm(Watched):
    description: Text = ""
    """Free text."""
    comparison: Annotated[
        Comparison, BeforeValidator(_spelt_out), WithJsonSchema({"enum": [*_SIGNS, *_SIGNS.values()]})
    ]
    """Or `>`, `>=`, `<`, `<=`."""
    threshold: float = Field(allow_inf_nan=False)
    """What the value is compared with."""
    period: Annotated[Duration, AfterValidator(_is_period)] = 60
    """Of one datapoint."""
    evaluation_periods: int = Field(1, ge=1)
    """How many are looked at."""
    datapoints_to_alarm: int | None = Field(None, ge=1)
    """How many must breach. By default all."""
    treat_missing_data: Literal["missing", "ignore", "breaching", "notBreaching"] = "missing"
    """What a gap counts as."""
    actions_enabled: bool = True
    """If false it changes state, but calls and scales nothing."""
    alarm_actions: tuple[Text, ...] = ()
    """Topics or functions. A scaling policy names its alarm instead."""
    ok_actions: tuple[Text, ...] = ()
    """The same, for OK."""
    insufficient_data_actions: tuple[Text, ...] = ()
    """The same, for INSUFFICIENT_DATA."""

    @model_validator(mode="after")
    def _has_a_window_that_cloudwatch_allows(self) -> Self:
        if self.needed_breaches > self.evaluation_periods:
            raise FieldError(("datapoints_to_alarm",), "is more than evaluation_periods. Lower it")
        days = 7 if self.period >= 3600 else 1
        if self.period * self.evaluation_periods > days * _DAY_SECONDS:
            raise FieldError(
                ("evaluation_periods",), f"spans more than the {days * 24}h that CloudWatch allows. Lower it"
            )
        return self

    @property
    def needed_breaches(self) -> int:
        return self.datapoints_to_alarm or self.evaluation_periods
