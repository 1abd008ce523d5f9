"""A scalable target of Application Auto Scaling: its range, its policies and their cooldowns."""

import itertools
import math
import statistics
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from operator import attrgetter
from typing import NamedTuple, Protocol

from spotdrill.automation.alarms import LiveAlarm
from spotdrill.automation.steps import adjusted, find_step
from spotdrill.awslang.timetable import occurrences
from spotdrill.clock import Clock, Timer
from spotdrill.history.ecs_events import BLOCKED_EVERY, Obstacle, RangeChanged, Scaled, ScalingBlocked
from spotdrill.history.store import Recorder
from spotdrill.spec.scaling import Policy, Scaling, ScheduledAction, Suspension, Tracking

_ACTIVITIES_KEPT = 1000
_AGGREGATES: dict[str, Callable[[Sequence[float]], float]] = {
    "Average": statistics.fmean,
    "Minimum": min,
    "Maximum": max,
}
# Evaluations come a whole number of minutes apart, give or take a timer's lateness.
_TOLERANCE_SECONDS = 0.5


class Scalable(Protocol):
    name: str
    desired: int
    running: int

    @property
    def is_deploying(self) -> bool: ...

    def scale(self, count: int) -> None: ...


@dataclass(slots=True)
class Cooldown:
    """Of a scale-out. Until it ends, a policy reckons from the capacity that there was before."""

    ends_at: float = -math.inf
    capacity: int = 0


class Tracker(NamedTuple):
    """A target tracking policy, with the two alarms that it owns."""

    name: str
    policy: Tracking
    high: LiveAlarm
    low: LiveAlarm | None
    cooldown: Cooldown


class _Wish(NamedTuple):
    """What one policy asks for."""

    tasks: int
    alarm: LiveAlarm
    value: float
    seconds: float  # of its cooldown
    cooldown: Cooldown | None = None  # for a scale-out, with the capacity that it reckoned from
    capacity: int = 0


class Scaler:
    def __init__(self, service: Scalable, spec: Scaling, clock: Clock, recorder: Recorder, needs_data: bool) -> None:
        self.spec = spec  # scheduled actions and the API replace it
        self.trackers: list[Tracker] = []
        self.scheduled: dict[str, tuple[ScheduledAction, Timer | None]] = {}
        self.activities: deque[tuple[float, int, str]] = deque(maxlen=_ACTIVITIES_KEPT)  # date, count and cause
        self._service, self._clock, self._record = service, clock, recorder.record
        self._needs_data = needs_data
        self._wishes: list[_Wish] = []
        self._step_cooldown = Cooldown()
        self._in_cools_at = -math.inf
        self._blocked_at: dict[tuple[str, Obstacle, bool], float] = {}

    def step(self, policy: Policy, alarm: LiveAlarm) -> None:
        if (value := alarm.newest) is None and self._needs_data:
            adds_tasks = any(adjusted(policy, step, self._capacity) > self._service.desired for step in policy.steps)
            self._block(alarm.name, "no-datapoints", adds_tasks)
            return
        if value is None:
            value = alarm.spec.threshold
        elif policy.aggregation:
            value = _AGGREGATES[policy.aggregation](alarm.datapoints)
        if (step := find_step(policy, alarm.spec, value)) is None:
            return
        is_exact = policy.adjustment_type == "ExactCapacity"
        if step.adjustment > (self._service.desired if is_exact else 0):
            self._scale_out(alarm, value, partial(adjusted, policy, step), self._step_cooldown, policy.cooldown)
        elif (is_exact or step.adjustment < 0) and self._may_shrink():
            self._scale_in(alarm, value, adjusted(policy, step, self._capacity), policy.cooldown)

    def track_up(self, tracker: Tracker) -> None:
        """With no task running there is nothing to be in proportion to, so it starts with one."""
        policy, value = tracker.policy, tracker.high.datapoints[-1]

        def wanted(capacity: int) -> int:
            return max(_in_proportion(capacity, value, policy.target), 1)

        self._scale_out(tracker.high, value, wanted, tracker.cooldown, policy.scale_out_cooldown)

    def track_down(self) -> None:
        """Every policy that may scale in has to agree, and the one that wants most tasks wins."""
        if not self._may_shrink():
            return
        wishes = []
        for _, policy, _, low, _ in self.trackers:
            if low and low.state != "ALARM":
                return
            if low:
                value = low.datapoints[-1]
                wishes.append((_in_proportion(self._capacity, value, policy.target), low, value, policy))
        count, low, value, policy = max(wishes, key=lambda wish: wish[0])
        self._scale_in(low, value, count, policy.scale_in_cooldown)

    def grant(self) -> None:
        """Of the policies that act at one moment, the one that asks for most tasks wins."""
        if not self._wishes:
            return
        wish, self._wishes = max(self._wishes, key=attrgetter("tasks")), []
        now, desired = self._clock.now(), self._service.desired
        if wish.tasks == desired:
            return
        cools_at = now + wish.seconds - _TOLERANCE_SECONDS
        if wish.cooldown:
            wish.cooldown.capacity, wish.cooldown.ends_at, self._in_cools_at = wish.capacity, cools_at, -math.inf
        else:
            self._in_cools_at = cools_at
            for cooldown in (self._step_cooldown, *(tracker.cooldown for tracker in self.trackers)):
                cooldown.ends_at = -math.inf
        self._record(Scaled(now, self._service.name, wish.alarm.name, wish.value, desired, wish.tasks))
        self._set_count(wish.tasks, f"monitor alarm {wish.alarm.name} in state {wish.alarm.state} triggered a policy")

    def set_range(self, by: str, low: int | None, high: int | None) -> None:
        """A new bound that passes the other takes it along. The desired count is brought within them at once."""
        spec = self.spec
        if high is None:
            high = max(spec.max_capacity, low or 0)
        if low is None:
            low = min(spec.min_capacity, high)
        if (low, high) != (spec.min_capacity, spec.max_capacity):
            self.spec = spec.model_copy(update={"min_capacity": low, "max_capacity": high})
            self._record(RangeChanged(self._clock.now(), self._service.name, by, low, high))
        if (count := self.spec.within(self._service.desired)) != self._service.desired:
            self._set_count(count, f"{by} set the capacity to {low}-{high}")

    def schedule(self, name: str, action: ScheduledAction | None) -> None:
        """Add a scheduled action, in place of any with that name. With None, remove it."""
        if timer := self.scheduled.pop(name, (None, None))[1]:
            timer.cancel()
        if action:
            start, end = date_of(action.start) if action.start else 0, date_of(action.end) if action.end else math.inf
            dates = occurrences(action.schedule, action.timezone, max(self._clock.timestamp(), start - 0.001))
            self._await(name, action, itertools.takewhile(lambda date: date <= end, dates))

    def _await(self, name: str, action: ScheduledAction, dates: Iterator[float]) -> None:
        def act() -> None:
            self._await(name, action, dates)
            if "scheduled" in self.spec.suspended:
                self._block(name, "scaling-suspended", (action.min_capacity or 0) > self._service.desired)
            else:
                self.set_range(f"scheduled action {name}", action.min_capacity, action.max_capacity)

        date = next(dates, None)
        self.scheduled[name] = action, None if date is None else self._clock.call_at(date - self._clock.epoch, act)

    @property
    def _capacity(self) -> int:
        """ECS starts from the running count, so that a drought cannot run the desired count away."""
        return min(self._service.running, self._service.desired)

    def _scale_out(
        self, alarm: LiveAlarm, value: float, wanted: Callable[[int], int], cooldown: Cooldown, seconds: float
    ) -> None:
        capacity = cooldown.capacity if self._clock.now() < cooldown.ends_at else self._capacity
        count = max(self.spec.within(wanted(capacity)), self._service.desired)
        if self._may_act(alarm, "scale-out", count):
            self._wishes.append(_Wish(count, alarm, value, seconds, cooldown, capacity))

    def _may_shrink(self) -> bool:
        service = self._service
        has_room = service.desired > self.spec.min_capacity
        return has_room and self._clock.now() >= self._in_cools_at and not service.is_deploying

    def _scale_in(self, alarm: LiveAlarm, value: float, wanted: int, seconds: float) -> None:
        count = min(self.spec.within(wanted), self._service.desired)
        if self._may_act(alarm, "scale-in", count):
            self._wishes.append(_Wish(count, alarm, value, seconds))

    def _may_act(self, alarm: LiveAlarm, way: Suspension, count: int) -> bool:
        if alarm.actions_enabled and way not in self.spec.suspended:
            return True
        if count != self._service.desired:
            obstacle: Obstacle = "scaling-suspended" if alarm.actions_enabled else "actions-disabled"
            self._block(alarm.name, obstacle, way == "scale-out")
        return False

    def _block(self, by: str, obstacle: Obstacle, adds_tasks: bool) -> None:
        now = self._clock.now()
        if now - self._blocked_at.get((by, obstacle, adds_tasks), -math.inf) >= BLOCKED_EVERY:
            self._blocked_at[by, obstacle, adds_tasks] = now
            self._record(ScalingBlocked(now, self._service.name, by, obstacle, adds_tasks))

    def _set_count(self, count: int, cause: str) -> None:
        self.activities.appendleft((self._clock.timestamp(), count, cause))
        self._service.scale(count)


def _in_proportion(capacity: int, value: float, target: float) -> int:
    return math.ceil(round(capacity * value / target, 6))  # or a float's last digit could add a task


def date_of(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
