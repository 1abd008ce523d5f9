"""Where `cdk synth` put the images and code that a template names only by their hashes."""

from typing import Any

from spotdrill.load.document import read_document
from spotdrill.load.importers.imported import Imported
from spotdrill.load.importers.node import Node


class Assets:
    def __init__(self, imported: Imported) -> None:
        self._imported = imported
        self._sources: dict[str, Node] = {}
        manifest = imported.base / (imported.file.name.removesuffix(".template.json") + ".assets.json")
        if manifest.is_file():
            document = read_document(manifest)
            root = Node(document, (), document.data, lambda raw: raw)
            for section, key in (("dockerImages", "imageTag"), ("files", "objectKey")):
                for asset in root[section].entries().values():
                    self._sources |= {
                        it[key].text(): asset["source"] for it in asset["destinations"].entries().values()
                    }

    def build_of(self, image: str) -> dict[str, Any] | None:
        source = self._sources.get(image.rpartition(":")[2])
        if not (source and source["directory"]):
            return None
        stated = source.pick(dockerfile="dockerFile", target="dockerBuildTarget", args="dockerBuildArgs")
        return {"context": self._imported.relative(source["directory"].text()), **stated}

    def folder_of(self, key: str) -> str | None:
        source = self._sources.get(key)
        is_folder = source and source["packaging"].text() == "zip"
        return self._imported.relative(source["path"].text()) if source and is_folder else None
