"""Reading a user's file: bounded, and in whichever Unicode encoding its editor chose."""

import json
import os
from pathlib import Path

from spotdrill.errors import SpecError

MAX_BYTES = 5 * 1024 * 1024


def local_path(folder: Path, name: str) -> Path:
    """A path that a file names. On disk it is UTF-8, whatever the locale."""
    return folder / os.fsdecode(name.replace("\0", "").encode(errors="surrogateescape"))


def read_text(path: Path) -> str:
    """With no byte-order mark, and `\\n` at the end of each line."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise SpecError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    if len(content) > MAX_BYTES:
        raise SpecError(f"{path}: is larger than the limit of {MAX_BYTES // 2**20} MiB. Check the path.")
    try:
        return content.decode(json.detect_encoding(content)).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise SpecError(f"{path}:{line}: is not UTF-8 text. Save it as UTF-8.") from None
