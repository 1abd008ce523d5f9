"""Runs `jobs.send` and `done.check` where they see what a task sees."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

from docker import APIClient
from docker.errors import APIError

from spotdrill.containers.engine import Engine
from spotdrill.containers.leftovers import remove_container
from spotdrill.errors import TestbedError
from spotdrill.runtime.contract import Finished

_NOT_FOUND = "executable file not found"


class Commands:
    """In the worker's image. A program that it lacks, such as `psql`, runs in the first dependency that has it."""

    def __init__(self, engine: Engine, worker: dict[str, Any], dependencies: list[str]) -> None:
        self._engine = engine
        self._worker = worker
        self._dependencies = dependencies
        self._places: dict[str, str | None] = {}  # by program; None is the worker's image

    async def run(self, command: Sequence[str], environment: Mapping[str, str], limit: float) -> Finished:
        program = command[0]
        for place in [self._places[program]] if program in self._places else [None, *self._dependencies]:
            try:
                async with asyncio.timeout(limit):
                    finished = await self._run_in(place, list(command), dict(environment))
            except TimeoutError:
                raise TestbedError(f"`{program}` did not finish within {limit:g}s.") from None
            if finished is not None:
                self._places[program] = place
                return finished
        others = " or any service of `compose`" if self._dependencies else ""
        raise TestbedError(f"`{program}` is not in the worker's image{others}. Add it there")

    async def _run_in(self, place: str | None, command: list[str], environment: dict[str, str]) -> Finished | None:
        """None if the program is not there."""
        engine, api = self._engine, self._engine.api
        if place is not None:
            return await engine.watch(lambda: execute(api, place, command, environment))
        settings: dict[str, Any] = self._worker | {"entrypoint": command, "environment": environment}
        container = (await engine.call(api.create_container, **settings))["Id"]
        try:
            return await engine.watch(lambda: _run_once(api, container))
        finally:
            engine.start(engine.call(remove_container, api, container))


def _run_once(api: APIClient, container: str) -> Finished | None:
    output = api.attach(container, stream=True, demux=True)
    try:
        api.start(container)
    except APIError as error:
        if _NOT_FOUND in str(error.explanation):
            return None
        raise
    chunks = list(output)
    stdout, stderr = (b"".join(chunk[stream] or b"" for chunk in chunks) for stream in (0, 1))
    return _finished(api.wait(container)["StatusCode"], stdout, stderr)


def execute(api: APIClient, container: str, command: list[str], environment: dict[str, str]) -> Finished | None:
    execution = api.exec_create(container, command, environment=environment)["Id"]
    stdout, stderr = api.exec_start(execution, demux=True)
    finished = _finished(api.exec_inspect(execution)["ExitCode"], stdout, stderr)
    return None if finished.code in (126, 127) and _NOT_FOUND in finished.stdout + finished.stderr else finished


def _finished(code: int, stdout: bytes | None, stderr: bytes | None) -> Finished:
    return Finished(code, (stdout or b"").decode(errors="replace"), (stderr or b"").decode(errors="replace"))
