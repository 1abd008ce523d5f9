"""The driver's parts on a virtual clock, with a real queue and cluster, and tasks that have no process."""

import asyncio
import functools
import random

from spotdrill.aws import Account
from spotdrill.clock import Clock
from spotdrill.driver.background import Background
from spotdrill.driver.call_errors import CallErrors
from spotdrill.driver.ending import Ending
from spotdrill.driver.faults import Faults
from spotdrill.driver.holds import Holds
from spotdrill.driver.job_ids import JobIds
from spotdrill.driver.steps import Steps
from spotdrill.driver.task import LiveTask
from spotdrill.driver.tasks import Tasks
from spotdrill.ecs.cluster import Cluster
from spotdrill.evidence.witness import Witness
from spotdrill.gateway.caller import Call
from spotdrill.history import events
from spotdrill.history.journal import Journal
from spotdrill.history.ledger import Ledger
from spotdrill.load.document import Document
from spotdrill.load.plan import make_plan
from spotdrill.runtime.contract import Exit
from spotdrill.spec.faults import Action
from spotdrill.sqs.message import Draft
from spotdrill.sqs.queue import Context, Poll, Queue
from spotdrill.sqs.settings import Settings

ACCOUNT = Account("111122223333", "us-east-1")


def in_loop(test):
    @functools.wraps(test)
    def run(*args, **kwargs):
        asyncio.run(asyncio.wait_for(test(*args, **kwargs), 60))

    return run


async def let_run():
    """Nothing here waits for the outside, so a few turns of the loop finish all that can go on."""
    for _ in range(30):
        await asyncio.sleep(0)


class NoProcess:
    """Stands for a task's processes and its log."""

    stop_signal, tail = "SIGTERM", ()

    def __init__(self, on_kill=None):
        self.exited = asyncio.get_running_loop().create_future()
        self.is_frozen, self._on_kill = False, on_kill

    async def kill(self):
        self._on_kill()

    async def freeze(self):
        self.is_frozen = True

    async def thaw(self):
        self.is_frozen = False

    async def processes(self, *_):
        return ()

    def close(self, *_):
        pass

    stop = settle = processes
    read_output = close


class QuietTask(LiveTask):
    async def settle(self, *_, **__):
        await asyncio.sleep(0)


class Rig:
    def __init__(self, *steps, tasks=1, script=Steps, scenario=None, **settings):
        worker = {"command": "work", "desired_count": tasks, "stop_timeout": 30}
        data = {"services": {"worker": worker}, "queues": {"jobs": {"visibility_timeout": 100}}, "done": {"log": "ok"}}
        scenario = Document.of({"steps": list(steps), **(scenario or {})}, "scenario")
        plan = make_plan("test", Document.of(data | {"jobs": {"count": 1}} | settings, "testbed"), scenario)
        testbed, rng = plan.testbed, random.Random(1)
        self.testbed, self.clock, self.history = testbed, Clock("virtual"), []
        journal = self.journal = Journal(self.clock, Ledger(), None, None)
        journal.subscribe(self.history.append)
        context = Context(ACCOUNT, self.clock, journal.record, testbed.assume)
        settings = Settings(fifo=False)
        self.queue = context.queues["jobs"] = Queue("jobs", settings, context)
        self.background, self.tasks = Background(self.clock), Tasks(journal)
        self.cluster = Cluster(testbed, ACCOUNT, self.clock, journal, self, rng)
        self.holds, self.errors = Holds(testbed, self.tasks, journal), CallErrors(self.tasks, journal, True)
        self.faults = Faults(testbed, self.tasks, self.errors, self.cluster, context.queues, journal, rng, None)
        self.ids = JobIds(testbed, journal)
        self.witness = Witness(testbed, self.ids.finder, journal, str)
        parts = (self.holds, self.faults, self, self.witness, self.cluster, journal)
        self.script = script(plan, self.tasks, *parts, self.background)
        self.ending = Ending(plan, self.script, self.tasks, self.errors, self.cluster, context.queues, journal)
        self.cluster.start()
        self.clock.advance(0)
        self.task = self.tasks.all[0]

    def launch(self, placed):
        task = QuietTask(placed, True, NoProcess(), self.journal, self.background, None)
        task.running = NoProcess(lambda: self.exit(task, 137))
        task.caller.polled.add("jobs")
        self.tasks.add(task)
        self.journal.note(events.TaskStarted, task.name, "worker", 30)
        self.cluster.task_running(placed)
        task.launched.set()
        task.can_hear.set()

    def exit(self, task, code=0):
        task.running.exited.set_result(Exit(code))
        task.note_exit(Exit(code))
        self.cluster.task_exited(task.ecs, code)

    async def send(self, send, in_cycle=False):
        for _ in range(send.count or self.testbed.jobs.count):
            job = f"job-{len(self.journal.ledger.jobs):08x}"
            self.journal.note(events.JobSent, job, kind=send.kind)
            self.queue.send(Draft(job), (job,), None)

    async def play(self):
        self.background.spawn(self.script.play())
        await let_run()
        return self

    async def advance(self, seconds):
        self.clock.advance(seconds)
        await let_run()

    async def fault(self, do, this=None):
        return await self.faults.apply(Action.model_validate(do), 0, None, this)

    async def reach(self, point, ids=(), task=None):
        """The call's future, which is still pending if the call is held."""
        call = Call((task or self.task).caller, lambda: True)
        outcome = asyncio.ensure_future(self.holds.reach(call, point, ids, "jobs"))
        await let_run()
        return outcome

    def receive(self, task=None):
        task = task or self.task
        [lease] = self.queue.take(Poll(task.caller, 1, 100, self.clock.now()))
        self.journal.note(events.Replied, task.name, (lease.number,), "delivered")
        return lease

    def finish(self, lease):
        self.journal.note(events.Evidence, lease.message.jobs[0], lease.caller.name)

    def delete(self, lease):
        self.queue.delete(lease.handle, lease.caller)

    def events(self, kind):
        return [event for event in self.history if isinstance(event, kind)]
