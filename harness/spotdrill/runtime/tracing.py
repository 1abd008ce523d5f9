"""The harness's side of one scenario's tracer, wherever that runs."""

import asyncio
import os
import time
from collections.abc import Callable, Sequence

from spotdrill.errors import TestbedError
from spotdrill.tracer.messages import Adopt, Adopted, Dialling, Order, Report, Runaway, SetDate, decode, encode

SWITCH = "SPOTDRILL_NO_TRACING"
TURNED_OFF = f"{SWITCH} is set. Unset it to put tasks on the clock"
LONGEST_LINE = 2**24  # the `limit` for a reader of a tracer's answers


def is_turned_off() -> bool:
    return bool(os.environ.get(SWITCH))


class Tracing:
    """A runtime adopts and releases trees. The driver gives every other order, and takes the reports."""

    def __init__(self, answers: asyncio.StreamReader, orders: asyncio.StreamWriter) -> None:
        self.trees: set[str] = set()  # time passes only while these are just the trees that have a process
        self.on_report: Callable[[Report], None] = lambda report: None
        self.on_change: Callable[[], None] = lambda: None
        self.on_dialling: Callable[[Dialling], None] = lambda dialling: None
        self.on_runaway: Callable[[Runaway], None] = lambda runaway: None
        self._orders = orders
        self._adoptions: dict[str, asyncio.Future[Adopted]] = {}
        self.ended = asyncio.ensure_future(self._listen(answers))  # unless it is cancelled, the tracer has died

    def send(self, order: Order) -> None:
        if not self._orders.is_closing():
            self._orders.write(encode(order))

    def set_date(self, epoch: float | None) -> None:
        """For dependencies, which begin before the scenario does."""
        if epoch is not None:
            self.send(SetDate(epoch - time.time()))

    async def adopt(
        self,
        tree: str,
        pid: int,
        hosts: Sequence[str] = (),
        front: tuple[str, int] | None = None,
        has_doors: bool = False,
        is_process: bool = False,
        disk: str = "",
    ) -> None:
        """A tree is named `TASK`, `TASK/CONTAINER` or, for a dependency, `/SERVICE`."""
        answer = self._adoptions[tree] = asyncio.get_running_loop().create_future()
        self.trees.add(tree)
        self.send(Adopt(tree, pid, tuple(hosts), front, has_doors, is_process, disk))
        await asyncio.wait([answer, self.ended], return_when=asyncio.FIRST_COMPLETED)
        _, error, cannot_start = answer.result() if answer.done() else Adopted(tree, "its tracer has ended")
        if error:
            self.release(tree)
            if cannot_start:
                raise TestbedError(f"{tree.removeprefix('/')} could not start: {error}")
            raise TestbedError(f"{tree} cannot be put on the clock: {error}. Set {SWITCH}=1 to run it in real time.")

    def release(self, tree: str) -> None:
        """Its processes are gone, and the runtime has done all that follows from that."""
        self.trees.discard(tree)
        self.on_change()

    def close(self) -> None:
        """The tracer ends, and with it whatever it still traces."""
        self.ended.cancel()
        self._orders.close()

    async def _listen(self, answers: asyncio.StreamReader) -> None:
        try:
            while (line := await answers.readline()).endswith(b"\n"):
                match decode(line):
                    case Adopted() as answer:
                        self._adoptions.pop(answer.tree).set_result(answer)
                    case Dialling() as dialling:
                        self.on_dialling(dialling)
                    case Runaway() as runaway:
                        self.on_runaway(runaway)
                    case Report() as report:
                        self.on_report(report)
        except ConnectionError:
            pass
