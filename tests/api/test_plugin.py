"""The plugin, in a pytest of its own."""

import os
import re
import subprocess
import sys

from tests.api.beds import bed
from tests.support import ROOT


def run_pytest(folder, *args):
    command = [sys.executable, "-m", "pytest", "--strict-markers", "-W", "error", "-rA", *args]
    clean = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    finished = subprocess.run(command, cwd=folder, env=clean | {"COLUMNS": "200"}, capture_output=True, text=True)
    print(finished.stdout, finished.stderr)
    return finished.stdout


def outcomes(output):
    return {name: word for word, name in re.findall(r"^(PASSED|FAILED|ERROR) \S+::(\w+)", output, re.MULTILINE)}


def test_a_run_that_does_not_use_it_loads_only_the_plugin(spotdrill):
    spotdrill.write(
        "test_other.py",
        "import sys\n"
        "def test_light():\n"
        "    assert {it for it in sys.modules if 'spotdrill' in it} == {'spotdrill', 'spotdrill.pytest_plugin'}\n",
    )
    assert outcomes(run_pytest(spotdrill.folder)) == {"test_light": "PASSED"}


def test_failures_show_the_timeline_under_xdist(spotdrill):
    spotdrill.write("pytest.ini", "[pytest]\nspotdrill_file = beds/good.yaml\n")
    spotdrill.write("beds/good.yaml", bed())
    spotdrill.write("beds/bad.yaml", bed("deletes-first"))
    spotdrill.write(
        "tests/test_worker.py",
        f"""
import pytest

def test_good(spotdrill):
    assert spotdrill.run("kill-deleted").seed == 5

@pytest.mark.spotdrill("beds/bad.yaml")
def test_bad(spotdrill):
    spotdrill.run("kill-deleted")

@pytest.mark.spotdrill({bed()!r})
def test_own_assertion(spotdrill):
    with spotdrill.start() as live:
        live.send(1)
        live.wait_for("received")
        live.interrupt()
        assert live.done
""",
    )

    output = run_pytest(spotdrill.folder / "tests", "-n", "2", "--spotdrill-out=kept", "--spotdrill-seed=5")

    assert outcomes(output) == {"test_good": "PASSED", "test_bad": "FAILED", "test_own_assertion": "FAILED"}
    failures = dict(re.findall(r"(?s)_ (test_\w+) _+\n(.*?)(?=\n___|\n===)", output))
    assert re.search(r"(?s)FAIL lost.*s  worker-1 deletes job-.*s  worker-1 dies of SIGKILL", failures["test_bad"])
    assert re.search(r"(?s)- spotdrill -.*s  SQS hides job-.*s  worker-1 gets SIGTERM", failures["test_own_assertion"])
    assert "api/testbed.py" not in output
    assert len(list(spotdrill.folder.glob("tests/kept/test_*/run-1/report.html"))) == 3


def test_the_examples_in_the_docs_pass(spotdrill):
    examples = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/python.md").read_text())
    spotdrill.write("spotdrill.yaml", bed())
    spotdrill.write("legacy/spotdrill.yaml", bed("deletes-first"))
    spotdrill.write("test_docs.py", "\n\n".join(it for it in examples if "def test_" in it))

    found = outcomes(run_pytest(spotdrill.folder))

    assert list(found.values()) == ["PASSED"] * "".join(examples).count("def test_")
