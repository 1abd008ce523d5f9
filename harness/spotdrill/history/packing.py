"""What compressed bytes hold, so that an id in them can be read."""

import importlib
import io
import zlib
from collections.abc import Callable
from functools import partial

MAX_BYTES = 256 << 20  # a few kilobytes can unpack to more than the machine has
_NESTING = 3


def _read_by(module: str, file: io.BytesIO) -> bytes:
    with importlib.import_module(module).open(file) as stream:  # some builds of Python lack bz2 or lzma
        return bytes(stream.read(MAX_BYTES))


def _unzipped(file: io.BytesIO) -> bytes:
    import zipfile  # slow to import, and seldom needed

    content = bytearray()
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            with archive.open(member) as stream:
                content += b"%b\n%b\n" % (member.filename.encode(), stream.read(max(0, MAX_BYTES - len(content))))
    return bytes(content)


def _inflated(file: io.BytesIO) -> bytes:
    stream = zlib.decompressobj()
    content = stream.decompress(file.getvalue(), MAX_BYTES)
    if not stream.eof and len(content) < MAX_BYTES:
        raise EOFError
    return content


_READERS: dict[tuple[bytes, ...], Callable[[io.BytesIO], bytes]] = {
    (b"\x1f\x8b",): partial(_read_by, "gzip"),
    (b"BZh",): partial(_read_by, "bz2"),
    (b"\xfd7zXZ\0",): partial(_read_by, "lzma"),
    (b"PK\3\4",): _unzipped,
    (b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda"): _inflated,
}


def unpacked(content: bytes, nesting: int = _NESTING) -> bytes:
    """Formats go by their first bytes, as most writers name none. What is not packed, or is damaged, stays as it is."""
    read = next((read for magic, read in _READERS.items() if content.startswith(magic)), None)
    if not (read and nesting):
        return content
    try:
        return unpacked(read(io.BytesIO(content)), nesting - 1)
    except Exception:  # each format has errors of its own
        return content


def unpacked_text(content: bytes) -> str:
    return unpacked(content).decode(errors="replace")
