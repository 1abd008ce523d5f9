"""Makes jobs ready to be sent: their ids, rows and objects, and whatever `before` and `send` do for them."""

import asyncio
import itertools
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from spotdrill.driver.job_ids import JobIds
from spotdrill.driver.resources import put_items, put_object, table_of_rows
from spotdrill.driver.turns import Turns
from spotdrill.driver.venue import Venue
from spotdrill.errors import TestbedError
from spotdrill.gateway.caller import Caller
from spotdrill.spec.jobs import is_for_many
from spotdrill.sqs.message import Draft

_JOBS_IN_A_COMMAND = 1000  # Linux takes 128 KiB in one argument
_COMMANDS_IN_A_TURN = 4  # they spend much of their time waiting for a database


@dataclass(slots=True)
class NewJob:
    id: str  # empty until a command has printed it
    items: tuple[str, ...]
    number: int
    messages: list[tuple[str, Draft]] = field(default_factory=list)  # each with its queue
    objects: dict[str, bytes] = field(default_factory=dict)  # by BUCKET/KEY

    @property
    def variables(self) -> dict[str, str]:
        return {"id": self.id, "items": json.dumps(self.items), "number": str(self.number)}


class JobMaker:
    def __init__(self, venue: Venue, ids: JobIds, turns: Turns) -> None:
        self._venue, self._ids, self._turns = venue, ids, turns
        self._testbed, self._jobs = venue.testbed, venue.testbed.jobs
        self._numbers = itertools.count(1)
        self._has_run: set[str] = set()

    async def make(self, count: int, uses_send: bool, rank: int) -> list[NewJob]:
        """`rank` is that of its turns at the cores. What `send` sends is kept in each job, to be replayed."""
        spec, printer = self._jobs, self._jobs.id_printer
        if printer == "send" and not uses_send:
            printer = None
        jobs = [self._new_job(has_id=printer is None) for _ in range(count)]
        # Each step comes as early as it can, which for most is once the id is known.
        steps = ["files", "before", "send"] if uses_send else ["files", "before"]
        if printer:
            needs_no_id = not any("${job.id" in word for word in spec.before or ())
            steps.sort(key=lambda step: 0 if step == "before" and needs_no_id else 1 if step == printer else 2)
        for step in steps if jobs else ():
            if step == "files":
                await self._put_files(jobs)
            elif words := getattr(spec, step):
                await self._run_for_all(step, words, jobs, rank)
        return jobs

    def _new_job(self, has_id: bool) -> NewJob:
        items = tuple(self._ids.new("item") for _ in range(self._jobs.items or 0))
        return NewJob(self._ids.new("job") if has_id else "", items, next(self._numbers))

    async def _put_files(self, jobs: list[NewJob]) -> None:
        upstream, expand = self._venue.gateway.upstream, self._venue.outside.expand
        for name, row in self._jobs.rows.items():
            table = table_of_rows(self._testbed, name)
            types = {table.key: table.key_type, table.sort_key: table.sort_key_type}
            rows = [{key: self._filled(value, job, types.get(key)) for key, value in row.items()} for job in jobs]
            await put_items(upstream, name, rows)
        for path, source in self._jobs.objects.items():
            file = None if source.file is None else self._testbed.path(source.file).read_bytes()
            for job in jobs:
                bucket, key = expand(path, **job.variables).split("/", 1)
                content = expand(source.text or "", **job.variables).encode() if file is None else file
                await put_object(upstream, bucket, key, content)
                job.objects[f"{bucket}/{key}"] = content

    def _filled(self, value: Any, job: NewJob, key_type: str | None = None) -> Any:
        """A variable that stands alone keeps its own type, unless the table's key has another."""
        if isinstance(value, dict):
            return {key: self._filled(inner, job) for key, inner in value.items()}
        if isinstance(value, list):
            return [self._filled(inner, job) for inner in value]
        if not isinstance(value, str):
            return value
        text = self._venue.outside.expand(value, **job.variables)
        is_number = key_type == "N" if key_type else self._jobs.is_a_number(value)
        return int(text) if is_number and text.isdecimal() else json.loads(text) if value == "${job.items}" else text

    async def _run_for_all(self, step: str, words: Sequence[str], jobs: list[NewJob], rank: int) -> None:
        size = _JOBS_IN_A_COMMAND if is_for_many(words) else 1
        shares = [jobs[start : start + size] for start in range(0, len(jobs), size)]
        # The first runs alone, since it may create a table, and two that do so at once can collide.
        first = [] if step in self._has_run else [shares.pop(0)]
        self._has_run.add(step)

        async def run_in_one_turn(some: list[list[NewJob]]) -> None:
            async with self._turns.take(rank), asyncio.TaskGroup() as commands:
                for share in some:
                    commands.create_task(self._run(step, words, share))

        try:
            if first:
                await run_in_one_turn(first)
            async with asyncio.TaskGroup() as turns:
                for start in range(0, len(shares), _COMMANDS_IN_A_TURN):
                    turns.create_task(run_in_one_turn(shares[start : start + _COMMANDS_IN_A_TURN]))
        except ExceptionGroup as errors:
            raise _first_in(errors) from None

    async def _run(self, step: str, words: Sequence[str], jobs: list[NewJob]) -> None:
        key, ids = f"jobs.{step}", [job.id for job in jobs]
        spread = [part for word in words for part in (ids if word == "${job.ids}" else [word])]
        variables = jobs[0].variables | {"ids": " ".join(ids), "count": str(len(jobs))}
        sent: list[tuple[str, Draft]] = []
        caller = Caller("producer", recording=sent)  # nor are its writes evidence
        try:
            output = await self._venue.run(key, spread, True, await self._venue.open_endpoint(caller), **variables)
        finally:
            self._venue.gateway.shut(caller)
        if not jobs[0].id and step == self._jobs.id_printer:
            self._take_ids(key, jobs, output)
        if step == "send":
            self._share_out(sent, jobs, output)
        elif sent:
            raise TestbedError(
                f"`{key}` sent a message to {sent[0][0]}. Make a command that sends the job `jobs.send`."
            )

    def _take_ids(self, key: str, jobs: list[NewJob], output: str) -> None:
        found = re.finditer(self._jobs.id.printed or "", output, re.MULTILINE)
        ids = list(dict.fromkeys(id for match in found if (id := (match[match.re.groups] or "").strip())))
        if len(ids) != len(jobs):
            what = f"`jobs.id.printed` found {len(ids)} ids in the output of `{key}`, and not {len(jobs)}"
            raise self._venue.failure(what, output)
        for job, id in zip(jobs, ids, strict=True):
            job.id = self._ids.adopt(id, key)

    def _share_out(self, sent: list[tuple[str, Draft]], jobs: list[NewJob], output: str) -> None:
        """Gives each job its messages: those that name it, or else one each, in order."""
        if not sent:
            raise self._venue.failure("`jobs.send` sent nothing to the testbed's queues", output)
        queue, name = self._testbed.jobs_queue, sent[0][0]
        if queue and all(other != queue.sqs_name for other, _ in sent) and not self._testbed.find_queue(name):
            raise TestbedError(f"`jobs.send` sent to {name}, not to {queue.name}. Set `queue.name` to {name}.")
        by_id = {job.id: job for job in jobs}
        for number, (name, draft) in enumerate(sent):
            named = self._ids.finder.ids_in_payload(f"{draft.body}\n{draft.attributes}")
            owners = [by_id[id] for id in named if id in by_id] or (
                jobs[number:][:1] if len(sent) == len(jobs) else jobs
            )
            if len(owners) > 1:
                raise TestbedError(
                    "`jobs.send` sent a message that is not about one job. Run it for each, by ${job.id}."
                )
            owners[0].messages.append((name, draft))
        if lacking := next((job for job in jobs if not job.messages), None):
            raise self._venue.failure(f"`jobs.send` sent nothing for {lacking.id}", output)


def _first_in(error: Exception) -> Exception:
    return _first_in(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error
