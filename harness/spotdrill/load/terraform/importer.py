"""Imports a root module's folder, or the JSON of a plan or a state, by way of the template that it amounts to."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from spotdrill.errors import SpecError, suggest
from spotdrill.load.document import Document
from spotdrill.load.importers.imported import Gap, Imported, variable
from spotdrill.load.importers.node import GIVE_IT, UnknownError
from spotdrill.load.importers.stack import Stack
from spotdrill.load.importers.template import import_stack
from spotdrill.load.references import texts
from spotdrill.load.terraform.instance import Instance
from spotdrill.load.terraform.shown import Shown
from spotdrill.load.terraform.translation import PARTS, Translation, is_translated
from spotdrill.load.terraform.values import why_unknown
from spotdrill.load.text_files import local_path, read_text
from spotdrill.spec.given import Given

# If it is not known whether one of these exists, no verdict is sure.
_DECISIVE = re.compile(r"aws_(sqs_queue(_redrive_policy)?|appautoscaling_\w+|ecs_(service|cluster_capacity_providers))")
_CANNOT_MATTER = re.compile(
    r"data\..*|(random|null|time|tls|local|terraform)_.*|aws_(iam|kms|ecr|acm|route|vpc|subnet|security_group|default"
    r"|nat_gateway|internet_gateway|eip|network_acl|flow_log|service_discovery|cloudwatch_(log_group|log_stream|dashboard)"
    r"|lambda_permission|\w+(?<!scaling)_policy|s3_bucket_(?!notification|object)).*"
)
_NOT_HERE = "Run `terraform init`, or name the output of `terraform show -json`"


def import_folder(imported: Imported) -> None:
    # The parser takes a tenth of a second to load, and a plan or a state needs none.
    from spotdrill.load.terraform.expressions import Evaluation, Scope
    from spotdrill.load.terraform.module import Module, Reading
    from spotdrill.load.terraform.syntax import MAX_NESTING
    from spotdrill.load.terraform.variables import inputs_of, unread_files

    root, source = imported.base, imported.source
    reading = Reading(Evaluation(root), _workspace(root) | source.parameters)
    with _room_to_recurse(20 * MAX_NESTING):
        blocks = reading.read_folder(root)
        declared = {address[1]: block for address, block in blocks.items() if address[0] == "variable"}
        for name in (name for name in source.parameters if "." not in name and name not in declared):
            raise SpecError(f"{root}: has no variable named {name!r}. {suggest(name, declared)}.")
        var_files = [local_path(imported.folder, name) for name in source.var_files or ()]
        inputs = inputs_of(root, blocks, var_files, source.parameters)
        module = Module(reading, root, "", (), inputs, Scope(reading.evaluation, {}))
        if source.var_files is None and (unread := [*unread_files(root, declared)]):
            names = ", ".join(os.path.relpath(path, imported.folder) for path in unread)
            remedy = "Name production's with `from.var_files` or `init --var-file`; for none, give `[]` or ''"
            raise SpecError(
                f"{root}: has files of variables that Terraform reads only when told to: {names}. {remedy}."
            )
        provider = blocks.get(("provider", "aws", ""))
        region = _region(imported, stated := module.scope.field(provider, "region") if provider else None)
        if provider and not region and (reason := why_unknown(stated)):
            imported.gaps.append(Gap(f"{provider.place}: region {reason}, so prices are us-east-1's. Set `region`."))
        reading.region = region or variable("region")
        instances = list(module.instances(is_translated))
        for name, block in declared.items():
            is_sensitive = module.scope.field(block, "sensitive") is True
            if name in inputs or is_sensitive:
                imported.given += _given(name, module.variables[name], is_sensitive)
    _import(imported, instances, region)


def import_shown(imported: Imported, document: Document) -> None:
    shown = Shown(document)
    for name, (value, is_sensitive) in shown.variables.items():
        imported.given += _given(name, value, is_sensitive)
    _import(imported, shown.instances, _region(imported, shown.region))


def _import(imported: Imported, instances: list[Instance], region: str | None) -> None:
    region = region or "us-east-1"
    translation = Translation([instance for instance in instances if not instance.doubt], imported.file, imported.base)
    has_service = any(
        instance.type in ("aws_ecs_service", "aws_ecs_task_definition") for instance in instances if not instance.doubt
    )
    gaps = list(_gaps(imported, instances, translation.orphans))
    if not has_service:
        lack = f"{imported.file}: holds no ECS service that can be read. Name the root module that does."
        raise SpecError("\n".join([lack, *(gap.text for gap in gaps)]))
    imported.gaps += gaps

    def resolve(raw: Any) -> Any:
        if reason := why_unknown(raw):
            raise UnknownError(reason)
        return raw.replace(variable("region"), region) if isinstance(raw, str) else raw

    import_stack(Stack(imported, translation.document, region, resolve))


def _gaps(imported: Imported, instances: list[Instance], orphans: list[Instance]) -> Iterator[Gap]:
    others = set()
    for instance in instances:
        subject = f"{instance.place}: {instance.address}"
        if instance.type == "module":
            yield Gap(f"{subject} is left out, since its source is not on this machine. {_NOT_HERE}.")
        elif not is_translated(instance.type):
            others |= set() if _CANNOT_MATTER.fullmatch(instance.type) else {instance.type}
        elif instance.doubt and not instance.type.startswith(("aws_iam_", "aws_subnet", "data.")):
            blocks = bool(_DECISIVE.fullmatch(instance.type)) and not (
                instance.type == "aws_ecs_service" and imported.source.services
            )
            yield Gap(f"{subject} is left out: whether it exists {instance.doubt}. {GIVE_IT}.", blocks=blocks)
    for part in (part for part in orphans if not part.type.startswith(("aws_iam_", "aws_secrets"))):
        key = PARTS[part.type][0]
        reason = why_unknown(part.values.get(key))
        problem = f"{reason}. {GIVE_IT}" if reason else "names nothing in this module"
        blocks = bool(reason and _DECISIVE.fullmatch(part.type))
        yield Gap(f"{part.place}: {part.address} is left out: `{key}` {problem}.", blocks=blocks)
    if others:
        yield Gap(f"{imported.file}: resources of these types are left out: {', '.join(sorted(others))}.")


def _region(imported: Imported, stated: Any) -> str | None:
    return imported.region or (stated if isinstance(stated, str) and re.fullmatch(r"[a-z-]+-\d", stated) else None)


def _given(name: str, value: Any, is_sensitive: bool) -> Iterator[Given]:
    return (Given(str(path[-1]), text, is_sensitive) for path, text in texts(value, (name,)) if text)


def _workspace(root: Path) -> dict[str, str]:
    selected = root / ".terraform/environment"
    name = os.environ.get("TF_WORKSPACE") or (read_text(selected).strip() if selected.is_file() else "")
    return {"terraform.workspace": name} if name else {}


@contextmanager
def _room_to_recurse(frames: int) -> Iterator[None]:
    """So that the stated limit on nesting is met before Python's."""
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(usual + frames)
    try:
        yield
    finally:
        sys.setrecursionlimit(usual)
