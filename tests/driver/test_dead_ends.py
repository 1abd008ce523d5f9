from spotdrill.driver.ending import CannotWork, Wait
from spotdrill.history.job_events import Lacked
from tests.driver.rig import Rig, in_loop


def refused(rig):
    lease = rig.receive()
    rig.journal.note(Lacked, rig.task.name, "PutObject", "bucket", "receipts")
    return lease


def give_up(rig, lease):
    rig.queue.change_visibility(lease.handle, 0, lease.caller, True, rig.clock.now())
    rig.clock.advance(0)


@in_loop
async def test_crash_for_want_of_a_bucket_stops_the_run():
    rig = await Rig().play()
    refused(rig)
    rig.exit(rig.task, 1)
    assert "the bucket receipts" in rig.ending.decide().why


@in_loop
async def test_worker_gets_one_more_try_in_which_to_create_what_it_lacks():
    rig = await Rig().play()
    give_up(rig, refused(rig))
    assert isinstance(rig.ending.decide(), Wait)
    refused(rig)
    await rig.advance(100)
    assert isinstance(rig.ending.decide(), CannotWork)


@in_loop
async def test_nothing_stops_a_worker_that_has_finished_a_job():
    rig = await Rig(jobs={"count": 2}).play()
    rig.finish(rig.receive())
    for _ in range(3):
        give_up(rig, refused(rig))
    assert isinstance(rig.ending.decide(), Wait)


@in_loop
async def test_message_that_is_handed_straight_back_for_ever_ends_the_wait():
    rig = await Rig().play()
    for _ in range(100):
        assert isinstance(rig.ending.decide(), Wait)
        give_up(rig, rig.receive())
    assert rig.ending.decide() == "overdue"
