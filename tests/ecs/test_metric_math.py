import contextlib
import math
import operator

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spotdrill.automation.metric_math import evaluate
from spotdrill.awslang.metric_math import parse

seeded = settings(max_examples=150)
_ = None
METRICS = {"a": [1, 1, 0, 0, _], "b": [30, _, 0, 0, 30], "c": [0, 0, 20, _, 20], "if": [2, _, _, 8, _]}


def value(expression, metrics=METRICS, **expressions):
    return evaluate(parse(expression, dict.fromkeys(metrics) | expressions), metrics, 60, len(metrics["a"]))


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        # The three IF tables of CloudWatch's "Use metric math".
        ("IF(a, b, c)", [30, 0, 20, _, _]),
        ("IF(a, 5, c)", [5, 5, 20, _, _]),
        ("IF(a, b, 5)", [30, 0, 5, 5, _]),
        ("IF(a > 0, a)", [1, 1, _, _, _]),
        ("IF(0, a, b)", METRICS["b"]),
        ("b / IF(a > 0, a, 1)", [30, 0, 0, 0, _]),
        ("b / a", [30, 0, _, _, _]),
        ("a + if", [3, 1, 0, 8, _]),
        ("a < c", [0, 0, 1, 0, 1]),
        ("a > 0 AND b > 0 || c >= 20", [1, 0, 1, 0, 1]),
        ("-if^2 + 2 * 007", [10, _, _, -50, _]),
        ("MAX([a, TIME_SERIES(1)])", [1, 1, 1, 1, 1]),
        ("MIN([b, if])", [2, _, 0, 0, 30]),
        ("AVG([b, if])", [16, _, 0, 4, 15]),
        ("SUM(METRICS()) / METRIC_COUNT(METRICS())", [8.25, 0.25, 5, 2, 12.5]),
        ("SUM(METRICS('f') * 2)", [4, _, _, 16, _]),
        ("if - AVG(if)", [-3, _, _, 3, _]),
        ("if / STDDEV(if) * DATAPOINT_COUNT(if) * 3", [4, _, _, 16, _]),
        ("FILL(if, 0)", [2, 0, 0, 8, 0]),
        ("FILL(if, a)", [2, 1, 0, 8, _]),
        ("FILL(if, REPEAT)", [2, 2, 2, 8, 8]),
        ("FILL(if, LINEAR)", [2, 4, 6, 8, _]),
        ("DIFF(if)", [_, _, _, 6, _]),
        ("RATE(if) * PERIOD(if)", [_, _, _, 2, _]),
        ("RUNNING_SUM(if)", [2, _, _, 10, _]),
        ("LOG10(c * 5) + LOG(a)", [0, 0, 2, _, 2]),
        ("CEIL(if / 3) + FLOOR(ABS(-if / 3))", [1, _, _, 5, _]),
    ],
)
def test_values(expression, expected):
    assert value(expression) == pytest.approx(expected)


def test_an_expression_can_use_another():
    assert value("total * total", total="a + if") == [9, 1, 0, 64, _]


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("b / MAX([a, 1])", r"number in an array.*IF\(m > 0, m, 1\)"),
        ("MAX(a, b)", r"Write it like MAX\(\[m1, m2\]\)"),
        ("MAX(a)", "gives a number"),
        ("1 + 2", "gives a number"),
        ("IF(1, 2, 3)", "CloudWatch rejects"),
        ("PERIOD(a + b) * a", "CloudWatch rejects"),
        ("[a] + [b]", "between an array and an array"),
        ("a + REPEAT", "keyword"),
        ("max([a, b])", "Write MAX"),
        ("aa + 1", "Use `a`"),
        ("loop", "by itself"),
        ("SEARCH('x', 'Sum', 60)", "does not emulate"),
        ("a % 2", "holds `%`"),
        ("a.real", "holds `.`"),
        ("a ** 2", "not valid"),
        ("a and b", "not valid"),
        ("a[0]", "not valid"),
        ("SUM(*[a])", "not valid"),
        ("(a", "not valid"),
        ("", "not valid"),
        ("a" + "+a" * 1000, "nests more than"),
        ("a" + " " * 3000, "longer than"),
    ],
)
def test_what_cloudwatch_rejects_is_rejected(expression, message):
    with pytest.raises(ValueError, match=message):
        value(expression, loop="a + loop")


SIGNS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, ">": operator.gt}
points = st.lists(st.none() | st.integers(-3, 9).map(float), min_size=4, max_size=4)
tables = st.fixed_dictionaries({"a": points, "b": points})
trees = st.recursive(
    st.sampled_from("ab"),
    lambda series: st.one_of(
        st.tuples(st.sampled_from(list(SIGNS)), series, series | st.integers(0, 3)),
        st.tuples(st.just("IF"), series, series | st.integers(0, 3), series | st.integers(0, 3)),
        st.tuples(st.sampled_from(["FILL", "MAX"]), series, series),
    ),
    max_leaves=8,
)


def spell(tree):
    if not isinstance(tree, tuple):
        return str(tree)
    op, *parts = tree[0], *map(spell, tree[1:])
    return (
        f"({op.join(parts)})" if op in SIGNS else ("MAX([{}])" if op == "MAX" else op + "({})").format(", ".join(parts))
    )


def one_period(tree, point):
    """The documented rules, for a single period."""
    if not isinstance(tree, tuple):
        return point.get(tree, tree)
    op, first, second, *third = tree[0], *(one_period(part, point) for part in tree[1:])
    if op == "IF":
        return None if first is None else (second or 0) if first else third[0]
    if op == "FILL":
        return second if first is None else first
    if first is None and (second is None or isinstance(tree[2], int)):
        return None
    if op == "MAX":
        return max(it for it in (first, second) if it is not None)
    return None if op == "/" and not second else SIGNS[op](first or 0, second or 0)


@seeded
@given(trees, tables)
def test_a_series_agrees_with_each_period_worked_out_alone(tree, table):
    expected = [one_period(tree, {"a": a, "b": b}) for a, b in zip(table["a"], table["b"], strict=True)]
    assert value(spell(tree), table) == expected


@seeded
@given(st.data(), tables)
def test_any_expression_is_rejected_or_gives_finite_values(data, table):
    names = st.sampled_from(["ABS", "LOG", "RATE", "RUNNING_SUM", "AVG", "STDDEV", "FILL", "IF", "TIME_SERIES", "CEIL"])
    texts = st.recursive(
        st.sampled_from(["a", "b", "a", "0", "1e308", "1e999", "LINEAR", "METRICS()", "METRICS('z')"]),
        lambda part: st.one_of(
            st.builds("({} {} {})".format, part, st.sampled_from([*"+*/^<", "AND"]), part),
            st.builds(lambda name, parts: f"{name}({','.join(parts)})", names, st.lists(part, min_size=1, max_size=2)),
            st.builds("[{}, {}]".format, part, part),
        ),
        max_leaves=4,
    )
    node = None
    with contextlib.suppress(ValueError):
        node = parse(data.draw(texts), dict.fromkeys(table))
    if node:
        result = evaluate(node, table, 60, 4)
        for series in result if node.kind == "array" else [result]:
            assert len(series) == 4
            assert all(point is None or math.isfinite(point) for point in series)
