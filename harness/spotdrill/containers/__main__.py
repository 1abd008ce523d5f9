"""`python -m spotdrill.containers FOLDER...`: can the workers in these folders run in containers here?

`make chaos` asks this to choose its way. If they cannot, one line says why.
"""

import sys
from pathlib import Path

import uvloop

from spotdrill.containers import images
from spotdrill.containers.compose import need_compose
from spotdrill.containers.engine import open_engine
from spotdrill.errors import TestbedError
from spotdrill.spec.docker import Build


async def _get_images(folders: list[str]) -> None:
    async with open_engine() as engine:
        await need_compose()
        for setting in images.DEFAULT_IMAGES:
            await images.own_image(engine, setting)
        for folder in folders:
            await images.build(engine, Build(), Path(folder))


if __name__ == "__main__":
    try:
        uvloop.run(_get_images(sys.argv[1:]))
    except TestbedError as error:
        first, *rest = str(error).splitlines()
        sys.exit(" ".join(["Running without containers.", first, *rest[-1:]]))
