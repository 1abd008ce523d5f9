"""Where a scenario's tasks and the team's own commands run, and how they reach the gateway from there."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from spotdrill.aws import Account
from spotdrill.driver.environment import Environment
from spotdrill.errors import TestbedError
from spotdrill.gateway.caller import Caller
from spotdrill.gateway.gateway import Gateway
from spotdrill.runtime.contract import Host
from spotdrill.spec.service import Service
from spotdrill.spec.testbed import Testbed

_COMMAND_SECONDS = {"jobs": 120, "done": 60, "expect": 60}
_SHOWN_OUTPUT = 2000


@dataclass
class Venue:
    testbed: Testbed
    account: Account
    gateway: Gateway
    host: Host
    hide: Callable[[str], str]
    outside: Environment = field(init=False)  # for callers that are not tasks

    async def open_endpoint(self, caller: Caller, service: Service | None = None) -> Environment:
        await self.gateway.open(caller)
        address = await self.host.expose(caller.port, caller.serve)
        caller.url = address.url
        return Environment(self.testbed, self.account, address, service, self.host.scratch)

    async def run(
        self, key: str, words: Sequence[str], must_work: bool, through: Environment | None = None, **job: str
    ) -> str:
        """Run the command of the setting `key` with the worker's variables. Returns its output, unless it failed."""
        environment, service = through or self.outside, self.testbed.services[self.testbed.main_service]
        command = [environment.expand(word, **job) for word in words]
        variables = environment.around({**service.env, **service.secrets})
        finished = await self.host.run(command, variables, _COMMAND_SECONDS[key.partition(".")[0]])
        if finished.code and must_work:
            raise self.failure(f"`{key}` exited with status {finished.code}", finished.stdout + finished.stderr)
        return "" if finished.code else finished.stdout

    def failure(self, what: str, output: str) -> TestbedError:
        shown = self.hide(output)[-_SHOWN_OUTPUT:]  # cut afterwards, since half a secret would not be recognised
        return TestbedError(f"{what}.\n{shown}".strip())
