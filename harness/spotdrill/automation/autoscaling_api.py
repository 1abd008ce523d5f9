"""The part of the Application Auto Scaling API that automation uses."""

import uuid
from collections.abc import Callable, Iterator
from typing import Any

from pydantic import ValidationError

from spotdrill.automation.alarms import LiveAlarm
from spotdrill.automation.monitoring import Monitoring
from spotdrill.automation.scaling import Scaler, date_of
from spotdrill.aws import Account, ApiError, Json
from spotdrill.clock import Clock
from spotdrill.spec.scaling import Scaling, ScheduledAction

_DIMENSION = "ecs:service:DesiredCount"
_SUSPENSIONS = {
    "DynamicScalingInSuspended": "scale-in",
    "DynamicScalingOutSuspended": "scale-out",
    "ScheduledScalingSuspended": "scheduled",
}
_RANGE = {"MinCapacity": "min_capacity", "MaxCapacity": "max_capacity"}
_TIMING = {"Schedule": "schedule", "Timezone": "timezone", "StartTime": "start", "EndTime": "end"}


class AutoScalingApi:
    """An `aws.Api`. Each list comes in one page."""

    def __init__(self, monitoring: Monitoring, cluster: str, account: Account, clock: Clock) -> None:
        self._monitoring, self._account, self._clock = monitoring, account, clock
        self._prefix = f"service/{cluster}/"
        self._changes: dict[str, Callable[[str, Json], Json]] = {
            "RegisterScalableTarget": self._register,
            "PutScheduledAction": self._put_scheduled,
            "DeleteScheduledAction": self._delete_scheduled,
        }
        # For each Describe call: what lists one service's entries, and the member that its `...Names` filter is about.
        self._lists: dict[str, tuple[Callable[[Scaler], Iterator[Json]], str]] = {
            "DescribeScalableTargets": (self._targets, "ResourceId"),
            "DescribeScalingPolicies": (self._policies, "PolicyName"),
            "DescribeScheduledActions": (self._scheduled, "ScheduledActionName"),
            "DescribeScalingActivities": (self._activities, "ActivityId"),
        }

    def __call__(self, action: str, params: Json) -> Json:
        if action not in self._changes and action not in self._lists:
            served = ", ".join(sorted({*self._changes, *self._lists}))
            raise ApiError("UnknownOperationException", f"spotdrill does not emulate {action}. It serves: {served}.")
        if params.get("ServiceNamespace", "ecs") != "ecs":
            raise ApiError("UnknownOperationException", "spotdrill scales only ECS services.")
        if "ServiceNamespace" not in params or params.get("ScalableDimension", _DIMENSION) != _DIMENSION:
            raise _invalid("Unsupported service namespace, resource type or scalable dimension")
        if action in self._lists:
            return {action.removeprefix("Describe"): self._list(*self._lists[action], params)}
        resource = str(params.get("ResourceId"))
        service = resource.removeprefix(self._prefix)
        if service == resource or service not in self._monitoring.services:
            raise _invalid(f"ECS service doesn't exist: {resource}")
        try:
            return self._changes[action](service, params)
        except ValidationError as error:
            problem = error.errors()[0]
            raise _invalid(f"{' '.join(map(str, problem['loc']))} {problem['msg']}".strip()) from None

    def _list(self, entries_of: Callable[[Scaler], Iterator[Json]], key: str, params: Json) -> list[Json]:
        entries = (
            {"ServiceNamespace": "ecs", "ScalableDimension": _DIMENSION, "ResourceId": self._prefix + service} | entry
            for service, scaler in self._monitoring.scalers.items()
            if params.get("ResourceId") in (None, self._prefix + service)
            for entry in entries_of(scaler)
        )
        return [entry for entry in entries if entry[key] in (params.get(f"{key}s") or [entry[key]])]

    def _register(self, service: str, params: Json) -> Json:
        """What is not given stays as it was."""
        scaler = self._monitoring.scalers.get(service)
        before = scaler.spec if scaler else None
        flags = _suspended_state(before) | params.get("SuspendedState", {})
        suspended = [way for flag, way in _SUSPENSIONS.items() if flags[flag]]
        bounds = {ours: params.get(theirs, getattr(before, ours, None)) for theirs, ours in _RANGE.items()}
        wanted = Scaling.model_validate(bounds | {"suspended": suspended})
        if scaler is None:
            self._monitoring.register(service, wanted)
        scaler = self._monitoring.scalers[service]
        scaler.spec = scaler.spec.model_copy(update={"suspended": wanted.suspended})
        scaler.set_range("RegisterScalableTarget", wanted.min_capacity, wanted.max_capacity)
        return {"ScalableTargetARN": self._account.arn("application-autoscaling", f"scalable-target/{service}")}

    def _put_scheduled(self, service: str, params: Json) -> Json:
        """A start or an end that is not given again is dropped. The rest stays as it was."""
        scaler, name = self._registered(service), params["ScheduledActionName"]
        kept = scaler.scheduled[name][0].model_dump(exclude={"start", "end"}) if name in scaler.scheduled else {}
        given = params | params.get("ScalableTargetAction", {})
        if "ScalableTargetAction" in params:
            kept |= dict.fromkeys(_RANGE.values())
        stated = {ours: given[theirs] for theirs, ours in (_TIMING | _RANGE).items() if theirs in given}
        scaler.schedule(name, ScheduledAction.model_validate(kept | stated))
        return {}

    def _delete_scheduled(self, service: str, params: Json) -> Json:
        scaler, name = self._registered(service), params["ScheduledActionName"]
        if name not in scaler.scheduled:
            raise ApiError("ObjectNotFoundException", f"No scheduled action found with name: {name}")
        scaler.schedule(name, None)
        return {}

    def _registered(self, service: str) -> Scaler:
        if service not in self._monitoring.scalers:
            raise ApiError("ObjectNotFoundException", f"No scalable target registered for {self._prefix}{service}")
        return self._monitoring.scalers[service]

    def _targets(self, scaler: Scaler) -> Iterator[Json]:
        role = f"arn:aws:iam::{self._account.id}:role/AWSServiceRoleForApplicationAutoScaling_ECSService"
        state = {"SuspendedState": _suspended_state(scaler.spec), "RoleARN": role, "CreationTime": self._clock.epoch}
        yield _members(scaler.spec, _RANGE) | state

    def _policies(self, scaler: Scaler) -> Iterator[Json]:
        def described(name: str, kind: str, *alarms: LiveAlarm | None) -> Json:
            arn = self._account.arn
            names = [alarm.name for alarm in alarms if alarm]
            named = [{"AlarmName": alarm, "AlarmARN": arn("cloudwatch", f"alarm:{alarm}")} for alarm in names]
            about = {"PolicyARN": arn("autoscaling", f"scalingPolicy:policyName/{name}"), "Alarms": named}
            return {"PolicyName": name, "PolicyType": kind, "CreationTime": self._clock.epoch} | about

        for policy in scaler.spec.policies:
            bounds = {"MetricIntervalLowerBound": "lower", "MetricIntervalUpperBound": "upper"}
            steps = [_members(step, bounds | {"ScalingAdjustment": "adjustment"}) for step in policy.steps]
            settings = {"AdjustmentType": policy.adjustment_type, "StepAdjustments": steps}
            yield described(policy.name or policy.alarm, "StepScaling", self._monitoring.alarms[policy.alarm]) | {
                "StepScalingPolicyConfiguration": settings | {"Cooldown": round(policy.cooldown)}
            }
        for name, tracking, high, low, _ in scaler.trackers:
            yield described(name, "TargetTrackingScaling", high, low) | {
                "TargetTrackingScalingPolicyConfiguration": {
                    "TargetValue": tracking.target,
                    "ScaleOutCooldown": round(tracking.scale_out_cooldown),
                    "ScaleInCooldown": round(tracking.scale_in_cooldown),
                    "DisableScaleIn": tracking.disable_scale_in,
                }
            }

    def _scheduled(self, scaler: Scaler) -> Iterator[Json]:
        for name, (action, _) in scaler.scheduled.items():
            timing = _members(action, _TIMING)
            yield (
                timing
                | {key: date_of(timing[key]) for key in ("StartTime", "EndTime") if key in timing}
                | {
                    "ScheduledActionName": name,
                    "ScheduledActionARN": self._account.arn(
                        "autoscaling", f"scheduledAction:scheduledActionName/{name}"
                    ),
                    "ScalableTargetAction": _members(action, _RANGE),
                    "CreationTime": self._clock.epoch,
                }
            )

    def _activities(self, scaler: Scaler) -> Iterator[Json]:
        for date, count, cause in scaler.activities:
            yield {
                "ActivityId": str(uuid.uuid5(uuid.NAMESPACE_OID, f"{date} {count} {cause}")),
                "Description": f"Setting desired count to {count}.",
                "Cause": cause,
                "StartTime": date,
                "EndTime": date,
                "StatusCode": "Successful",
            }


def _suspended_state(spec: Scaling | None) -> dict[str, bool]:
    return {flag: spec is not None and way in spec.suspended for flag, way in _SUSPENSIONS.items()}


def _members(model: object, names: dict[str, str]) -> dict[str, Any]:
    return {theirs: value for theirs, ours in names.items() if (value := getattr(model, ours)) is not None}


def _invalid(message: str) -> ApiError:
    return ApiError("ValidationException", message)
