"""The automation's calls to ECS: recorded, and at times spoiled."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from spotdrill.automation.loops import LoopWatch, Origin
from spotdrill.automation.site import Site
from spotdrill.aws import ApiError, Json
from spotdrill.history.automation_events import HandlerCalled
from spotdrill.history.events import FaultFired
from spotdrill.spec.faults import EcsError

_READS = ("Describe", "List", "Get")


@dataclass
class _Spoiler:
    fault: EcsError
    step: int
    left: int


class EcsCalls:
    def __init__(self, site: Site, loops: LoopWatch, on_loop: Callable[[Origin, str], None]) -> None:
        self.caller: Origin | None = None  # ECS announces a call's effects before it returns
        self._site = site
        self._loops = loops
        self._on_loop = on_loop
        self._spoilers: list[_Spoiler] = []

    def spoil(self, fault: EcsError, step: int) -> None:
        self._spoilers.append(_Spoiler(fault, step, fault.count))

    def call(self, action: str, params: Json, origin: Origin, invocation: int | None = None) -> Json:
        site, now = self._site, self._site.clock.now()
        spoiler = next((it for it in self._spoilers if it.left and it.fault.on == action), None)
        target = str(params.get("service") or params.get("task") or params.get("cluster")).rpartition("/")[2]

        def record(error: str | None) -> None:
            if error or not action.startswith(_READS):
                site.record(
                    HandlerCalled(now, origin.by, action, target, _asked(params), error, invocation, bool(spoiler))
                )

        self.caller = origin
        try:
            if spoiler:
                spoiler.left -= 1
                site.record(FaultFired(now, spoiler.step, "ecs-error", detail=f"{spoiler.fault.code} on {action}"))
                raise ApiError(spoiler.fault.code, "spotdrill refused this call, as the scenario asked.")
            result = site.ecs(action, params)
        except ApiError as error:
            record(f"{error.code}: {error.message}")
            raise
        finally:
            self.caller = None
        record(None)
        if params.get("forceNewDeployment") or params.get("taskDefinition") or action == "StopTask":
            service = result["task"]["group"].removeprefix("service:") if action == "StopTask" else target
            if problem := self._loops.check_change(origin, service, now, site.in_drought()):
                self._on_loop(origin, problem)
        return result


def recased(value: Any, change: Callable[[str], str]) -> Any:
    """Step Functions and Scheduler start each of ECS's member names with a capital."""
    if isinstance(value, dict):
        return {change(key[:1]) + key[1:]: recased(inner, change) for key, inner in value.items()}
    return [recased(inner, change) for inner in value] if isinstance(value, list) else value


def _asked(params: Json) -> str:
    strategy = params.get("capacityProviderStrategy")
    providers = [str(it.get("capacityProvider")) for it in strategy or () if isinstance(it, dict)]
    wishes = (
        f"to {' and '.join(providers)}" if providers else "",
        f"desired {params['desiredCount']}" if "desiredCount" in params else "",
        "forced" if params.get("forceNewDeployment") else "",
    )
    return f"({', '.join(filter(None, wishes))})" if any(wishes) else ""
