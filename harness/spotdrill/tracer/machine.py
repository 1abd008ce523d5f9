"""What differs between the two architectures: the numbers of system calls, and the places of registers."""

import os

ARCHITECTURES = ("aarch64", "x86_64")
ARCHITECTURE = os.uname().machine
IS_ARM = ARCHITECTURE == "aarch64"
AUDIT_ARCHITECTURE = 0xC00000B7 if IS_ARM else 0xC000003E

# Indexes into the general registers, as ptrace gives them.
NUMBER_REGISTER = 8 if IS_ARM else 15
RESULT_REGISTER = 0 if IS_ARM else 10
ARGUMENT_REGISTERS = (0, 1, 2, 3, 4, 5) if IS_ARM else (14, 13, 12, 7, 9, 8)

_NUMBERS: dict[str, tuple[int | None, int]] = {
    "accept": (202, 43),
    "accept4": (242, 288),
    "alarm": (None, 37),
    "clock_gettime": (113, 228),
    "clock_nanosleep": (115, 230),
    "connect": (203, 42),
    "epoll_pwait": (22, 281),
    "epoll_pwait2": (441, 441),
    "epoll_wait": (None, 232),
    "execve": (221, 59),
    "futex": (98, 202),
    "futex_wait": (455, 455),
    "futex_waitv": (449, 449),
    "getitimer": (102, 36),
    "gettimeofday": (169, 96),
    "io_getevents": (4, 208),
    "io_uring_setup": (425, 425),
    "listen": (201, 50),
    "mq_timedreceive": (183, 243),
    "mq_timedsend": (182, 242),
    "nanosleep": (101, 35),
    "open": (None, 2),
    "openat": (56, 257),
    "pidfd_getfd": (438, 438),
    "poll": (None, 7),
    "ppoll": (73, 271),
    "prctl": (167, 157),
    "pselect6": (72, 270),
    "ptrace": (117, 101),
    "read": (63, 0),
    "readv": (65, 19),
    "recvfrom": (207, 45),
    "recvmsg": (212, 47),
    "restart_syscall": (128, 219),
    "rt_sigqueueinfo": (138, 129),
    "rt_sigtimedwait": (137, 128),
    "rt_tgsigqueueinfo": (240, 297),
    "select": (None, 23),
    "semtimedop": (192, 220),
    "sendmsg": (211, 46),
    "sendto": (206, 44),
    "setitimer": (103, 38),
    "time": (None, 201),
    "timer_gettime": (108, 224),
    "timer_settime": (110, 223),
    "timerfd_gettime": (87, 287),
    "timerfd_settime": (86, 286),
    "write": (64, 1),
    "writev": (66, 20),
}
NUMBERS = {name: number for name, pair in _NUMBERS.items() if (number := pair[not IS_ARM]) is not None}
NAMES = {number: name for name, number in NUMBERS.items()}
