"""Finds the standing testbed that `fault` and `status` mean."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from spotdrill.aws import Json
from spotdrill.cli import flags
from spotdrill.driver import control
from spotdrill.errors import SpecError, TestbedError

_COMPOSE_LABEL = "spotdrill.standing"


def ask(file: Path | None, request: Json) -> Json:
    """The one with this file or the file here; failing that, unless a file was named, the only one there is."""
    named = file or flags.default_file()
    if control.is_listening(socket := control.socket_of(named or Path.cwd())):
        return control.ask(socket, request)
    if file is None:
        sockets = control.all_listening()
        containers = [] if sockets else _under_compose()
        if len(sockets) + len(containers) > 1:
            raise SpecError("Several testbeds are standing. Name one with -f, or use `docker compose exec ecs`.")
        if sockets:
            return control.ask(sockets[0], request)
        if containers:
            os.execvp("docker", ["docker", "exec", containers[0], "spotdrill", *sys.argv[1:]])
    raise TestbedError(f"No testbed is standing{f' for {file}' if file else ''}. Start one with `spotdrill up`.")


def _under_compose() -> list[str]:
    if shutil.which("docker") is None:
        return []
    listing = ["docker", "ps", "--quiet", "--filter", f"label={_COMPOSE_LABEL}"]
    return subprocess.run(listing, capture_output=True, text=True).stdout.split()
