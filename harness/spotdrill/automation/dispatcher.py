"""Delivers events, alarms and schedules to a testbed's targets, and answers the calls that those make to AWS."""

import functools
import itertools
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from spotdrill.automation import flows, notices
from spotdrill.automation.alarms import LiveAlarm, Transition
from spotdrill.automation.ecs_calls import EcsCalls, LocalApi
from spotdrill.automation.execution import Execution
from spotdrill.automation.flows import Failure, Flow
from spotdrill.automation.functions import Functions, HandlerHost
from spotdrill.automation.inputs import target_input
from spotdrill.automation.integrations import Integrations
from spotdrill.automation.loops import Chain, LoopWatch, Origin
from spotdrill.automation.site import Site
from spotdrill.aws import ApiError, Json
from spotdrill.awslang.event_pattern import matcher
from spotdrill.awslang.timetable import occurrences
from spotdrill.errors import TestbedError
from spotdrill.history import automation_events as events
from spotdrill.spec.automation import UNIVERSAL, Target, name_in
from spotdrill.spec.testbed import Testbed


class Dispatcher:
    def __init__(
        self,
        testbed: Testbed,
        site: Site,
        host: HandlerHost,
        apis: Mapping[str, LocalApi],  # by the name that requests are signed for
        in_drought: Callable[[], bool],
        fail: Callable[[Exception], None],
    ) -> None:
        self._site, self._clock, self._apis, self._fail = site, site.clock, apis, fail
        self._spec = spec = testbed.automation
        self._topics = {*spec.topics, *testbed.resources.topics}
        self.loops = LoopWatch(site.clock, site.record)
        self.ecs = EcsCalls(site, apis["ecs"], self.loops, in_drought)
        self.functions = Functions(site, spec, host, self.loops)
        self._integrations = Integrations(site.clock, self.functions, self._call_aws)
        self._rules = {name: rule for name, rule in spec.rules.items() if rule.enabled}
        self._matchers = {name: matcher(site.resolved(on.pattern)) for name, on in self._rules.items() if on.pattern}
        self._definitions = {name: site.resolved(machine.definition) for name, machine in spec.state_machines.items()}
        self._executions = itertools.count(1)
        self._under_way = Counter[Chain]()

    def start(self, alarms: Iterable[LiveAlarm]) -> None:
        for alarm in alarms:
            alarm.on_change.append(functools.partial(self._on_alarm, alarm))
        now, arn = self._clock.timestamp(), self._site.account.arn
        for name, schedule in self._spec.schedules.items():
            if schedule.enabled:
                times = occurrences(schedule.expression, schedule.timezone, now)
                source = arn("scheduler", f"schedule/default/{name}")
                self._tick_at(times, f"schedule {name}", source, [schedule.target])
        for name, rule in self._rules.items():
            if rule.schedule:
                times = occurrences(rule.schedule, "UTC", now)
                self._tick_at(times, f"rule {name}", arn("events", f"rule/{name}"), rule.targets)

    @property
    def has_rules(self) -> bool:
        return bool(self._matchers)

    def has_work_from(self, t: float) -> bool:
        """Whether anything that was set off by then is still under way."""
        return not self.loops.is_halted and any(chain.began <= t for chain in self._under_way)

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
                case "sns", "Publish":
                    topic = name_in(params.get("TopicArn") or params.get("TargetArn", ""))
                    return {"MessageId": self._publish(topic, params, origin)}
                case "events", "PutEvents":
                    entries = [self._put_entry(entry, origin) for entry in params["Entries"]]
                    return {"FailedEntryCount": 0, "Entries": entries}
                case "states", "StartExecution":
                    return self._start_execution(name_in(params["stateMachineArn"]), params.get("input", "{}"), origin)
            if api := self._apis.get("monitoring" if service == "cloudwatch" else service):
                return api(action, params)
            raise ApiError("UnknownOperationException", f"spotdrill does not emulate {service}:{action}.")
        except ApiError as error:
            if error.code == "UnknownOperationException":  # what the handler does next is not its fault
                self._fail(TestbedError(f"{origin.by} cannot be rehearsed: {error.message}"))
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
        if topic not in self._topics:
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
        for action in getattr(alarm.spec, f"{change.new.lower()}_actions") if alarm.actions_enabled else ():
            if (name := name_in(action)) in self._spec.topics and ":lambda:" not in action:
                message = notices.alarm_message(site, alarm, change)
                subject = f'{change.new}: "{alarm.name}" in {message["Region"]}'
                self._publish(name, {"Subject": subject, "Message": json.dumps(message)}, origin)
            elif name in self._spec.functions:
                about = {"alarmArn": arn, "accountId": site.account.id, "alarmData": detail}
                about |= {key: event[key] for key in ("source", "time", "region")}
                self._deliver(Target(function=name), about, origin)

    def _tick_at(self, times: Iterator[float], by: str, arn: str, targets: Sequence[Target]) -> None:
        def tick() -> None:
            self._tick_at(times, by, arn, targets)
            event = notices.bus_event(self._site, f"aws.{arn.split(':')[2]}", "Scheduled Event", [arn], {})
            for target in targets:
                self._deliver(target, event, Origin(by, Chain(self._clock.now(), False)))

        if not self.loops.is_halted and (date := next(times, None)) is not None:
            self._clock.call_at(date - self._clock.epoch, tick)

    def _deliver(self, target: Target, event: Any, origin: Origin) -> None:
        def finish(result: Any) -> None:
            self._under_way -= Counter([origin.chain])
            if isinstance(result, Failure):
                self._site.record(events.TargetFailed(self._clock.now(), origin.by, str(result)))

        self.loops.check_delivery(origin)
        self._under_way[origin.chain] += 1
        flows.start(self._clock, self._reach(target, event, origin), finish)

    def _reach(self, target: Target, event: Any, origin: Origin) -> Flow[None]:
        yield flows.sleep(self._clock, self._spec.delivery_time)
        if self.loops.is_halted:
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
