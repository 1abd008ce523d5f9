"""`${...}` in commands, environments and bodies."""

import os
import re
from collections.abc import Callable, Iterator, Mapping

# Only spotdrill's own names are touched, so `${HOME}` in a shell command and `$${x}` anywhere stay as they are.
_REFERENCE = re.compile(r"\$(\$?)\{(endpoint|python|scratch|account|region|[a-z]+\.[\w.-]+)\}")

CREDENTIALS = re.compile(
    r"AWS_(ACCESS_KEY(_ID)?|SECRET(_ACCESS)?_KEY|SESSION_TOKEN|SECURITY_TOKEN|(DEFAULT_)?PROFILE|CONFIG_FILE"
    r"|SHARED_CREDENTIALS_FILE|ROLE_ARN|WEB_IDENTITY_TOKEN_FILE|CONTAINER_\w+|BEARER_TOKEN\w*)"
)


def references(text: str) -> Iterator[str]:
    return (name for escape, name in _REFERENCE.findall(text) if not escape)


def literal_parts(text: str) -> list[str]:
    """What stands before, between and after its references."""
    return _REFERENCE.sub(lambda found: found[0][1:] if found[1] else "\0", text).split("\0")


def outside_references(text: str, change: Callable[[str], str]) -> str:
    """The text with each of its literal parts changed."""
    pieces, position = [], 0
    for found in _REFERENCE.finditer(text):
        pieces += [change(text[position : found.start()]), found[0]]
        position = found.end()
    return "".join([*pieces, change(text[position:])])


def expand(text: str, values: Mapping[str, str]) -> str:
    """One pass, so that a value which looks like a reference stays text."""

    def replace(reference: re.Match[str]) -> str:
        escape, name = reference.groups()
        if escape:
            return reference.group()[1:]
        return os.environ[name.removeprefix("env.")] if name.startswith("env.") else values[name]

    return _REFERENCE.sub(replace, text)
