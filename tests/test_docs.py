"""The manual's commands, files and links are real."""

import importlib.util
import re
import shlex
import shutil

import click
import pytest

from spotdrill.cli import main
from spotdrill.load.suite import find_scenario
from tests.support import ROOT, Command

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
SHELL = ("sh", "console")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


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
        ("scenarios.md", ".", [0, 0, 0]),
        ("automation.md", ".", [0]),
        ("simulate.md", "workers/drought-fallback", [1]),
    ],
)
def test_commands_run_as_written(spotdrill, page, folder, statuses):
    """Exploring, containers and the standing testbed take longer, and have their commands run by their own tests."""
    shutil.copytree(ROOT / "workers", spotdrill.folder / "workers")
    shell = (body for language, body in BLOCK.findall((ROOT / "docs" / page).read_text()) if language in SHELL)
    lines = [line.removeprefix("$ ") for body in shell for line in body.splitlines()]
    own = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("spotdrill ")]
    run = Command(spotdrill.folder / folder)
    assert [run(*args).status for args in own] == statuses


@pytest.mark.parametrize("page", ["README.md", "docs/testbed.md"])
def test_first_testbed_runs_the_first_scenario(spotdrill, page):
    spotdrill.write("worker.py", (ROOT / "workers/minimal/worker.py").read_text())
    spotdrill.write("spotdrill.yaml", block(page, "yaml").replace("python worker.py", "${python} worker.py"))
    assert spotdrill("run", spotdrill.write("example.yaml", block("docs/scenarios.md", "yaml"))).status == 0
