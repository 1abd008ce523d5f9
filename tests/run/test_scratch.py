"""Temporary folders: the next run clears those of a dead run, and nothing else."""

import shutil
import subprocess
import sys
import tempfile

import pytest

from spotdrill.scratch import remove_dead_scratch, scratch_folder
from tests.run.workers import write_testbed
from tests.support import read_events, wait_until

DIES = """
import os, sys
from spotdrill.scratch import scratch_folder
with scratch_folder() as folder:
    (folder / "cache").mkdir()
    (folder / "cache" / "link").symlink_to(sys.argv[1])
    (folder / "cache").chmod(0o500)
    os._exit(0)
"""


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def test_only_a_dead_runs_folder_is_removed(temporary):
    (users := temporary / "spotdrill-out").mkdir(mode=0o755)
    (users / "lock").write_text("mine")
    with scratch_folder() as alive:
        subprocess.run([sys.executable, "-c", DIES, users], check=True)
        [dead] = set(temporary.iterdir()) - {users, alive.parent}
        copy = shutil.copytree(dead, temporary / "spotdrill-copy", symlinks=True)
        remove_dead_scratch()
        assert set(temporary.iterdir()) == {users, alive.parent, copy}
    assert set(temporary.iterdir()) == {users, copy}
    assert ((users / "lock").read_text(), users.stat().st_mode & 0o777) == ("mine", 0o755)


def test_next_run_clears_all_that_a_killed_run_left(spotdrill, temporary):
    write_testbed(spotdrill)
    killed = spotdrill.start("run", "kill-received", "--real-time")
    wait_until(lambda: read_events(spotdrill.out / "kill-received/history.jsonl", "task-ended"))
    killed.kill()
    spotdrill.finish(killed)
    assert list(temporary.iterdir())
    assert spotdrill("run", "clean").status == 0
    assert list(temporary.iterdir()) == []
