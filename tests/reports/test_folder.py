"""A results folder loses nothing of the user's, and keeps nothing of an earlier run."""

import fcntl
import os
import shutil
import subprocess

import pytest

from spotdrill.errors import SpecError
from spotdrill.report.coverage import Coverage, Shrunk
from spotdrill.report.folder import MANIFEST, REPORTS, claim_folder, withdraw
from spotdrill.report.run import begin_run
from tests.formats.test_formats import V1
from tests.run.workers import write_testbed
from tests.support import SPOTDRILL, Command, wait_until

MINE = "my own\n"
SCENARIO_FILES = ("history.jsonl", "testbed.yaml", "scenario.yaml", "logs/worker-1.log")
LOOKALIKES = {
    "result.json": '{"version": 1, "verdict": "pass"}',
    "run.json": '{"version": 1, "scenarios": ["clean"]}',
    "junit.xml": '<?xml version="1.0"?>\n<testsuites tests="1">\n  <testsuite name="pytest"/></testsuites>',
    "summary.md": "## Notes on spotdrill: PASS\n",
    "report.html": "<!doctype html>\n<title>spotdrill</title>",
}


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """A run that passed, with a repeat and a replay."""
    command = Command(tmp_path_factory.mktemp("passed"))
    write_testbed(command)
    assert command("run", "clean", "kill-deleted", "--repeat", 2).status == 0
    assert command("replay", "spotdrill-out/clean", "--repeat", 1).status == 0
    return command.folder


@pytest.fixture
def passed(first, spotdrill):
    shutil.copytree(first, spotdrill.folder, dirs_exist_ok=True)
    return spotdrill


def begin(folder, *names):
    with claim_folder(folder):
        begin_run(folder, names, 0, repeat=2)


@pytest.mark.parametrize("kind", ["file", "link", "dangling link"])
@pytest.mark.parametrize(
    "name",
    [*REPORTS, MANIFEST, "clean", "clean/logs", "clean/run-2", "clean/logs/app.log", "clean/run-2/testbed.yaml"]
    + [f"clean/{name}" for name in SCENARIO_FILES],
)
def test_what_is_in_the_way_is_refused_and_kept(spotdrill, name, kind):
    path, target = spotdrill.out / name, spotdrill.folder / "elsewhere"
    path.parent.mkdir(parents=True, exist_ok=True)
    if kind == "file":
        path.write_text(LOOKALIKES.get(name, MINE))
    else:
        path.symlink_to(target)
    if kind == "link":  # to what spotdrill did write
        shutil.copytree(V1 / "kill-deleting", target) if "." not in name else shutil.copy(V1 / "result.json", target)
    before = files_in(spotdrill.folder)
    with pytest.raises(SpecError, match=f"{name} is in the way"):
        begin(spotdrill.out, "clean")
    assert (files_in(spotdrill.folder), os.path.lexists(path)) == (before, True)


@pytest.mark.parametrize("name", ["..", ".", "a/b", "result.json"])
def test_a_scenarios_name_cannot_lead_elsewhere(spotdrill, name):
    with pytest.raises(SpecError, match="cannot be named"):
        begin(spotdrill.out, name)


@pytest.mark.parametrize(
    ("words", "name"),
    [
        (["run", "deploy", "clean"], "deploy/logs/release.log"),
        (["run", "clean"], "report.html"),
        (["explore"], "clean/scenario.yaml"),
        (["up"], "standing/testbed.yaml"),
        (["replay", "spotdrill-out/clean"], "clean/logs/app.log"),
        (["check", "spotdrill-out/clean", "--out", "mine"], "mine/summary.md"),
        (["simulate", "--for", "1h"], "simulation.html"),
        (["simulate", "--for", "1h"], "month/spotdrill.yaml/logs/app.log"),
    ],
)
def test_no_command_eats_a_file(passed, words, name):
    passed.write(name, MINE)
    before = files_in(passed.folder)
    outcome = passed(*words, *([] if "--out" in words else ["--out", "."]))
    assert (outcome.status, f"{name} is in the way" in outcome.output, files_in(passed.folder)) == (2, True, before)


def test_only_the_earlier_run_is_cleared(passed):
    out = passed.out
    shutil.copytree(out / "kill-deleted", out / "kept for later")
    (out / "linked").symlink_to(shutil.copytree(out / "clean", passed.folder / "linked"))
    kept = {name: content for name, content in files_in(out).items() if name.startswith("kept")}
    for name in (".lock", "notes.txt", "clean/notes.txt", "clean/logs/app.log", "clean/replay/notes.txt"):
        kept[name] = passed.write(out / name, MINE).read_bytes()
    with (edited := out / "kill-deleted/testbed.yaml").open("a") as file:
        file.write("# mine now\n")
    kept["kill-deleted/testbed.yaml"] = edited.read_bytes()
    withdraw(out)
    assert files_in(out) == kept
    assert (out / "linked/history.jsonl").exists()


def test_a_scenario_file_from_an_exploration_is_cleared_unless_it_was_edited(spotdrill):
    files = [
        spotdrill.write(f"spotdrill-out/{name}.yaml", "description: Found by spotdrill explore\n") for name in "ab"
    ]
    coverage = Coverage(shrunk=[Shrunk(file.stem, str(file), 1, 1, 1) for file in files])
    begin_run(spotdrill.out, [], 0, coverage=coverage)
    later = (spotdrill.out / MANIFEST).stat().st_mtime + 1
    os.utime(files[1], (later, later))
    withdraw(spotdrill.out)
    assert list(spotdrill.out.iterdir()) == [files[1]]


def test_the_folder_of_the_first_release_is_used_again(spotdrill):
    write_testbed(spotdrill)
    shutil.copytree(V1, spotdrill.out)
    assert spotdrill("run", "kill-deleting").status == 0
    assert {path.name for path in spotdrill.out.iterdir()} == {*REPORTS, MANIFEST, "kill-deleting"}


@pytest.mark.parametrize(
    "words",
    [
        ["run", "-f", "broken.yaml"],
        ["run", "no-such-scenario"],
        ["run", "--quik"],
        ["run", "--quick=1", "--out=spotdrill-out"],
        ["--quick", "run"],
        ["explore", "--budget", "soon"],
        ["up", "--port", "-1"],
        ["check", "absent", "--out", "spotdrill-out"],
        ["simulate", "--for", "ever", "--out", "spotdrill-out"],
    ],
)
def test_a_run_that_never_began_leaves_nothing_of_the_last(passed, words):
    passed.write("broken.yaml", "qeueu: {}")
    assert (passed(*words).status, list(passed.out.iterdir())) == (2, [])


@pytest.mark.parametrize("words", [["run", "--help"], ["run", "--quik", "--out", "other"], ["check", "--bad"]])
def test_other_commands_leave_the_results_alone(passed, words):
    before = files_in(passed.out)
    passed(*words)
    assert files_in(passed.out) == before


def test_a_replay_that_never_began_takes_back_only_the_last_replay(passed):
    kept = {name: content for name, content in files_in(passed.out).items() if "/replay/" not in name}
    assert passed("replay", "spotdrill-out/clean", "--repeat", 0).status == 2
    assert passed("replay", "spotdrill-out/clean/run-2", "--out", "spotdrill-out").status == 2
    assert files_in(passed.out) == kept


def test_a_run_does_not_clear_its_own_input(passed):
    file = passed.out / "clean/testbed.yaml"
    before = file.read_bytes()
    outcome = passed("run", "clean", "-f", file)
    assert (outcome.status, "Choose another --out" in outcome.output, file.read_bytes()) == (2, True, before)
    assert not (passed.out / "result.json").exists()


def test_a_killed_run_leaves_no_pass_and_a_folder_that_can_be_cleared(passed):
    with passed.start("explore") as process:
        wait_until(lambda: len(list(passed.out.glob("*/logs/*-1.log"))) > 4)  # trials that no manifest lists yet
        process.kill()
    assert not [name for name in files_in(passed.out) if name.endswith(REPORTS)]
    withdraw(passed.out)
    assert files_in(passed.out) == {}


def test_a_pass_that_cannot_be_announced_is_taken_back(passed):
    outcome = passed("check", "--out", passed.out, env={"GITHUB_STEP_SUMMARY": "absent/step.md"})
    assert (outcome.status, set(REPORTS) & set(files_in(passed.out))) == (3, set())


def test_a_folder_in_use_is_refused_and_no_other_is_taken(passed):
    before, lock = files_in(passed.folder), os.open(passed.out, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    outcome = passed("run", "clean")
    os.close(lock)
    assert (outcome.status, "in use" in outcome.output, files_in(passed.folder)) == (2, True, before)


def test_an_earlier_simulation_is_cleared(spotdrill):
    write_testbed(spotdrill)
    assert spotdrill("simulate", "--for", "1h").status == 0
    assert spotdrill("simulate", "--for", "ever").status == 2
    assert list((spotdrill.out / "simulate").iterdir()) == []


def test_init_follows_no_link(passed):
    (passed.folder / "link.yaml").symlink_to(mine := passed.write("mine.yaml", MINE))
    assert (passed("init", "--force", "--no-run", "-f", "link.yaml").status, mine.read_text()) == (2, MINE)


@pytest.mark.parametrize(
    ("words", "closing", "status"),
    [
        (["run", "clean"], "", 0),
        (["check", "--out", "spotdrill-out"], ">&- 2>&-", 0),
        (["check", V1, "--out", "spotdrill-out"], "", 1),
        (["run", "--quik"], "", 2),
        (["schema", "testbed"], "", 0),
    ],
)
def test_a_closed_pipe_changes_neither_the_reports_nor_the_status(passed, words, closing, status):
    reader, writer = os.pipe()
    os.close(reader)
    command = ["sh", "-c", f'exec "$@" {closing}', "sh", *SPOTDRILL, *words]
    finished = subprocess.run(command, cwd=passed.folder, stdout=writer, stderr=writer)
    os.close(writer)
    assert (finished.returncode, set(REPORTS) <= set(files_in(passed.out))) == (status, status != 2)
