"""Reading the time: each process's vDSO is patched to add the scenario's offsets."""

import ctypes
import os
import struct
import time

from spotdrill.tracer.machine import ARCHITECTURE, IS_ARM

SECOND = 10**9
MARK = 0x7A9B  # in the last argument of the stub's own calls

# Assembled from stub-*.s.
STUBS = {
    "aarch64": bytes.fromhex(
        "00000000000000000000000000000000000000000000000000000000000000000000000002000000000000000000000000000000"
        "00000000000000000000000000000000000000000200001411000014e903002a65538fd2280e80d2010000d4e00300b5c903f837"
        "2a0900515f050071690300542a2481524a25c91a4a0140920bfcff106a110a8b290080d20a000014ea0300aa65538fd2281580d2"
        "010000d4e00100b5ca0100b4e1030aaa2afbff10097d80d24e3d40a92b3040a98c3d099b0d4099d24d73a7f28d010debac218c9a"
        "6b010e9a8c09c99a2b3000a9c0035fd6"
    ),
    "x86_64": bytes.fromhex(
        "00000000000000000000000000000000000000000000000000000000000000000000000002000000000000000000000000000000"
        "0000000000000000000000000000000000000000eb4d6690eb216690574883ec104889e731f6e810000000585f5f4885ff0f848c"
        "000000488907c341b99b7a0000b8600000000f054885c075764885ff74714889feb9e80300004c8d057bffffffeb3b41b99b7a00"
        "00b8e40000000f054885c0754eb9f30b000083ff0b77440fa3f9733f4c8d0541ffffffb9210900000fa3f9b90100000073044983"
        "c010488b460848f7e149034008bf00ca9a3b48f7f749030048010689d031d2f7f14889460831c0c3"
    ),
}
FOREVER, ZEROS = 32, 40  # places in a stub, for a call's timeout to point at
_ENTRIES = (
    {"__kernel_clock_gettime": 72, "__kernel_gettimeofday": 76}
    if IS_ARM
    else {"__vdso_clock_gettime": 72, "__vdso_gettimeofday": 76, "__vdso_time": 80}
)
_WALL_CLOCKS = (0, 5, 8, 11)
_STEADY_CLOCKS = (1, 4, 6, 7, 9)
_BRANCH_TARGET = 0xD503245F  # bti c


class Offsets:
    """How far the scenario's clocks are from the machine's, in nanoseconds."""

    def __init__(self) -> None:
        self.steady = 0
        self.wall = 0

    def now(self) -> int:
        """Every deadline is on this clock."""
        return time.monotonic_ns() + self.steady

    def of(self, clock: int) -> int | None:
        """None for a clock that counts CPU time."""
        return self.wall if clock in _WALL_CLOCKS else self.steady if clock in _STEADY_CLOCKS else None

    def until(self, moment: int, clock: int) -> int:
        return moment - time.clock_gettime_ns(clock) - (self.of(clock) or 0)

    def packed(self) -> bytes:
        return struct.pack("4q", *divmod(self.steady, SECOND), *divmod(self.wall, SECOND))


class Vdso:
    """The kernel maps one image into every process of this architecture, so the tracer's own shows where to write."""

    def __init__(self) -> None:
        with open("/proc/self/maps") as maps:
            spans = [line.split()[0].split("-") for line in maps if line.endswith("[vdso]\n")]
        if not spans:
            raise OSError("the kernel has no vDSO")
        start, end = (int(address, 16) for address in spans[0])
        stub, library = STUBS[ARCHITECTURE], ctypes.CDLL("linux-vdso.so.1")
        self.stub_at = (end - start - len(stub)) // 16 * 16
        if any(ctypes.string_at(start + self.stub_at, len(stub))):
            raise OSError("the kernel's vDSO has no room")
        self._header = ctypes.string_at(start, 64)
        self._patches = {self.stub_at: stub}
        for name, entry in _ENTRIES.items():
            function = (ctypes.cast(library[name], ctypes.c_void_p).value or 0) - start
            self._patches[function] = _jump(self.stub_at + entry - function)

    def patch(self, memory: int, start: int) -> None:
        if os.pread(memory, len(self._header), start) != self._header:
            raise PermissionError("it is built for another architecture")
        for place, code in self._patches.items():
            os.pwrite(memory, code, start + place)


def _jump(distance: int) -> bytes:
    if IS_ARM:
        return struct.pack("II", _BRANCH_TARGET, 0x14000000 | (distance - 4) // 4)
    return struct.pack("<Bi", 0xE9, distance - 5)
