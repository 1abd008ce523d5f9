"""Which of the machine's folders a task gets a copy of, and which it shares."""

import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from spotdrill.spec.service import Service
from spotdrill.spec.testbed import Testbed
from spotdrill.spec.variables import expand

_TEMPORARY = ("/tmp", "/var/tmp", "/var/spool", "/dev/shm")


def private_folders(*own: Path) -> list[str]:
    folders = {os.path.realpath(folder) for folder in (*map(str, own), tempfile.gettempdir(), *_TEMPORARY)}
    return sorted(folder for folder in folders if folder != "/" and os.access(folder, os.W_OK))


def shared_paths(testbed: Testbed, service: Service, scratch: Path) -> list[str]:
    sources = (volume.model_copy(update={"source": expand(volume.source, {})}) for volume in service.volumes)
    volumes = (testbed.path(os.path.expanduser(volume.source)) for volume in sources if volume.is_path)
    environments = _python_environments(testbed.path("."), testbed.path(service.cwd))
    return sorted({os.path.realpath(path) for path in (scratch, *volumes, *environments)})


def _python_environments(*folders: Path) -> Iterator[Path]:
    """Or each task would compile every module that it imports, which can take ten times as long as the import."""
    on_path = (Path(entry).parent for entry in os.get_exec_path())
    nearby = (marker.parent for folder in folders for marker in folder.glob("*/pyvenv.cfg"))
    return (folder for folder in (Path(sys.prefix), *on_path, *nearby) if os.path.exists(folder / "pyvenv.cfg"))
