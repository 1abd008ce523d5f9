"""Writes docs/reference.md from the models: `python -m tests.reference`."""

import inspect
from typing import Literal, get_args, get_origin

from pydantic import BaseModel

from spotdrill.spec import schema
from spotdrill.spec.descriptions import descriptions
from spotdrill.spec.scenario import Scenario
from spotdrill.spec.values import as_text, format_duration, parse_duration
from tests.support import ROOT

PAGE = ROOT / "docs" / "reference.md"
MOST_CHOICES = 7  # the kinds of finding and the points have tables of their own
INTRODUCTION = """# Every key

`python -m tests.reference` writes this page from the models. Brackets hold the default, then any other choices.
A duration is `90`, `90s` or `1m30s`. `NAME` is a name of yours, and `[]` marks a list. A key that "may stand alone"
can replace its mapping, as in `build: .`. The main service is the one that takes the jobs.
"""


def parts_of(annotation):
    yield annotation
    for argument in get_args(annotation):
        yield from parts_of(argument)


def section_of(field):
    """The model that holds a key's own keys, if it has any."""
    models = (part for part in parts_of(field.annotation) if inspect.isclass(part) and issubclass(part, BaseModel))
    return next(models, None)


def written(value):
    if isinstance(value, tuple):
        return f"[{', '.join(map(written, value))}]"
    return value.name if isinstance(value, BaseModel) else as_text(value)


def default_of(field):
    if field.is_required() or field.default_factory or field.default in (None, (), ""):
        return None
    is_duration = any(getattr(mark, "func", None) is parse_duration for mark in field.metadata)
    return format_duration(field.default) if is_duration else written(field.default)


def choices_of(field):
    literals = (part for part in parts_of(field.annotation) if get_origin(part) is Literal)
    choices = dict.fromkeys(written(choice) for literal in literals for choice in get_args(literal))
    return choices if len(choices) <= MOST_CHOICES and int not in parts_of(field.annotation) else {}


def values_of(field, meaning):
    default = default_of(field)
    others = ", ".join(f"`{choice}`" for choice in choices_of(field) if choice != default)
    is_required = field.is_required() and "By default" not in meaning  # the loader fills in a queue's name
    parts = [
        "required" * is_required,
        default and f"`{default}`",
        others and f"{'or' if default else 'takes'} {others}",
    ]
    return f" ({'; '.join(filter(None, parts))})" if any(parts) else ""


def label_of(name, field):
    shape = {dict: ".NAME", tuple: "[]"}.get(get_origin(field.annotation), "") if section_of(field) else ""
    return (field.alias or name) + shape


class Reference:
    """Each field is described once. Later uses point back to it."""

    def __init__(self):
        self.places = {}

    def keys(self, model, path, names=None, depth=0):
        for name in model.model_fields if names is None else names:
            field = model.model_fields[name]
            label = label_of(name, field)
            self.places[origin_of(model, name)] = path
            meaning = descriptions(model)[field.alias or name]
            line = f"{'  ' * depth}- `{label}`{values_of(field, meaning)}: {meaning}"
            if section := section_of(field):
                own, pointer = self.divide(section)
                yield line + pointer
                yield from self.keys(section, f"{path}.{label}".lstrip("."), own, depth + 1)
            else:
                yield line

    def divide(self, model):
        """Its keys that are still to be described, and a sentence on the others."""
        own = [name for name in model.model_fields if origin_of(model, name) not in self.places]
        known = [name for name in model.model_fields if name not in own]
        if not known:
            return own, ""
        place = self.places[origin_of(model, known[0])]
        if len(known) == list(self.places.values()).count(place):
            return own, f" Keys as in `{place}`."
        return own, f" Keys `{known[0]}` to `{known[-1]}` as in `{place}`."

    def section(self, model, name):
        field = model.model_fields[name]
        label, (own, pointer) = label_of(name, field), self.divide(section_of(field))
        yield from ("", f"### {field.alias or name}", "")
        yield from (f"`{label}`: {descriptions(model)[field.alias or name]}{pointer}", "")
        yield from self.keys(section_of(field), label, own)

    def file(self, title, remark, model, short_forms=()):
        sections = [name for name, field in model.model_fields.items() if section_of(field) and name not in short_forms]
        yield from (f"## {title}", "", remark, "")
        for name in short_forms:
            yield f"- `{name}`: {descriptions(model)[name]}"
        yield from self.keys(model, "", [name for name in model.model_fields if name not in (*sections, *short_forms)])
        for name in sections:
            yield from self.section(model, name)
        yield ""


def origin_of(model, name):
    return next(base for base in model.__mro__ if name in inspect.get_annotations(base)), name


def page():
    reference = Reference()
    overview = "[The testbed file](testbed.md) shows how they fit together."
    testbed = reference.file("Testbed", overview, schema.TestbedFile, ("worker", "service", "queue"))
    overrides = "A [scenario](scenarios.md) may also override any key of the testbed but `from`."
    return "\n".join([INTRODUCTION, *testbed, *reference.file("Scenario", overrides, Scenario)])


if __name__ == "__main__":
    PAGE.write_text(page())
