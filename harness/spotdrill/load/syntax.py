"""Why a file does not parse, in terms of what people do to files."""

import json
import re

import yaml

_SLIPS = {
    r"^ *\t": "is indented with a tab, which YAML forbids. Use spaces",
    r"^[\s-]*\xa0|:\xa0": "has a no-break space, as text copied from a web page does. Type a plain space",
    r"^\s*```": "is a Markdown fence. Remove it",
    r"^(<{7}|={7}|>{7})": "is a marker of a merge conflict. Resolve it",
    r"^\s*(//|/\*)": "is a comment in a form that neither JSON nor YAML has. Remove it",
}


def line_of(error: yaml.MarkedYAMLError) -> int:
    mark = error.problem_mark or error.context_mark
    return mark.line + 1 if mark else 1


def explain(error: yaml.MarkedYAMLError | json.JSONDecodeError, text: str) -> str:
    """The line's number, the cause and the remedy."""
    if isinstance(error, json.JSONDecodeError):
        line, slips = error.lineno, list(_SLIPS.items())[1:]
        cause = f"is not valid JSON: {error.msg}. Mend that line, or the end of the one before"
    else:
        line, slips = line_of(error), list(_SLIPS.items())
        begun = f" {error.context} on line {error.context_mark.line + 1}" if error.context_mark else ""
        remedy = "Check the indentation, and quote text that holds `: `, `#`, braces or `${...}`"
        cause = f"is not valid YAML: {error.problem}{begun}. {remedy}"
    # A parser often notices a line late.
    nearby = list(enumerate(text.split("\n", line)[:line], 1))[-2:]
    found = (f"{number}: {slip}." for number, it in nearby for pattern, slip in slips if re.search(pattern, it))
    return next(found, f"{line}: {cause}.")
