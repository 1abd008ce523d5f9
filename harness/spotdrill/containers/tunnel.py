"""Starts the far end of a relay."""

import asyncio
import contextlib
import inspect
import sys

from spotdrill.containers import relay
from spotdrill.containers.engine import Engine


class Tunnel:
    def __init__(self, engine: Engine, process: asyncio.subprocess.Process) -> None:
        assert process.stdout is not None and process.stdin is not None  # noqa: PT018
        self.relay = relay.Relay(process.stdout, process.stdin, near=True)
        self.ended = engine.start(self._run(process))

    async def _run(self, process: asyncio.subprocess.Process) -> str:
        """Returns the far end's last words."""
        assert process.stderr is not None
        try:
            _, complaint = await asyncio.gather(self.relay.run(), process.stderr.read())
            return complaint.decode(errors="replace").strip().rpartition("\n")[2] or "its container has stopped"
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()


async def open_tunnel(engine: Engine, container: str | None) -> Tunnel:
    """`container` needs Python. It is None where the far end is the container that this process runs in."""
    python = [sys.executable] if container is None else ["docker", "exec", "--interactive", container, "python3"]
    process = await asyncio.create_subprocess_exec(
        *python,
        *("-I", "-S", "-c", inspect.getsource(relay)),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        start_new_session=True,  # out of reach of Ctrl-C, since tasks still call while they drain
    )
    return Tunnel(engine, process)
