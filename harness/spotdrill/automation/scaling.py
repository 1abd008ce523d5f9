"""Step scaling, with Application Auto Scaling's cooldowns."""

import math
from typing import Protocol

from spotdrill.clock import Clock
from spotdrill.history.ecs_events import Scaled
from spotdrill.history.store import Recorder
from spotdrill.spec.alarms import Alarm
from spotdrill.spec.scaling import Policy, Scaling, Step

# Evaluations come a whole number of minutes apart, give or take a timer's lateness.
_TOLERANCE_SECONDS = 0.5


class Target(Protocol):
    name: str
    desired: int
    running: int

    @property
    def is_deploying(self) -> bool: ...

    def scale(self, count: int) -> None: ...


def find_step(policy: Policy, alarm: Alarm, value: float) -> Step | None:
    """Above the threshold a step includes its lower bound, and below it its upper."""
    offset = value - alarm.threshold
    is_above = offset > 0 or (offset == 0 and alarm.comparison.startswith("Greater"))
    for step in policy.steps:
        lower, upper = step.bounds
        if lower <= offset < upper if is_above else lower < offset <= upper:
            return step
    return None


def adjusted(policy: Policy, step: Step, capacity: int) -> int:
    if policy.adjustment_type == "ExactCapacity":
        return step.adjustment
    if policy.adjustment_type == "ChangeInCapacity" or not step.adjustment:
        return capacity + step.adjustment
    size = max(abs(step.adjustment) * capacity // 100, policy.min_adjustment_magnitude)
    return capacity + (size if step.adjustment > 0 else -size)


class Scaler:
    def __init__(self, target: Target, spec: Scaling, clock: Clock, recorder: Recorder) -> None:
        self._target = target
        self._spec = spec
        self._clock = clock
        self._recorder = recorder
        self._out_cools_at = self._in_cools_at = -math.inf
        self._before_scale_out = 0

    def act(self, policy: Policy, alarm: Alarm, value: float) -> None:
        """Called at each evaluation that finds the policy's alarm in ALARM."""
        step = find_step(policy, alarm, value)
        if step is None:
            return
        target, now = self._target, self._clock.now()
        # ECS starts from the running count, so that a drought cannot run the desired count away.
        capacity = min(target.running, target.desired)
        cools_at = now + policy.cooldown - _TOLERANCE_SECONDS
        wanted = adjusted(policy, step, capacity)
        is_exact = policy.adjustment_type == "ExactCapacity"
        if wanted > target.desired if is_exact else step.adjustment > 0:
            if now < self._out_cools_at:  # only a larger step acts, less what has been added
                capacity = self._before_scale_out
            count = self._spec.within(adjusted(policy, step, capacity))
            if count > target.desired:
                self._before_scale_out, self._out_cools_at, self._in_cools_at = capacity, cools_at, -math.inf
                self._scale(policy, value, count)
        elif (is_exact or step.adjustment < 0) and now >= self._in_cools_at and not target.is_deploying:
            count = self._spec.within(wanted)
            if count < target.desired:
                self._in_cools_at, self._out_cools_at = cools_at, -math.inf
                self._scale(policy, value, count)

    def _scale(self, policy: Policy, value: float, count: int) -> None:
        target = self._target
        self._recorder.record(Scaled(self._clock.now(), target.name, policy.alarm, value, target.desired, count))
        target.scale(count)
