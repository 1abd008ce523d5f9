"""The value of a metric math expression, by the rules of CloudWatch's "Use metric math" page."""

import itertools
import math
import operator
import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from spotdrill.awslang.metric_math import Node

Series = list[float | None]  # one value for each period, oldest first; None where there is no data

_OPERATORS: dict[str, Callable[[float, float], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": math.pow,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "AND": lambda left, right: bool(left and right),
    "OR": lambda left, right: bool(left or right),
}
_POINTWISE: dict[str, Callable[[float], float]] = {
    "ABS": abs,
    "CEIL": math.ceil,
    "FLOOR": math.floor,
    "LOG": math.log,
    "LOG10": math.log10,
}
_FOLDS: dict[str, Callable[[Sequence[float]], float]] = {
    "AVG": statistics.fmean,
    "MIN": min,
    "MAX": max,
    "SUM": sum,
    "STDDEV": statistics.pstdev,
    "DATAPOINT_COUNT": len,
}


def evaluate(node: Node, metrics: Mapping[str, Series], period: float, length: int) -> Any:
    """A Series, or a list of them if `node.kind` is `array`. Each of `metrics` has `length` values."""
    return _Evaluation(metrics, period, length).value(node)


def is_pointwise(node: Node) -> bool:
    """Whether each period's value follows from that period's data alone."""
    looks_across = node.kind == "word" or node.op in ("RATE", "DIFF", "RUNNING_SUM")
    return not (looks_across or (node.op in _FOLDS and node.args[0].kind == "series")) and all(
        map(is_pointwise, node.args)
    )


def _finite(function: Callable[..., Any], *arguments: Any) -> float | None:
    """A point that cannot be worked out, as by a division by zero, is dropped."""
    try:
        result = float(function(*arguments))
    except (ArithmeticError, ValueError):
        return None
    return result if math.isfinite(result) else None


class _Evaluation:
    def __init__(self, metrics: Mapping[str, Series], period: float, length: int) -> None:
        self._named: dict[str, Any] = dict(metrics)
        self._period = period
        self._length = length

    def value(self, node: Node) -> Any:
        op, args = node.op, node.args
        if op == "metric":
            return self._named[node.name]
        if op == "number":
            return node.number
        if op in _OPERATORS:
            return self._operate(node)
        if op == "IF":
            return self._choose(*args)
        if op == "expression":
            if node.name not in self._named:
                self._named[node.name] = self.value(args[0])
            return self._named[node.name]
        if op == "array":
            return [series for member in args for series in self._members(member)]
        if op in _FOLDS:
            return self._fold(op, args[0])
        if op == "METRIC_COUNT":
            return float(len(self.value(args[0])))
        if op == "PERIOD":
            return self._period
        if op == "TIME_SERIES":
            return self._series(args[0])
        mapped = [self._map(node, series) for series in self._members(args[0])]
        return mapped if node.kind == "array" else mapped[0]

    def _series(self, node: Node) -> Series:
        value = self.value(node)
        return [value] * self._length if node.kind == "scalar" else value

    def _members(self, node: Node) -> list[Series]:
        return self.value(node) if node.kind == "array" else [self._series(node)]

    def _operate(self, node: Node) -> Any:
        function, (left, right) = _OPERATORS[node.op], node.args
        if node.kind == "scalar":
            first, second = self.value(left), self.value(right)
            return None if first is None or second is None else _finite(function, first, second)
        # A period has a result when either series has data in it, and the other then counts as 0.
        left_counts, right_counts = left.kind != "scalar", right.kind != "scalar"
        results = [
            [
                _finite(function, a or 0.0, b or 0.0)
                if (left_counts and a is not None) or (right_counts and b is not None)
                else None
                for a, b in zip(*pair, strict=True)
            ]
            for pair in itertools.product(self._members(left), self._members(right))
        ]
        return results if node.kind == "array" else results[0]

    def _choose(self, condition: Node, then: Node, otherwise: Node | None = None) -> Series:
        others: Series = self._series(otherwise) if otherwise else [None] * self._length
        if condition.kind == "scalar":
            return self._series(then) if self.value(condition) else others
        points = zip(self.value(condition), self._series(then), others, strict=True)
        return [None if test is None else (yes or 0.0) if test else no for test, yes, no in points]

    def _fold(self, name: str, argument: Node) -> Any:
        def fold(points: Sequence[float | None], gaps_are_zero: bool = False) -> float | None:
            known = [point for point in points if point is not None]
            if not known:
                return None
            return _finite(_FOLDS[name], [point or 0.0 for point in points] if gaps_are_zero else known)

        if argument.kind == "series":
            return fold(self.value(argument))
        members = self.value(argument)
        return [fold([series[index] for series in members], name == "AVG") for index in range(self._length)]

    def _map(self, node: Node, series: Series) -> Series:
        if node.op in _POINTWISE:
            return [None if point is None else _finite(_POINTWISE[node.op], point) for point in series]
        known = [(index, point) for index, point in enumerate(series) if point is not None]
        if node.op == "FILL":
            fillers = self._fillers(node.args[1], known)
            return [filler if point is None else point for point, filler in zip(series, fillers, strict=True)]
        result: Series = [None] * self._length
        if node.op == "RUNNING_SUM":
            for (index, _), total in zip(known, itertools.accumulate(point for _, point in known), strict=True):
                result[index] = _finite(float, total)
            return result
        for (earlier, before), (index, point) in itertools.pairwise(known):
            seconds = (index - earlier) * self._period if node.op == "RATE" else 1.0
            result[index] = _finite(operator.truediv, point - before, seconds)
        return result

    def _fillers(self, filler: Node, known: list[tuple[int, float]]) -> Series:
        if filler.kind != "word":
            return self._series(filler)
        fillers: Series = [None] * self._length
        if filler.name == "REPEAT":
            for index, point in known:
                fillers[index:] = [point] * (self._length - index)
            return fillers
        for (start, first), (end, last) in itertools.pairwise(known):
            fillers[start:end] = [first + (last - first) * step / (end - start) for step in range(end - start)]
        return fillers
