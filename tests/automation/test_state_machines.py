import json

import pytest

from tests.automation.rig import ONCE, function, python, simulate

INPUT = {"a": {"b": [1, 2, 3]}, "name": "app", "nothing": None, "wait": 30, "when": "2025-04-01T10:05:00Z"}
# A machine with no function shows its output by failing with it.
SHOW = {"Type": "Fail", "Error": "Output", "CausePath": "States.JsonToString($)", "QueryLanguage": "JSONPath"}
UPDATE = "arn:aws:states:::aws-sdk:ecs:updateService"


def execute(tmp_path, states, files=None, duration="10m", **top):
    definition = {"StartAt": next(iter(states)), "States": states} | top
    automation = {
        "state_machines": {"m": {"definition": json.dumps(definition)}},
        "schedules": {"s": {"expression": ONCE, "target": {"state_machine": "m", "input": INPUT}}},
        "functions": {"f": function()} if files else {},
    }
    ran = simulate(tmp_path, {"automation": automation}, files, duration=duration)
    return ran, next(iter(ran.events("execution-ended")), None)


def output_of(tmp_path, state, files=None, **top):
    _, end = execute(tmp_path, {"A": state | {"Next": "Show"}, "Show": SHOW}, files, **top)
    assert end["error"].startswith("Output: "), end
    return json.loads(end["error"].removeprefix("Output: ")), end["t"] - 60.5


def only(state):
    return {"StartAt": "Inner", "States": {"Inner": state | {"End": True}}}


@pytest.mark.parametrize(
    ("state", "output", "seconds"),
    [
        ({"Type": "Pass", "InputPath": "$.a", "ResultPath": "$.a.c.d", "OutputPath": "$.a.c"}, {"d": INPUT["a"]}, 0),
        ({"Type": "Pass", "Result": 1, "ResultPath": None}, INPUT, 0),
        ({"Type": "Pass", "InputPath": None}, {}, 0),
        (
            {"Type": "Pass", "Parameters": {"x.$": "$.a.b[-1]", "y": [{"z.$": "$['a'].b[1:]"}], "n.$": "$.nothing"}},
            {"x": 3, "y": [{"z": [2, 3]}], "n": None},
            0,
        ),
        (
            {"Type": "Pass", "Parameters": {"x.$": "States.Format('{} {}', $.name, $$.State.EnteredTime)"}},
            {"x": "app 2025-04-01T10:01:00.500Z"},
            0,
        ),
        ({"Type": "Wait", "SecondsPath": "$.wait", "OutputPath": "$.name"}, "app", 30),
        ({"Type": "Wait", "TimestampPath": "$.when", "OutputPath": "$.name"}, "app", 239.5),
        (
            {
                "Type": "Parallel",
                "InputPath": "$.name",
                "Branches": [only({"Type": "Wait", "Seconds": n}) for n in (9, 5)],
            },
            ["app", "app"],
            9,
        ),
        (
            {
                "Type": "Map",
                "ItemsPath": "$.a.b",
                "MaxConcurrency": 2,
                "ItemSelector": {"n.$": "$$.Map.Item.Value"},
                "ItemProcessor": only({"Type": "Wait", "SecondsPath": "$.n"}),
            },
            [{"n": 1}, {"n": 2}, {"n": 3}],
            4,
        ),
        ({"Type": "Map", "ItemsPath": "$.a.b", "Iterator": only({"Type": "Pass"})}, [1, 2, 3], 0),
        ({"Type": "Pass", "QueryLanguage": "JSONata", "Output": "{% $sum($states.input.a.b) %}"}, 6, 0),
        ({"Type": "Pass", "QueryLanguage": "JSONata", "Output": "{% $now() %}"}, "2025-04-01T10:01:00.500Z", 0),
        ({"Type": "Wait", "QueryLanguage": "JSONata", "Seconds": "{% $states.input.wait * 2 %}", "Output": 1}, 1, 60),
        (
            {
                "Type": "Task",
                "Resource": UPDATE,
                "Parameters": {"Cluster": "main", "Service.$": "$.name", "DesiredCount": 3},
                "ResultSelector": {"count.$": "$.Service.DesiredCount"},
            },
            {"count": 3},
            0,
        ),
        (
            {
                "Type": "Task",
                "Resource": UPDATE,
                "Parameters": {"Cluster": "main", "Service": "other"},
                "Retry": [
                    {"ErrorEquals": ["Ecs.ServiceNotFoundException"], "IntervalSeconds": 10, "MaxDelaySeconds": 25}
                ],
                "Catch": [{"ErrorEquals": ["States.ALL"], "Next": "Show"}],
            },
            {"Error": "Ecs.ServiceNotFoundException", "Cause": "Service not found."},
            10 + 20 + 25,
        ),
    ],
)
def test_a_state_gives_its_output_after_its_time(tmp_path, state, output, seconds):
    assert output_of(tmp_path, state) == (output, seconds)


@pytest.mark.parametrize(
    ("rule", "holds"),
    [
        ({"Variable": "$.nothing", "IsPresent": True}, True),
        ({"Variable": "$.absent", "IsPresent": True}, False),
        ({"Variable": "$.nothing", "IsNull": True}, True),
        ({"Variable": "$.name", "StringMatches": "a*"}, True),
        ({"Variable": "$.name", "StringMatches": "a\\*"}, False),
        ({"Variable": "$.wait", "StringEquals": "30"}, False),
        ({"Variable": "$.wait", "NumericGreaterThanPath": "$.a.b[2]"}, True),
        ({"Variable": "$.a.b[0]", "BooleanEquals": True}, False),
        ({"Variable": "$.when", "TimestampLessThan": "2025-04-01T19:06:00+09:00"}, True),
        (
            {"And": [{"Variable": "$.name", "IsString": True}, {"Not": {"Variable": "$.wait", "IsNumeric": True}}]},
            False,
        ),
    ],
)
def test_choices(tmp_path, rule, holds):
    choice = {"Type": "Choice", "Choices": [rule | {"Next": "Yes"}], "Default": "No"}
    _, end = execute(tmp_path, {"A": choice, "Yes": {"Type": "Succeed"}, "No": {"Type": "Fail"}})
    assert end.get("error") == (None if holds else "States.Fail")


def test_variables_outlive_their_state(tmp_path):
    states = {
        "A": {"Type": "Pass", "Assign": {"who.$": "$.name"}, "Next": "B"},
        "B": {"Type": "Pass", "QueryLanguage": "JSONata", "Assign": {"who": "{% $who & '!' %}"}, "Next": "C"},
        "C": {"Type": "Fail", "ErrorPath": "$who"},
    }
    assert execute(tmp_path, states)[1]["error"] == "app!"


SPIN = {"Type": "Choice", "Choices": [{"Variable": "$.name", "IsString": True, "Next": "A"}], "Default": "Done"}


@pytest.mark.parametrize(
    ("states", "top", "error"),
    [
        ({"A": {"Type": "Pass", "InputPath": "$.detail", "End": True}}, {}, "States.Runtime: The path $.detail"),
        ({"A": {"Type": "Pass", "Parameters": {"x.$": "States.Array($.no)"}, "End": True}}, {}, "States.Runtime"),
        ({"A": {"Type": "Pass", "ResultPath": "$.name.x", "End": True}}, {}, "States.ResultPathMatchFailure"),
        ({"A": {"Type": "Wait", "Seconds": 600, "End": True}}, {"TimeoutSeconds": 500}, "States.Timeout"),
        ({"A": SPIN, "Done": {"Type": "Succeed"}}, {}, "maximum number of history events"),
    ],
)
def test_an_execution_that_fails_is_a_finding(tmp_path, states, top, error):
    ran, end = execute(tmp_path, states, **top)
    assert error in end["error"]
    assert ran.codes == {"execution-failed"}


def test_an_execution_that_waits_for_ever_is_not_a_pass(tmp_path):
    states = {"A": {"Type": "Wait", "Seconds": 600, "Next": "B"}, "B": SPIN, "Done": {"Type": "Succeed"}}
    ran, _ = execute(tmp_path, states, duration="2d")
    assert ran.outcome.verdict == "inconclusive"


def test_a_function_may_fail_until_a_retry_works(tmp_path):
    handler = """
        calls = []
        class NotYet(Exception): pass
        def handler(event, context):
            calls.append(event)
            if len(calls) < 3:
                raise NotYet()
            post(calls)
    """
    task = {
        "Type": "Task",
        "Resource": "arn:aws:states:::lambda:invoke",
        "Parameters": {
            "FunctionName": "arn:aws:lambda:us-east-1:111122223333:function:f:$LATEST",
            "Payload.$": "$.name",
        },
        "Retry": [{"ErrorEquals": ["NotYet"]}],
        "End": True,
    }
    ran, end = execute(tmp_path, {"A": task}, python(handler))
    assert (ran.posts, ran.codes, end["t"]) == ([["app"] * 3], set(), 63.5)


def test_a_task_times_out_while_its_function_runs_on(tmp_path):
    files = python("def handler(event, context):\n    time.sleep(100)\n    post('done')")
    ran, end = execute(tmp_path, {"A": {"Type": "Task", "Resource": "f", "TimeoutSeconds": 20, "End": True}}, files)
    assert (end["t"], end["status"], ran.posts, ran.codes) == (80.5, "FAILED", ["done"], {"execution-failed"})
