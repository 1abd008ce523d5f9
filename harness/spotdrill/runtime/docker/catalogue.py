"""The images and Compose files of a run, each fetched, built or read once."""

import asyncio
from collections.abc import Callable, Coroutine, Mapping
from pathlib import Path
from typing import Any, TypeVar

from spotdrill.containers import images
from spotdrill.containers.compose import ComposeModel
from spotdrill.containers.engine import Engine
from spotdrill.load.plan import Plan
from spotdrill.runtime.docker.definition import with_default_build
from spotdrill.runtime.docker.dependencies import private_model
from spotdrill.runtime.docker.gating import obstacle_in
from spotdrill.runtime.docker.shared_files import put_files
from spotdrill.spec.docker import ComposeFile
from spotdrill.spec.variables import expand
from spotdrill.spec.worker import Container

T = TypeVar("T")


class Catalogue:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._entries: dict[object, asyncio.Task[Any]] = {}

    async def prepare(self, plan: Plan) -> list[images.Image]:
        """Ahead of time, so that no pull or build runs on the scenario's clock. Returns the images of its tasks."""
        testbed, folder = plan.testbed, Path(plan.testbed.folder)
        wanted = [
            self.image(container, folder, service.platform)
            for service in testbed.services.values()
            for container in service.containers.values()
        ]
        for release in (step.do.deploy for step in plan.scenario.steps):
            if release and release.image:
                platform = testbed.services[release.service or testbed.main_service].platform
                wanted.append(self.image(Container(image=release.image), folder, platform))
        models = [self.dependencies(testbed.compose, folder)] if testbed.compose else []
        found, _ = await asyncio.gather(asyncio.gather(*wanted), asyncio.gather(*models))
        return found

    async def image(self, spec: Container, folder: Path, platform: str | None) -> images.Image:
        name, build = spec.image and expand(spec.image, {}), with_default_build(spec, folder).build
        if name is not None:
            return await self._once((name, platform), lambda: images.fetch(self._engine, name, platform))
        if build is not None:
            key = (folder, build.model_dump_json(), platform)
            return await self._once(key, lambda: images.build(self._engine, build, folder, platform))
        return await self.base_image()

    async def base_image(self) -> images.Image:
        return await self._once(None, lambda: images.own_image(self._engine, "SPOTDRILL_BASE_IMAGE"))

    async def dependencies(self, settings: ComposeFile, folder: Path) -> ComposeModel:
        return await self._once((settings, folder), lambda: private_model(self._engine, settings, folder))

    async def share(self, files: Mapping[str, bytes]) -> str:
        image = await self.base_image()
        return await self._once(tuple(files.items()), lambda: self._engine.call(put_files, self._engine, image, files))

    async def obstacle(self, image: images.Image, user: str | None = None) -> str:
        """Why its containers cannot be on the clock, and what to do. Empty if they can."""
        base = await self.base_image()
        return await self._once((image["Id"], "user", user), lambda: obstacle_in(self._engine, image, user, base))

    async def _once(self, key: object, get: Callable[[], Coroutine[Any, Any, T]]) -> T:
        if key not in self._entries:
            self._entries[key] = self._engine.start(get())
        entry: T = await asyncio.shield(self._entries[key])
        return entry
