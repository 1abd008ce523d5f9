"""A testbed's automation, running: events, alarms and schedules go in, and its targets are called."""

import functools
import itertools
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from spotdrill.automation import flows, notices
from spotdrill.automation.alarms import LiveAlarm, Transition
from spotdrill.automation.ecs_calls import EcsCalls
from spotdrill.automation.execution import Execution
from spotdrill.automation.flows import Failure, Flow
from spotdrill.automation.functions import Functions
from spotdrill.automation.inputs import target_input
from spotdrill.automation.integrations import Integrations
from spotdrill.automation.loops import Chain, LoopWatch, Origin
from spotdrill.automation.sandbox import Program, Sandboxes
from spotdrill.automation.site import Site
from spotdrill.aws import ApiError, Json
from spotdrill.awslang.event_pattern import matcher
from spotdrill.awslang.timetable import occurrences
from spotdrill.errors import TestbedError
from spotdrill.history import automation_events as events
from spotdrill.spec.automation import UNIVERSAL, Target, name_in

_ACTIONS = {"ALARM": "alarm_actions", "OK": "ok_actions", "INSUFFICIENT_DATA": "insufficient_data_actions"}


class Engine:
    def __init__(self, site: Site, programs: Mapping[str, Program], sandboxes: Sandboxes) -> None:
        self._site = site
        self._clock = site.clock
        self._spec = spec = site.testbed.automation
        self.loops = LoopWatch()
        self.ecs = EcsCalls(site, self.loops, self._end_loop)
        self.functions = Functions(site, programs, sandboxes, self._halt)
        self._integrations = Integrations(site, self.functions, self._call_aws)
        self._rules = {name: rule for name, rule in spec.rules.items() if rule.enabled}
        self._matchers = {name: matcher(site.resolved(it.pattern)) for name, it in self._rules.items() if it.pattern}
        self._definitions = {name: site.resolved(it.definition) for name, it in spec.state_machines.items()}
        self._executions = itertools.count(1)
        self._under_way = Counter[Chain]()
        self._is_halted = False

    def start(self, alarms: Iterable[LiveAlarm]) -> None:
        for alarm in alarms:
            alarm.on_change.append(functools.partial(self._on_alarm, alarm))
        now, arn = self._clock.timestamp(), self._site.account.arn
        for name, it in self._spec.schedules.items():
            if it.enabled:
                times, source = (
                    occurrences(it.expression, it.timezone, now),
                    arn("scheduler", f"schedule/default/{name}"),
                )
                self._tick_at(times, f"schedule {name}", "aws.scheduler", source, [it.target])
        for name, rule in self._rules.items():
            if rule.schedule:
                times = occurrences(rule.schedule, "UTC", now)
                self._tick_at(times, f"rule {name}", "aws.events", arn("events", f"rule/{name}"), list(rule.targets))

    @property
    def has_rules(self) -> bool:
        return bool(self._matchers)

    def has_work_from(self, t: float) -> bool:
        """Whether anything that was set off by then is still under way."""
        return not self._is_halted and any(chain.began <= t for chain in self._under_way)

    def on_cluster_event(self, event: Json) -> None:
        self._put_event(event, self.ecs.caller, from_cluster=True)

    def answer_handler(self, service: str, action: str, params: Json) -> Json:
        if (running := self.functions.running) is None:
            raise ApiError("AccessDeniedException", "The call came from a function that is frozen.")
        return self._call_aws(service, action, params, running.origin, running.number)

    def _call_aws(self, service: str, action: str, params: Json, origin: Origin, invocation: int | None = None) -> Json:
        try:
            match service, action:
                case "ecs", _:
                    return self.ecs.call(action, params, origin, invocation)
                case "monitoring" | "cloudwatch", _:
                    return self._site.cloudwatch(action, params)
                case "sns", "Publish":
                    return {
                        "MessageId": self._publish(
                            name_in(params.get("TopicArn") or params.get("TargetArn", "")), params, origin
                        )
                    }
                case "events", "PutEvents":
                    return {"FailedEntryCount": 0, "Entries": [self._put_entry(it, origin) for it in params["Entries"]]}
                case "states", "StartExecution":
                    return self._start_execution(name_in(params["stateMachineArn"]), params.get("input", "{}"), origin)
            raise ApiError("UnknownOperationException", f"spotdrill does not emulate {service}:{action}.")
        except ApiError as error:
            if error.code == "UnknownOperationException":  # what the handler does next is not its fault
                self._site.fail(TestbedError(f"{origin.by} cannot be rehearsed: {error.message}"))
            raise

    def _put_entry(self, entry: Json, origin: Origin) -> Json:
        parts = entry["Source"], entry["DetailType"], entry.get("Resources", []), json.loads(entry["Detail"])
        event = notices.bus_event(self._site, *parts)
        self._put_event(event, origin)
        return {"EventId": event["id"]}

    def _start_execution(self, name: str, text: str, origin: Origin) -> Json:
        if name not in self._definitions:
            raise ApiError("StateMachineDoesNotExist", f"State Machine Does Not Exist: '{name}'")
        self._deliver(Target(state_machine=name), json.loads(text), origin.then(origin.by))
        arn = self._site.account.arn("states", f"execution:{name}:{self._site.new_id()}")
        return {"executionArn": arn, "startDate": self._clock.timestamp()}

    def _put_event(self, event: Json, cause: Origin | None, from_cluster: bool = False) -> None:
        for name, matches in self._matchers.items():
            if matches(event):
                by = f"rule {name}"
                origin = cause.then(by) if cause else Origin(by, Chain(self._clock.now(), from_cluster))
                for target in self._rules[name].targets:
                    self._deliver(target, event, origin)

    def _publish(self, topic: str, publication: Json, origin: Origin) -> str:
        if topic not in self._spec.topics and topic not in self._site.testbed.resources.topics:
            raise ApiError("NotFoundException", "Topic does not exist", 404, "NotFound")
        if not publication.get("Message"):
            raise ApiError("InvalidParameterException", "Invalid parameter: Empty message", 400, "InvalidParameter")
        message_id = self._site.new_id()
        for function in self._spec.topics[topic].subscriptions if topic in self._spec.topics else ():
            event = notices.sns_event(self._site, topic, message_id, publication)
            self._deliver(Target(function=function), event, origin.then(f"topic {topic}"))
        return message_id

    def _on_alarm(self, alarm: LiveAlarm, change: Transition) -> None:
        site, origin = self._site, Origin(f"alarm {alarm.name}", Chain(self._clock.now(), False))
        arn, detail = notices.alarm_arn(site, alarm.name), notices.alarm_detail(site, alarm, change)
        event = notices.bus_event(site, "aws.cloudwatch", "CloudWatch Alarm State Change", [arn], detail)
        self._put_event(event, None)
        for action in getattr(alarm.spec, _ACTIONS[change.new]):
            if (name := name_in(action)) in self._spec.topics and ":lambda:" not in action:
                message = notices.alarm_message(site, alarm, change)
                subject = f'{change.new}: "{alarm.name}" in {message["Region"]}'
                self._publish(name, {"Subject": subject, "Message": json.dumps(message)}, origin)
            elif name in self._spec.functions:
                about = {"alarmArn": arn, "accountId": site.account.id, "alarmData": detail}
                self._deliver(
                    Target(function=name), {it: event[it] for it in ("source", "time", "region")} | about, origin
                )

    def _tick_at(self, times: Iterator[float], by: str, source: str, arn: str, targets: list[Target]) -> None:
        def tick() -> None:
            self._tick_at(times, by, source, arn, targets)
            event = notices.bus_event(self._site, source, "Scheduled Event", [arn], {})
            for target in targets:
                self._deliver(target, event, Origin(by, Chain(self._clock.now(), False)))

        if not self._is_halted and (date := next(times, None)) is not None:
            self._clock.call_at(date - self._clock.epoch, tick)

    def _deliver(self, target: Target, event: Any, origin: Origin) -> None:
        def finish(result: Any) -> None:
            self._under_way[origin.chain] -= 1
            if not self._under_way[origin.chain]:
                del self._under_way[origin.chain]
            if isinstance(result, Failure):
                self._site.record(events.TargetFailed(self._clock.now(), origin.by, str(result)))

        if problem := self.loops.check_delivery(origin):
            self._end_loop(origin, problem)
        self._under_way[origin.chain] += 1
        flows.start(self._clock, self._reach(target, event, origin), finish)

    def _reach(self, target: Target, event: Any, origin: Origin) -> Flow[None]:
        yield flows.sleep(self._clock, self._spec.delivery_time)
        if self._is_halted:
            return
        value = target_input(self._site, target, event, origin.by.partition(" ")[2])
        if target.function:
            yield from self.functions.deliver(name_in(target.function), value, origin)
        elif target.state_machine:
            yield from self._execute(name_in(target.state_machine), value, origin)
        elif target.topic:
            self._publish(name_in(target.topic), {"Message": json.dumps(value)}, origin)
        elif universal := UNIVERSAL.fullmatch(target.arn or ""):
            self._integrations.call_sdk(universal[1], universal[2], value, origin)

    def _execute(self, name: str, value: Any, origin: Origin) -> Flow[None]:
        record, number = self._site.record, next(self._executions)
        record(events.ExecutionStarted(self._clock.now(), name, number, origin.by))
        run_task = functools.partial(self._integrations.run_task, origin.named(name))
        execution = Execution(self._site, name, self._definitions[name], run_task)
        try:
            yield from execution.run(value)
        except Failure as failure:
            status: events.Status = "TIMED_OUT" if failure is execution.timeout else "FAILED"
            record(events.ExecutionEnded(self._clock.now(), name, number, status, str(failure), failure.invocation))
        else:
            record(events.ExecutionEnded(self._clock.now(), name, number, "SUCCEEDED"))

    def _end_loop(self, origin: Origin, problem: str) -> None:
        if not self._is_halted:
            self._site.record(events.AutomationLooped(self._clock.now(), origin.by, problem))
            self._halt()

    def _halt(self) -> None:
        self._is_halted = True
        self.functions.halt()
