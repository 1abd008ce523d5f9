"""The JSONPath that States Language and EventBridge share: fields, indexes, slices and wildcards."""

import functools
import re
from typing import Any

_ROOT = re.compile(r"\$(\$|[A-Za-z_]\w*)?")
_STEP = re.compile(r"""\.([^.\[\]\s]+)|\[(?:'([^']*)'|"([^"]*)"|(-?\d+)|(-?\d*):(-?\d*)|\*)\]""")

Step = str | int | slice


class NoSuchPath(LookupError):
    pass


@functools.cache
def parse(path: str) -> tuple[str, tuple[Step, ...]]:
    """Its root, which is `$` for the context, a variable's name or empty, and its steps."""
    root = _ROOT.match(path)
    position, steps = root.end() if root else 0, list[Step]()
    while step := _STEP.match(path, position):
        name, single, double, index, start, end = step.groups()
        if index is not None:
            steps.append(int(index))
        elif (name or single or double or "*") != "*":
            steps.append(name or single or double)
        else:
            steps.append(slice(int(start) if start else None, int(end) if end else None))
        position = step.end()
    if not root or position < len(path):
        raise ValueError(f"is {path!r}, which is not a path that spotdrill reads. Write it like $.detail.items[0]")
    return root[1] or "", tuple(steps)


def select(steps: tuple[Step, ...], value: Any) -> Any:
    """Past a wildcard or a slice the result is a list, which may be empty."""
    found, is_list = [value], False
    for step in steps:
        if isinstance(step, slice):
            lists = (list(it.values()) if isinstance(it, dict) else it for it in found if isinstance(it, dict | list))
            found, is_list = [item for items in lists for item in items[step]], True
        elif isinstance(step, int):
            found = [it[step] for it in found if isinstance(it, list) and -len(it) <= step < len(it)]
        else:
            found = [it[step] for it in found if isinstance(it, dict) and step in it]
    if not (is_list or found):
        raise NoSuchPath
    return found if is_list else found[0]
