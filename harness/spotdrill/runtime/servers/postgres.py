"""Starts this machine's PostgreSQL on a copy of an empty database, and runs a team's SQL on any."""

import asyncio
import glob
import os
import pwd
import re
import shutil
import struct
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

from spotdrill.errors import TestbedError
from spotdrill.runtime.servers.presets import PRESETS
from spotdrill.scratch import scratch_folder

_DEBIAN_FOLDERS = "/usr/lib/postgresql/*/bin"  # which are not on PATH
_AS_USER = (
    "import os, sys; os.setgid(int(sys.argv[1])); os.setuid(int(sys.argv[2])); os.execv(sys.argv[3], sys.argv[3:])"
)
_LOGIN = struct.pack("!I", 3 << 16) + b"user\0postgres\0client_encoding\0UTF8\0\0"
_STARTING_UP = "57P03"
_FOR_PSQL = re.compile(r"^\\(un)?restrict .*", re.MULTILINE)  # pg_dump puts these around a schema


class Template:
    """Made once for a run, since `initdb` takes ten times as long as a copy."""

    def __init__(self, cleanup: ExitStack) -> None:
        places = os.pathsep.join([*os.get_exec_path(), *sorted(glob.glob(_DEBIAN_FOLDERS), reverse=True)])
        if not (initdb := shutil.which("initdb", path=places)):
            raise TestbedError("PostgreSQL's `initdb` is not on PATH. Install PostgreSQL, or use --runtime docker.")
        self._programs, self._folder = Path(initdb).resolve().parent, cleanup.enter_context(scratch_folder())
        self._as_user: list[str] = []
        if os.getuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            self._as_user = [sys.executable, "-ISc", _AS_USER, str(nobody.pw_gid), str(nobody.pw_uid)]
            self._folder.parent.chmod(0o711)
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
        flags = ("--username=postgres", "--auth=trust", "--no-sync", "--encoding=UTF8", "--locale=C", "--wal-segsize=1")
        _run(*self._as_user, self._programs / "initdb", *flags, self._folder / "empty")

    def copy(self, port: int) -> tuple[list[str], Path]:
        """The command that serves a new copy, and the copy's folder."""
        data = self._folder / str(port)
        _run("cp", "-pR", self._folder / "empty", data)
        place = ("-D", str(data), "-p", str(port), "-h", "127.0.0.1", "-k", "")
        return [*self._as_user, str(self._programs / "postgres"), *place, *PRESETS["postgres"].flags], data


def _run(*command: str | Path) -> None:
    done = subprocess.run(command, cwd="/", env={"PATH": os.defpath}, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise TestbedError(f"No database could be made for PostgreSQL:\n{done.stderr.strip()}")


async def has_started(port: int) -> bool:
    """It accepts connections a moment before it takes logins."""
    try:
        return (await _first_error(port, "")).get("C") != _STARTING_UP
    except (OSError, EOFError):
        return False


async def run_sql(port: int, sql: str, file: str) -> None:
    if error := await _first_error(port, sql := _FOR_PSQL.sub("", sql)):
        line = sql.count("\n", 0, int(error.get("P", 1))) + 1
        raise TestbedError(f"{file}{f':{line}' if 'P' in error else ''}: PostgreSQL refused it: {error['M']}.")


async def _first_error(port: int, sql: str) -> dict[str, str]:
    """Its fields, by their letters in the protocol. Empty if there is none."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    with closing(writer):
        for kind, content in ((b"", _LOGIN), (b"Q", sql.encode() + b"\0")):
            writer.write(kind + struct.pack("!I", len(content) + 4) + content)
            while kind != b"Z":
                kind, size = struct.unpack("!cI", await reader.readexactly(5))
                body = await reader.readexactly(size - 4)
                if kind == b"E":
                    return {field[0]: field[1:] for field in body.decode(errors="replace").split("\0") if field}
                if kind == b"G":
                    return {"M": "COPY FROM STDIN needs psql. Run the file with that, in `setup`"}
                if kind == b"R" and any(body):
                    return {"M": "it asks for a password. Remove POSTGRES_HOST_AUTH_METHOD from its `env`"}
    return {}
