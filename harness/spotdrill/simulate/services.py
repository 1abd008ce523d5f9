"""The AWS services that handlers reach in a simulation. The backend starts only if one of them needs it."""

from contextlib import AsyncExitStack
from typing import cast

from spotdrill.aws import ApiError, Json
from spotdrill.backend.embedded import EmbeddedBackend
from spotdrill.driver.automation import Attached, attach_to
from spotdrill.driver.environment import Environment
from spotdrill.driver.resources import create_resources
from spotdrill.driver.scene import Scene
from spotdrill.errors import TestbedError
from spotdrill.gateway.caller import Call, Caller, Hooks
from spotdrill.gateway.gateway import Gateway
from spotdrill.runtime.contract import Address
from spotdrill.simulate.queue_model import QueueModel, answer_sqs


class _NoPoints:
    """With no queue and no `done` behind it, the gateway uses no other hook."""

    async def called(self, call: Call) -> None:
        pass

    def ids_in(self, text: str) -> tuple[str, ...]:
        return ()

    def watches_calls(self, caller: Caller) -> bool:
        return False


async def attach_automation(
    scene: Scene, queues: dict[str, QueueModel], seed: int, cleanup: AsyncExitStack
) -> Attached:
    testbed, account, fail = scene.testbed, scene.account, scene.background.fail
    backend, caller = cleanup.enter_context(EmbeddedBackend()), Caller("handlers")

    def answer_queue(action: str, params: Json) -> Json:
        try:
            return answer_sqs(queues, f"{caller.url}/{account.id}", action, params)
        except ApiError as error:
            if error.code == "UnknownOperationException":
                fail(TestbedError(f"A handler cannot be simulated: {error.message} Use `spotdrill run`."))
            raise

    bare = testbed.model_copy(update={"queues": {}, "done": None})
    hooks = cast(Hooks, _NoPoints())
    gateway = Gateway(bare, account, scene.clock, scene.recorder, hooks, backend.url, fail)
    gateway.tasks_follow_clock = True
    cleanup.push_async_callback(gateway.close)
    caller.apis["sqs"] = answer_queue
    attached = await attach_to(scene, gateway, caller, seed, cleanup)
    if testbed.automation.functions:
        environment = Environment(testbed, account, Address("127.0.0.1", caller.port))
        await create_resources(bare, gateway.upstream, environment.expand)
    return attached
