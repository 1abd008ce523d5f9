"""Elements are built, never spelt out, so that no text can become a tag."""

from xml.etree.ElementTree import Element, SubElement

from spotdrill.report.text import printable


def add(parent: Element, selector: str, text: str = "", **attributes: str) -> Element:
    """`selector` is a tag with its classes, such as `p.cause`."""
    tag, *classes = selector.split(".")
    named = {name.replace("_", "-"): value for name, value in attributes.items()}
    element = SubElement(parent, tag, named | ({"class": " ".join(classes)} if classes else {}))
    element.text = printable(text)
    return element
