"""The jobs of a scenario: made with ids of their own, and sent when the scenario says."""

import asyncio
import itertools
import json
import re
from base64 import b64encode
from collections import deque
from dataclasses import dataclass, field

from spotdrill.aws import ApiError, Json
from spotdrill.driver.background import Background
from spotdrill.driver.envelopes import s3_event, sns_notification
from spotdrill.driver.job_ids import JobIds
from spotdrill.driver.resources import put_object
from spotdrill.driver.turns import NEW_SCENARIO, TIMED, Turns
from spotdrill.driver.venue import Venue
from spotdrill.errors import TestbedError
from spotdrill.gateway.caller import Caller
from spotdrill.history import events
from spotdrill.history.journal import Journal
from spotdrill.load.samples import sample_bodies
from spotdrill.spec.faults import Send
from spotdrill.spec.jobs import JobKind
from spotdrill.sqs.message import Draft, parse_draft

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
    def __init__(self, venue: Venue, ids: JobIds, journal: Journal, background: Background, turns: Turns) -> None:
        self._venue, self._ids, self._journal, self._background, self._turns = venue, ids, journal, background, turns
        testbed = self._testbed = venue.testbed
        self._jobs, self._queue, self._queues = testbed.jobs, testbed.jobs_queue, venue.gateway.queues
        targets = map(testbed.find_queue, self._jobs.queues) if self._jobs.queues else [self._queue]
        self._targets = [queue.sqs_name for queue in targets if queue]
        samples = sample_bodies(self._jobs, testbed.folder)
        self._samples = itertools.cycle(samples) if samples else None
        self._produced: deque[_Job] = deque()
        self._numbers = itertools.count(1)

    async def prepare(self, sends: list[Send]) -> None:
        """A slow producer would move the fault, so it runs ahead of time and what it sent is replayed."""
        if self._jobs.send:
            count = sum(self._count(send) for send in sends if self._is_produced(self._kind(send)))
            # In the background, so that a failure of one ends the others.
            producers = (self._background.spawn(self._produce(NEW_SCENARIO)) for _ in range(count))
            self._produced += await asyncio.gather(*producers)

    async def send(self, send: Send, in_cycle: bool = False) -> list[str]:
        if self._queue is None:
            return []
        kind = self._kind(send)
        jobs = [await self._next_job(kind) for _ in range(self._count(send))]
        drafts = iter(await self._venue.gateway.inlet.carry([message for job in jobs for message in job.messages]))
        for slot, job in enumerate(jobs):
            group = job.messages[0][1].group
            self._journal.note(events.JobSent, job.id, job.items, kind, group, slot if in_cycle else None)
            for name, _ in job.messages:
                self._queues[name].send(next(drafts), (job.id,), None)
        for queue in list(self._queues.values()):
            queue.dispatch()
        return [job.id for job in jobs]

    def _count(self, send: Send) -> int:
        return self._jobs.count if send.count is None else send.count

    def _kind(self, send: Send) -> JobKind:
        if send.kind != "stuck":
            return send.kind
        done = self._testbed.done
        return "slow" if self._jobs.slow else "stalled" if done and done.writes else "healthy"

    def _special_body(self, kind: JobKind) -> str | None:
        return {"poison": self._jobs.poison, "slow": self._jobs.slow}.get(kind)

    def _is_produced(self, kind: JobKind) -> bool:
        return bool(self._jobs.send) and self._special_body(kind) is None

    def _new_job(self) -> _Job:
        items = tuple(self._ids.new("item") for _ in range(self._jobs.items or 0))
        return _Job(self._ids.new("job"), items, next(self._numbers))

    async def _next_job(self, kind: JobKind) -> _Job:
        if self._is_produced(kind):
            return self._produced.popleft() if self._produced else await self._produce(TIMED)
        job = self._new_job()
        turn = (job.number - 1) % len(self._targets)
        queue = self._queues.get(name := self._targets[turn])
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
        return self._venue.outside.expand(self._jobs.body if special is None else special, **job.variables)

    async def _wrapped(self, job: _Job, body: str) -> Json:
        """The parameters of SendMessage."""
        outside, account, envelope, attributes = self._venue.outside, self._venue.account, self._jobs.envelope, {}
        for name, attribute in self._jobs.attributes.items():
            text, is_binary = outside.expand(attribute.value, **job.variables), attribute.type == "Binary"
            value = {"BinaryValue": b64encode(text.encode()).decode()} if is_binary else {"StringValue": text}
            attributes[name] = {"DataType": attribute.type, **value}
        epoch = self._journal.clock.timestamp()
        if envelope and envelope.s3:
            key, content = outside.expand(envelope.key, **job.variables), body.encode()
            await put_object(self._venue.gateway.upstream, envelope.s3, key, content)
            body = s3_event(envelope.s3, key, content, job.number, account, epoch)
        if envelope and envelope.sns:
            return {"MessageBody": sns_notification(envelope.sns, body, attributes, account, epoch)}
        return {"MessageBody": body, "MessageAttributes": attributes}

    async def _produce(self, rank: int) -> _Job:
        job = self._new_job()
        async with self._turns.take(rank):
            caller = Caller("producer", recording=job.messages)
            environment = await self._venue.open_endpoint(caller)
            output = await self._venue.run("jobs.send", self._jobs.send or (), True, environment, **job.variables)
            self._venue.gateway.shut(caller)
        if not job.messages:
            raise self._venue.failure("`jobs.send` sent nothing to the testbed's queues", output)
        if self._queue and all(queue != self._queue.sqs_name for queue, _ in job.messages):
            name = job.messages[0][0]
            if not self._testbed.find_queue(name):
                raise TestbedError(
                    f"`jobs.send` sent to {name}, not to {self._queue.name}. Set `queue.name` to {name}."
                )
        return job
