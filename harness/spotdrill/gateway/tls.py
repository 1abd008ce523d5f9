"""TLS on one connection of an endpoint. asyncio's own would hide the bytes on the wire, which the clock must count."""

import asyncio
import ssl
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from spotdrill.gateway.traffic import Line

HANDSHAKE = 0x16  # a client's first byte

Certify = Callable[[str], ssl.SSLContext | None]  # given the name that a client asks for. None turns it away


class TlsTransport(asyncio.Transport):
    """What is written to it goes out encrypted. It does all its work at once, so none is ever pending."""

    def __init__(self, wire: asyncio.Transport, line: Line, certify: Certify) -> None:
        self.host = ""  # once it has been given a certificate
        self.is_established = False
        self._wire, self._line, self._certify = wire, line, certify
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.sni_callback = self._choose_certificate
        context.num_tickets = 0
        self._session = context.wrap_bio(self._incoming, self._outgoing, server_side=True)

    def decrypt(self, data: bytes) -> bytes:
        self._incoming.write(data)
        plain = []
        try:
            if not self.is_established:
                self._session.do_handshake()
                self.is_established = True
            while chunk := self._session.read(65536):
                plain.append(chunk)
            self.close()
        except ssl.SSLWantReadError:
            self._flush()
        except ssl.SSLError:
            self.close()
        return b"".join(plain)

    def write(self, data: bytes | bytearray | memoryview) -> None:
        self._session.write(data)
        self._flush()

    def writelines(self, list_of_data: Iterable[bytes | bytearray | memoryview]) -> None:
        self.write(b"".join(list_of_data))

    def close(self) -> None:
        with suppress(ssl.SSLError):
            self._session.unwrap()  # or a client could not tell the end of a reply from a cut
        self._flush()
        self._wire.close()

    def abort(self) -> None:
        self._wire.abort()

    def is_closing(self) -> bool:
        return self._wire.is_closing()

    def pause_reading(self) -> None:
        self._wire.pause_reading()

    def resume_reading(self) -> None:
        self._wire.resume_reading()

    def get_extra_info(self, name: str, default: Any = None) -> Any:
        return self._wire.get_extra_info(name, default)

    def _flush(self) -> None:
        if (data := self._outgoing.read()) and not self._wire.is_closing():
            self._line.sent += len(data)
            self._wire.write(data)

    def _choose_certificate(self, session: Any, name: str | None, _: object) -> int | None:
        if not (name and (context := self._certify(name.lower()))):
            return ssl.ALERT_DESCRIPTION_ACCESS_DENIED
        session.context, self.host = context, name.lower()
        return None
