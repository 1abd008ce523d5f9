"""The manual's commands, files and links are real."""

import ast
import importlib.util
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import click
import pytest
import yaml

from spotdrill.cli import main
from spotdrill.load.plan import load_testbed, read_testbed
from spotdrill.load.suite import find_scenario
from spotdrill.spec.assumptions import Assumptions
from spotdrill.spec.schema import schema_of
from tests import reference
from tests.ecs.rig import make_testbed
from tests.support import ROOT, Command

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OTHER_PAGES = [ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("workers/*/README.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
SHELL = ("sh", "console")
each_page = pytest.mark.parametrize("page", PAGES + OTHER_PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def commands(page):
    """From shell blocks, and from code spans that are whole commands."""
    text = page.read_text()
    shell = (body for language, body in BLOCK.findall(text) if language in SHELL)
    lines = [line.removeprefix("$ ") for body in shell for line in body.replace("\\\n", " ").splitlines()]
    spans = re.findall(r"`((?:spotdrill|make|python -m tests)[ .][^`]+)`", BLOCK.sub("", text))
    for line in [*lines, *(span for span in spans if not re.search(r"\b[A-Z]+\b|\.\.\.", span))]:
        if re.match(r"(spotdrill|make|python -m) ", line):
            yield shlex.split(line, comments=True)


@each_page
def test_commands_parse_and_name_what_exists(page):
    for program, name, *args in commands(page):
        if program == "make":
            assert re.search(rf"^[\w -]*\b{name}\b[\w -]*:", (ROOT / "Makefile").read_text(), re.MULTILINE), name
        elif program == "python":
            assert importlib.util.find_spec(args[0]), args
        elif not name.startswith("-"):
            command = main.get_command(click.Context(main), name)
            assert command, name
            assert_bundled_files_exist(command.make_context(name, args).params if args and "--help" not in args else {})


def assert_bundled_files_exist(params):
    files = params.get("file") or params.get("files") or ()
    for file in files if isinstance(files, tuple) else [files]:
        if file.parts[0] == "workers":
            assert (ROOT / file).is_file(), file
            for scenario in params.get("scenarios", ()):
                assert (ROOT / find_scenario(scenario, ROOT / file.parent)).is_file(), scenario


@each_page
def test_aws_commands_name_their_endpoint(page):
    lines = page.read_text().replace("\\\n", " ").splitlines()
    assert [line for line in lines if re.match(r"(\$ )?aws ", line) and "--endpoint-url" not in line] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"


def test_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def block(page, language):
    return next(body for it, body in BLOCK.findall((ROOT / page).read_text()) if it == language)


def test_readmes_failure_is_what_its_command_prints(spotdrill):
    def steady(text):
        return re.sub(r"job-\w+|[\d.]+s\b|\s+", " ", text).split()

    command, shown = block("README.md", "console").split("\n", 1)
    args = [ROOT / word if word.startswith("workers/") else word for word in shlex.split(command)[2:]]
    outcome = spotdrill(*args)
    printed = [steady(line) for line in outcome.output.splitlines()]
    assert [line for line in shown.splitlines() if steady(line) not in printed] == []
    assert outcome.status == 1


@pytest.mark.parametrize(
    ("page", "folder", "statuses"),
    [
        ("docs/scenarios.md", ".", [0, 0]),
        ("docs/automation.md", ".", [0]),
        ("docs/simulate.md", ".", [1]),
        ("workers/drought-fallback/README.md", "workers/drought-fallback", [1]),
    ],
)
def test_commands_run_as_written(spotdrill, page, folder, statuses):
    """Exploring, containers and the standing testbed take longer, and have their commands run by their own tests."""
    shutil.copytree(ROOT / "workers", spotdrill.folder / "workers")
    shell = (body for language, body in BLOCK.findall((ROOT / page).read_text()) if language in SHELL)
    lines = [line.removeprefix("$ ") for body in shell for line in body.splitlines()]
    own = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("spotdrill ")]
    run = Command(spotdrill.folder / folder)
    assert [run(*args).status for args in own] == statuses


def test_first_testbed_runs_the_first_scenario(spotdrill):
    spotdrill.write("worker.py", (ROOT / "workers/minimal/worker.py").read_text())
    spotdrill.write("spotdrill.yaml", block("README.md", "yaml").replace("python worker.py", "${python} worker.py"))
    assert spotdrill("run", spotdrill.write("example.yaml", block("docs/scenarios.md", "yaml"))).status == 0


@pytest.mark.parametrize("page", ["ecs.md", "scaling.md"])
def test_the_fleet_examples_make_a_valid_testbed(page):
    data = {}
    for example in re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL):
        data |= yaml.safe_load(example)
    data.pop("steps", None)
    stated = data.pop("service", {}) | data.pop("worker")
    services = data.pop("services", {})
    services["worker"] = {"command": "work"} | services.get("worker", {}) | stated
    assert make_testbed(services=services, **data).services["worker"].model_fields_set >= stated.keys()


@pytest.mark.parametrize("page", ["jobs.md", "stubs.md", "dependencies.md"])
def test_the_first_example_is_a_whole_testbed(spotdrill, page):
    spotdrill.write("messages.jsonl", '{"order": {"id": 1}}')
    spotdrill.write("schema.sql", "")
    file = spotdrill.write("spotdrill.yaml", block(f"docs/{page}", "yaml"))
    assert load_testbed(read_testbed(file)).done


def test_the_walkthrough_leads_from_a_lost_job_to_the_gate(spotdrill):
    env = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    worker, commands_run = spotdrill.folder / "worker.py", []
    for language, body in BLOCK.findall((ROOT / "docs/walkthrough.md").read_text()):
        if language == "console":
            command, *shown = body.splitlines()
            outcome = spotdrill(*shlex.split(command)[2:], env=env)
            assert [line for line in shown if line not in outcome.output] == []
            commands_run.append((command, outcome.status))
        elif language == "diff":
            lines = body.splitlines(keepends=True)
            old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
            worker.write_text(worker.read_text().replace(old, new))
        else:
            spotdrill.write({"python": worker.name, "yaml": "spotdrill.yaml"}[language], body)
    assert [status for _, status in commands_run] == [0, 1, 0]
    gate = yaml.safe_load(block("docs/ci.md", "yaml"))["jobs"]["drill"]["steps"][-1]
    assert commands_run[-1][0] == f"$ spotdrill run {gate['with']['args']}"


def test_the_reference_is_current():
    is_current = reference.PAGE.read_text() == reference.page()
    assert is_current, "Run `python -m tests.reference`"


def test_the_reference_gives_each_assumption_with_its_default():
    section = reference.PAGE.read_text().partition("### assume")[2].partition("\n#")[0]
    rows = re.findall(r"^- `(\w+)` \(`([^`]+)`", section, re.MULTILINE)
    assert [name for name, _ in rows] == list(Assumptions.model_fields)
    assert Assumptions.model_validate(dict(rows)) == Assumptions()


def properties_in(schema):
    if isinstance(schema, dict):
        yield from schema.get("properties", {}).items()
    if isinstance(schema, dict | list):
        for part in schema.values() if isinstance(schema, dict) else schema:
            yield from properties_in(part)


@pytest.mark.parametrize("kind", ["testbed", "scenario"])
def test_every_key_is_described_in_the_schema_and_listed_in_the_reference(kind):
    keys = list(properties_in(schema_of(kind)))
    listed = re.findall(r"^(?: *- )?`([\w-]+)", reference.PAGE.read_text(), re.MULTILINE)
    assert len(keys) > 200
    assert [key for key, described in keys if not described.get("description") or key not in listed] == []


def texts_in(path):
    """Its strings, less its docstrings, with `…` for each part that is filled in."""
    nodes = list(ast.walk(ast.parse(path.read_text())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.JoinedStr):
            yield "".join(part.value if isinstance(part, ast.Constant) else "…" for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
            yield node.value


def test_each_message_under_troubleshooting_is_one_that_spotdrill_prints():
    source = "\n".join(text for path in (ROOT / "harness").rglob("*.py") for text in texts_in(path))
    quoted = re.findall(r'"([^"]+)"', (ROOT / "docs/troubleshooting.md").read_text())
    assert len(quoted) > 30
    assert [message for message in quoted if message not in source] == []
