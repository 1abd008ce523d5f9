import pytest

from spotdrill.checks.judge import judge
from spotdrill.history import events
from spotdrill.history.job_events import Forbidden, PartDone
from spotdrill.history.store import History
from tests.checks.story import A, B, Story

NEVER = {"expect": {"never": {"log": "failed"}}}


def causes(result):
    return {(finding.kind, finding.code) for finding in result.findings if finding.severity == "fail"}


@pytest.mark.parametrize("seen", [((A,), "one", "failed"), ((), "one", "failed"), ((A,), None)])
def test_rule_that_is_broken_in_a_drain_blames_the_shutdown(seen):
    story = Story(**NEVER).receive("one", A).signal("one").release("one", A).exit("one").add(Forbidden, 0, *seen)
    assert causes(story.work("two", A, B).end()) == {("forbidden", "shutdown-taken-for-failure")}


def test_rule_that_is_broken_with_no_fault_fails_and_one_that_holds_passes():
    assert Story(**NEVER).work("one", A, B).end().verdict == "pass"
    assert causes(Story(**NEVER).work("one", A, B).add(Forbidden, 0, (A,)).end()) == {("forbidden", "rule-broken")}


@pytest.mark.parametrize("ids", [("job-0000000c",), ()])
def test_poison_job_may_be_marked_as_failed(ids):
    story, poison = Story(**NEVER).work("one", A, B), "job-0000000c"
    story.add(events.JobSent, poison, (), "poison").add(events.Enqueued, poison, "jobs", (poison,))
    assert (
        story.receive("one", poison).add(Forbidden, 0, ids, "one", "failed").delete("one", poison).end().verdict
        == "pass"
    )


def test_lost_job_is_said_to_lack_the_part_that_never_came():
    story = Story(done={"all": [{"writes": {"s3": "thumbnails"}}, {"writes": {"dynamodb": "images"}}]}).work("one", B)
    result = story.receive("one", A).add(PartDone, A, 0, "a write to thumbnails", "one").delete("one", A).end()
    assert result.findings[0].what.endswith("without being done: it lacks a write to images")


def test_part_that_no_job_ever_has_is_inconclusive_and_named():
    story = Story(done={"all": [{"log": "sent"}, {"writes": {"dynamodb": "imagse"}}]})
    result = story.receive("one", A).add(PartDone, A, 0, "a line", "one").delete("one", A).end()
    assert (result.verdict, result.hints) == ("inconclusive", ("Of `done.all`, no job had a write to imagse.",))


@pytest.mark.parametrize(
    ("output", "line"),
    [
        ("KeyError: 'DATABASE_URL'", "worker: {env: {DATABASE_URL: VALUE}}"),
        ("Error: Missing required environment variable API_TOKEN", "worker: {env: {API_TOKEN: VALUE}}"),
        ("REDIS_URL\n  Field required [type=missing]", "worker: {env: {REDIS_URL: VALUE}}"),
        ("ValueError: badly formed hexadecimal UUID string", "jobs: {id: uuid}"),
        ('error: invalid input syntax for type uuid: "job-0000000a"', "jobs: {id: uuid}"),
        ("json: cannot unmarshal string into Go struct field Job.id of type int64", "jobs: {id: integer}"),
        ("Error: connect ECONNREFUSED 127.0.0.1:5432", "dependencies: {db: postgres}"),
        ("KeyError: 'order_id'", "order_id: VALUE"),
        ("KeyError: 'Records'", "jobs: {envelope: {s3: uploads}}"),
        ("KeyError: 'Item'", "jobs: {rows: "),
        ("TypeError: Cannot read properties of undefined (reading 'sku')", "saying: TypeError: Cannot read"),
    ],
)
def test_workers_complaint_becomes_a_line_to_paste(output, line):
    story = Story().receive("one", A).add(events.Ended, "overdue", 1.0, "", tuple(output.split("\n")))
    assert line in judge(History(story.events), "clean").hints[0]


def test_variable_that_is_given_is_not_said_to_be_missing():
    story = Story(services={"worker": {"command": "w", "env": {"API_TOKEN": "x"}}})
    story.add(events.Ended, "broke", 1.0, "It exited.", ("API_TOKEN must be 40 characters",))
    assert judge(History(story.events), "clean").hints == ()


def test_field_that_is_lacking_after_a_call_to_a_stub_belongs_in_its_reply():
    story = Story().receive("one", A).add(events.Called, "one", "stub:POST/payments", (A,))
    story.add(events.Ended, "overdue", 1.0, "", ("KeyError: 'id'",))
    assert "stubs: {payments: {reply: {json: {id: example}}}}" in judge(History(story.events), "clean").hints[0]
