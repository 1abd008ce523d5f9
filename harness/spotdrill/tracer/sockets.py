"""Whom the traced processes talk to, and how many bytes have gone each way."""

import errno
import fcntl
import os
import socket
import struct
import termios
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from spotdrill.tracer import kernel
from spotdrill.tracer.messages import FRONT_PORTS, Adopt, Dialling, Link, Peer
from spotdrill.tracer.tracees import Detour, Process, Thread

CALLS = ("connect", "listen", "sendto")

_ESTABLISHED, _CONNECTING, _CLOSED = 1, 2, 7
_TCP_INFO = struct.Struct("B127xQ8xI52xQQ")  # state; bytes received, not yet sent, sent, and sent again
_NAME_SERVER_PORT = 53
_INTERNET = (socket.AF_INET, socket.AF_INET6)
# The C library looks up users and hosts through these. They keep nothing that expires.
_SYSTEM_SOCKETS = ("/run/systemd/", "/run/nscd/", "/var/run/nscd/", "/var/lib/sss/", "/dev/log")


class _Socket(NamedTuple):
    process: Process
    descriptor: int
    port: int
    is_inner: bool  # its far end is traced too
    is_accepted: bool = False


class Sockets:
    def __init__(self, processes: Mapping[int, Process]) -> None:
        self.hosts: set[str] = set()  # at which only traced processes listen
        self.peers: dict[Peer, None] = {}  # each untraced one that was ever reached, in order
        self.dials = 0  # a connection may open and close between two looks
        self._processes = processes
        self.dialling: list[Dialling] = []  # not yet told to the harness
        self._trees: dict[str, Adopt] = {}
        self._ports: set[tuple[bool, int]] = set()  # listened on, by a dependency or by a task
        self._woken: dict[int, Process] = {}  # those of dependencies that have run since the last look
        self._open: dict[int, _Socket] = {}  # by inode

    def adopt(self, order: Adopt) -> None:
        self.hosts.update(order.hosts)
        self._trees[order.tree] = order

    def begin(self, thread: Thread, name: str, arguments: Sequence[int]) -> Detour | None:
        process, descriptor = thread.process, kernel.as_int(arguments[0])
        address = b"" if name == "listen" else process.read(arguments[4 if name == "sendto" else 1], 24)
        if name == "sendto" and _port_in(address) != _NAME_SERVER_PORT:
            return None
        if name == "connect" and self._needs_a_door(process, descriptor, address):
            self.dialling.append(Dialling(process.tree, thread.tid, _dialled_host(address), _port_in(address)))

        def finish(result: int) -> int:
            if result >= 0 or result == -errno.EINPROGRESS:
                with kernel.copy_socket(process.pidfd, descriptor) as copy:
                    if name != "listen":
                        self._note_peer(process, descriptor, copy, address)
                    elif copy.family in _INTERNET:
                        self._ports.add((_is_dependency(process), copy.getsockname()[1]))
            return result

        return Detour(finish)

    def note_awake(self, process: Process) -> None:
        if _is_dependency(process):
            self._woken[process.pid] = process

    def links(self) -> list[Link] | None:
        """The open connections to untraced peers. None while something is on its way that only waiting can show."""
        links = []
        while self._woken:
            self._find_accepted(self._woken.popitem()[1])
        for known, copy in self._copies():
            if copy.type != socket.SOCK_STREAM:
                return None  # a name is being looked up
            state, received, unsent, sent, resent = _tcp_info(copy)
            if known.is_inner and (state == _CONNECTING or (state == _ESTABLISHED and unsent)):
                return None
            if not known.is_inner and state in (_ESTABLISHED, _CONNECTING):
                has_unread = any(fcntl.ioctl(copy, termios.FIONREAD, bytes(4)))
                links.append(
                    Link(known.port, sent - resent + unsent, None if has_unread else received, known.is_accepted)
                )
        return links

    def _find_accepted(self, process: Process) -> None:
        """A dependency's replies pass through the harness, which must be able to tell that they have all arrived."""
        for inode, descriptor in _sockets_of(process):
            if inode not in self._open and (copy := self._copy(process, descriptor, inode)):
                with copy:
                    if (
                        copy.family in _INTERNET
                        and copy.type == socket.SOCK_STREAM
                        and _tcp_info(copy)[0] == _ESTABLISHED
                    ):
                        self._open[inode] = _Socket(process, descriptor, copy.getsockname()[1], False, True)

    def _needs_a_door(self, process: Process, descriptor: int, address: bytes) -> bool:
        tree = self._trees.get(process.tree)
        if not (tree and tree.has_doors and tree.front and (port := _port_in(address))):
            return False
        host = _dialled_host(address)
        if (host, port) == ("127.0.0.1", tree.front[1]) or not (host.startswith("127.") or host == "::1"):
            return False
        with kernel.copy_socket(process.pidfd, descriptor) as copy:
            return copy.type == socket.SOCK_STREAM and _tcp_info(copy)[0] == _CLOSED

    def _note_peer(self, process: Process, descriptor: int, copy: socket.socket, address: bytes) -> None:
        if copy.family == socket.AF_UNIX and copy.type == socket.SOCK_STREAM:
            listener, path = copy.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED), copy.getpeername()
            if listener not in self._processes and isinstance(path, str) and not path.startswith(_SYSTEM_SOCKETS):
                self._note_dial(Peer(process.tree, path, 0))
        if copy.family not in _INTERNET or not (port := _port_in(address)):
            return
        is_inner = port == _NAME_SERVER_PORT
        if copy.type == socket.SOCK_STREAM and not is_inner:
            if _tcp_info(copy)[0] == _CLOSED:
                return
            host, tree = _host_in(address), self._trees.get(process.tree)
            if tree and tree.front and host == tree.front[0] and port in FRONT_PORTS:
                port = tree.front[1]
            is_local = host.startswith("127.") or host in ("::", "0.0.0.0", copy.getsockname()[0].split("ffff:")[-1])
            if not (is_inner := host in self.hosts or (is_local and (_is_dependency(process), port) in self._ports)):
                self._note_dial(Peer(process.tree, host, port))
        elif not is_inner:
            return
        self._open[os.fstat(copy.fileno()).st_ino] = _Socket(process, descriptor, port, is_inner)
        if len(self._open) % 256 == 0:  # closed ones are otherwise dropped only when all sleep
            list(self._copies())

    def _note_dial(self, peer: Peer) -> None:
        self.peers[peer] = None
        self.dials += 1

    def _copies(self) -> Iterator[tuple[_Socket, socket.socket]]:
        held: dict[str, dict[int, tuple[Process, int]]] = {}
        for inode, known in list(self._open.items()):
            if not (copy := self._copy(known.process, known.descriptor, inode)):
                # It was closed, or lives on under another number or in another process.
                if (tree := known.process.tree) not in held:
                    held[tree] = self._sockets_in(tree)
                if not (place := held[tree].get(inode)) or not (copy := self._copy(*place, inode)):
                    del self._open[inode]
                    continue
                self._open[inode] = known._replace(process=place[0], descriptor=place[1])
            with copy:
                yield known, copy

    def _copy(self, process: Process, descriptor: int, inode: int) -> socket.socket | None:
        with suppress(OSError):
            if self._processes.get(process.pid) is process:
                copy = kernel.copy_socket(process.pidfd, descriptor)
                if os.fstat(copy.fileno()).st_ino == inode:
                    return copy
                copy.close()
        return None

    def _sockets_in(self, tree: str) -> dict[int, tuple[Process, int]]:
        members = (process for process in self._processes.values() if process.tree == tree)
        return {inode: (process, descriptor) for process in members for inode, descriptor in _sockets_of(process)}


def _is_dependency(process: Process) -> bool:
    return process.tree.startswith("/")


def _sockets_of(process: Process) -> Iterator[tuple[int, int]]:
    """Each inode, with its descriptor."""
    with suppress(OSError):
        for name in os.listdir(f"/proc/{process.pid}/fd"):
            with suppress(OSError):
                if (target := os.readlink(f"/proc/{process.pid}/fd/{name}")).startswith("socket:["):
                    yield int(target[8:-1]), int(name)


def timeout_of(process: Process, descriptor: int, option: int) -> int:
    """SO_RCVTIMEO or SO_SNDTIMEO in nanoseconds. Zero if there is none, or it is no socket."""
    try:
        with kernel.copy_socket(process.pidfd, descriptor) as copy:
            seconds, microseconds = struct.unpack("qq", copy.getsockopt(socket.SOL_SOCKET, option, 16))
    except OSError:
        return 0
    return int(seconds * 10**9 + microseconds * 1000)


def _tcp_info(copy: socket.socket) -> tuple[int, ...]:
    return _TCP_INFO.unpack(copy.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size))


def _port_in(address: bytes) -> int:
    return int.from_bytes(address[2:4], "big") if address[0] in _INTERNET else 0


def _host_in(address: bytes) -> str:
    if address[0] == socket.AF_INET:
        return socket.inet_ntop(socket.AF_INET, address[4:8])
    return socket.inet_ntop(socket.AF_INET6, address[8:24]).removeprefix("::ffff:")


def _dialled_host(address: bytes) -> str:
    host = _host_in(address)
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
