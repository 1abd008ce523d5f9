"""What each service's container starts, from its Dockerfile or image, and the script behind that."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from spotdrill.checks.review import Start, is_shell, program_of
from spotdrill.errors import SpecError
from spotdrill.load.importers.dockerfile import Stage, read_stage
from spotdrill.load.text_files import read_text
from spotdrill.spec.service import Service
from spotdrill.spec.testbed import Testbed

_SHEBANG = re.compile(r"#!\s*(?:\S*/env\s+)?(\S+)")


def start_of(testbed: Testbed, service: Service, inspect: Callable[[str], Stage | None]) -> Start:
    """`inspect` gives what an image on this machine starts."""
    folder, image = testbed.path(service.cwd), Stage()
    if service.build:
        folder = testbed.path(service.build.context)
        image = read_stage(folder / service.build.dockerfile, service.build.target)
    elif service.image:
        image = inspect(service.image) or image
    # As in Docker, a new entry point drops the image's command.
    command = service.command or (() if service.entry_point else image.command)
    words = (*(service.entry_point or image.entry_point), *command)
    return Start(words, _script(program_of(words), folder))


def _script(words: Sequence[str], folder: Path) -> str | None:
    through_shell = bool(words) and is_shell(words[0])
    if len(words) <= through_shell or words[through_shell].startswith("-"):
        return None
    path = PurePosixPath(words[through_shell])
    # A path in an image most often ends as the file's path in the build context does.
    for size in range(len(path.parts) - path.is_absolute(), 0, -1):
        with suppress(SpecError):
            text = read_text(folder.joinpath(*path.parts[-size:]))
            shebang = _SHEBANG.match(text)
            return text if through_shell or (shebang and is_shell(shebang[1])) else None
    return None
