import pytest

from spotdrill.driver.holds import Trap
from spotdrill.history import events
from spotdrill.spec.faults import Send
from tests.driver.rig import Rig, in_loop, let_run


@in_loop
async def test_only_the_nth_arrival_at_the_point_is_held_until_it_is_released():
    rig = Rig()
    trap = rig.holds.trap = Trap("deleting", None, 2)
    assert (await rig.reach("received")).result()
    assert (await rig.reach("deleting")).result()
    held = await rig.reach("deleting")
    assert (held.done(), rig.holds.is_holding, rig.holds.trap) == (False, True, None)
    rig.holds.release(trap.sprung.result())
    assert (await held, rig.holds.is_holding) == (True, False)


@in_loop
async def test_retry_of_a_held_call_joins_the_hold_and_another_jobs_call_does_not():
    rig = Rig()
    rig.holds.trap = Trap("deleting", None, 1)
    calls = [await rig.reach("deleting", (job,)) for job in ("job-0000000a", "job-0000000a", "job-0000000b")]
    assert [call.done() for call in calls] == [False, False, True]


@pytest.mark.parametrize(
    ("point", "is_killed", "applies"), [("deleting", True, False), ("deleting", False, True), ("deleted", True, True)]
)
@in_loop
async def test_only_a_kill_before_a_call_applies_stops_it(point, is_killed, applies):
    rig = Rig()
    trap = rig.holds.trap = Trap(point, None, 1)
    held = await rig.reach(point)
    await rig.task.kill("kill" if is_killed else "stop-timeout")
    rig.holds.release(trap.sprung.result())
    assert await held is applies


@in_loop
async def test_trap_for_a_drain_lets_a_task_with_no_notice_pass():
    rig = Rig()
    rig.holds.trap = Trap("deleting", None, 1, when="draining")
    assert (await rig.reach("deleting")).done()
    await rig.task.stop()
    assert not (await rig.reach("deleting")).done()


@in_loop
async def test_delivery_is_the_point_working_and_the_jobs_write_waits_for_the_fault():
    rig = Rig()
    trap = rig.holds.trap = Trap("working", None, 1)
    await rig.send(Send())
    rig.receive()
    hold = trap.sprung.result()
    write = await rig.reach("writing", hold.ids)
    assert (hold.ids, hold.about_to_write.is_set(), write.done()) == (("job-00000000",), True, False)


@in_loop
async def test_stalled_jobs_write_gets_no_answer_in_a_drain():
    rig = Rig()
    rig.journal.note(events.JobSent, "job-0000000a", kind="stalled")
    await rig.task.stop()
    write = await rig.reach("writing", ("job-0000000a",))
    assert not write.done()
    rig.exit(rig.task)
    await let_run()
    assert (write.result(), len(rig.events(events.Stalled))) == (False, 1)
