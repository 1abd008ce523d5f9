from spotdrill.driver.script import Script
from spotdrill.history import events
from tests.driver.rig import Rig, in_loop, let_run


@in_loop
async def test_steps_land_in_order_each_at_its_point():
    rig = await Rig({"at": "received", "do": "interrupt"}, {"at": "deleting", "do": "kill"}).play()
    assert (await rig.reach("deleting")).result()
    assert (rig.script.awaited, rig.script.is_busy) == ("received", False)
    assert (await rig.reach("received")).result()
    assert not (await rig.reach("deleting")).result()
    assert [(fault.step, fault.point) for fault in rig.events(events.FaultFired)] == [(0, "received"), (1, "deleting")]
    assert rig.script.is_over


@in_loop
async def test_jobs_come_only_after_a_fault_at_polling():
    rig = await Rig({"at": "polling", "do": "kill"}).play()
    assert not rig.events(events.JobSent)
    await rig.reach("polling")
    assert len(rig.events(events.JobSent)) == 1


@in_loop
async def test_scenario_that_sends_gets_no_other_jobs():
    rig = await Rig({"after": 60, "do": {"send": 2}}).play()
    await rig.advance(60)
    assert [job.t for job in rig.events(events.JobSent)] == [60, 60]


@in_loop
async def test_moment_comes_once_the_victims_have_ended():
    rig = await Rig({"do": "interrupt"}, {"at": "stopped", "do": {"scale": 2}}).play()
    rig.script.watch_moments()
    assert rig.script.awaited == "stopped"
    rig.exit(rig.task)
    rig.script.watch_moments()
    await let_run()
    assert [fault.fault for fault in rig.events(events.FaultFired)] == ["interrupt", "scale"]


@in_loop
async def test_fault_at_work_is_missed_if_each_job_is_over_first():
    rig = await Rig({"at": "working", "do": "kill"}, jobs={"count": 3}).play()
    rig.finish(rig.receive())
    for _ in range(2):
        await let_run()
        rig.holds.trap.frozen = rig.task
        rig.finish(rig.receive())
    await let_run()
    assert [miss.reason for miss in rig.events(events.FaultMissed)] == ["each job was over before the fault could land"]
    assert not rig.events(events.FaultFired)


@in_loop
async def test_giving_up_records_the_step_and_clears_its_trap():
    rig = await Rig({"at": "extending", "nth": 2, "do": "kill"}).play()
    rig.script.give_up()
    assert rig.events(events.FaultMissed)[0].reason.startswith("no task reached `extending` 2 times")
    assert (rig.holds.trap, rig.script.is_over) == (None, True)


@in_loop
async def test_script_worked_by_hand_sends_nothing_and_ends_only_once_finished():
    rig = await Rig(script=Script).play()
    assert (rig.events(events.JobSent), rig.script.may_jump) == ([], False)
    assert rig.ending.decide() != "settled"
    rig.script.finish()
    assert rig.ending.decide() == "settled"
