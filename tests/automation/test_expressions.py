"""The examples follow the Step Functions guide's pages on intrinsic functions and on JSONata."""

import pytest

from spotdrill.automation.expressions import call_intrinsic, evaluate_jsonata
from spotdrill.automation.flows import Failure

PATHS = {"$.list": [1, 2, 2, 3], "$.name": "a,b", "$['odd, key']": None, "$.map": {"a": 1, "b": 1}}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("States.Array(1, -2.5, 'x, (y)', true, null, $['odd, key'])", [1, -2.5, "x, (y)", True, None, None]),
        (r"States.Format('\{{}\} isn\'t {}', $.name, States.MathAdd(1, -3))", "{a,b} isn't -2"),
        ("States.ArrayPartition(States.ArrayUnique($.list), 2)", [[1, 2], [3]]),
        ("States.ArrayContains($.list, 3)", True),
        ("States.ArrayLength(States.Array())", 0),
        ("States.ArrayRange(1, 9, 4)", [1, 5, 9]),
        ("States.ArrayGetItem(States.StringSplit('arn:aws::x/y', ':/'), 3)", "y"),
        ("States.Base64Decode(States.Base64Encode('né'))", "né"),
        ("States.Hash('input data', 'SHA-1')", "aaff4a450a104cd177d28d18d74485e8cae074b7"),
        (r"""States.JsonMerge($.map, States.StringToJson('\{"b": 2\}'), false)""", {"a": 1, "b": 2}),
        ("States.JsonToString($.map)", '{"a":1,"b":1}'),
        ("States.MathRandom(4, 5)", 4),
    ],
)
def test_an_intrinsic(text, value):
    assert call_intrinsic(text, PATHS.__getitem__) == value


@pytest.mark.parametrize("text", ["States.Nope()", "States.Format('{}')", "States.Array(1", "States.MathAdd('a', 1)"])
def test_a_bad_intrinsic_fails_the_state(text):
    with pytest.raises(Failure, match=r"States\.IntrinsicFailure"):
        call_intrinsic(text, PATHS.__getitem__)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("$nothing", None),
        ("$states.input.nothing", None),
        ("$states.input.one", [1]),
        ("$states.input.none", []),
        ("$partition($range(0, 6, 2), 3)", [[0, 2, 4], [6]]),
        ("""$parse('{"a": 1}').a""", 1),
        ("$random(7) = $random(7)", True),
    ],
)
def test_jsonata(text, value):
    variables = {"nothing": None, "states": {"input": {"nothing": None, "one": [1], "none": []}}}
    assert evaluate_jsonata(text, variables, {}) == value


@pytest.mark.parametrize("text", ["$states.input.absent", "1 + 'a'"])
def test_jsonata_with_no_value_fails_the_state(text):
    with pytest.raises(Failure, match=r"States\.QueryEvaluationError"):
        evaluate_jsonata(text, {"states": {"input": {}}}, {})
