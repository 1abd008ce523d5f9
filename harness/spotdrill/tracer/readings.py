"""Programs that ask the kernel for the time, and not the vDSO."""

import struct
import time
from collections.abc import Sequence

from spotdrill.tracer import kernel
from spotdrill.tracer.tracees import Detour, Thread
from spotdrill.tracer.vdso import SECOND, Offsets

CALLS = ("clock_gettime", "gettimeofday", "time")


def shift_reading(offsets: Offsets, thread: Thread, name: str, arguments: Sequence[int]) -> Detour | None:
    process = thread.process
    clock, address = (kernel.as_int(arguments[0]), arguments[1]) if name == "clock_gettime" else (0, arguments[0])

    def shift_fraction(result: int) -> int:
        if result == 0 and address:
            unit = 1 if name == "clock_gettime" else 1000
            process.write_time(address, unit, process.read_time(address, unit) + (offsets.of(clock) or 0))
        return result

    def shift_seconds(result: int) -> int:
        seconds = (time.time_ns() + offsets.wall) // SECOND
        if result >= 0 and address:
            process.write(address, struct.pack("q", seconds))
        return seconds if result >= 0 else result

    return None if offsets.of(clock) is None else Detour(shift_seconds if name == "time" else shift_fraction)
