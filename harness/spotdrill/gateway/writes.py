"""Writes that hold ids: the `writing` and `written` points."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from spotdrill.aws import ApiError
from spotdrill.gateway.caller import Call, Hooks
from spotdrill.history import events
from spotdrill.spec.testbed import Testbed
from spotdrill.sqs.queue import Context

R = TypeVar("R")


@dataclass(frozen=True, slots=True)
class Write:
    service: str
    target: str  # the table, bucket, queue, topic or path
    text: str
    entry: str = ""  # how the reply to a batch points to it


Found = list[tuple[Write, tuple[str, ...]]]  # each write, with the ids in it


class WriteWatch:
    def __init__(self, testbed: Testbed, context: Context, hooks: Hooks) -> None:
        self.wanted = testbed.stores
        self._jobs_queue = testbed.jobs_queue.sqs_name if testbed.jobs_queue else None
        self._context = context
        self._hooks = hooks

    def ids_in(self, text: str) -> tuple[str, ...]:
        return self._hooks.ids_in(text)

    def watches_queue(self, call: Call, name: str) -> bool:
        """A copy sent to the jobs' own queue is a retry, not a result."""
        return name != self._jobs_queue and call.caller.recording is None

    async def watched(
        self,
        call: Call,
        writes: Sequence[Write],
        apply: Callable[[], Awaitable[R]],
        succeeded: Callable[[R, Write], bool] = lambda reply, write: True,
    ) -> R:
        """Apply one call's writes. Under `done.writes` only results are points; otherwise any write with an id is."""
        found = [(write, ids) for write in writes if (ids := self._hooks.ids_in(write.text))]
        if not found or call.caller.recording is not None:
            return await apply()
        points = self._points(found)
        if points and not await self._hooks.reach(call, "writing", points):
            self._record(call, found, "dropped")
            raise ApiError("InternalFailure", "The write was cut off.", 500)
        if points and (status := self._hooks.write_error(call.caller)):
            self._record(call, found, "failed")
            code = "InternalFailure" if status == 500 else "AccessDeniedException"
            raise ApiError(code, "spotdrill made this write fail.", status)
        reply = await apply()
        applied = [(write, ids) for write, ids in found if succeeded(reply, write)]
        self._record(call, [each for each in found if each not in applied], "rejected")
        self._record(call, applied, "applied")
        if written := self._points(applied):
            await self._hooks.reach(call, "written", written)
        return reply

    def _points(self, found: Found) -> tuple[str, ...]:
        results = (ids for write, ids in found if self._hooks.is_result(write.service, write.target, write.text))
        return tuple(id for ids in results for id in ids)

    def _record(
        self,
        call: Call,
        found: Found,
        outcome: Literal["applied", "rejected", "failed", "dropped"],
    ) -> None:
        now, task = self._context.clock.now(), call.caller.name
        for write, ids in found:
            self._context.record(wrote := events.Wrote(now, task, write.service, write.target, ids, outcome))
            if outcome == "applied":
                self._hooks.saw_write(wrote, write.text)
