import json

import pytest
import yaml
from jsonschema import Draft202012Validator

from spotdrill.load.document import read_document
from spotdrill.spec.schema import schema_of
from tests.support import ROOT, WORKERS

KINDS = ("testbed", "scenario")


@pytest.fixture(scope="module")
def validators():
    return {kind: Draft202012Validator(schema_of(kind)) for kind in KINDS}


@pytest.mark.parametrize("kind", KINDS)
def test_the_published_schema_is_current(spotdrill, kind):
    printed = json.loads(spotdrill("schema", kind).output)
    Draft202012Validator.check_schema(printed)
    is_current = json.loads((ROOT / f"schemas/{kind}.json").read_text()) == printed
    assert is_current, f"Run `spotdrill schema {kind} > schemas/{kind}.json`"


def test_every_bundled_file_is_valid(validators):
    paths = [
        path for path in (*ROOT.glob("chaos/*.yaml"), *WORKERS.rglob("*.yaml")) if "node_modules" not in path.parts
    ]
    assert len(paths) > 50
    for path in paths:
        kind = "scenario" if path.parent.name in ("chaos", "scenarios") else "testbed"
        data = read_document(path).data
        assert [error.message for error in validators[kind].iter_errors(data)] == [], path


@pytest.mark.parametrize(
    ("kind", "text", "is_valid"),
    [
        ("testbed", "{from: a.json, worker: {image: null, env: {A: 1, B: null}}, services: {b: null}}", True),
        ("testbed", "{worker: {build: ., volumes: ['a:/b'], depends_on: [a]}, service: {circuit_breaker: true}}", True),
        ("testbed", "{jobs: {body: {a: 1}, envelope: sns, attributes: {a: 1}}, done: {writes: http}}", True),
        ("testbed", "{worker: {stop_timout: 3}}", False),
        ("testbed", "{worker: python worker.py}", False),
        ("testbed", "{jobs: {count: many}}", False),
        ("testbed", "{steps: []}", False),
        (
            "scenario",
            "{steps: [{at: polling, do: kill}, {do: {kill: all}}, {do: {scale: 2}}], queue: {fifo: true}}",
            True,
        ),
        ("scenario", "{steps: [{at: poling, do: kill}]}", False),
        ("scenario", "{steps: [{do: kil}]}", False),
    ],
)
def test_it_takes_short_forms_and_marks_mistakes(validators, kind, text, is_valid):
    assert validators[kind].is_valid(yaml.safe_load(text)) == is_valid
