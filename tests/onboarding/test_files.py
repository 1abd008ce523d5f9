"""Files as people save them, their mistakes, and the limits."""

import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from spotdrill.load.document import parse_document
from spotdrill.load.plan import make_plan, read_testbed
from tests.onboarding.loading import Project

CLEAN = """\
worker:
  command: python worker.py
  env: {CITY: Zürich, RETRIES: "3", DEBUG: "true"}
  stop_timeout: 90s
jobs:
  body: |
    first
    ${job.id}
"""
AS_SAVED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "bare-seconds": CLEAN.replace("90s", "90"),
    "minutes": CLEAN.replace("90s", "1m30s"),
    "bare-values": CLEAN.replace('"3"', "3").replace('"true"', "true"),
    "markers": f"---\n{CLEAN}...\n",
    "empty-sections": CLEAN.replace("  stop", "  secrets:\n  volumes:\n  stop") + "resources:\nallow:\nqueue:\n",
    "json-with-tabs": json.dumps(yaml.safe_load(CLEAN), indent="\t"),
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(project, form):
    testbed = project.load(AS_SAVED[form])
    assert testbed == project.load(CLEAN)
    assert testbed.services["worker"].stop_timeout == 90
    assert testbed.services["worker"].env == {"CITY": "Zürich", "RETRIES": "3", "DEBUG": "true"}


@pytest.mark.parametrize("typed", ["007", "1.10", "no", "True", "1e3", "0x1F", "12:30", "2027-01-04", "1_000"])
def test_a_variable_reaches_the_worker_as_typed(project, typed):
    assert project.load(f"worker:\n  command: w\n  env:\n    A: {typed}").services["worker"].env == {"A": typed}


json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**17), 10**17) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text().filter("<<".__ne__), inner, max_size=3),
)


@given(json_values, st.booleans(), st.sampled_from([None, 2, "\t"]))
def test_any_json_reads_as_json_does(value, escaped, indent):
    text = json.dumps({"a": value, "emoji": "😀"}, ensure_ascii=escaped, indent=indent)
    assert parse_document(text, "a.json").data == json.loads(text)


def test_spaces_and_accents_in_paths(tmp_path):
    project = Project(tmp_path / "mes équipes")
    project.write("dépôt 1/Dockerfile", 'FROM x\nCMD ["w"]')
    project.write("exemples d'été.jsonl", '{"id": "${job.id}"}')
    testbed = project.load({"from": "dépôt 1/Dockerfile", "jobs": {"samples": "exemples d'été.jsonl"}})
    assert testbed.path(testbed.services["worker"].build.context) == project.folder / "dépôt 1"


def test_an_empty_section_in_a_scenario_leaves_the_testbeds_alone(project):
    testbed = read_testbed(project.write("spotdrill.yaml", CLEAN))
    plan = make_plan("s", testbed, parse_document("steps:\njobs:\nworker:\n  env:\n", "s.yaml"))
    assert plan.testbed == project.load(CLEAN)


WORKER = "worker: {command: w}\n"
MISTAKES = [
    ("wroker: {command: w}", ":1: wroker is not a setting. Use `worker`"),
    ("form: Dockerfile", ":1: form is not a setting. Use `from`"),
    ("worker:\n  command: w\n  stopTimeout: 9", ":3: worker.stopTimeout is not a setting. Use `stop_timeout`"),
    (WORKER + "jobs: {envelope: {snss: a}}", "jobs.envelope.snss is not a setting. Use `sns`"),
    (WORKER + "jobs: {queues: [jobs, job]}", ":2: jobs.queues[1] is 'job', which is not a queue here. Use `jobs`"),
    ("worker: {init: true}\nservice: {desired_count: 2}", ":1: worker needs command, image or build"),
    ("service: {init: true}\nworker: {command: w, init: false}", ":2: worker.init is also set under `service`"),
    ("from: {fil: a}", ":1: from.fil is not a setting. Use `file`"),
    ("from: gone.json", ":1: from names gone.json, which is not a file"),
    (WORKER + "queue: {}\nworker: {command: x}", ":3: repeats the key `worker` from line 1"),
    ('{"worker": {"command": "w",\n"command": "x"}}', ":2: repeats the key `command` from line 1"),
    (b"worker:\n  command: caf\xe9", ":2: is not UTF-8 text"),
    ("worker:\n  command: a\x1bb", ":2: holds the control character 0x1b"),
    ("worker:\n\tcommand: w", ":2: is indented with a tab"),
    ("queue:\xa0{}\nworker: {command: w}", ":1: has a no-break space"),
    ("worker: {command: python\xa0w.py}", ":1: worker.command has a no-break space"),
    ("```yaml\n" + WORKER, ":1: is a Markdown fence"),
    ("worker: {command: [", "is not valid YAML"),
    ("", ":1: holds no settings"),
]
ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 50))
DEEP_ALIASES = "a0: &a0 x\n" + "".join(f"a{n}: &a{n} [[[[*a{n - 1}]]]]\n" for n in range(1, 500))
PAST_LIMITS = [
    ("#" * (5 * 2**20 + 1), "larger than the limit of 5 MiB"),
    ("a: " + "[" * 100_000, "deeper than the limit of 64 levels"),
    ('{"a": ' + "[" * 100_000 + "]" * 100_000 + "}", "deeper than the limit of 64 levels"),
    (DEEP_ALIASES, "deeper than the limit of 64 levels"),
    (ALIAS_BOMB, "limit of 200,000 values"),
    (f"a: &a {'x' * 2**20}\nb: [{'*a, ' * 20}]", "limit of 10 MiB of text"),
    (WORKER + "jobs: {count: 1000001}", "less than or equal to 1000000"),
    (WORKER + "jobs: {count: 1000, items: 1001}", "limit of 1,000,000"),
    (WORKER + "service: {desired_count: 5001}", "less than or equal to 5000"),
    ("services: {a: &a {command: w, desired_count: 3000}, b: *a}", "limit of 5,000 tasks"),
]


@pytest.mark.parametrize(("text", "said"), MISTAKES + PAST_LIMITS, ids=lambda it: ascii(it[:30]))
def test_a_refusal_names_the_file_and_the_cause(project, text, said):
    refusal = project.refusal(text)
    assert refusal.startswith("spotdrill.yaml:")
    assert said in refusal
