"""JSON Schemas for editors. They catch misspelt keys and wrong types; spotdrill itself checks the rest."""

from contextlib import suppress
from typing import Any, Literal

from pydantic import ConfigDict, Field
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from spotdrill.spec.descriptions import descriptions
from spotdrill.spec.done import Writes
from spotdrill.spec.faults import Action
from spotdrill.spec.queue import Queue
from spotdrill.spec.scenario import Scenario
from spotdrill.spec.service import Service
from spotdrill.spec.source import Source
from spotdrill.spec.testbed import Testbed

# A value of each type that a short form can have.
_BARE_VALUES = {"string": "a:/b", "integer": 1, "number": 0.5, "boolean": True, "array": ["a"]}


class _ShortForms(Testbed):
    worker: Service | None = None
    """Short for the service named `worker`."""
    service: Service | None = None
    """The same, so that its scheduling can stand apart."""
    queue: Queue | None = None
    """Short for one entry of `queues`."""


class TestbedFile(_ShortForms):
    model_config = ConfigDict(title="spotdrill testbed")

    source: Source | None = Field(None, alias="from")
    """Your own infrastructure file, which is read at each run. Other keys override it."""


class ScenarioFile(Scenario, _ShortForms):
    model_config = ConfigDict(title="spotdrill scenario")


class _AsWritten(GenerateJsonSchema):
    """Describes the files, which may be partial and use short forms, rather than the models that they become."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def field_is_required(self, field: Any, total: bool) -> bool:
        return False  # `from`, or the testbed under a scenario, may supply it

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        is_section = "default_factory" in schema or schema.get("default") == ()
        described = super().default_schema(schema)
        return _or(described, {"type": "null"}) if is_section else described

    def dict_schema(self, schema: Any) -> JsonSchemaValue:
        described = super().dict_schema(schema)
        if isinstance(entry := described.get("additionalProperties"), dict):
            described["additionalProperties"] = _or(entry, {"type": "null"})  # removes an imported entry
        return described

    def function_before_schema(self, schema: Any) -> JsonSchemaValue:
        described = super().function_before_schema(schema)
        if "enum" in described:  # a choice such as 500 is a number to YAML
            return {"enum": [*described["enum"], *(int(it) for it in described["enum"] if str(it).isdigit())]}
        is_of_model = schema["schema"]["type"] == "model-fields"
        return described if is_of_model else _or(described, *_short_forms(schema["function"]["function"]))

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        described, model = super().model_schema(schema), schema["cls"]
        for key, description in descriptions(model).items():
            described["properties"][key] = described["properties"][key] | {"description": description}
        if model is Writes:
            return _or(described, {"const": "http"})
        if model is Action:
            return _or(described, {"enum": list(described["properties"])})
        expanders = (
            it.func for it in model.__pydantic_decorators__.model_validators.values() if it.info.mode == "before"
        )
        return _or(described, *(form for expand in expanders for form in _short_forms(expand)))


def _short_forms(expand: Any) -> list[JsonSchemaValue]:
    """The types that a validator turns into a mapping."""
    kinds = []
    for kind, value in _BARE_VALUES.items():
        is_expanded = kind == "string"  # a refusal is about the text, and not about its type
        with suppress(ValueError):
            is_expanded = isinstance(expand(value), dict)
        kinds += [kind] * is_expanded
    return [{"type": kinds}] if kinds else []


def _or(described: JsonSchemaValue, *others: JsonSchemaValue) -> JsonSchemaValue:
    """As one list of types where that is enough, since editors explain a failed `anyOf` badly."""
    if "type" in described and not described.keys() & {"enum", "const"} and all(it.keys() == {"type"} for it in others):
        listed = (it["type"] if isinstance(it["type"], list) else [it["type"]] for it in (described, *others))
        kinds = list(dict.fromkeys(kind for it in listed for kind in it))
        return described | {"type": kinds} if others else described
    return {"anyOf": [described, *others]} if others else described


def schema_of(kind: Literal["testbed", "scenario"]) -> dict[str, Any]:
    model = TestbedFile if kind == "testbed" else ScenarioFile
    return {"$schema": _AsWritten.schema_dialect, **model.model_json_schema(schema_generator=_AsWritten)}
