"""Puts jobs into messages, and sends them when the scenario says."""

import itertools
import re
from base64 import b64encode
from collections import defaultdict

from spotdrill.aws import ApiError, Json
from spotdrill.driver.envelopes import s3_event, sns_notification
from spotdrill.driver.job_maker import JobMaker, NewJob
from spotdrill.driver.resources import put_object
from spotdrill.driver.turns import NEW_SCENARIO, TIMED
from spotdrill.driver.venue import Venue
from spotdrill.errors import TestbedError
from spotdrill.history import events
from spotdrill.history.journal import Journal
from spotdrill.load.samples import sample_bodies
from spotdrill.spec.faults import Send
from spotdrill.spec.jobs import JobKind
from spotdrill.sqs.message import Draft, parse_draft

_JOB_VARIABLE = re.compile(r"\$\{job\.(id|items|number)\}")


class Workload:
    def __init__(self, venue: Venue, maker: JobMaker, journal: Journal) -> None:
        self._venue, self._maker, self._journal = venue, maker, journal
        testbed = self._testbed = venue.testbed
        self._jobs, self._queue, self._queues = testbed.jobs, testbed.jobs_queue, venue.gateway.queues
        targets = map(testbed.find_queue, self._jobs.queues) if self._jobs.queues else [self._queue]
        self._targets = [queue.sqs_name for queue in targets if queue]
        samples = sample_bodies(self._jobs, testbed.folder)
        self._samples = itertools.cycle(samples) if samples else None
        self._ready = defaultdict[JobKind, list[NewJob]](list)

    async def prepare(self, sends: list[Send]) -> list[str]:
        """Slow commands would move the fault, so jobs that are known ahead are made ahead. Returns their ids."""
        for send in sends if self._jobs.needs_making and self._queue else ():
            self._ready[self._kind(send)] += await self._make(self._kind(send), self._count(send), NEW_SCENARIO)
        return [job.id for jobs in self._ready.values() for job in jobs]

    async def send(self, send: Send, in_cycle: bool = False) -> list[str]:
        if self._queue is None:
            return []
        kind, count = self._kind(send), self._count(send)
        jobs, self._ready[kind] = self._ready[kind][:count], self._ready[kind][count:]
        jobs += await self._make(kind, count - len(jobs), TIMED)
        for job in jobs:
            job.messages = job.messages or [await self._message(kind, job)]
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
        return "slow" if self._jobs.slow else "stalled" if self._testbed.can_stall_a_job else "healthy"

    def _special_body(self, kind: JobKind) -> str | None:
        return {"poison": self._jobs.poison, "slow": self._jobs.slow}.get(kind)

    async def _make(self, kind: JobKind, count: int, rank: int) -> list[NewJob]:
        return await self._maker.make(count, bool(self._jobs.send) and self._special_body(kind) is None, rank)

    async def _message(self, kind: JobKind, job: NewJob) -> tuple[str, Draft]:
        turn = (job.number - 1) % len(self._targets)
        queue = self._queues.get(name := self._targets[turn])
        if queue is None:
            raise TestbedError(f"The worker deleted the queue {name}, so no job can be sent to it.")
        params = await self._wrapped(job, self._body(kind, job), is_special=self._special_body(kind) is not None)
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
        return queue.name, draft

    def _body(self, kind: JobKind, job: NewJob) -> str:
        special = self._special_body(kind)
        if special is None and self._samples:
            # Real messages are data: only the job's own variables are filled in.
            return _JOB_VARIABLE.sub(lambda found: job.variables[found[1]], next(self._samples))
        return self._venue.outside.expand(self._jobs.body if special is None else special, **job.variables)

    async def _wrapped(self, job: NewJob, body: str, is_special: bool) -> Json:
        """The parameters of SendMessage."""
        outside, account, envelope, attributes = self._venue.outside, self._venue.account, self._jobs.envelope, {}
        for name, attribute in self._jobs.attributes.items():
            text, is_binary = outside.expand(attribute.value, **job.variables), attribute.type == "Binary"
            value = {"BinaryValue": b64encode(text.encode()).decode()} if is_binary else {"StringValue": text}
            attributes[name] = {"DataType": attribute.type, **value}
        epoch = self._journal.clock.timestamp()
        if envelope and envelope.s3:
            key = outside.expand(envelope.key, **job.variables)
            own = {
                path.partition("/")[2]: data for path, data in job.objects.items() if path.startswith(f"{envelope.s3}/")
            }
            if own and "key" not in envelope.model_fields_set:
                key = next(iter(own))
            content = body.encode() if is_special or key not in own else own[key]
            await put_object(self._venue.gateway.upstream, envelope.s3, key, content)
            body = s3_event(envelope.s3, key, content, job.number, account, epoch)
        if envelope and envelope.sns:
            return {"MessageBody": sns_notification(envelope.sns, body, attributes, account, epoch)}
        return {"MessageBody": body, "MessageAttributes": attributes}
