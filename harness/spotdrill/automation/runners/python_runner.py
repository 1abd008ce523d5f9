"""Runs Python handlers on the harness's clock. It is a program of its own, for any Python from 3.9.

It loads boto3 once, then forks an execution environment for each set of descriptors that arrives on descriptor 3:
a line for JSON messages, a pipe for output, and a leash whose closing is the order to kill it.
"""

import asyncio.selector_events
import ctypes
import datetime
import decimal
import gc
import importlib
import importlib.util
import json
import logging
import os
import random
import select
import selectors
import signal
import socket
import sys
import threading
import time
import traceback
from types import SimpleNamespace
from typing import Any

# A pause this short waits for a thread or a child process, which keep real time.
LONGEST_REAL_SLEEP = 0.05
PARKED_IN = {"wait", "join", "_wait_for_tstate_lock", "_worker", "sleep"}

real = SimpleNamespace(**vars(time))


class Line:
    """The harness's end of things: its messages, and its time."""

    def __init__(self) -> None:
        self.file: Any = None
        self.date: float = real.time()
        self.skipped = 0.0
        self._flows = True
        self._told_at = real.monotonic()
        self.cpu_at = 0.0
        self._sleepers: list[float] = []
        self._asking = threading.Lock()

    def ask(self, message: dict[str, Any]) -> Any:
        self.file.write(json.dumps({**message, "cpu": real.process_time() - self.cpu_at}).encode() + b"\n")
        self.file.flush()
        asked_at, date = real.monotonic(), self.now()
        if not (text := self.file.readline()):
            os._exit(0)
        reply = json.loads(text)
        self.date, self._flows = reply["now"], reply["flows"]
        self._told_at, self.cpu_at = real.monotonic(), real.process_time()
        self.skipped += max(0.0, self.date - date - (self._told_at - asked_at))
        return reply

    def now(self) -> float:
        return self.date + float(real.monotonic() - self._told_at if self._flows else 0)

    def sleep(self, seconds: float) -> None:
        """Of several threads, the first that is due asks for all of them, once none has work to do."""
        if seconds <= LONGEST_REAL_SLEEP:
            real.sleep(seconds)
            return
        due, real_due = self.now() + seconds, real.monotonic() + seconds
        self._sleepers.append(due)
        try:
            while self.now() < due - 1e-4 and real.monotonic() < real_due:
                with self._asking:
                    if others_are_parked() and due == min(self._sleepers):
                        self.ask({"sleep": max(due - self.now(), 0)})
                        return
                real.sleep(0.002)
        finally:
            self._sleepers.remove(due)


line = Line()


def others_are_parked() -> bool:
    for _ in range(2):  # a thread that has just been woken still looks parked
        frames = [frame for ident, frame in sys._current_frames().items() if ident != threading.get_ident()]
        if not all(frame.f_code.co_name in PARKED_IN for frame in frames):
            return False
        if frames:
            real.sleep(0.002)
    return True


def tie_to_the_clock() -> None:
    def moment(seconds: Any = None) -> Any:
        return line.now() if seconds is None else seconds

    vars(time).update(
        time=line.now,
        time_ns=lambda: int(line.now() * 1e9),
        monotonic=lambda: real.monotonic() + line.skipped,
        monotonic_ns=lambda: int(time.monotonic() * 1e9),
        perf_counter=lambda: time.monotonic(),
        sleep=line.sleep,
        gmtime=lambda seconds=None: real.gmtime(moment(seconds)),
        localtime=lambda seconds=None: real.localtime(moment(seconds)),
        ctime=lambda seconds=None: real.ctime(moment(seconds)),
        strftime=lambda form, parts=None: real.strftime(form, parts or time.localtime()),
    )
    # Changed in place: a subclass would fail the exact type checks of C extensions.
    dates, datetimes = (gc.get_referents(vars(kind))[0] for kind in (datetime.date, datetime.datetime))
    dates["today"] = classmethod(lambda kind: kind.fromtimestamp(line.now()))
    datetimes["now"] = classmethod(lambda kind, tz=None: kind.fromtimestamp(line.now(), tz))
    datetimes["utcnow"] = classmethod(lambda kind: kind(1970, 1, 1) + datetime.timedelta(seconds=line.now()))
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(datetime.date))

    class Selector(selectors.DefaultSelector):
        def select(self, timeout: Any = None) -> Any:
            """An event loop that watches only its own wake-up pipe is in `asyncio.sleep`."""
            if timeout and timeout > LONGEST_REAL_SLEEP and len(self.get_map()) == 1 and others_are_parked():
                if not super().select(0):
                    line.sleep(timeout)
                timeout = 0
            return super().select(timeout)

    vars(asyncio.selector_events)["selectors"] = SimpleNamespace(**{**vars(selectors), "DefaultSelector": Selector})


def close_the_network(port: int, front: str | None) -> None:
    """Behind a fence every name leads to `front`, the gateway, and this only explains the other refusals."""

    def watch(event: str, args: Any) -> None:
        address = (
            args[1] if event == "socket.connect" else args if event == "socket.getaddrinfo" and not front else None
        )
        if (
            not isinstance(address, tuple)
            or address[0] == front
            or address[:2] in (("127.0.0.1", port), ("localhost", port))
        ):
            return
        is_aws = str(address[0]).endswith((".amazonaws.com", ".api.aws"))
        remedy = "Give its client AWS_ENDPOINT_URL" if is_aws else "Use ${webhook.url}, or `network: open`"
        raise ConnectionRefusedError(f"spotdrill keeps handlers from {address[0]}:{address[1]}. {remedy}")

    sys.addaudithook(watch)


def failure(outcome: str, error: BaseException, kind: str = "") -> dict[str, Any]:
    traceback.print_exc()
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(os.getcwd())]
    own = [frame for frame in frames if "site-packages" not in frame.filename and frame.filename != __file__]
    where = f"{os.path.relpath(own[-1].filename)}:{own[-1].lineno}" if own else ""
    return {"outcome": outcome, "type": kind or type(error).__name__, "message": str(error), "where": where}


def as_number(value: Any) -> float:
    if isinstance(value, decimal.Decimal):
        return float(value)
    raise TypeError(f"Unable to marshal response: Object of type {type(value).__name__} is not JSON serializable")


def invoke(name: str, request: Any) -> dict[str, Any]:
    module, _, function = name.rpartition(".")
    try:
        handler = getattr(importlib.import_module(module.replace("/", ".")), function)
    except Exception as error:
        return failure("unloadable", error)
    line.cpu_at = real.process_time()  # Lambda does not count the import against the timeout
    deadline = line.now() + request["timeout"]
    context = SimpleNamespace(
        function_name=os.environ["AWS_LAMBDA_FUNCTION_NAME"],
        function_version="$LATEST",
        invoked_function_arn=request["arn"],
        memory_limit_in_mb="128",
        aws_request_id=request["id"],
        log_group_name=os.environ["AWS_LAMBDA_LOG_GROUP_NAME"],
        log_stream_name="spotdrill",
        identity=None,
        client_context=None,
        get_remaining_time_in_millis=lambda: max(0, int((deadline - line.now()) * 1000)),
    )
    try:
        result = handler(request["event"], context)
    except Exception as error:
        return failure("raised", error)
    try:
        return {"outcome": "returned", "result": json.loads(json.dumps(result, default=as_number))}
    except (TypeError, ValueError) as error:
        return failure("raised", error, "Runtime.MarshalError")


def serve(channel: int, output: int) -> None:
    os.dup2(output, 1)
    os.dup2(output, 2)
    line.file = socket.socket(fileno=channel).makefile("rwb")
    request = line.ask({"ready": True})
    os.environ.update(request["env"])
    time.tzset()
    sys.path[1:1] = filter(None, request["env"].get("PYTHONPATH", "").split(os.pathsep))
    random.seed(request["seed"])
    logging.basicConfig()
    if request["guard"]:
        close_the_network(**request["guard"])
    while True:
        request = line.ask(invoke(os.environ["_HANDLER"], request))


def end(leash: int, child: int) -> None:
    os.close(leash)
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)


def main() -> None:
    control = socket.socket(fileno=3)
    tie_to_the_clock()
    sys.path[0] = os.getcwd()
    if importlib.util.find_spec("boto3"):
        importlib.import_module("boto3")
    gc.freeze()  # or each fork's first collection would copy every page
    # A child keeps its id until it is waited for, so the id that is killed is never another process's.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    children: dict[int, int] = {}  # by leash
    while True:
        ready = select.select([control.fileno(), *children], [], [])[0]
        for leash in children.keys() & ready:
            end(leash, children.pop(leash))
        if control.fileno() in ready:
            if not (descriptors := socket.recv_fds(control, 1, 3)[1]):
                break
            channel, output, leash = descriptors
            if (child := os.fork()) == 0:
                for unused in (control.detach(), leash, *children):
                    os.close(unused)
                serve(channel, output)
            children[leash] = child
            os.close(channel)
            os.close(output)
    for leash, child in children.items():
        end(leash, child)


if __name__ == "__main__":
    main()
