"""A volume of files for all of a run's tasks. A mounted folder would not reach an engine on another machine."""

import io
import tarfile
from collections.abc import Mapping

from docker.types import Mount

from spotdrill.containers.engine import Engine
from spotdrill.containers.images import Image

FOLDER = "/.spotdrill-shared"


def shared_mount(engine: Engine, read_only: bool = True) -> Mount:
    return Mount(FOLDER, f"spotdrill-{engine.owner.id}-shared", read_only=read_only, labels=engine.owner.labels)


def put_files(engine: Engine, image: Image, files: Mapping[str, bytes]) -> str:
    """Returns their folder on the engine's machine."""
    api, packed = engine.api, io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    settings = api.create_host_config(mounts=[shared_mount(engine, read_only=False)])
    made = api.create_container(
        image["Id"], entrypoint=["never-started"], labels=engine.owner.labels, host_config=settings
    )
    try:
        api.put_archive(made["Id"], FOLDER, packed.getvalue())
        return str(api.inspect_volume(shared_mount(engine)["Source"])["Mountpoint"])
    finally:
        api.remove_container(made["Id"])
