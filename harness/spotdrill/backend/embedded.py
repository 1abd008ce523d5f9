"""The embedded backend: moto, as a subprocess on loopback. It starts when its URL is first asked for."""

import asyncio
import os
import socket
import subprocess
import sys
from contextlib import ExitStack

from spotdrill.errors import TestbedError
from spotdrill.scratch import scratch_folder

_START_SECONDS = 120


class EmbeddedBackend(ExitStack):
    name = "embedded"
    _process: subprocess.Popen[bytes] | None = None
    _started: asyncio.Future[str] | None = None

    async def url(self) -> str:
        if self._started is None:
            self._started = asyncio.ensure_future(self._wait_until_ready(self._launch()))
            self.callback(self._started.cancel)
        return self._started.result() if self._started.done() else await asyncio.shield(self._started)

    async def check(self) -> None:
        if self._process and (code := self._process.poll()) is not None:
            raise TestbedError(f"The embedded backend exited with status {code}.\n{self._last_output()}".strip())

    def _launch(self) -> int:
        """The socket is bound here and handed over, so that two runs cannot pick one port."""
        folder = self.enter_context(scratch_folder())
        self._log = folder / "log"
        environment = {
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
            "HOME": str(folder),
            "TMPDIR": str(folder),
            "DOCKER_HOST": f"unix://{folder}/no-docker",  # or moto would run the Lambda code that it is sent
            "AWS_EC2_METADATA_DISABLED": "true",
            "MOTO_ALLOW_NONEXISTENT_REGION": "true",
        }
        with socket.create_server(("127.0.0.1", 0), backlog=512) as listener, self._log.open("wb") as log:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "spotdrill.backend.moto_server", str(listener.fileno())],
                pass_fds=[listener.fileno()],
                env=environment,
                cwd=folder,
                stdin=subprocess.PIPE,  # it exits when this closes, even if the harness is killed
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            self._process = self.enter_context(process)
            self.callback(process.kill)
            return int(listener.getsockname()[1])

    def _last_output(self) -> str:
        return self._log.read_text(errors="replace")[-2000:]

    async def _wait_until_ready(self, port: int) -> str:
        try:
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            writer.write(b"GET / HTTP/1.0\r\nHost: localhost\r\n\r\n")  # lists buckets, and so loads S3
            status = await asyncio.wait_for(reader.read(), _START_SECONDS)
            writer.close()
        except (OSError, TimeoutError):
            status = b""
        if b" 200 OK" not in status:
            raise TestbedError(f"The embedded backend did not start:\n{self._last_output()}")
        return f"http://127.0.0.1:{port}"
