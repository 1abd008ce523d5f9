"""Elements are built, never spelt out, so that no text can become a tag."""

import re
from collections.abc import Mapping
from xml.etree.ElementTree import Element, SubElement

from spotdrill.report.text import printable

_QUOTED = re.compile("`([^`\n]+)`")


def add(parent: Element, selector: str, text: str = "", **attributes: str) -> Element:
    """`selector` is a tag with its classes, such as `p.cause`."""
    tag, *classes = selector.split(".")
    named = {name.replace("_", "-"): value for name, value in attributes.items()}
    element = SubElement(parent, tag, named | ({"class": " ".join(classes)} if classes else {}))
    element.text = printable(text)
    return element


def add_prose(parent: Element, selector: str, text: str, **attributes: str) -> Element:
    """As `add`, for spotdrill's own sentences: what they quote in backticks is set as code."""
    opening, *rest = _QUOTED.split(text)
    element = add(parent, selector, opening, **attributes)
    for quoted, after in zip(rest[::2], rest[1::2], strict=True):
        add(element, "code", quoted).tail = printable(after)
    return element


def add_badge(parent: Element, verdict: str) -> None:
    add(parent, f"span.badge.{verdict}", verdict.upper()).tail = " "


def add_facts(parent: Element, facts: Mapping[str, str]) -> None:
    """A line of named values, such as the seed and the version. Empty ones are left out."""
    line = add(parent, "dl.facts")
    for name, value in facts.items():
        if value:
            pair = add(line, "div")
            add(pair, "dt", name)
            add(pair, "dd", value)
