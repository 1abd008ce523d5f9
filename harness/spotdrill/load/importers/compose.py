"""A Compose file: its worker, and the services that the worker needs beside it."""

import re
import shlex
from functools import partial
from pathlib import Path

from spotdrill.errors import suggest
from spotdrill.load.document import Document
from spotdrill.load.importers.compose_file import ComposeFile, ComposeService, assignments
from spotdrill.load.importers.environment import Environment, Variable
from spotdrill.load.importers.imported import Imported, Setting
from spotdrill.load.importers.node import Node

_EMULATORS = re.compile(r"localstack|ministack|elasticmq|motoserver|goaws|alpine-sqs|dynamodb-local")
_WORKER = re.compile("worker|consumer|listener|processor", re.IGNORECASE)
_WAYS_OUT = re.compile(r"(^|/)(\.aws|docker\.sock)(/|$)")


def import_compose(imported: Imported, document: Document) -> None:
    file = ComposeFile(imported.file, document, imported.source.parameters)
    emulators = [name for name, node in file.services.items() if _EMULATORS.search(node["image"].known_text())]
    workers = imported.chosen = _workers(imported, file, emulators)
    needed: list[str] = []
    for name in workers:
        service, own = file.services[name], re.sub(r"[^\w-]", "-", name)
        setting, variables = ("services", own), file.variables(service)
        imported.put(setting, {}, service.node)
        environment = Environment(imported, emulators)
        environment.put(setting, variables)
        _put_image(imported, setting, file, service)
        _put_process(imported, setting, service, environment)
        _put_volumes(imported, setting, service)
        environment.choose_queue(own, service.node)
        imported.emulated += (layer for layer, _ in service.layers)
        for node, _ in (entry for key in ("depends_on", "extends", "env_file") for entry in service.every(key)):
            node.settle()
        needed += [*_waits_for(service), *_hosts(file, variables)]
    for name in dict.fromkeys(other for other in needed if other in file.services and other not in workers):
        node = file.services[name].node
        if name in emulators:
            imported.note(node, "is replaced by the testbed. List what it would create under `resources`")
        elif ties := _all_awaited(file, name).intersection([*emulators, *workers]):
            imported.note(node, f"is left out, since it depends on {min(ties)}")
        else:
            imported.put(("compose", "file"), imported.relative(imported.file.name), node)
            imported.add(("compose", "services"), name, node)
    if file.root["include"]:
        imported.note(file.root["include"], "is not followed in the search for the worker")
    imported.given += file.given


def _workers(imported: Imported, file: ComposeFile, emulators: list[str]) -> list[str]:
    listed = file.root["services"]
    for name in imported.source.services:
        if name not in file.services:
            raise listed.error(f"has no service named {name!r}. {suggest(name, file.services)}")
    if imported.source.services:
        return list(imported.source.services)

    def likelihood(name: str) -> tuple[bool, ...]:
        it = file.services[name]
        signs = (_WORKER.search(name), _WORKER.search(str(it["command"].raw)), it["build"])
        return *map(bool, signs), re.search("QUEUE|SQS", str(it["environment"].raw)) is not None

    candidates = [name for name in file.services if name not in emulators]
    if not candidates:
        raise listed.error("has no service that could be the worker. Add one")
    best = max(candidates, key=likelihood)
    if rivals := [name for name in candidates if name != best and likelihood(name) == likelihood(best)]:
        text = f"is taken to be the worker, though {rivals[0]} could be. Choose with `from.services`"
        imported.note(file.services[best].node, text)
    return [best]


def _put_image(imported: Imported, setting: Setting, file: ComposeFile, service: ComposeService) -> None:
    if not (builds := service.every("build")):
        if not service["image"].known_text():
            imported.need((*setting, "image"), service["image"], "has no value")
        return imported.put((*setting, "image"), service["image"].known_text() or None, service["image"])
    for build, folder in builds:
        is_long = isinstance(build.value, dict)
        context = build["context"] if is_long else build
        if "://" in context.text() or (is_long and build["dockerfile_inline"]):
            return imported.need((*setting, "image"), build, "is not a Dockerfile on this machine")
        if context or not imported.get((*setting, "build", "context")):
            imported.put((*setting, "build", "context"), imported.relative(folder.resolve() / context.text()), build)
        if is_long:
            imported.take_each((*setting, "build"), build, dockerfile="dockerfile", target="target")
            for name, node in assignments(build["args"]).items():
                imported.put((*setting, "build", "args", name), file.build_argument(name, node), node)
    return None


def _put_process(imported: Imported, setting: Setting, service: ComposeService, environment: Environment) -> None:
    for ours, theirs in (("command", "command"), ("entry_point", "entrypoint")):
        imported.take((*setting, ours), service[theirs], partial(_words, environment))
    for ours, theirs in (("init", "init"), ("platform", "platform"), ("stop_timeout", "stop_grace_period")):
        imported.take((*setting, ours), service[theirs])
    imported.take((*setting, "desired_count"), service["deploy"]["replicas"] or service["scale"])


def _words(environment: Environment, node: Node) -> list[str] | None:
    """Compose splits a string into words, and runs no shell."""
    try:
        words = [word.text() for word in node] if isinstance(node.value, list) else shlex.split(node.text())
    except ValueError as error:
        raise node.error(f"cannot be split into words ({error}). Mend the quotes") from None
    return environment.command(words, node)


def _put_volumes(imported: Imported, setting: Setting, service: ComposeService) -> None:
    mounts: dict[str, dict[str, object]] = {}
    for listed, folder in service.every("volumes"):
        for node in listed:
            if isinstance(node.value, dict):
                source, target, read_only = node["source"].text(), node["target"].text(), node["read_only"].is_true()
            else:
                parts = node.text().split(":")
                source, target, *modes = parts if len(parts) > 1 else ("", *parts)
                read_only = "ro" in ",".join(modes).split(",")
            if source.startswith((".", "/", "~")):
                path = folder.resolve() / Path(source).expanduser()
                if _WAYS_OUT.search(source) or not path.exists():
                    why = "it could lead out of the testbed" if _WAYS_OUT.search(source) else "it does not exist"
                    node.settle()
                    imported.note(node, f"is not mounted, since {why}")
                    continue
                source = f"./{imported.relative(path)}"
            mounts[target] = {"source": source or f"anonymous-{len(mounts)}", "target": target, "read_only": read_only}
    imported.put((*setting, "volumes"), list(mounts.values()) or None, service["volumes"])


def _waits_for(service: ComposeService) -> list[str]:
    listed = (node for key in ("depends_on", "links") for node, _ in service.every(key))
    return [name.partition(":")[0] for node in listed for name in assignments(node)]


def _all_awaited(file: ComposeFile, name: str) -> set[str]:
    found = [name]
    for waiting in found:
        found += [
            other for other in _waits_for(file.services[waiting]) if other in file.services and other not in found
        ]
    return set(found)


def _hosts(file: ComposeFile, variables: list[Variable]) -> list[str]:
    """Many files name a database only in its URL."""
    hosts = {entry.value for entry in variables if entry.name.upper().endswith("HOST")}
    hosts.update(host for entry in variables for host in re.findall(r"(?://|@)([\w.-]+)(?::\d|/|$)", entry.value or ""))
    return [name for name in file.services if name in hosts]
