"""Wires the team's rules, functions, state machines and schedules to a scenario."""

from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, Any

from spotdrill.aws import Json
from spotdrill.clock import Clock
from spotdrill.driver.scene import Scene
from spotdrill.gateway.caller import Caller
from spotdrill.history.automation_events import LONGEST_OVERTIME, WebhookPosted
from spotdrill.spec.faults import EcsError

if TYPE_CHECKING:
    from spotdrill.automation.dispatcher import Dispatcher
    from spotdrill.gateway.gateway import Gateway

_KEPT_TEXT = 4000


class Attached:
    def __init__(self, clock: Clock, engine: "Dispatcher | None") -> None:
        self._clock = clock
        self._engine = engine
        self._settled_at: float | None = None

    def spoil(self, fault: EcsError, step: int) -> None:
        if self._engine:
            self._engine.ecs.spoil(fault, step)

    async def handlers_at_rest(self) -> None:
        if self._engine:
            await self._engine.functions.at_rest()

    def is_finishing(self) -> bool:
        """Asked once all else is over. Work that begins later is not awaited, or a schedule would never let it end."""
        if self._engine is None:
            return False
        if self._settled_at is None:
            self._settled_at = self._clock.now()
            self._clock.call_later(LONGEST_OVERTIME, lambda: None)
        return self._clock.now() < self._settled_at + LONGEST_OVERTIME and self._engine.has_work_from(self._settled_at)


async def attach_to(scene: Scene, gateway: "Gateway", caller: Caller, seed: int, cleanup: AsyncExitStack) -> Attached:
    engine: Dispatcher | None = None

    def answer_cloudwatch(action: str, params: Json) -> Json:
        from spotdrill.automation.cloudwatch_api import CloudWatchApi  # few workers call it

        return CloudWatchApi(scene.monitoring, scene.account, scene.clock)(action, params)

    def answer_autoscaling(action: str, params: Json) -> Json:
        from spotdrill.automation.autoscaling_api import AutoScalingApi

        return AutoScalingApi(scene.monitoring, scene.testbed.cluster.name, scene.account, scene.clock)(action, params)

    def answer_webhook(caller: Caller, method: str, path: str, body: bytes) -> tuple[int, Any]:
        if method != "POST":
            return 405, {"ok": False}
        running = engine.functions.running if engine and caller.apis else None
        text = scene.secrecy.hide(body.decode(errors="replace"))[:_KEPT_TEXT]
        scene.recorder.record(WebhookPosted(scene.clock.now(), running.function if running else caller.name, text))
        return 200, {"ok": True}

    gateway.serve("monitoring", answer_cloudwatch)
    gateway.serve("application-autoscaling", answer_autoscaling)
    gateway.route("/webhook", answer_webhook)
    if not scene.testbed.automation.is_empty:
        from spotdrill.driver.handlers import start_engine

        engine = await start_engine(scene, await gateway.open(caller), seed, cleanup)
    return Attached(scene.clock, engine)
