"""spotdrill goes into teams' own environments, so it must ask for little there."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions, requires
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent
DECLARED = [
    Requirement(line) for line in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
]
# What a team's boto3 or aioboto3 brings with it.
THEIRS = {"boto3", "botocore", "s3transfer", "jmespath", "python-dateutil", "urllib3", "aiohttp", "wrapt"}


def imported_names():
    for file in (ROOT / "harness").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


FOREIGN = {name for name in imported_names() if name.split(".")[0] not in {*sys.stdlib_module_names, "spotdrill"}}


def test_all_that_is_imported_is_declared():
    declared, owners = {canonicalize_name(need.name) for need in DECLARED}, packages_distributions()
    declared.add("pytest")  # only pytest loads the plugin
    modules = {name.split(".")[0] for name in FOREIGN}
    assert {module for module in modules if declared.isdisjoint(map(canonicalize_name, owners[module]))} == set()


def test_no_private_name_is_imported():
    assert [name for name in FOREIGN if "._" in name] == []


def test_nothing_holds_back_a_teams_sdk():
    """The SDK's own packages may bound each other, and a cap on urllib3's next major version is one that they share."""
    needs, seen, caps = [("spotdrill", need) for need in DECLARED], set(), []
    for owner, need in needs:
        name = canonicalize_name(need.name)
        if name in THEIRS:
            bounds = {str(bound) for bound in need.specifier if bound.operator in ("<", "<=", "==", "~=")}
            caps += [f"{owner}: {need}"] if bounds - ({"<3", "<3.0"} if name == "urllib3" else set()) else []
        elif (name, *need.extras) not in seen:
            seen.add((name, *need.extras))
            for inner in map(Requirement, requires(name) or ()):
                if not inner.marker or any(inner.marker.evaluate({"extra": extra}) for extra in ("", *need.extras)):
                    needs.append((name, inner))
    assert caps == []
