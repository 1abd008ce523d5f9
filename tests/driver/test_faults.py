import pytest

from spotdrill.driver.faults import Missed
from spotdrill.gateway.intent import Intent
from spotdrill.history import events
from spotdrill.spec.faults import Send
from tests.driver.rig import Rig, in_loop

PUT = Intent("dynamodb:PutItem/results", ("job-00000000",), 1, False)


@in_loop
async def test_interruption_signals_after_its_lead_and_kills_at_stop_timeout():
    rig = Rig()
    await rig.fault({"interrupt": {"lead": 5}})
    assert (rig.task.ecs.desired_status, rig.task.entry.signalled) == ("STOPPED", None)
    await rig.advance(5)
    await rig.advance(30)
    assert (rig.task.entry.signalled.t, rig.task.entry.ended.t, rig.task.entry.ended.by) == (5, 35, "stop-timeout")


@in_loop
async def test_task_at_the_point_is_the_victim_and_goes_first_among_many():
    rig = Rig(tasks=3)
    _, second, third = rig.tasks.all
    assert await rig.fault("kill", second) == [second]
    assert await rig.fault({"kill": "all"}, third) == [third, rig.task]
    assert not rig.tasks.live


@in_loop
async def test_fault_with_nothing_to_hit_is_missed_and_not_recorded():
    rig = Rig()
    await rig.fault("interrupt")
    for fault in ("interrupt", "redeliver"):
        with pytest.raises(Missed):
            await rig.fault(fault)
    assert len(rig.events(events.FaultFired)) == 1


@in_loop
async def test_freeze_ends_by_itself():
    rig = Rig()
    await rig.fault({"freeze": {"for": 20}})
    await rig.advance(19)
    assert rig.task.running.is_frozen
    await rig.advance(1)
    assert not rig.task.running.is_frozen


@in_loop
async def test_sqs_error_spoils_only_its_count_of_its_kind_for_its_victim():
    rig = Rig(tasks=2)
    await rig.fault({"sqs-error": {"on": "delete", "count": 2, "tasks": "this"}}, rig.task)
    own, other = (task.caller for task in rig.tasks)
    assert rig.errors.unspent
    calls = [(other, "delete"), (own, "receive"), *[(own, "delete")] * 3]
    assert [bool(rig.errors.sqs_error(*call, False)) for call in calls] == [False, False, True, True, False]
    assert not rig.errors.unspent


@in_loop
async def test_refusal_meets_each_retry_until_the_job_is_delivered_anew():
    rig = Rig()
    await rig.send(Send())
    rig.receive()
    await rig.fault({"call-error": {"call": "dynamodb:PutItem", "nth": 2}})
    assert [bool(rig.errors.call_error(rig.task.caller, PUT)) for _ in range(3)] == [False, True, True]
    assert not rig.errors.call_error(rig.task.caller, Intent(PUT.name, ("job-0000000f",), 1, False))
    await rig.fault("redeliver")
    rig.receive()
    assert not rig.errors.call_error(rig.task.caller, PUT)


@in_loop
async def test_refusals_stop_before_a_back_off_would_look_like_a_hang():
    rig = Rig()
    await rig.fault({"call-error": "dynamodb"})
    assert sum(bool(rig.errors.call_error(rig.task.caller, PUT)) for _ in range(20)) == 10
