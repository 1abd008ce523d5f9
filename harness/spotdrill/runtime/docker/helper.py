"""The container in which a run's tracers live. It is beside the tasks, on whatever machine the engine is."""

import asyncio
import io
import tarfile
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path
from typing import Any, Self

from docker.errors import APIError
from docker.types import Healthcheck, LogConfig

from spotdrill import tracer
from spotdrill.containers.engine import Engine, open_engine
from spotdrill.containers.images import Image
from spotdrill.containers.line import Line
from spotdrill.errors import TestbedError
from spotdrill.runtime.docker.catalogue import Catalogue
from spotdrill.runtime.docker.gating import gate_mount
from spotdrill.runtime.tracing import LONGEST_LINE, TURNED_OFF, Tracing, is_turned_off

_PROGRAM = ("python3", "-E", "-S", "-m", "spotdrill.tracer.helper")
_FOLDER = "tracer"
_NEEDS = "Use an engine on plain Linux that allows `--pid host --cap-add SYS_PTRACE`, or `--runtime process`"


class Helper:
    """It ends when the harness does, however that ends, and takes all traced containers with it."""

    _ended: asyncio.Task[None]

    def __init__(self, engine: Engine, catalogue: Catalogue, with_processes: bool) -> None:
        self.sees_this_machine = False  # its processes, under the same ids
        self._with_processes = with_processes
        self._obstacle = ""
        self._catalogue = catalogue
        self._engine = engine
        self._container = ""

    @classmethod
    async def start(cls, engine: Engine, catalogue: Catalogue, with_processes: bool = False) -> Self:
        helper = cls(engine, catalogue, with_processes)
        if is_turned_off():
            helper._obstacle = TURNED_OFF
        elif problem := await helper._stand_by(await catalogue.base_image()):
            helper._obstacle = f"containers cannot be traced here: {problem}"
        return helper

    async def obstacle(self, images: Iterable[Image]) -> str:
        """Why tasks of these images cannot be on the clock, and what to do. Empty if they can."""
        return self._obstacle or next(filter(None, await asyncio.gather(*map(self._catalogue.obstacle, images))), "")

    @asynccontextmanager
    async def tracing(self) -> AsyncIterator[Tracing]:
        """One scenario's."""
        api = self._engine.api
        execution = await self._engine.call(api.exec_create, self._container, [*_PROGRAM, "trace"], stdin=True)
        line = Line(await self._engine.call(lambda: api.exec_start(execution["Id"], socket=True)), LONGEST_LINE)
        self._ended.add_done_callback(lambda _: line.close())  # the engine may leave it open, with nobody there
        with closing(Tracing(line.reader, line.writer)) as tracing:
            yield tracing
            if tracing.ended.done():
                raise TestbedError(f"The tracer ended ({line.last_words or 'it was killed'}), and its tasks with it")

    async def _stand_by(self, image: Image) -> str:
        try:
            attached, pid = await self._engine.call(self._create_and_start, image)
        except _RefusedError as refusal:
            return f"the engine refused the tracer's container ({refusal}). {_NEEDS}"
        line = Line(attached, LONGEST_LINE)
        greeting = self._engine.start(line.reader.readline())
        self._ended = self._engine.start(_keep_open(line, greeting))
        own_pid, _, obstacle = (await greeting).decode().strip().partition(" ")
        if not own_pid:
            return f"the tracer did not start ({line.last_words}). Check that SPOTDRILL_BASE_IMAGE has Python 3.11+"
        if own_pid != str(pid):
            return f"the engine keeps a container from seeing the others' processes. {_NEEDS}"
        with suppress(OSError):
            words = Path(f"/proc/{pid}/cmdline").read_text()
            self.sees_this_machine = self._engine.is_on_this_machine and _PROGRAM[-1] in words
        return obstacle and f"{obstacle}. {_NEEDS}"

    def _create_and_start(self, image: Image) -> tuple[Any, int]:
        api, owner = self._engine.api, self._engine.owner
        host_config = api.create_host_config(
            pid_mode="host",
            userns_mode="host",
            # To trace, to open the /proc files of another user, and to ring that user's alarms.
            cap_drop=["ALL"],
            cap_add=["SYS_PTRACE", "DAC_OVERRIDE", "KILL"],
            # Docker's own profile lets a container trace only other containers.
            security_opt=["apparmor=unconfined"] if self._with_processes else None,
            network_mode="none",
            mounts=[gate_mount(self._engine, read_only=False)],
            log_config=LogConfig(type="none"),
        )
        try:
            self._container = api.create_container(
                image["Id"],
                name=f"spotdrill-{owner.id}-tracer",
                entrypoint=[*_PROGRAM, "stand-by"],
                working_dir=f"/{_FOLDER}",
                user="0",
                stdin_open=True,
                labels=owner.labels,
                healthcheck=Healthcheck(test=["NONE"]),
                host_config=host_config,
            )["Id"]
            api.put_archive(self._container, "/", _source())
            attached = api.attach_socket(self._container, dict.fromkeys(("stdin", "stdout", "stderr", "stream"), 1))
            api.start(self._container)
        except APIError as error:
            raise _RefusedError(error.explanation) from None
        return attached, api.inspect_container(self._container)["State"]["Pid"]


async def try_tracing(images: Iterable[Image]) -> str:
    """The obstacle that a run would meet."""
    async with open_engine() as engine:
        return await (await Helper.start(engine, Catalogue(engine))).obstacle(images)


class _RefusedError(Exception):
    pass


async def _keep_open(line: Line, greeting: asyncio.Task[bytes]) -> None:
    """Until the run ends, or the container does."""
    with closing(line):
        await greeting
        await line.reader.read()


def _source() -> bytes:
    """The tracer's package, in an otherwise empty `spotdrill`."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.addfile(tarfile.TarInfo(f"{_FOLDER}/spotdrill/__init__.py"))
        for file in Path(tracer.__file__).parent.glob("*.py"):
            entry, content = tarfile.TarInfo(f"{_FOLDER}/spotdrill/tracer/{file.name}"), file.read_bytes()
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()
