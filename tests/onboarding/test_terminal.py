"""Completion, the version, and colour."""

import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.support import SPOTDRILL, WORKERS


def test_the_version_is_the_packages(spotdrill):
    assert spotdrill("--version").output.split()[-1] == version("spotdrill")


@pytest.mark.parametrize(
    ("typed", "offered"), [("doc", "doctor"), ("run --qu", "--quick"), ("run kill-w", "kill-working")]
)
def test_bash_completes(tmp_path, typed, offered):
    script = f"""
        eval "$(_SPOTDRILL_COMPLETE=bash_source spotdrill)"
        COMP_WORDS=(spotdrill {typed}); COMP_CWORD={len(typed.split())}
        _spotdrill_completion spotdrill; echo "${{COMPREPLY[@]}}"
    """
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    assert subprocess.check_output(["bash", "-c", script], env=env, cwd=tmp_path, text=True).strip() == offered


def at_a_terminal(words, **variables):
    ours, theirs = os.openpty()
    env = {name: value for name, value in os.environ.items() if name != "NO_COLOR"} | {"TERM": "xterm", **variables}
    with subprocess.Popen([*SPOTDRILL, *words], stdout=theirs, stderr=theirs, env=env), open(ours, "rb") as terminal:
        os.close(theirs)
        shown = b""
        try:
            while more := terminal.read1():
                shown += more
        except OSError:  # how Linux says that the other end has closed
            pass
    return shown.decode()


def test_colour_only_at_a_terminal_that_wants_it(spotdrill):
    words = ["run", "clean", "-f", str(WORKERS / "minimal/spotdrill.yaml"), "--out", str(spotdrill.out)]
    green = "\x1b[32m"
    assert green in at_a_terminal(words)
    plain = at_a_terminal(words, NO_COLOR="1")
    assert "PASS" in plain
    assert green not in plain
    assert "\x1b" not in spotdrill(*words).output
