"""The jobs of a scenario: made with ids of their own, and sent when the scenario says."""

import asyncio
import itertools
import json
import re
import secrets
from base64 import b64encode
from collections import deque
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from spotdrill.aws import ApiError, Json
from spotdrill.driver.envelopes import s3_event, sns_notification
from spotdrill.driver.resources import backend_client
from spotdrill.driver.turns import NEW_SCENARIO, TIMED
from spotdrill.errors import TestbedError
from spotdrill.gateway.caller import Caller
from spotdrill.history import events
from spotdrill.load.samples import sample_bodies
from spotdrill.spec.faults import Send
from spotdrill.spec.jobs import JobKind
from spotdrill.sqs.message import Draft, parse_draft

if TYPE_CHECKING:
    from spotdrill.driver.drill import Drill

_PRODUCER_SECONDS = 120
_FEWEST_CYCLES = 3
_JOB_VARIABLE = re.compile(r"\$\{job\.(id|items|number)\}")


@dataclass(slots=True)
class _Job:
    id: str
    items: tuple[str, ...]
    number: int
    messages: list[tuple[str, Draft]] = field(default_factory=list)  # each with its queue

    @property
    def variables(self) -> dict[str, str]:
        return {"id": self.id, "items": json.dumps(self.items), "number": str(self.number)}


class Workload:
    def __init__(self, drill: "Drill") -> None:
        self.is_recurring = False
        self._drill = drill
        self._jobs = drill.testbed.jobs
        self._queue = drill.testbed.jobs_queue
        targets = map(drill.testbed.find_queue, self._jobs.queues) if self._jobs.queues else [self._queue]
        self._targets = [queue.sqs_name for queue in targets if queue]
        samples = sample_bodies(self._jobs, drill.testbed.folder)
        self._samples = itertools.cycle(samples) if samples else None
        self._s3: Any = None
        self._produced: deque[_Job] = deque()
        self._numbers = itertools.count(1)
        # Not seeded: runs that share a store must not share ids. An odd stride visits every id once.
        self._ids = itertools.count(secrets.randbits(32), secrets.randbits(32) | 1)

    async def prepare(self, sends: list[Send]) -> None:
        """A slow producer would move the fault, so it runs ahead of time and what it sent is replayed."""
        drill = self._drill
        if self._jobs.envelope and self._jobs.envelope.s3:
            self._s3 = await asyncio.to_thread(backend_client, "s3", drill.account, await drill.stage.backend.url())
        if self._jobs.send:
            count = sum(self._count(send) for send in sends if self._is_produced(self._kind(send)))
            # In the background, so that a failure of one ends the others.
            self._produced += await asyncio.gather(*(drill.background.spawn(self._produce()) for _ in range(count)))

    async def send(self, send: Send, in_cycle: bool = False) -> list[str]:
        if self._queue is None:
            return []
        kind = self._kind(send)
        jobs = [await self._next_job(kind) for _ in range(self._count(send))]
        queues = self._drill.gateway.queues
        drafts = iter(await self._drill.gateway.inlet.carry([message for job in jobs for message in job.messages]))
        for slot, job in enumerate(jobs):
            group = job.messages[0][1].group
            self._drill.record(
                events.JobSent(self._drill.clock.now(), job.id, job.items, kind, group, slot if in_cycle else None)
            )
            for queue, _ in job.messages:
                queues[queue].send(next(drafts), (job.id,), None)
        for queue in list(queues):
            queues[queue].dispatch()
        return [job.id for job in jobs]

    def recur(self, period: float) -> None:
        drill, began = self._drill, self._drill.clock.now()

        def cycle(number: int) -> None:
            duration = drill.plan.scenario.duration
            is_over = number * period >= duration if duration else number >= _FEWEST_CYCLES and drill.script.is_over
            self.is_recurring = drill.is_standing or not is_over
            if self.is_recurring:
                drill.background.spawn(self.send(Send(), in_cycle=True), holds_clock=True)
                drill.clock.call_at(began + (number + 1) * period, lambda: cycle(number + 1))

        cycle(0)

    def jobs_in(self, ids: tuple[str, ...], queue: str, group: str | None) -> tuple[str, ...]:
        """New ids on a queue that a service consumes, as from a coordinator, are a job that must get done too."""
        testbed, known = self._drill.testbed, self._drill.ledger.job_of
        consumed = (testbed.queue_of(it) for it in testbed.services.values() if it.consumer)
        new = [] if self._drill.is_wrapping_up else [id for id in ids if id not in known]  # no time is left for them
        if new and any(it and it.sqs_name == queue for it in consumed):
            items = tuple(id for id in new if id.startswith("item-"))
            job = next((id for id in new if id.startswith("job-")), None) or self._id("job")
            self._drill.record(events.JobSent(self._drill.clock.now(), job, items, group=group))
        return tuple(dict.fromkeys(known[id].id for id in ids if id in known))

    def _count(self, send: Send) -> int:
        return self._jobs.count if send.count is None else send.count

    def _kind(self, send: Send) -> JobKind:
        if send.kind != "stuck":
            return send.kind
        done = self._drill.testbed.done
        return "slow" if self._jobs.slow else "stalled" if done and done.writes else "healthy"

    def _special_body(self, kind: JobKind) -> str | None:
        return {"poison": self._jobs.poison, "slow": self._jobs.slow}.get(kind)

    def _is_produced(self, kind: JobKind) -> bool:
        return bool(self._jobs.send) and self._special_body(kind) is None

    def _id(self, prefix: str) -> str:
        return f"{prefix}-{next(self._ids) % 2**32:08x}"

    def _new_job(self) -> _Job:
        items = tuple(self._id("item") for _ in range(self._jobs.items or 0))
        return _Job(self._id("job"), items, next(self._numbers))

    async def _next_job(self, kind: JobKind) -> _Job:
        if self._is_produced(kind):
            return self._produced.popleft() if self._produced else await self._produce()
        job = self._new_job()
        turn = (job.number - 1) % len(self._targets)
        queue = self._drill.gateway.queues.get(name := self._targets[turn])
        if queue is None:
            raise TestbedError(f"The worker deleted the queue {name}, so no job can be sent to it.")
        params = await self._wrapped(job, self._body(kind, job))
        if queue.settings.fifo:
            # Order holds only within one queue, so no group spans two.
            group = (job.number - 1) // len(self._targets) % self._jobs.groups + turn * self._jobs.groups
            params |= {"MessageGroupId": f"group-{group}", "MessageDeduplicationId": job.id}
        try:
            draft = parse_draft(params, queue.settings)
        except ApiError as error:
            raise TestbedError(f"SQS would refuse the job's body: {error}") from None
        if draft.size > queue.settings.number("MaximumMessageSize"):
            raise TestbedError(f"SQS would refuse the job's body, which has {draft.size} bytes. The limit is 1 MiB.")
        job.messages.append((queue.name, draft))
        return job

    def _body(self, kind: JobKind, job: _Job) -> str:
        special = self._special_body(kind)
        if special is None and self._samples:
            # Real messages are data: only the job's own variables are filled in.
            return _JOB_VARIABLE.sub(lambda found: job.variables[found[1]], next(self._samples))
        return self._drill.outside.expand(self._jobs.body if special is None else special, **job.variables)

    async def _wrapped(self, job: _Job, body: str) -> Json:
        """The parameters of SendMessage."""
        drill, envelope, attributes = self._drill, self._jobs.envelope, {}
        for name, it in self._jobs.attributes.items():
            text = drill.outside.expand(it.value, **job.variables)
            value = {"BinaryValue": b64encode(text.encode()).decode()} if it.type == "Binary" else {"StringValue": text}
            attributes[name] = {"DataType": it.type, **value}
        epoch = drill.clock.epoch + drill.clock.now()
        if envelope and envelope.s3:
            key, content = drill.outside.expand(envelope.key, **job.variables), body.encode()
            await asyncio.to_thread(
                self._s3.put_object, Bucket=drill.account.bucket(envelope.s3), Key=key, Body=content
            )
            body = s3_event(envelope.s3, key, content, job.number, drill.account, epoch)
        if envelope and envelope.sns:
            return {"MessageBody": sns_notification(envelope.sns, body, attributes, drill.account, epoch)}
        return {"MessageBody": body, "MessageAttributes": attributes}

    async def _produce(self) -> _Job:
        drill, job = self._drill, self._new_job()
        async with drill.stage.turns.take(TIMED if drill.is_up.is_set() else NEW_SCENARIO):
            caller = Caller("producer", recording=job.messages)
            environment = await drill.open_endpoint(caller)
            command = [environment.expand(word, **job.variables) for word in self._jobs.send or ()]
            finished = await drill.run_command(command, environment, _PRODUCER_SECONDS)
            drill.gateway.shut(caller)
        if finished.code or not job.messages:
            did = f"exited with status {finished.code}" if finished.code else "sent nothing to the testbed's queues"
            output = drill.secrecy.hide(finished.stdout + finished.stderr)[-2000:]
            raise TestbedError(f"`jobs.send` {did}.\n{output}".strip())
        if self._queue and all(queue != self._queue.sqs_name for queue, _ in job.messages):
            name = job.messages[0][0]
            if not drill.testbed.find_queue(name):
                raise TestbedError(
                    f"`jobs.send` sent to {name}, not to {self._queue.name}. Set `queue.name` to {name}."
                )
        return job
