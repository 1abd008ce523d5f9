"""The automation's calls to ECS: recorded, and at times spoiled."""

from collections.abc import Callable

from spotdrill.automation.loops import LoopWatch, Origin
from spotdrill.automation.site import Site
from spotdrill.aws import ApiError, Json
from spotdrill.history.automation_events import HandlerCalled
from spotdrill.history.events import FaultFired
from spotdrill.spec.faults import EcsError

_READS = ("Describe", "List", "Get")

LocalApi = Callable[[str, Json], Json]  # an `aws.Api` that never awaits


class EcsCalls:
    def __init__(self, site: Site, api: LocalApi, loops: LoopWatch, in_drought: Callable[[], bool]) -> None:
        self.caller: Origin | None = None  # ECS announces a call's effects before it returns
        self._site, self._api, self._loops, self._in_drought = site, api, loops, in_drought
        self._refusals: list[tuple[EcsError, int]] = []  # one for each call that is still to be refused, with its step

    def spoil(self, fault: EcsError, step: int) -> None:
        self._refusals += [(fault, step)] * fault.count

    def call(self, action: str, params: Json, origin: Origin, invocation: int | None = None) -> Json:
        site, now = self._site, self._site.clock.now()
        refusal = next((refusal for refusal in self._refusals if refusal[0].on == action), None)
        target = str(params.get("service") or params.get("task") or params.get("cluster")).rpartition("/")[2]

        def record(error: str | None) -> None:
            if error or not action.startswith(_READS):
                asked = _asked(params)
                site.record(HandlerCalled(now, origin.by, action, target, asked, error, invocation, bool(refusal)))

        self.caller = origin
        try:
            if refusal:
                self._refusals.remove(refusal)
                fault, step = refusal
                site.record(FaultFired(now, step, "ecs-error", detail=f"{fault.code} on {action}"))
                raise ApiError(fault.code, "spotdrill refused this call, as the scenario asked.")
            result = self._api(action, params)
        except ApiError as error:
            record(f"{error.code}: {error.message}")
            raise
        finally:
            self.caller = None
        record(None)
        if params.get("forceNewDeployment") or params.get("taskDefinition") or action == "StopTask":
            service = result["task"]["group"].removeprefix("service:") if action == "StopTask" else target
            self._loops.check_change(origin, service, self._in_drought())
        return result


def _asked(params: Json) -> str:
    strategy = params.get("capacityProviderStrategy")
    providers = [str(item.get("capacityProvider")) for item in strategy or () if isinstance(item, dict)]
    wishes = (
        f"to {' and '.join(providers)}" if providers else "",
        f"desired {params['desiredCount']}" if "desiredCount" in params else "",
        "forced" if params.get("forceNewDeployment") else "",
    )
    return f"({', '.join(filter(None, wishes))})" if any(wishes) else ""
