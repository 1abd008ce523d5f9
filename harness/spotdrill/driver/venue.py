"""Where a scenario's tasks and the team's own commands run, and how they reach the gateway from there."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from spotdrill.aws import Account
from spotdrill.driver.environment import Environment
from spotdrill.errors import TestbedError
from spotdrill.gateway.authority import authority, trust_variables
from spotdrill.gateway.caller import Caller
from spotdrill.gateway.gateway import Gateway
from spotdrill.runtime.contract import Host, Server
from spotdrill.spec.service import Service
from spotdrill.spec.testbed import Testbed

_COMMAND_SECONDS = {"jobs": 120, "done": 60, "expect": 60, "dependencies": 300}
_SHOWN_OUTPUT = 2000


@dataclass
class Venue:
    testbed: Testbed
    account: Account
    gateway: Gateway
    host: Host
    hide: Callable[[str], str]
    outside: Environment = field(init=False)  # for callers that are not tasks
    _trust: dict[str, str] = field(init=False, default_factory=dict)

    async def open_endpoint(self, caller: Caller, service: Service | None = None) -> Environment:
        await self.gateway.open(caller)
        address = await self.host.expose(caller.port, caller.serve)
        caller.url = address.url
        environment = Environment(self.testbed, self.account, address, service, self.host.scratch)
        environment.trust = self._trust
        for server in self.host.servers:
            await self._open_way_to(server, caller, service is not None, environment)
        return environment

    async def share_authority(self) -> None:
        """On an open network every name leads to its real host, and tasks keep the authorities that they have."""
        if self.testbed.network == "closed":
            self._trust = trust_variables(await self.host.share(authority().files))

    async def _open_way_to(self, server: Server, caller: Caller, is_task: bool, environment: Environment) -> None:
        for number, (own, reached) in enumerate(server.ports.items()):
            aliases = [alias for alias, port in server.aliases.items() if port == own and is_task]
            if aliases or not number:
                proxies, why_not = self.gateway.proxies, server.untraced_because
                port, serve = await proxies.open(caller, is_task, server.name, reached, aliases, why_not)
                address = await self.host.expose(port, serve)
                environment.aliases |= dict.fromkeys(aliases, port)
                if not number:
                    environment.add_dependency(server.name, address)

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
        # An id that an app announces may come from its logger. What a check complains of is no answer.
        return "" if finished.code else finished.stdout + (finished.stderr if key.startswith("jobs.") else "")

    def failure(self, what: str, output: str) -> TestbedError:
        shown = self.hide(output)[-_SHOWN_OUTPUT:]  # cut afterwards, since half a secret would not be recognised
        return TestbedError(f"{what}.\n{shown}".strip())
