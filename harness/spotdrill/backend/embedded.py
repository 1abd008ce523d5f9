"""The embedded backend: ministack, as a subprocess on loopback."""

import asyncio
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from spotdrill.errors import TestbedError
from spotdrill.scratch import scratch_folder

_START_SECONDS = 120


class EmbeddedBackend:
    name = "embedded"

    def __init__(self) -> None:
        self._cleanup = ExitStack()
        self._folder = self._cleanup.enter_context(scratch_folder())
        self._log = self._folder / "log"
        self._ready: asyncio.Future[str] | None = None
        # The socket is bound here and handed over, so that two runs cannot pick one port.
        with socket.create_server(("127.0.0.1", 0), backlog=512) as listener, self._log.open("wb") as log:
            self._port = listener.getsockname()[1]
            self.process = subprocess.Popen(
                [sys.executable, "-P", Path(__file__).with_name("ministack_server.py"), str(listener.fileno())],
                pass_fds=[listener.fileno()],
                env=self._environment(),
                cwd=self._folder,
                stdin=subprocess.PIPE,  # it exits when this closes, even if the harness is killed
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._ready:
            self._ready.cancel()
        self.process.kill()
        self.process.communicate()
        self._cleanup.close()

    async def url(self) -> str:
        if self._ready is None:
            self._ready = asyncio.ensure_future(self._wait_until_ready())
        return self._ready.result() if self._ready.done() else await asyncio.shield(self._ready)

    async def check(self) -> None:
        if (code := self.process.poll()) is not None:
            raise TestbedError(f"The embedded backend exited with status {code}.\n{self._last_output()}".strip())

    def _last_output(self) -> str:
        return self._log.read_text(errors="replace")[-2000:]

    async def _wait_until_ready(self) -> str:
        try:
            reader, writer = await asyncio.open_connection("127.0.0.1", self._port)
            writer.write(b"GET /_ministack/health HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
            status = await asyncio.wait_for(reader.readline(), _START_SECONDS)
            writer.close()
        except (OSError, TimeoutError):
            status = b""
        if b" 200" not in status:
            raise TestbedError(f"The embedded backend did not start:\n{self._last_output()}")
        return f"http://127.0.0.1:{self._port}"

    def _environment(self) -> dict[str, str]:
        """Left to its defaults, ministack listens on every interface and removes containers."""
        return {
            "BIND_HOST": "127.0.0.1",
            "MINISTACK_HOST": "127.0.0.1",
            "GATEWAY_PORT": str(self._port),
            "SFTP_ENABLED": "0",
            "IOT_MTLS_ENABLED": "0",
            "DOCKER_HOST": f"unix://{self._folder}/no-docker",
            "LOG_LEVEL": "ERROR",
            "HOME": str(self._folder),
            "TMPDIR": str(self._folder),
            "S3_DATA_DIR": str(self._folder),
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self._port}",
        }
