"""Lambda: a running handler holds the clock, and a sleeping one is a timer."""

import asyncio
import functools
import itertools
import json
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from spotdrill.automation import flows
from spotdrill.automation.flows import Failure, Finish, Flow
from spotdrill.automation.loops import LoopWatch, Origin
from spotdrill.automation.sandbox import Program, Sandbox, Sandboxes
from spotdrill.automation.site import Site
from spotdrill.aws import Json
from spotdrill.history.automation_events import InvocationEnded, Invoked
from spotdrill.spec.automation import Automation
from spotdrill.spec.values import format_duration

_RETRY_SECONDS = (60, 120)  # Lambda's, for an asynchronous invocation
_MOST_SANDBOXES = 32  # for each function; past this an invocation waits, as it would when throttled
_SHOWN = 500


@dataclass(frozen=True)
class HandlerHost:
    """What handlers need from this machine."""

    programs: Mapping[str, Program]
    sandboxes: Sandboxes
    run_holding_clock: Callable[[Coroutine[Any, Any, None]], asyncio.Task[None]]
    environment: Callable[[Mapping[str, str]], dict[str, str]]  # a function's own variables -> all that it gets
    log: Callable[[str, bytes], None]  # a function's output
    hide: Callable[[str], str]  # masks secrets
    guard: Json | None  # the `port` that handlers may connect to, and where names lead; None when the network is open


@dataclass(slots=True)
class Invocation:
    function: str
    number: int
    origin: Origin
    sandbox: Sandbox | None = None


class Functions:
    """Handlers take turns, so that each call has an owner and the same seed gives the same order."""

    def __init__(self, site: Site, spec: Automation, host: HandlerHost, loops: LoopWatch) -> None:
        self.running: Invocation | None = None
        self.specs = spec.functions
        self._site, self._host, self._loops, self._hang_after = site, host, loops, spec.hang_after
        self._numbers = itertools.count(1)
        self._idle: defaultdict[str, list[Sandbox]] = defaultdict(list)
        self._opened = Counter[str]()
        self._turns: deque[tuple[Invocation, Json, Finish]] = deque()
        self._giving: asyncio.Task[None] | None = None

    async def at_rest(self) -> None:
        """Returns once no handler is running, and the clock has been let go."""
        if self._giving:
            await asyncio.wait([self._giving])

    def deliver(self, name: str, event: Any, origin: Origin) -> Flow[None]:
        """An asynchronous invocation, with Lambda's retries."""
        request = self._site.new_id()
        for pause in (0, *_RETRY_SECONDS[: self.specs[name].retries]):
            yield flows.sleep(self._site.clock, pause)
            with suppress(Failure):
                if not self._loops.is_halted:
                    yield from self.invoke(name, event, origin, request, awaited=False)
                return

    def invoke(self, name: str, event: Any, origin: Origin, request: str, awaited: bool) -> Flow[Any]:
        site, timeout = self._site, self.specs[name].timeout
        call = Invocation(name, next(self._numbers), origin.named(name))
        site.record(Invoked(site.clock.now(), name, call.number, origin.by))
        arn, left = site.account.arn("lambda", f"function:{name}"), timeout
        message = {"event": event, "id": request, "arn": arn, "timeout": timeout}
        # Its own time is counted on the CPU, so that a loaded machine times nothing out.
        while True:
            reply = yield functools.partial(self._take_turn, call, message)
            left -= reply.get("cpu", 0)
            if "sleep" in reply:
                yield flows.sleep(site.clock, min(reply["sleep"], timeout))
                timeout, left = timeout - reply["sleep"], left - reply["sleep"]
            if left < 0:
                limit = format_duration(self.specs[name].timeout)
                reply = {"outcome": "timed-out", "type": "Sandbox.Timedout", "message": f"timed out after {limit}"}
            if "outcome" in reply:
                return self._end(call, reply, request, awaited)
            if "throttled" in reply:
                yield flows.sleep(site.clock, 1)
            else:
                message = {}

    def _end(self, call: Invocation, reply: Json, request: str, awaited: bool) -> Any:
        assert call.sandbox
        outcome, site = reply["outcome"], self._site
        error = "" if outcome == "returned" else f"{reply['type']}: {reply['message']}"
        last_output = call.sandbox.tail.decode(errors="replace").strip().rpartition("\n")[2]
        detail = reply.get("where") or (last_output if outcome in ("crashed", "hung") else "")
        error, detail, now = self._host.hide(error)[:_SHOWN], self._host.hide(detail)[:_SHOWN], site.clock.now()
        site.record(InvocationEnded(now, call.function, call.number, request, outcome, error, detail, awaited))
        if outcome in ("returned", "raised"):
            self._idle[call.function].append(call.sandbox)
        else:
            call.sandbox.close()
            self._opened[call.function] -= 1
        if outcome == "hung":  # each further event would cost as much real time
            self._loops.is_halted = True
        if outcome != "returned":
            cause = json.dumps({"errorType": reply["type"], "errorMessage": reply["message"]})
            raise Failure(reply["type"], cause, call.number)
        return reply["result"]

    def _take_turn(self, call: Invocation, message: Json, finish: Finish) -> flows.Cancel:
        self._turns.append((call, message, finish))
        if len(self._turns) == 1:
            self._giving = self._host.run_holding_clock(self._give_turns())
        return lambda: None

    async def _give_turns(self) -> None:
        while self._turns and not self._loops.is_halted:
            self.running, message, finish = self._turns[0]
            reply = await self._exchange(self.running, message)
            self.running = None
            finish(reply)
            self._turns.popleft()

    async def _exchange(self, call: Invocation, message: Json) -> Json:
        site, host, name = self._site, self._host, call.function
        if call.sandbox is None and self._idle[name]:
            call.sandbox = self._idle[name].pop()
        elif call.sandbox is None:
            if self._opened[name] >= _MOST_SANDBOXES:
                return {"throttled": True}
            self._opened[name] += 1
            env = self._environment(name)
            call.sandbox = await host.sandboxes.open(host.programs[name], env, functools.partial(host.log, name))
            message = message | {"env": env, "seed": site.rng.getrandbits(32), "guard": host.guard}
        time = {"now": site.clock.timestamp(), "flows": site.clock.mode != "virtual"}
        return await call.sandbox.exchange(message | time, self._hang_after)

    def _environment(self, name: str) -> dict[str, str]:
        spec = self.specs[name]
        own = {key: self._site.localised(value) for key, value in spec.env.items()}
        return self._host.environment(own) | {
            "_HANDLER": spec.handler,
            "LAMBDA_TASK_ROOT": str(self._host.programs[name].folder),
            "AWS_LAMBDA_FUNCTION_NAME": name,
            "AWS_LAMBDA_FUNCTION_VERSION": "$LATEST",
            "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "128",
            "AWS_LAMBDA_LOG_GROUP_NAME": f"/aws/lambda/{name}",
        }
