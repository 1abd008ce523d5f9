"""Serves ministack on an inherited socket until standard input closes."""

import os
import shutil
import sys
import threading
from typing import Any


def _exit_with_the_harness() -> None:
    os.read(0, 1)
    shutil.rmtree(os.environ["TMPDIR"], ignore_errors=True)
    os._exit(0)


def main() -> None:
    threading.Thread(target=_exit_with_the_harness, daemon=True).start()

    import uvloop
    from hypercorn.asyncio import serve
    from hypercorn.config import Config
    from ministack.app import app

    config = Config()
    config.bind = [f"fd://{sys.argv[1]}"]
    config.keep_alive_timeout = 3600
    config.keep_alive_max_requests = sys.maxsize
    config.loglevel = "ERROR"

    async def refuse_web_pages(scope: Any, receive: Any, send: Any) -> None:
        """ministack runs the Lambda code that it is sent, and allows every origin."""
        if any(name in (b"origin", b"sec-fetch-site") for name, _ in scope.get("headers", ())):
            await send({"type": "http.response.start", "status": 403, "headers": []})
            await send({"type": "http.response.body"})
        else:
            await app(scope, receive, send)

    uvloop.run(serve(refuse_web_pages, config))


if __name__ == "__main__":
    main()
