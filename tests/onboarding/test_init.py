import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from spotdrill.load.plan import load_testbed, read_testbed
from tests.support import SPOTDRILL, WORKERS

WORKER = (WORKERS / "minimal/worker.py").read_text().replace("QUEUE_URL", "ORDERS_QUEUE_URL")
WITH_PYTHON = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def written(project):
    return load_testbed(read_testbed(project.folder / "spotdrill.yaml"))


def test_for_a_plain_worker_only_done_is_left_to_decide(project, spotdrill):
    project.write("worker.py", WORKER)
    outcome = spotdrill("init", env=WITH_PYTHON)
    assert (outcome.status, written(project).done) == (0, None)
    assert "done: {log: '^stored '}" in outcome.output
    file = project.folder / "spotdrill.yaml"
    file.write_text(file.read_text().replace("# done:", "done:"))
    assert spotdrill("run", "kill-working", env=WITH_PYTHON).status == 0


def test_at_a_terminal_it_asks_which_evidence_is_right(project):
    project.write("worker.py", WORKER.replace("time.sleep(0.3)", 'print("began", message["Body"])'))
    ours, theirs = os.openpty()
    os.write(ours, b"1\n")
    words = [*SPOTDRILL, "init", "--", sys.executable, "worker.py"]
    subprocess.run(words, stdin=theirs, stdout=theirs, check=True)
    os.close(theirs)
    os.close(ours)
    assert written(project).done.log == "^stored "


def test_a_worker_that_fails_is_shown_and_the_file_is_kept(project, spotdrill):
    project.write("worker.py", "raise SystemExit('DATABASE_URL is not set')")
    assert "DATABASE_URL is not set" in spotdrill("init", env=WITH_PYTHON).output
    assert written(project).services["worker"].command == ("python", "worker.py")


def test_it_overwrites_nothing_unasked(project, spotdrill):
    file = project.write("spotdrill.yaml", "mine")
    project.write("Dockerfile", 'FROM x\nENV SQS_URL=https://sqs.us-east-1.amazonaws.com/1/mail\nCMD ["w"]')
    assert (spotdrill("init", "--no-run").status, file.read_text()) == (2, "mine")
    assert (spotdrill("init", "spotdrill.yaml", "--force").status, file.read_text()) == (2, "mine")
    assert spotdrill("init", "--no-run", "--force").status == 0
    assert (written(project).services["worker"].build.dockerfile, written(project).jobs_queue.name) == (
        "Dockerfile",
        "mail",
    )


def test_with_nothing_to_read_it_writes_nothing(project, spotdrill):
    assert spotdrill("init").status == 2
    project.write("package.json", '{"name": "a"}')
    assert "is not a Dockerfile, a Compose file" in spotdrill("init", "package.json").output
    assert not (project.folder / "spotdrill.yaml").exists()


@pytest.mark.parametrize(
    ("name", "flags", "said"),
    [
        ("task-definition.json", [], "(log_router) is left out"),
        ("compose.yaml", [], "services.localstack is replaced"),
        ("template.yaml", ["--parameter", "Image=orders:1"], "RDS::DBInstance"),
        ("probe-fleet.template.json", [], "Choose `done:`"),
        ("spot-fallback.template.json", [], "State what you `expect:`"),
    ],
)
def test_it_finds_each_kind_of_file_and_says_what_it_could_not_use(project, spotdrill, monkeypatch, name, flags, said):
    project.copy(name)
    project.write("app.env", "")
    project.write("Dockerfile", "FROM x")
    outcome = spotdrill("init", "--no-run", *flags)
    assert f"Wrote spotdrill.yaml from {name}" in outcome.output
    assert said in outcome.output
    assert all(service.has_image for service in written(project).services.values())

    # What it leaves commented out works once the `#` is gone.
    for variable in ("DB_PASSWORD", "DB_HOST"):
        monkeypatch.setenv(variable, "given")
    project.write("FOLDER/index.js", "")
    text = (project.folder / "spotdrill.yaml").read_text()
    assert project.load(re.sub(r"(?m)^( *)# (?!What|done)", r"\1", text)).services


@pytest.mark.parametrize(
    ("code", "expected"), [("src", (".", "docker/Dockerfile")), ("docker/src", ("docker", "Dockerfile"))]
)
def test_a_dockerfile_is_built_from_the_folder_that_holds_what_it_copies(project, code, expected):
    project.write("docker/Dockerfile", "FROM x\nCOPY --chown=1 src/ /app")
    project.write(f"{code}/worker.py", "")
    build = project.load("from: docker/Dockerfile").services["worker"].build
    assert (build.context, build.dockerfile) == expected
