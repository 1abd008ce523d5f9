"""Which calls count as distinct, which faults go there, and what a shard takes."""

import pytest

from spotdrill.explore import moves
from spotdrill.explore.boundaries import trace
from spotdrill.explore.frontier import Frontier
from spotdrill.explore.trial import Trial
from spotdrill.history import events
from spotdrill.history.store import History
from spotdrill.load.document import parse_document
from spotdrill.load.plan import load_testbed, make_plan, read_testbed
from tests.support import WORKERS

DOCUMENT = read_testbed(WORKERS / "probe/spotdrill.yaml")
TESTBED = load_testbed(DOCUMENT)
JOBS = [f"job-{number:08x}" for number in range(6)]
CLEAN = Trial("clean", (), len(JOBS))


def reached(point, job, phase="fresh"):
    return events.Reached(0, "worker-1", point, phase, (job,))


def traced(*happenings):
    return trace(History([*(events.JobSent(0, job) for job in JOBS), *happenings]))


def busy_run():
    calls = ("received", "working", *["extending"] * 5, "writing", "written", "deleting", "deleted")
    return traced(*(reached(point, job) for job in JOBS for point in calls))


def first_moves():
    return [*moves.first_moves(CLEAN, busy_run().boundaries, TESTBED), *moves.standing_moves(CLEAN)]


def test_first_jobs_and_first_and_last_turns_are_distinct():
    seen = busy_run()
    assert [it.nth for it in seen.boundaries if it.point == "deleting"] == [1, 2, 3]
    assert [it.nth for it in seen.boundaries if it.point == "extending"] == [1, 2, 3, 5, 6, 11]
    assert len(seen.boundaries) + seen.equivalent == 11 * len(JOBS)


def test_calls_after_a_fault_are_counted_from_the_fault_and_by_phase():
    seen = traced(
        reached("deleting", JOBS[0]),
        events.FaultFired(0, 0, "interrupt"),
        reached("deleting", JOBS[1], "draining"),
        reached("deleting", JOBS[2]),
    )
    assert [(it.label, it.nth) for it in seen.boundaries] == [("deleting (draining)", 1), ("deleting", 1)]


def test_every_move_has_its_own_name_and_is_a_scenario_file():
    after = traced(events.FaultFired(0, 0, "kill"), reached("writing", JOBS[0], "draining")).boundaries
    firsts = first_moves()
    every = [*firsts, *(it for first in firsts for it in moves.later_moves(first.trial, after, TESTBED, 1))]
    assert len({it.trial.name for it in every}) == len(every) > len(firsts)
    for trial in (it.trial for it in every):
        from_file = make_plan(trial.name, DOCUMENT, parse_document(trial.as_file(""), "shrunk.yaml"))
        assert from_file == trial.plan(DOCUMENT)


@pytest.mark.parametrize("count", [1, 2, 3, 7, 50])
def test_shards_share_out_every_move_once_whatever_their_seeds(count):
    every, taken = first_moves(), []
    for index in range(1, count + 1):
        frontier = Frontier(index, (index, count))
        frontier.add(every)
        taken += (it.trial.name for it in frontier.required)
    assert sorted(taken) == sorted(it.trial.name for it in every)


def test_pairs_follow_the_seed_and_not_the_order_of_discovery():
    after = traced(events.FaultFired(0, 0, "kill"), reached("received", JOBS[0])).boundaries
    pairs = [it for first in first_moves() for it in moves.later_moves(first.trial, after, TESTBED, 1)]

    def order(seed, found):
        frontier = Frontier(seed, (1, 1))
        frontier.add(found)
        return [it.trial.name for it in frontier.pairs]

    assert order(1, pairs) == order(1, reversed(pairs)) != order(2, pairs)


@pytest.mark.parametrize(("is_done", "tiers"), [(False, {"second"}), (True, {"pair"})])
def test_redelivery_of_finished_work_does_not_stand_for_one_of_unfinished_work(is_done, tiers):
    after = traced(
        events.Enqueued(0, "m", "probes", (JOBS[0],)),
        *([events.Evidence(1, JOBS[0])] if is_done else []),
        events.FaultFired(2, 0, "kill"),
        events.Received(90, "worker-2", "m", 2, 2, 180, 90),
        reached("received", JOBS[0], "redelivered"),
    )
    assert {it.tier for it in moves.later_moves(first_moves()[0].trial, after.boundaries, TESTBED, 1)} == tiers
