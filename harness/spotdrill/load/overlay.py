"""A testbed file laid over the file that its `from:` names."""

from pathlib import Path
from typing import Any

from spotdrill.errors import SpecError, suggest
from spotdrill.load.document import Document
from spotdrill.load.importers.imported import Gap, Imported, is_emptied, lookup
from spotdrill.load.sources import import_file
from spotdrill.load.text_files import local_path
from spotdrill.load.validation import validate
from spotdrill.spec.source import Source


def import_source(document: Document, folder: Path) -> Imported:
    source = validate(Source, document.moved("from", ()))
    if not local_path(folder, source.file).exists():
        remedy = "Run `cdk synth` first" if "cdk.out" in source.file else "Check the path, which starts at this file"
        raise document.error(("from",), f"names {source.file}, which is not a file or a folder. {remedy}")
    return import_file(source, folder, document.data)


def short_form_targets(imported: Imported, document: Document) -> tuple[str, str | None]:
    """The service that `worker` means, and the queue that `queue` does."""
    queue = lookup(document.data, ("jobs", "queue")) or imported.get(("jobs", "queue"))
    services = imported.data["services"]
    takers = (name for name, own in services.items() if own.get("consumer", True) and own.get("queue", queue) == queue)
    return next(takers, next(iter(services))), str(queue) if queue else None


def laid_over(imported: Imported, own: Document) -> Document:
    gaps = [gap for gap in imported.gaps if not _is_filled(gap, own.data)]
    if blocking := [gap.text for gap in gaps if gap.blocks]:
        raise SpecError("\n".join(blocking))
    base = imported.document()
    for name, settings in _mappings(own.data.get("services")).items():
        if name not in base.data["services"] and not settings.keys() & {"command", "image", "build"}:
            remedy = suggest(name, base.data["services"])
            raise own.error(("services", name), f"is not a service of {imported.source.file}. {remedy}")
        _give_way(base.data["services"].get(name, {}), settings)
    for key in ("buckets", "topics"):  # what the testbed file lists is needed as well, not instead
        if isinstance(listed := lookup(own.data, ("resources", key)), list):
            listed += imported.get(("resources", key)) or ()
    if own.data.get("queues") == {}:
        base.data |= {"queues": {}, "jobs": {}}
    origins = base.origins | {(): own.origins[()]}
    merged = Document(base.data, origins, notes_of(gaps), tuple(imported.given)).overlaid(own)
    _drop_emptied(merged.data, own.data)
    return merged


def notes_of(gaps: list[Gap]) -> tuple[str, ...]:
    """A task often has dozens of secrets, so the variables with no value share one note."""
    unset = [gap for gap in gaps if gap.is_unset]
    notes = dict.fromkeys(gap.text for gap in gaps if not gap.is_unset)
    others = ", ".join(dict.fromkeys(gap.filled_by[-1] for gap in unset[1:]))
    return (*notes, *(gap.text + f" The same goes for {others}." * bool(others) for gap in unset[:1]))


def _is_filled(gap: Gap, own: dict[str, Any]) -> bool:
    setting = gap.filled_by
    if not setting:
        return False
    if any(is_emptied(own, setting[:size]) for size in range(2, len(setting), 2)):
        return True
    if setting[-1] == "scaling" and is_emptied(own, setting):
        return True
    choices = [setting]
    if setting[-1] == "image":
        choices += [(*setting[:-1], key) for key in ("build", "command")]
    if setting[-2:-1] == ("env",):
        choices.append((*setting[:-2], "secrets", setting[-1]))
    return any(lookup(own, choice) is not None for choice in choices)


def _give_way(container: dict[str, Any], own: dict[str, Any]) -> None:
    """Remove the imported settings that the testbed file's own replace under another key."""
    if own.keys() & {"image", "build"}:
        container.pop("image", None)
        container.pop("build", None)
    has_image = container.keys() & {"image", "build"} or own.get("image") or own.get("build")
    if not has_image and "entry_point" in container:  # a plain command has the entry point as its first part
        container["command"] = [*container.pop("entry_point"), *container.get("command", ())]
    for key, other in (("env", "secrets"), ("secrets", "env")):
        for name in own[key] if isinstance(own.get(key), dict) else ():
            container.get(other, {}).pop(name, None)
    for name, settings in _mappings(own.get("sidecars")).items():
        _give_way(container.get("sidecars", {}).get(name, {}), settings)


def _drop_emptied(data: dict[str, Any], own: dict[str, Any]) -> None:
    """`name: null` removes an imported service, alarm, rule, schedule or sidecar."""
    sections = [("services",), ("alarms",), *(("automation", key) for key in _mappings(own.get("automation")))]
    sections += [("services", name, "sidecars") for name in _mappings(own.get("services"))]
    for section in sections:
        entries = lookup(data, section)
        for name in [name for name, entry in entries.items() if entry is None] if isinstance(entries, dict) else ():
            del entries[name]
            containers = (lookup(data, section[:-1]), *entries.values()) if section[-1] == "sidecars" else ()
            for waits in (lookup(container, ("depends_on",)) for container in containers):
                if isinstance(waits, dict):
                    waits.pop(name, None)


def _mappings(value: Any) -> dict[str, dict[str, Any]]:
    """Whatever has another shape is left for validation to explain."""
    return {key: entry for key, entry in value.items() if isinstance(entry, dict)} if isinstance(value, dict) else {}
