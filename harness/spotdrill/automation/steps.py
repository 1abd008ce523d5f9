"""The arithmetic of a step policy."""

from spotdrill.spec.alarms import Alarm
from spotdrill.spec.scaling import Policy, Step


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
