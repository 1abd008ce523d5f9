"""Each property of an imported resource is read by an importer, is listed here, or is reported.

A `Node` remembers what was read through it, so a property that no importer knows of cannot pass in silence.
"""

import re
from collections.abc import Iterator
from typing import Any

from spotdrill.load.importers.node import Node, UnresolvedError

# These are matched in lower case and without underscores, so each holds for every kind of file.
_CANNOT_MATTER = re.compile(
    "|".join((
        # Names, labels and bookkeeping
        r"\w*tags|\w*labels?|description|displayname|family|(container|group)?name|(target)?id|region|revision|status"
        r"|registered(at|by)|compatibilities|requiresattributes|platformversion|versionconsistency|profiles|x-.*",
        # Permissions and encryption
        r"\w*role(arn)?|polic(y|ies)|redriveallowpolicy|repositorycredentials|\w*access\w*|ownershipcontrols"
        r"|kms\w*|\w*sseenabled|ssespecification|\w*encryption\w*",
        # Logs, tracing and debugging
        r"log(ging|configuration)\w*|tracing\w*|enableexecutecommand|executecommandconfiguration|tty|stdinopen",
        # Networks
        r"network(?!mode)\w*|port(mapping)?s|expose|vpcconfig|service(registries|connect\w+)",
        # The capacity, billing and backups of what is not a task
        r"billingmode|\w*throughput\w*|(read|write)capacity|tableclass|pointintimerecovery\w*|deletionprotection\w*"
        r"|memorysize|architectures|capacityproviders|tier|datatype",
    ))
)  # fmt: skip
# The values that spotdrill emulates without being told.
_USUAL: dict[str, tuple[Any, ...]] = {
    "schedulingstrategy": ("REPLICA",),
    "strategy": ("ROLLING",),
    "baketimeinminutes": ("0",),
    "type": ("ECS", "STANDARD", "String", "StringList", "SecureString", "bind", "volume"),
    "statemachinetype": ("STANDARD",),
    "operatingsystemfamily": ("LINUX",),
    "maximummessagesize": ("262144", "1048576"),
    "deduplicationscope": ("queue",),
    "servicenamespace": ("ecs",),
    "scalabledimension": ("ecs:service:DesiredCount",),
    "policytype": ("StepScaling", "TargetTrackingScaling"),
    "maximumeventageinseconds": ("86400", "21600"),
    "maximumretryattempts": ("185",),
    "networkmode": ("awsvpc",),
    "mode": ("OFF",),
    "packagetype": ("Zip",),
    "size": ("512",),
    "reservedconcurrentexecutions": ("-1",),
    "projectiontype": ("ALL",),
    "eventbusname": ("default",),
    "qualifier": ("$LATEST",),
    "restart": ("always", "unless-stopped", "on-failure"),
    **dict.fromkeys(("cpu", "signatureversion", "maximumwindowinminutes"), ("0",)),
}
_ON_UNLESS_SAID = re.compile("resetonhealthytask")


def unapplied(node: Node) -> Iterator[Node]:
    """The outermost of its properties that are set, could matter and were not read."""
    try:
        children = node.unread_children()
    except UnresolvedError:  # whoever read it has said so
        return
    for child, was_read in children:
        key = str(child.path[-1]).lower().replace("_", "")
        if was_read:
            yield from () if _CANNOT_MATTER.fullmatch(key) else unapplied(child)
        elif _says_something(key, child):
            yield child


def _says_something(key: str, node: Node) -> bool:
    if _CANNOT_MATTER.fullmatch(key):
        return False
    try:
        if isinstance(value := node.value, dict | list):
            inner = ((str(child.path[-1]).lower().replace("_", ""), child) for child, _ in node.unread_children())
            return any(_says_something(*entry) for entry in inner)
    except UnresolvedError:
        return True
    if value is False or value == "false":
        return bool(_ON_UNLESS_SAID.fullmatch(key))
    return value not in (None, "") and str(value) not in _USUAL.get(key, ())
