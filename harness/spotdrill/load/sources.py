"""Tells what kind of file `from:` names, and imports it."""

from pathlib import Path
from typing import Any

from spotdrill.errors import SpecError
from spotdrill.load.document import read_document
from spotdrill.load.importers.compose import import_compose
from spotdrill.load.importers.dockerfile import import_dockerfile, is_dockerfile
from spotdrill.load.importers.imported import Imported
from spotdrill.load.importers.task_definition import import_task_definition
from spotdrill.load.importers.template import import_template
from spotdrill.load.importers.unapplied import unapplied
from spotdrill.load.terraform.importer import import_folder, import_shown
from spotdrill.spec.given import Given
from spotdrill.spec.source import Source

# Each kind of file, with the top-level keys that give it away.
_IMPORTERS = {
    "template": ({"Resources"}, import_template),
    "Terraform": ({"terraform_version", "format_version"}, import_shown),
    "task definition": ({"containerDefinitions", "ContainerDefinitions", "taskDefinition"}, import_task_definition),
    "Compose file": ({"services"}, import_compose),
}
_TERRAFORM = (".tf", ".tf.json")


def import_file(source: Source, folder: Path, stated: dict[str, Any] | None = None) -> Imported:
    imported = Imported(source, folder, stated or {})
    imported.given += (Given(*parameter) for parameter in source.parameters.items())
    try:
        if imported.file.is_dir() or source.file.endswith(_TERRAFORM):
            _import_module(imported)
        elif source.var_files:
            raise SpecError(f"{imported.file}: is not a Terraform module's folder. Remove `from.var_files`.")
        elif is_dockerfile(imported.file):
            imported.kind = "Dockerfile"
            import_dockerfile(imported)
        else:
            _import_document(imported)
    except RecursionError:
        raise SpecError(f"{imported.file}:1: has references that go round in a circle. Break it.") from None
    for node in (node for resource in imported.emulated for node in unapplied(resource)):
        imported.note(node, "is not applied")
    _choose_jobs_queue(imported)
    return imported


def is_module(folder: Path) -> bool:
    return any(path.name.endswith(_TERRAFORM) for path in folder.glob("*.tf*"))


def _import_module(imported: Imported) -> None:
    if not is_module(imported.base):
        raise SpecError(f"{imported.file}: is a folder with no .tf file. Name a Terraform root module, or a file.")
    imported.kind = "Terraform"
    import_folder(imported)


def _import_document(imported: Imported) -> None:
    document = read_document(imported.file, list_key="containerDefinitions")
    for kind, (keys, importer) in _IMPORTERS.items():
        if document.data.keys() & keys:
            imported.kind = kind
            return importer(imported, document)
    kinds = "a Dockerfile, a Compose file, a task definition, a CloudFormation template or Terraform's JSON"
    raise document.error((), f"is not {kinds}. Name one of those")


def _choose_jobs_queue(imported: Imported) -> None:
    """The first consumer's. A lone consumer follows the jobs, wherever the testbed file sends them."""
    consumers = {
        name: own for name, own in imported.data["services"].items() if "queue" in own and own.get("consumer", True)
    }
    if consumers:
        name, settings = next(iter(consumers.items()))
        imported.put(("jobs", "queue"), settings["queue"], imported.places["services", name, "queue"])
        if len(consumers) == 1:
            del settings["queue"]
