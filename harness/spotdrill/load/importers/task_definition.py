"""An ECS task definition, on its own or inside a template."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from spotdrill.errors import suggest
from spotdrill.load.document import Document
from spotdrill.load.importers.environment import Environment, Variable, note_region
from spotdrill.load.importers.imported import Imported, Setting, has_variable
from spotdrill.load.importers.node import Node, UnknownError, UnresolvedError
from spotdrill.spec.worker import MAIN_CONTAINER

# As CodePipeline, Terraform or envsubst, and Jinja or ecspresso write them.
_PLACEHOLDER = re.compile(r"<([A-Za-z][\w .-]{0,80})>|\$\{([\w.]{1,80})\}|\{\{ *([^{}]{1,200}?) *\}\}")
# They talk only to AWS or to a vendor, so here they would fail and take the task with them.
_AGENTS = re.compile(
    r"fluent-?bit|fluentd|datadog/agent|aws-otel-collector|opentelemetry-collector|aws-xray-daemon|cloudwatch-agent"
    r"|appmesh-envoy|nri-ecs"
)


@dataclass(frozen=True)
class Surroundings:
    """What a template knows about a task, and a bare task definition does not."""

    build_of: Callable[[str], dict[str, Any] | None] = lambda image: None
    secret_value: Callable[[str], str | None] = lambda source: None
    consumed: str | None = None


def import_task_definition(imported: Imported, document: Document) -> None:
    root = Node(document, (), document.data, partial(_filled, imported.source.parameters))
    task = root["taskDefinition"] or root
    note_region(imported, task["taskDefinitionArn"].known_text(), task)
    put_task(imported, "worker", task, Surroundings()).choose_queue("worker", task)


def put_task(imported: Imported, name: str, task: Node, surroundings: Surroundings) -> Environment:
    service = ("services", name)
    main, sidecars = _containers(imported, task)
    names = {theirs: re.sub(r"[^\w-]", "-", theirs) + "-sidecar" * (theirs == MAIN_CONTAINER) for theirs in sidecars}
    names[main["name"].known_text()] = MAIN_CONTAINER
    environment = Environment(imported)
    imported.emulated.append(task)
    places = [(service, main), *(((*service, "sidecars", names[theirs]), node) for theirs, node in sidecars.items())]
    for setting, container in places:
        imported.put(setting, {}, container)
        _put_image(imported, setting, container["image"], surroundings)
        environment.put(setting, _variables(imported, container, surroundings), surroundings.consumed)
        for ours, theirs in (("command", "command"), ("entry_point", "entryPoint")):
            imported.take((*setting, ours), container[theirs], partial(_words, environment))
        _put_lifecycle(imported, setting, container, names)
        _put_mounts(imported, setting, container, task)
    imported.take((*service, "stop_timeout"), main["stopTimeout"])
    for own_timeout in filter(None, (sidecar["stopTimeout"] for sidecar in sidecars.values())):
        imported.note(own_timeout, "is not applied: the worker's holds for the whole task")
    with imported.if_possible(task):
        imported.put((*service, "architecture"), task["runtimePlatform"]["cpuArchitecture"].value, task)
    for key in ("cpu", "memory"):
        with imported.if_possible(task[key]):
            imported.put((*service, key), _size(task[key]) or _size(main[key]), task[key] or main[key])
    for container in sidecars.values():  # the task's size holds for them all
        for key in ("cpu", "memory", "memoryReservation"):
            container[key].settle()
    for key in ("cpu", "memoryReservation"):  # shares, and no limits
        main[key].settle()
    if main.peek("memory").known_text() == task["memory"].known_text():
        main["memory"].settle()
    _note_platform(imported, task)
    return environment


def _note_platform(imported: Imported, task: Node) -> None:
    with imported.if_possible(node := task["requiresCompatibilities"]):
        if (platforms := [platform.text() for platform in node]) and "FARGATE" not in platforms:
            text = f"is {' and '.join(platforms)} alone, so the task may not fit Fargate"
            imported.note(node, f"{text}. It is rehearsed and priced as if on Fargate Spot")


def _filled(parameters: Mapping[str, str], raw: Any) -> Any:
    if not isinstance(raw, str):
        return raw
    text = _PLACEHOLDER.sub(lambda found: parameters.get(found[found.lastindex or 0], found[0]), raw)
    if _PLACEHOLDER.fullmatch(text):
        raise UnknownError(f"is the placeholder {text}")
    return text


def _containers(imported: Imported, task: Node) -> tuple[Node, dict[str, Node]]:
    """The worker, and the sidecars that can run here."""
    listed = {node["name"].known_text(): node for node in task["containerDefinitions"]}
    wanted = imported.source.container
    own = {name: node for name, node in listed.items() if name == wanted or not _is_agent(node)}
    if not own:
        raise task["containerDefinitions"].error("holds no container that could be the worker. Add one")
    if wanted and wanted not in own and not imported.is_stack:
        raise task["containerDefinitions"].error(f"has no container named {wanted!r}. {suggest(wanted, own)}")

    def likelihood(name: str) -> tuple[bool, ...]:
        variables = " ".join(
            re.findall(r"(?i)'name': '(\w+)", str([own[name][key].raw for key in ("environment", "secrets")]))
        )
        is_essential = own[name]["essential"].known_text().lower() != "false"
        mentions = (re.search("QUEUE|SQS", variables), re.search("worker|consumer", name, re.IGNORECASE))
        return name == wanted, is_essential, *map(bool, mentions)

    main = max(own, key=likelihood)
    if sum(likelihood(name) == likelihood(main) for name in own) > 1:
        imported.note(own[main], f"({main}) is taken to be the worker. If it is not, set `from.container`")
    for name in [name for name in listed if name not in own]:
        imported.note(listed[name], f"({name}) is left out, since it is a log router or an agent")
        listed[name].settle()
    return own.pop(main), own


def _is_agent(container: Node) -> bool:
    return bool(container["firelensConfiguration"] or _AGENTS.search(str(container["image"].raw)))


def _put_image(imported: Imported, setting: Setting, node: Node, surroundings: Surroundings) -> None:
    try:
        image = node.text()
    except UnresolvedError as error:
        return imported.need((*setting, "image"), node, error.reason)
    if build := surroundings.build_of(image):
        return imported.put((*setting, "build"), build, node)
    if has_variable(image) or _PLACEHOLDER.search(image) or not image:
        return imported.need((*setting, "image"), node, "is known only at deployment")
    return imported.put((*setting, "image"), image, node)


def _variables(imported: Imported, container: Node, surroundings: Surroundings) -> list[Variable]:
    variables = []
    for key in ("environment", "secrets"):
        with imported.if_possible(container[key]):
            for entry in container[key]:
                with imported.if_possible(entry):
                    if key == "environment":
                        variables.append(Variable.read(entry["name"].text(), entry["value"]))
                    else:
                        value = surroundings.secret_value(entry["valueFrom"].known_text())
                        variables.append(
                            Variable(entry["name"].text(), value, entry, "is a secret in AWS", is_private=True)
                        )
    return variables


def _words(environment: Environment, node: Node) -> list[str] | None:
    return environment.command([word.text() for word in node], node)


def _restart_policy(node: Node) -> dict[str, Any] | None:
    settings = node.pick(attempt_period="restartAttemptPeriod", ignored_exit_codes="ignoredExitCodes")
    return settings if node["enabled"].is_true() else None


def _put_lifecycle(imported: Imported, setting: Setting, container: Node, names: Mapping[str, str]) -> None:
    imported.take((*setting, "init"), container["linuxParameters"]["initProcessEnabled"])
    imported.take((*setting, "essential"), container["essential"], lambda node: None if node.is_true() else False)
    waits = {wait["containerName"].text(): wait["condition"].text("START") for wait in container["dependsOn"]}
    kept = {names[other]: condition for other, condition in waits.items() if other in names}
    imported.put((*setting, "depends_on"), kept or None, container["dependsOn"])
    imported.take((*setting, "restart_policy"), container["restartPolicy"], _restart_policy)
    with imported.if_emulated(check := container["healthCheck"], (*setting, "health_check")):
        timing = check.pick(interval="interval", timeout="timeout", retries="retries", start_period="startPeriod")
        imported.put((*setting, "health_timing"), timing or None, check)
        match [word.text() for word in check["command"]]:
            case ["CMD-SHELL", *script]:
                imported.put((*setting, "health_check"), ["/bin/sh", "-c", " ".join(script)], check)
            case ["CMD", *words]:
                imported.put((*setting, "health_check"), words, check)


def _put_mounts(imported: Imported, setting: Setting, container: Node, task: Node) -> None:
    remote = {volume["name"].text() for volume in task["volumes"] if volume["efsVolumeConfiguration"]}
    task["volumes"].settle()  # on Fargate, any other is empty at first
    for mount in container["mountPoints"]:
        with imported.if_possible(mount):
            source, target = mount["sourceVolume"].text(), mount["containerPath"].text()
            volume = {"source": source, "target": target, "read_only": mount["readOnly"].is_true()}
            imported.add((*setting, "volumes"), volume, mount)
            if source in remote:
                imported.note(mount, "is on EFS. Here each task gets an empty volume", (*setting, "volumes"))


def _size(node: Node) -> int | None:
    """CPU units or MiB, from `512`, `0.5 vCPU` or `2GB`."""
    size = re.fullmatch(r"(\d{1,9}(?:\.\d*)?|\.\d+) *(vcpu|gb)?", node.text("0").strip().lower())
    if not size:
        raise node.error(f"is {node.text()!r}. Write it like 512, 0.5 vCPU or 2 GB")
    return round(float(size[1]) * (1024 if size[2] else 1)) or None
