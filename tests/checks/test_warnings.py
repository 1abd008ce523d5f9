"""What a history shows beside its verdict, and fixes that fit what the worker already does."""

import pytest

from spotdrill.history import ecs_events, events
from tests.checks.story import PYTHON, A, B, Story


def found(story):
    result = story.work("two", B).end()
    return {finding.kind: finding for finding in result.findings}


def lapsing(story):
    return story.expire("one", A).done("one", A).delete("one", A)


def test_lease_that_lapses_with_no_rival_is_a_warning():
    overlap = found(lapsing(Story().receive("one", A)))["overlap"]
    assert (overlap.severity, overlap.code) == ("warn", "lease-too-short")
    assert "Raise the queue's visibility_timeout" in overlap.fix


def test_fix_names_the_receives_own_timeout():
    overlap = found(lapsing(Story().receive("one", A, seconds=5, is_own=True)))["overlap"]
    assert "the receive's own VisibilityTimeout (5s, which overrides the queue's)" in overlap.cause
    assert "visibility_timeout" not in overlap.fix


def test_worker_that_extends_is_not_told_to_begin():
    overlap = found(lapsing(Story().receive("one", A).extend("one", A, 10)))["overlap"]
    assert overlap.fix == "Extend more often, or by more."


def test_message_that_is_left_to_lapse_is_no_overlap():
    assert found(Story().receive("one", A).expire("one", A).work("one", A)) == {}


@pytest.mark.parametrize("hid_again", [True, False])
def test_finding_names_the_assumption_that_it_rests_on(hid_again):
    story = Story().receive("one", A).signal("one").release("one", A).extend("one", A, 300, hid_again).exit("one")
    assert ("assume.lapsed_handle_hides" in found(story.work("two", A))["stranded"].cause) == hid_again


def test_repeat_that_nothing_forced_is_a_warning_with_its_cause():
    story = Story().receive("one", A).signal("one").release("one", A).done("one", A).exit("one").work("two", A)
    duplicate = found(story)["duplicate"]
    assert (duplicate.severity, duplicate.code) == ("warn", "released-and-done")


def test_repeat_after_a_kill_is_a_note():
    story = Story().receive("one", A).done("one", A).exit("one", 137, "kill").expire("one", A).work("two", A)
    assert found(story)["duplicate"].severity == "note"


@pytest.mark.parametrize(
    ("seconds", "max_duration", "kinds"), [(43200, 2, ["lease-too-long"]), (600, 2, []), (43200, 7200, [])]
)
def test_dead_tasks_job_waits_far_longer_than_a_job_takes(seconds, max_duration, kinds):
    story = Story(jobs={"max_duration": max_duration}).receive("one", A, seconds=seconds).exit("one", 137, "kill")
    assert list(found(story.expire("one", A).work("two", A))) == kinds


@pytest.mark.parametrize(
    ("stop_code", "is_protected", "is_told"),
    [
        ("ServiceSchedulerInitiated", False, True),
        ("ServiceSchedulerInitiated", True, False),
        ("SpotInterruption", False, False),
    ],
)
def test_job_that_outlasts_a_scale_in_is_told_of_task_protection(stop_code, is_protected, is_told):
    story = Story().receive("one", A)
    if is_protected:
        story.add(ecs_events.ProtectionChanged, "one", 60)
    story.add(ecs_events.TaskChanged, "one", "worker", "RUNNING", "STOPPED", "FARGATE_SPOT", "a", 1, stop_code)
    story.signal("one", PYTHON).exit("one", 137, "stop-timeout").expire("one", A).work("two", A)
    assert ("task protection" in found(story)["killed"].fix) == is_told


@pytest.mark.parametrize(("seconds", "is_told"), [(30, True), (120, False)])
def test_longest_stop_timeout_is_not_to_be_raised(seconds, is_told):
    services = {"worker": {"command": "w", "stop_timeout": seconds}}
    story = Story(services=services, jobs={"max_duration": 600}).add(events.TaskStarted, "one", "worker", seconds)
    story.work("one", A).signal("one", PYTHON).exit("one", 137, "stop-timeout")
    assert ("raise" in found(story)["killed"].fix.lower()) == is_told
