"""The standard streams of a process in a container, straight from the Docker API."""

import asyncio
import os
import socket
import ssl
import struct
from contextlib import suppress
from typing import Any

_HEADER = struct.Struct("!B3xI")  # stream, length
_STDOUT = 1


class Line(asyncio.WriteTransport):
    """The SDK hands over a socket that may already speak TLS, which asyncio's own transports do not take."""

    def __init__(self, attached: Any, limit: int) -> None:
        """`attached` is what the SDK returns when it is asked for a socket. `limit` is the longest line to read."""
        super().__init__()
        self._loop = asyncio.get_running_loop()
        self.reader = asyncio.StreamReader(limit)
        self.writer = asyncio.StreamWriter(self, asyncio.Protocol(), None, self._loop)
        self._attached = attached  # it owns the connection
        is_wrapped = isinstance(attached, socket.SocketIO)  # as a plain one is
        self._socket: socket.socket = socket.socket(fileno=os.dup(attached.fileno())) if is_wrapped else attached
        self._unread = bytearray()
        self._complaint = b""
        self._is_closed = False
        self._socket.setblocking(False)
        self._loop.add_reader(self._socket.fileno(), self._read)

    @property
    def last_words(self) -> str:
        return self._complaint.decode(errors="replace").strip().rpartition("\n")[2]

    def write(self, data: bytes | bytearray | memoryview) -> None:
        """For short messages, which the buffers on the way always have room for."""
        try:
            self._socket.sendall(data)
        except OSError:
            self.close()

    def is_closing(self) -> bool:
        return self._is_closed

    def close(self) -> None:
        """The process reads the end of its input."""
        if not self._is_closed:
            self._is_closed = True
            self._loop.remove_reader(self._socket.fileno())
            self.reader.feed_eof()
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
            self._attached.close()
            self._socket.close()

    def _read(self) -> None:
        try:
            while data := self._socket.recv(1 << 16):
                self._take(data)
        except (BlockingIOError, ssl.SSLWantReadError):
            return
        except OSError as error:
            self._complaint = str(error).encode()
        self.close()

    def _take(self, data: bytes) -> None:
        unread = self._unread
        unread += data
        while len(unread) >= _HEADER.size:
            stream, length = _HEADER.unpack_from(unread)
            if len(unread) < (end := _HEADER.size + length):
                return
            if stream == _STDOUT:
                self.reader.feed_data(unread[_HEADER.size : end])
            else:
                self._complaint += unread[_HEADER.size : end]
            del unread[:end]
