"""What is wrong in a file is refused with its line, before anything starts."""

import pytest

from spotdrill.errors import SpecError
from spotdrill.load.document import Document
from spotdrill.load.plan import load_testbed, read_testbed
from spotdrill.spec import testbed as spec
from spotdrill.spec.automation import with_agreeing_rates

HEAD = "worker: {command: x}\nautomation:\n  functions: {f: {handler: index.handler}}\n"
TO_F = "targets: [{function: f}]"


def machine(states):
    return f"state_machines: {{m: {{definition: {{StartAt: A, States: {{{states}}}}}}}}}"


def schedule(expression, more=""):
    return f"schedules: {{s: {{expression: '{expression}', target: {{function: f}}{more}}}}}"


def load(tmp_path, text):
    (tmp_path / "index.py").touch()
    (tmp_path / "spotdrill.yaml").write_text(text)
    return load_testbed(read_testbed(tmp_path / "spotdrill.yaml"))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"rules: {{r: {{pattern: {{source: aws.ecs}}, {TO_F}}}}}", "EventBridge refuses"),
        (f"rules: {{r: {{pattern: {{a: [{{numeric: [big, 1]}}]}}, {TO_F}}}}}", "EventBridge refuses"),
        (f"rules: {{r: {{pattern: {{}}, {TO_F}}}}}", "EventBridge refuses"),
        (f"rules: {{r: {{pattern: '{{\"a\": ', {TO_F}}}}}", "not JSON"),
        (f"rules: {{r: {{{TO_F}}}}}", "would never fire"),
        ("rules: {r: {pattern: {a: [b]}, targets: [{function: g}]}}", "not a function here"),
        ("rules: {r: {pattern: {a: [b]}, targets: [{function: f, input_path: detail}]}}", "not a path"),
        ("topics: {t: {subscriptions: [g]}}", "not a function here"),
        ("alarms: {}", "belong at the top level"),
        (schedule("cron(0 18 * * 2-6 *)"), "question mark"),
        (schedule("cron(0 18 * * *)"), "6 required"),
        (schedule("cron(0 25 ? * 2-6 *)"), "hour"),
        (schedule("cron(0 0 30 2 ? *)"), "never comes"),
        (schedule("0 18 * * 1-5"), "Write cron("),
        (schedule("rate(30 seconds)"), "minutes, hours or days"),
        (schedule("at(2025-13-01T00:00:00)"), "not a date"),
        (schedule("rate(1 day)", ", timezone: Tokyo"), "not a time zone"),
        ("schedules: {s: {expression: rate(1 day), target: {arn: 'arn:aws:sqs:::q'}}}", "not a universal target"),
        (machine("B: {Type: Succeed}"), "StartAt is 'A', which is not a state"),
        (machine("A: {Type: Pass, Next: Bee}, B: {Type: Succeed}"), "Next is 'Bee'"),
        (machine("A: {Type: Pass}"), "either `Next` or `End: true`"),
        (machine("A: {Type: Succeed}, B: {Type: Succeed}"), "cannot be reached"),
        (machine("A: {Type: Pass, Next: A}"), "no last state"),
        (machine("A: {Type: Sleep, End: true}"), "not a kind of state"),
        (machine("A: {Type: Wait, End: true}"), "exactly one of: Seconds"),
        (machine("A: {Type: Wait, Seconds: soon, End: true}"), "must be a number"),
        (machine("A: {Type: Pass, Inputpath: $.a, End: true}"), "not a field"),
        (machine("A: {Type: Pass, Parameters: {a.$: b}, End: true}"), "not a path"),
        (machine("A: {Type: Pass, Output: 1, End: true}"), "not a field of a JSONPath state"),
        (machine("A: {Type: Pass, QueryLanguage: JSONata, Output: '{% 1 + ( %}', End: true}"), "JSONata"),
        (machine("A: {Type: Task, Resource: g, End: true}"), "not a function here"),
        (machine("A: {Type: Task, Resource: 'arn:aws:states:::ecs:runTask.sync', End: true}"), "does not run"),
        (machine("A: {Type: Task, Resource: f, Retry: [{MaxAttempts: 1}], End: true}"), "must list errors"),
        (machine("A: {Type: Choice, Choices: [{Variable: $.a, Equals: 1, Next: B}]}, B: {Type: Fail}"), "choice rule"),
        (machine("A: {Type: Parallel, Branches: [{StartAt: X}], End: true}"), "Branches[0].States"),
    ],
)
def test_a_mistake_is_refused_at_its_line(tmp_path, line, words):
    with pytest.raises(SpecError, match=r"spotdrill\.yaml:4: automation") as refusal:
        load(tmp_path, f"{HEAD}  {line}\n")
    assert words in str(refusal.value)


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("1 minutes", "1 minute"),
        ("5 minute", "5 minutes"),
        ("1 hours", "1 hour"),
        ("10 day", "10 days"),
        (" 2  days", "2 days"),
    ],
)
def test_rate_agrees_in_number_for_a_rule_and_need_not_for_a_schedule(tmp_path, wrong, right):
    def with_rule(rate):
        return f"{HEAD}  rules: {{r: {{schedule: rate({rate}), {TO_F}}}}}\n  {schedule(f'rate({wrong})')}"

    with pytest.raises(SpecError, match=rf"spotdrill\.yaml:4: automation\.rules\.r\.schedule .* Write rate\({right}\)"):
        load(tmp_path, with_rule(wrong))
    saved = load(tmp_path, with_rule(right)).model_dump(mode="json")
    saved["automation"]["rules"]["r"]["schedule"] = f"rate({wrong})"  # as 0.1.0 may have stored it
    assert spec.Testbed.model_validate(saved).automation.rules["r"].schedule == f"rate({wrong})"
    replayed = load_testbed(Document.of(with_agreeing_rates(saved), "history.jsonl"))
    assert replayed.automation.rules["r"].schedule == f"rate({right})"


def test_a_handler_must_exist_and_an_alarm_must_reach_something(tmp_path):
    with pytest.raises(SpecError, match="names the file main"):
        load(tmp_path, HEAD.replace("index.", "main."))
    alarm = "{metric: {namespace: N, name: M}, comparison: '>', threshold: 0, alarm_actions: [pager]}"
    with pytest.raises(SpecError, match="'pager', which is not a topic or a function"):
        load(tmp_path, f"{HEAD}alarms: {{a: {alarm}}}")


def test_a_definition_in_a_file_has_its_own_lines_and_substitutions(tmp_path):
    text = HEAD + "  state_machines: {m: {definition: m.asl.json, substitutions: {Arn: f}}}"
    definition = '{"StartAt": "A", "States": {\n"A": {"Type": "Task", "Resource": "${Arn}", "End": true}}}'
    (tmp_path / "m.asl.json").write_text(definition)
    assert load(tmp_path, text).automation.state_machines["m"].definition["States"]["A"]["Resource"] == "f"
    (tmp_path / "m.asl.json").write_text(definition.replace('"End": true', '"Next": "B"'))
    with pytest.raises(SpecError, match=r"m\.asl\.json:2: States\.A\.Next"):
        load(tmp_path, text)
