"""Serves moto on an inherited socket until standard input closes."""

import importlib
import logging
import os
import re
import shutil
import sys
import threading
import time
from datetime import UTC, datetime
from typing import Any

_ACCOUNT = re.compile(r"Credential=(\d{12})/")


def _exit_with_the_harness() -> None:
    os.read(0, 1)
    shutil.rmtree(os.environ["TMPDIR"], ignore_errors=True)
    os._exit(0)


def _stay_on_this_machine(event: str, arguments: tuple[Any, ...]) -> None:
    """moto would post to any URL that a worker subscribes to a topic."""
    if event == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", "localhost"):
        raise OSError(f"The embedded backend does not call {arguments[0]}.")


def main() -> None:
    threading.Thread(target=_exit_with_the_harness, daemon=True).start()
    sys.addaudithook(_stay_on_this_machine)

    from freezegun import freeze_time
    from moto.moto_server.werkzeug_app import DomainDispatcherApplication, MotoRequestHandler, create_backend_app
    from werkzeug.exceptions import Forbidden
    from werkzeug.serving import make_server

    moto, real_date = DomainDispatcherApplication(create_backend_app), time.time
    calendar = freeze_time().start()

    def answer(request: dict[str, Any], start_response: Any) -> Any:
        """Each call runs under its scenario's account, which is its access key, and on its scenario's date."""
        if "HTTP_ORIGIN" in request or "HTTP_SEC_FETCH_SITE" in request:
            return Forbidden("spotdrill does not answer web pages.")(request, start_response)
        if account := _ACCOUNT.search(request.get("HTTP_AUTHORIZATION", "")):
            request["HTTP_X_MOTO_ACCOUNT_ID"] = account[1]
        calendar.move_to(datetime.fromtimestamp(float(request.get("HTTP_X_SPOTDRILL_DATE") or real_date()), UTC))
        if request.get("HTTP_X_AMZ_TARGET", "").endswith(("ExecuteStatement", "ExecuteTransaction")):
            importlib.import_module("spotdrill.backend.partiql").install()
        return moto(request, start_response)

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    # One call at a time, since moto's conditional writes are not atomic between threads.
    make_server("127.0.0.1", 0, answer, request_handler=MotoRequestHandler, fd=int(sys.argv[1])).serve_forever()


if __name__ == "__main__":
    main()
