"""One execution of a state machine. Its waits, retries and timeouts pass on the harness's clock."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from spotdrill.automation import flows
from spotdrill.automation.flows import Failure, Flow
from spotdrill.automation.notices import iso_time
from spotdrill.automation.site import Site
from spotdrill.automation.state_data import StateData
from spotdrill.aws import Json

_MOST_HISTORY_EVENTS = 25_000  # Step Functions' own limit, which is what ends a loop there too
_EVENTS_OF_A_STATE = 2
_EVENTS_OF_A_CALL = 3
_MAP_CONCURRENCY = 40
_LONGEST_TASK = 99_999_999

# (resource, arguments, an id that its retries share) -> its result
CallTask = Callable[[str, Any, str], Flow[Any]]


class Execution:
    def __init__(self, site: Site, name: str, definition: Json, call_task: CallTask) -> None:
        self._site, self._clock = site, site.clock
        self._name, self._definition, self._call_task = name, definition, call_task
        self._history_events = 0
        self.timeout = Failure("States.Timeout", "The execution ran past its TimeoutSeconds")

    def run(self, value: Any) -> Flow[Any]:
        run_name, arn = self._site.new_id(), self._site.account.arn
        context = {
            "Execution": {
                "Id": arn("states", f"execution:{self._name}:{run_name}"),
                "Name": run_name,
                "Input": value,
                "StartTime": iso_time(self._clock.timestamp()),
                "RedriveCount": 0,
            },
            "StateMachine": {"Id": arn("states", f"stateMachine:{self._name}"), "Name": self._name},
        }
        walk = self._walk(self._definition, value, context, {})
        if (seconds := self._definition.get("TimeoutSeconds")) is None:
            return (yield from walk)
        return (yield flows.within(self._clock, seconds, walk, self.timeout))

    def _walk(self, machine: Json, value: Any, context: Json, variables: Json) -> Flow[Any]:
        name = machine["StartAt"]
        while name is not None:
            self._count(_EVENTS_OF_A_STATE)
            state = machine["States"][name]
            entered = {"Name": name, "EnteredTime": iso_time(self._clock.timestamp()), "RetryCount": 0}
            is_jsonata = state.get("QueryLanguage", self._definition.get("QueryLanguage")) == "JSONata"
            data = StateData(state, value, context | {"State": entered}, variables, is_jsonata, self._clock.timestamp)
            value, name = yield from self._step(data)
        return value

    def _step(self, data: StateData) -> Flow[tuple[Any, str | None]]:
        state = data.state
        match state["Type"]:
            case "Fail":
                raise Failure(data.setting("Error", "String", "States.Fail"), data.setting("Cause", "String", ""))
            case "Choice":
                if rule := next(filter(data.holds, state["Choices"]), None):
                    return data.output(data.input, rule), rule["Next"]
                if "Default" not in state:
                    raise Failure("States.NoChoiceMatched", f"No rule of {data.context['State']['Name']} matched")
                return data.output(data.input), state["Default"]
            case "Wait":
                now = self._clock.timestamp()
                seconds = data.setting("Seconds", "Numeric", data.setting("Timestamp", "Timestamp", now) - now)
                yield flows.sleep(self._clock, max(seconds, 0))
            case "Task" | "Parallel" | "Map":
                return (yield from self._with_retries(data))
        return data.output(state.get("Result", data.arguments)), state.get("Next")

    def _with_retries(self, data: StateData) -> Flow[tuple[Any, str | None]]:
        state, attempts, request = data.state, Counter[int](), self._site.new_id()
        retriers: list[Json] = state.get("Retry", [])
        while True:
            data.context["State"]["RetryCount"] = attempts.total()
            try:
                return data.output((yield from self._work(data, request))), state.get("Next")
            except Failure as failure:
                number = next((at for at, retrier in enumerate(retriers) if _handles(retrier, failure)), None)
                if number is None or attempts[number] >= retriers[number].get("MaxAttempts", 3):
                    if catcher := next((entry for entry in state.get("Catch", ()) if _handles(entry, failure)), None):
                        return data.output({"Error": failure.error, "Cause": failure.cause}, catcher), catcher["Next"]
                    raise
            yield flows.sleep(self._clock, self._pause(retriers[number], attempts[number]))
            attempts[number] += 1

    def _pause(self, retrier: Json, attempts: int) -> float:
        pause: float = retrier.get("IntervalSeconds", 1) * retrier.get("BackoffRate", 2) ** min(attempts, 64)
        pause = min(pause, retrier.get("MaxDelaySeconds", _LONGEST_TASK))
        return self._site.rng.uniform(0, pause) if retrier.get("JitterStrategy") == "FULL" else pause

    def _work(self, data: StateData, request: str) -> Flow[Any]:
        state = data.state
        self._count(_EVENTS_OF_A_CALL)
        if state["Type"] == "Task":
            call = self._call_task(state["Resource"], data.arguments, request)
            seconds = data.setting("TimeoutSeconds", "Numeric", _LONGEST_TASK)
            late = Failure("States.Timeout", f"{data.context['State']['Name']} ran past its TimeoutSeconds")
            return (yield flows.within(self._clock, seconds, call, late))
        if state["Type"] == "Parallel":
            runs = [(branch, data.arguments) for branch in state["Branches"]]
            at_once = len(runs)
        else:
            machine = state.get("ItemProcessor") or state["Iterator"]
            runs = [(machine, _item_input(data, index, item)) for index, item in enumerate(data.items)]
            at_once = int(data.setting("MaxConcurrency", "Numeric") or _MAP_CONCURRENCY)
        walks = [self._walk(machine, value, data.context, dict(data.variables)) for machine, value in runs]
        return (yield flows.together(self._clock, walks, at_once)) if walks else []

    def _count(self, events: int) -> None:
        self._history_events += events
        if self._history_events > _MOST_HISTORY_EVENTS:
            limit = f"The execution reached the maximum number of history events ({_MOST_HISTORY_EVENTS})"
            raise Failure("States.Runtime", limit)


def _item_input(data: StateData, index: int, item: Any) -> Any:
    if (selector := data.state.get("ItemSelector", data.state.get("Parameters"))) is None:
        return item
    context = data.context | {"Map": {"Item": {"Index": index, "Value": item}}}
    return replace(data, context=context).fill(selector, data.input)


def _handles(entry: Json, failure: Failure) -> bool:
    """States.Runtime can be neither retried nor caught."""
    names = {failure.error, "States.ALL"} | ({"States.TaskFailed"} if failure.error != "States.Timeout" else set())
    return failure.error != "States.Runtime" and not names.isdisjoint(entry["ErrorEquals"])
