"""Work that waits on the harness's clock, written as generators.

Coroutines would need a hold on the clock for each step that is ready to run. A flow runs inside a timer's callback
instead, so time cannot pass it by, and its order is the clock's own.
"""

import functools
from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

from spotdrill.clock import Clock

T = TypeVar("T")


class Failure(Exception):
    """An error in Step Functions' terms. `invocation` is the handler's, if one caused it."""

    def __init__(self, error: str, cause: str, invocation: int | None = None) -> None:
        super().__init__(f"{error}: {cause}" if cause else error)
        self.error, self.cause, self.invocation = error, cause, invocation


Finish = Callable[[Any], object]  # is given a value or a Failure, and never before its Wait has returned
Cancel = Callable[[], object]
Wait = Callable[[Finish], Cancel]
Flow = Generator[Wait, Any, T]


def start(clock: Clock, flow: Flow[Any], finish: Finish) -> Cancel:
    cancel: Cancel

    def resume(value: Any) -> None:
        nonlocal cancel
        try:
            wait = flow.throw(value) if isinstance(value, Failure) else flow.send(value)
        except StopIteration as end:
            finish(end.value)
        except Failure as failure:
            finish(failure)
        else:
            cancel = wait(resume)

    cancel = sleep(clock, 0)(resume)
    return lambda: cancel()


def sleep(clock: Clock, seconds: float) -> Wait:
    return lambda finish: clock.call_later(seconds, lambda: finish(None)).cancel


def detached(clock: Clock, flow: Flow[Any]) -> Wait:
    """It runs to its end even if its waiter gives up, as a Lambda function does."""

    def wait(finish: Finish) -> Cancel:
        waiters = [finish]
        start(clock, flow, lambda value: [waiter(value) for waiter in waiters])
        return waiters.clear

    return wait


def within(clock: Clock, seconds: float, flow: Flow[Any], failure: Failure) -> Wait:
    def wait(finish: Finish) -> Cancel:
        def cancel() -> None:
            timer.cancel()
            stop()

        def end(value: Any) -> None:
            cancel()
            finish(value)

        stop, timer = start(clock, flow, end), clock.call_later(seconds, lambda: end(failure))
        return cancel

    return wait


def together(clock: Clock, flows: Sequence[Flow[Any]], at_once: int) -> Wait:
    """Their results, in order. The first failure ends the rest. There must be at least one."""

    def wait(finish: Finish) -> Cancel:
        results: dict[int, Any] = {}
        stops: list[Cancel] = []

        def cancel() -> None:
            for stop in stops:
                stop()

        def start_next() -> None:
            if (number := len(stops)) < len(flows):
                stops.append(start(clock, flows[number], functools.partial(end, number)))

        def end(number: int, value: Any) -> None:
            results[number] = value
            if isinstance(value, Failure):
                cancel()
                finish(value)
            elif len(results) == len(flows):
                finish([results[index] for index in range(len(flows))])
            else:
                start_next()

        for _ in range(min(at_once, len(flows))):
            start_next()
        return cancel

    return wait
