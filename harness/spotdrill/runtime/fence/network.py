"""The inside of a task's network: a loopback device, and a name server that sends every name to the gateway."""

import fcntl
import os
import re
import socket
import struct
from collections.abc import Callable
from contextlib import suppress

from spotdrill.runtime.fence.namespaces import BIND, mount, write
from spotdrill.tracer.messages import FRONT

_SET_FLAGS, _UP = 0x8914, 1
_NAME_SERVER = "127.0.0.53"
_HEADER_BYTES, _ADDRESS_QUESTION = 12, b"\0\1\0\1"


class Inside:
    """Made in a new network namespace. Only a process in there can make its sockets, so the harness asks this one.

    An order on `supply` is the family of a socket to send back, or descriptors to pass to `start`.
    """

    def __init__(self, supply: socket.socket, store: str, start: Callable[[list[int]], None]) -> None:
        self._supply = supply
        self._start = start
        self._names = socket.socket(type=socket.SOCK_DGRAM)
        fcntl.ioctl(self._names, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
        self._names.bind((_NAME_SERVER, 53))
        _use_our_name_server(store)
        with suppress(OSError):  # as in a container, a worker needs no root to listen on port 80
            write("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0")
        self.duties = {supply.fileno(): self._take_order, self._names.fileno(): self._answer_name}

    def _take_order(self) -> None:
        family, descriptors, *_ = socket.recv_fds(self._supply, 1, 3)
        if descriptors:
            self._start(descriptors)
        elif family:
            try:
                with socket.socket(family[0]) as made:
                    socket.send_fds(self._supply, [b"."], [made.fileno()])
            except OSError:  # the kernel has no IPv6
                self._supply.send(b".")
        else:
            del self.duties[self._supply.fileno()]

    def _answer_name(self) -> None:
        query, asker = self._names.recvfrom(512)
        question = query[_HEADER_BYTES : query.find(b"\0", _HEADER_BYTES) + 1 + len(_ADDRESS_QUESTION)]
        has_answer = question.endswith(_ADDRESS_QUESTION)
        header = query[:2] + struct.pack("!5H", 0x8180, 1, has_answer, 0, 0)  # a reply, with no error
        record = b"\xc0\x0c" + _ADDRESS_QUESTION + struct.pack("!IH", 60, 4) + socket.inet_aton(FRONT)
        self._names.sendto(header + question + record * has_answer, asker)


def _use_our_name_server(store: str) -> None:
    """systemd's resolver and nscd are reached by a path, not through the network, and would give real addresses."""
    files = {"resolv.conf": f"nameserver {_NAME_SERVER}\n"}
    if os.path.exists("/etc/nsswitch.conf"):
        with open("/etc/nsswitch.conf") as sources:
            files["nsswitch.conf"] = re.sub(r"(?m)^hosts:.*", "hosts: files dns", sources.read())
    for name, text in files.items():
        write(f"{store}/{name}", text)
        mount(f"{store}/{name}", f"/etc/{name}", flags=BIND)
    if os.path.isdir("/var/run/nscd"):
        mount("none", "/var/run/nscd", "tmpfs")
