import pytest

from spotdrill.errors import TestbedError
from spotdrill.history import events
from spotdrill.history.job_events import Forbidden
from spotdrill.spec.faults import Send
from spotdrill.sqs.message import Draft
from tests.driver.rig import Rig, in_loop

JOB = "job-00000000"
BOTH = {"all": [{"log": "^mailed "}, {"writes": {"dynamodb": "images", "match": "ready"}}]}


def say(rig, line):
    rig.witness.saw_output(rig.task.name, 1, f"{line}\n")


def evidence(rig):
    return [event.id for event in rig.events(events.Evidence)]


def holding(*ids, **settings):
    rig = Rig(**settings)
    for id in ids:
        rig.journal.note(events.JobSent, rig.ids.adopt(id, "jobs.send"))
        rig.queue.send(Draft(id), (id,), None)
    return rig


def prints(output):
    async def run(*_):
        return output

    return run


@in_loop
async def test_job_is_done_as_often_as_the_rarest_part_of_all():
    rig = Rig(done=BOTH)
    await rig.send(Send())
    write = events.Wrote(0, rig.task.name, "dynamodb", "images", (JOB,), "applied")
    say(rig, f"mailed {JOB}")
    say(rig, f"mailed {JOB}")
    rig.witness.saw_write(write, "status: new")
    assert evidence(rig) == []
    for _ in range(3):
        rig.witness.saw_write(write, "status: ready")
    assert evidence(rig) == [JOB, JOB]


@in_loop
async def test_short_id_counts_only_for_a_job_that_the_task_is_at_work_on():
    rig = holding("1", "2", done={"log": "^stored "})
    rig.receive()
    say(rig, "stored 1 with 2 pages in 0.2s")
    rig.receive()
    say(rig, "stored 2 at attempt 1")
    assert evidence(rig) == ["1", "2"]


@in_loop
async def test_short_id_that_may_be_either_job_is_never_guessed():
    guessing, marked = (holding("1", "2", done={"log": log}) for log in ("^stored ", r"^stored (?P<id>\d+)"))
    for rig in (guessing, marked, guessing, marked):
        rig.receive()
    with pytest.raises(TestbedError, match="job 2 or job 1"):
        say(guessing, "stored 2 at attempt 1")
    say(marked, "stored 2 at attempt 1")
    assert evidence(marked) == ["2"]


@in_loop
async def test_short_id_is_read_from_the_first_column_of_a_check_alone():
    rig = holding("1", "2", "3", done={"check": "list"})
    rig.witness.checks(prints(" 1 | 3 \n(2 rows)\n"))
    await rig.witness.refresh()
    assert evidence(rig) == ["1"]


@in_loop
async def test_short_id_cannot_be_followed_through_writes():
    with pytest.raises(TestbedError, match="too short"):
        holding("1", done={"writes": {"s3": "results"}})


@in_loop
async def test_check_that_lists_a_job_before_it_is_sent_is_refused():
    rig = Rig(done={"check": "list"})
    rig.witness.checks(prints(f"{JOB}|queued\n"))
    await rig.witness.refuse_done_already(["job-0000000f"])
    with pytest.raises(TestbedError, match=f"printed {JOB} before"):
        await rig.witness.refuse_done_already([JOB])


@in_loop
async def test_rules_are_read_from_lines_with_no_id_and_from_commands():
    rig = Rig(expect={"never": [{"log": "gave up"}, {"check": "list"}]})
    await rig.send(Send())
    rig.witness.checks(prints(f"{JOB}\n"))
    say(rig, "I gave up")
    await rig.witness.close()
    assert [(event.rule, event.ids) for event in rig.events(Forbidden)] == [(0, ()), (1, (JOB,))]


@in_loop
async def test_rule_whose_command_prints_a_count_cannot_pass():
    rig = Rig(expect={"never": {"check": "count"}})
    rig.witness.checks(prints("2\n"))
    with pytest.raises(TestbedError, match="printed a count"):
        await rig.witness.close()


@pytest.mark.parametrize("output", ["failed\n", " status\n--------\n failed\n(1 row)\n", '[{"status": "failed"}]'])
@in_loop
async def test_rule_whose_offenders_have_no_id_cannot_pass(output):
    rig = Rig(expect={"never": {"check": "list"}})
    rig.witness.checks(prints(output))
    with pytest.raises(TestbedError, match="names no job"):
        await rig.witness.close()


@pytest.mark.parametrize("output", ["", "\n", " id\n----\n(0 rows)\n", "[]\n", '{"Items": [], "Count": 0}'])
@in_loop
async def test_rule_holds_when_its_command_says_that_there_is_nothing(output):
    rig = Rig(expect={"never": {"check": "list"}})
    rig.witness.checks(prints(output))
    await rig.witness.close()
    assert rig.events(Forbidden) == []
