"""Each checker on a clean, a broken and an inconclusive history, written out event by event."""

import pytest

from spotdrill.checks import judge as judge_module
from spotdrill.checks.judge import judge
from spotdrill.history import events
from spotdrill.history.store import History
from spotdrill.spec.worker import MAIN_CONTAINER
from tests.checks.story import PYTHON, SH, A, B, Story


def held():
    return Story().receive("one", A)


def stopping():
    return held().signal("one")


def kinds(result):
    return {finding.kind for finding in result.findings}


CLEAN = {
    "plain": lambda: Story().work("one", A, B),
    "finished-in-the-drain": lambda: stopping().done("one", A).delete("one", A).exit("one").work("two", B),
    "released": lambda: stopping().release("one", A).exit("one").work("two", A, B),
    "released-for-10s": lambda: stopping().release("one", A, 10).exit("one").work("two", A, B),
    "killed-with-no-notice": lambda: held().exit("one", 137, "kill").expire("one", A).work("two", A, B),
    "delete-applied-after-the-exit": lambda: (
        held().done("one", A).signal("one").exit("one").delete("one", A).work("two", B)
    ),
    "reply-lost-to-a-fault": lambda: Story().receive("one", A, "lost").signal("one").exit("one").work("two", A, B),
    "standard-queue-out-of-order": lambda: Story().work("one", B, A),
}
BROKEN = {
    "lost": lambda: held().delete("one", A).exit("one", 137, "kill").work("two", B).end(),
    "unfinished": lambda: held().work("one", B).end("overdue"),
    "stranded": lambda: stopping().exit("one").expire("one", A).work("two", A, B).end(),
    "abandoned-poll": lambda: Story().signal("one").exit("one").receive("one", A, "abandoned").work("two", B, A).end(),
    "killed": lambda: Story().work("one", A, B).signal("one", SH, PYTHON).exit("one", 137, "stop-timeout").end(),
    "dead-lettered": lambda: held().add(events.DeadLettered, A, "dlq", 1).work("one", B).end(),
    "crashed": lambda: Story().work("one", A, B).exit("one", 1).end(),
    "out-of-order": lambda: Story(fifo=True).work("one", B, A).end(),
}
BELOW_FAIL = {
    "overlap": lambda: (
        held()
        .expire("one", A)
        .receive("two", A)
        .delete("one", A, "stale")
        .done("two", A)
        .delete("two", A)
        .work("two", B)
    ),
    "kept-polling": lambda: Story().signal("one").work("one", A, B).exit("one"),
    "late-release": lambda: (
        stopping().expire("one", A).release("one", A, outcome="stale").exit("one").work("two", A, B)
    ),
    "duplicate": lambda: held().done("one", A).exit("one", 137, "kill").work("two", A, B),
}
INCONCLUSIVE = {
    "No task received a job": lambda: Story().end("overdue"),
    "matched nothing": lambda: held().delete("one", A).receive("one", B).delete("one", B).end(),
    "no `done:`": lambda: Story(done=None).receive("one", A).delete("one", A).receive("one", B).delete("one", B).end(),
    "never drained": lambda: Story().work("one", A).exit("one", 137, "kill").end("starved"),
    "time ran out": lambda: held().done("one", A).work("one", B).end("overdue"),
    "never landed": lambda: Story().work("one", A, B).add(events.FaultMissed, 0, "kill", "no task came").end(),
    "not its fault": lambda: Story().work("one", A, B).add(events.GaveUp, "one", "deleted").exit("one", 1).end(),
    "cut short": lambda: judge(History(held().delete("one", A).work("one", B).events), "story"),
}


@pytest.mark.parametrize("name", CLEAN)
def test_clean(name):
    result = CLEAN[name]().end()
    assert (result.verdict, result.findings, result.reasons) == ("pass", (), ())


@pytest.mark.parametrize("kind", BROKEN)
def test_broken(kind):
    result = BROKEN[kind]()
    [finding] = result.findings
    assert (result.verdict, finding.kind, finding.severity) == ("fail", kind, "fail")
    assert finding.fix
    assert finding.timeline


@pytest.mark.parametrize("kind", BELOW_FAIL)
def test_warnings_and_notes_pass_unless_denied(kind):
    story = BELOW_FAIL[kind]()
    result = story.end()
    assert (result.verdict, kinds(result)) == ("pass", {kind})
    story.events[0].testbed["deny"] = [kind]
    assert judge(History(story.events), "story").verdict == "fail"


@pytest.mark.parametrize("reason", INCONCLUSIVE)
def test_inconclusive(reason):
    result = INCONCLUSIVE[reason]()
    assert (result.verdict, result.failures) == ("inconclusive", set())
    assert reason in " ".join(result.reasons)


def test_a_testbed_that_broke_blames_no_worker():
    result = Story().work("one", A).exit("one", 1).end("broke")
    assert (result.verdict, result.findings) == ("inconclusive", ())


def test_cause_names_pid_1():
    [finding] = BROKEN["killed"]().findings
    assert finding.cause == "signal-swallowed: PID 1 is `sh`, which ignored SIGTERM"
    assert "`exec`" in finding.fix


def test_done_job_that_is_never_deleted_is_no_pass():
    result = held().done("one", A).expire("one", A).receive("one", A).work("one", B).end("overdue")
    assert [(it.kind, it.code) for it in result.findings] == [("unfinished", "never-deleted")]


@pytest.mark.parametrize(
    ("story", "kind"),
    [
        (lambda: Story().signal("one").receive("one", A), "abandoned-poll"),
        (lambda: Story().signal("one").receive("one", A).done("one", A), "stranded"),
        (stopping, "stranded"),
    ],
)
def test_reset_shows_an_abandoned_poll_only_for_a_reply_that_came_in_the_drain_and_led_to_nothing(story, kind):
    story = story()
    story.add(events.Unread, "one", (story.leases["one", A],))
    assert story.exit("one").expire("one", A).work("two", A, B).end().failures == {kind}


@pytest.mark.parametrize(("is_killed", "code"), [(True, "requeue-by-copy"), (False, "cancel-acknowledged")])
def test_drain_that_deletes_an_undone_job_cancelled_it_unless_it_had_no_chance_to_copy_it(is_killed, code):
    story = stopping().delete("one", A)
    if is_killed:
        story.add(events.FaultFired, 0, "kill", "deleted", ("one",))
    result = story.exit("one", *((137, "kill") if is_killed else ())).work("two", B).end()
    assert [it.code for it in result.findings] == [code]


def test_worker_whose_signal_waits_for_a_sidecar_may_go_on_polling():
    worker = {"image": "w", "sidecars": {"proxy": {"image": "p", "depends_on": [MAIN_CONTAINER]}}}
    assert kinds(Story(services={"worker": worker}).signal("one").work("one", A, B).exit("one").end()) == set()


@pytest.mark.parametrize(("container", "code"), [("agent", "sidecar-outstays"), (MAIN_CONTAINER, "drain-overruns")])
def test_kill_at_stop_timeout_is_put_down_to_the_container_that_was_left(container, code):
    story = Story().work("one", A, B).signal("one").add(events.TaskEnded, "one", 137, "stop-timeout", (), container)
    assert [(it.kind, it.code) for it in story.end().findings] == [("killed", code)]


@pytest.mark.parametrize(
    ("parent", "status", "code"),
    [("python", 0, "exit-before-drain"), ("python", 1, "wrapper-quits-first"), ("yarn", 0, "wrapper-quits-first")],
)
def test_parent_is_blamed_if_it_is_a_known_wrapper_or_ends_badly(parent, status, code):
    story = held().signal("one", events.Process(parent, 0, True), PYTHON).exit("one", status)
    assert [it.code for it in story.expire("one", A).work("two", A, B).end().findings] == [code]


@pytest.mark.parametrize(
    ("gaps", "verdict"), [((0.5, 0), "pass"), ((0.5, 0.5), "inconclusive"), ((2, 0), "inconclusive")]
)
def test_line_long_after_an_instant_job_was_deleted_casts_doubt_unless_it_may_be_a_stall(gaps, verdict):
    story = Story()
    for job, gap in zip((A, B), gaps, strict=True):
        now, lease = story.receive("one", job).t, story.leases["one", job]
        story.events += [
            events.Evidence(now, job, "one"),
            events.Deleted(now, "one", job, lease, "applied"),
            events.Mentioned(now + gap, job, "one", "log", f"finished {job}"),
        ]
        story.t += gap
    assert story.end().verdict == verdict


def test_checker_that_raises_is_inconclusive(monkeypatch):
    monkeypatch.setattr(judge_module, "CHECKERS", (lambda record: 1 / 0,))
    assert Story().work("one", A, B).end().verdict == "inconclusive"
