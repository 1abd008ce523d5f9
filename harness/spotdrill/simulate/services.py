"""The AWS services that handlers reach in a simulation. The backend starts only if one of them needs it."""

import functools
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, cast

from spotdrill.aws import ApiError, Json
from spotdrill.backend.embedded import EmbeddedBackend
from spotdrill.driver.automation import Attached, attach_to
from spotdrill.driver.environment import Environment
from spotdrill.driver.resources import create_resources
from spotdrill.errors import TestbedError
from spotdrill.gateway.caller import Call, Caller, Hooks
from spotdrill.gateway.gateway import Gateway
from spotdrill.runtime.contract import Address
from spotdrill.simulate.queue_model import answer_sqs

if TYPE_CHECKING:
    from spotdrill.simulate.simulation import Simulation


class _BackendOnDemand:
    name = "embedded"

    def __init__(self, cleanup: AsyncExitStack) -> None:
        self._backend = functools.cache(lambda: cleanup.enter_context(EmbeddedBackend()))

    async def url(self) -> str:
        return await self._backend().url()

    async def check(self) -> None:
        await self._backend().check()


class _NoPoints:
    """With no queue and no `done` behind it, the gateway uses no other hook."""

    async def called(self, call: Call) -> None:
        pass

    def watches_calls(self, caller: Caller) -> bool:
        return False


async def attach_automation(simulation: "Simulation", seed: int, cleanup: AsyncExitStack) -> Attached:
    testbed, account, fail = simulation.testbed, simulation.account, simulation.background.fail
    backend, caller = _BackendOnDemand(cleanup), Caller("handlers")

    def answer_queue(action: str, params: Json) -> Json:
        try:
            return answer_sqs(simulation.queues, f"{caller.url}/{account.id}", action, params)
        except ApiError as error:
            if error.code == "UnknownOperationException":
                fail(TestbedError(f"A handler cannot be simulated: {error.message} Use `spotdrill run`."))
            raise

    bare = testbed.model_copy(update={"queues": {}, "done": None})
    hooks = cast(Hooks, _NoPoints())
    simulation.gateway = Gateway(bare, account, simulation.clock, simulation.recorder, hooks, backend.url, fail)
    cleanup.push_async_callback(simulation.gateway.close)
    caller.apis["sqs"] = answer_queue
    attached = await attach_to(simulation, caller, seed, cleanup)
    if testbed.automation.functions:
        await create_resources(
            bare, simulation.gateway.upstream, Environment(testbed, account, Address("127.0.0.1", caller.port)).expand
        )
    return attached
