from spotdrill.driver.ending import Wait
from tests.driver.rig import Rig, in_loop


async def with_its_job_done(*steps, **settings):
    rig = await Rig(*steps, **settings).play()
    rig.finish(lease := rig.receive())
    rig.delete(lease)
    return rig


@in_loop
async def test_it_settles_once_all_is_done_and_deleted():
    assert (await with_its_job_done()).ending.decide() == "settled"


@in_loop
async def test_job_that_was_deleted_first_gets_as_long_as_a_job_takes():
    rig = await Rig().play()
    rig.delete(rig.receive())
    assert rig.ending.decide() == Wait(30)
    await rig.advance(30)
    assert rig.ending.decide() == "settled"


@in_loop
async def test_work_is_overdue_after_three_visibility_timeouts_with_no_progress():
    rig = await Rig(jobs={"count": 2}).play()
    assert rig.ending.decide() == Wait(300)
    await rig.advance(200)
    rig.finish(rig.receive())
    assert rig.ending.decide() == Wait(500)
    await rig.advance(300)
    assert rig.ending.decide() == "overdue"


@in_loop
async def test_work_is_starved_and_not_overdue_when_no_task_can_come():
    rig = await Rig({"do": "drought"}, {"do": "kill"}).play()
    await rig.advance(rig.ending.decide().until)
    assert rig.ending.decide() == "starved"


@in_loop
async def test_point_that_is_never_reached_gets_three_more_jobs():
    rig = await with_its_job_done({"at": "extending", "do": "kill"})
    recorded = len(rig.history)
    assert [rig.ending.decide() for _ in range(4)] == ["send-a-job"] * 3 + ["settled"]
    assert len(rig.history) == recorded


@in_loop
async def test_lost_job_with_no_evidence_at_all_calls_for_one_control_job():
    rig = await Rig({"at": "deleted", "do": "kill"}).play()
    rig.delete(rig.receive())
    await rig.reach("deleted")
    assert [rig.ending.decide() for _ in range(2)] == ["send-a-job", "settled"]


@in_loop
async def test_it_waits_for_a_drain_a_held_clock_and_the_duration():
    rig = await with_its_job_done(scenario={"duration": 600})
    assert rig.ending.decide() == Wait(600)
    await rig.advance(600)
    with rig.clock.held():
        assert rig.ending.decide() == Wait()
    await rig.task.stop()
    assert rig.ending.decide() == Wait()
    rig.exit(rig.task)
    assert rig.ending.decide() == "settled"


@in_loop
async def test_only_job_that_is_stuck_after_a_fault_calls_for_a_control_job_too():
    rig = await Rig({"do": {"scale": 2}}).play()
    await rig.advance(rig.ending.decide().until)
    assert [rig.ending.decide() for _ in range(2)] == ["send-a-job", "overdue"]
