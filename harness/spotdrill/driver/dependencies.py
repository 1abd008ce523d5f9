"""Readies a scenario's dependencies once they run, and saves what they print."""

from contextlib import AsyncExitStack, closing
from dataclasses import replace

from spotdrill.driver.output import Logs, TaskLog
from spotdrill.driver.venue import Venue
from spotdrill.errors import TestbedError, suggest
from spotdrill.load.plan import Plan
from spotdrill.load.references import texts
from spotdrill.load.text_files import read_text
from spotdrill.runtime.contract import Server
from spotdrill.runtime.servers.postgres import run_sql
from spotdrill.spec.variables import references


async def set_up_dependencies(plan: Plan, venue: Venue) -> None:
    servers = {server.name: server for server in venue.host.servers}
    for name in _named_in(plan) - servers.keys():
        raise TestbedError(f"{name!r} is not a running service of `compose` with a port. {suggest(name, servers)}.")
    for name, spec in plan.testbed.dependencies.items():
        if spec.sql:
            await run_sql(next(iter(servers[name].ports.values())), read_text(plan.testbed.path(spec.sql)), spec.sql)
        if spec.setup:
            await venue.run(f"dependencies.{name}.setup", spec.setup, must_work=True)


def save_output(servers: list[Server], logs: Logs, cleanup: AsyncExitStack) -> None:
    """It is never evidence: a database's log may quote a statement that failed."""
    for server in servers:
        log = TaskLog(f"dependency-{server.name}", replace(logs, on_lines=_ignore))
        server.output.pass_to(cleanup.enter_context(closing(log)).feed)


def _ignore(*_: object) -> None:
    pass


def _named_in(plan: Plan) -> set[str]:
    """Only Compose can read its file, so its services' names could not be checked before now."""
    if not plan.testbed.compose:
        return set()
    files = [model.model_dump(mode="json", exclude_unset=True) for model in (plan.testbed, plan.scenario)]
    used = (name for _, text in texts(files) for name in references(text) if name.startswith("dependencies."))
    outages = (step.do.dependency_down for step in plan.scenario.steps)
    return {name.partition(".")[2].rpartition(".")[0] for name in used} | {down.name for down in outages if down}
