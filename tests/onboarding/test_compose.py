import json
import subprocess

import pytest

from spotdrill.load.importers.interpolation import interpolate


@pytest.fixture
def composed(project, monkeypatch):
    for name in ("QUEUE", "WORKER_NAME"):
        monkeypatch.delenv(name, raising=False)
    project.copy("compose.yaml")
    lines = ["\ufeffDB_URL=postgres://app:hunter22@db/app", "# a note", "LOG_LEVEL=info", "HOOK='/a/$b'", ""]
    project.write("app.env", "\r\n".join(lines))
    return project


def test_a_compose_file_with_anchors_an_env_file_and_interpolation(composed):
    composed.write(".env", "QUEUE=mail\n")
    testbed = composed.load("from: compose.yaml")
    (worker,) = testbed.services.values()
    assert worker.command == ("python", "-m", "app.consume", "--name", "night shift")
    assert (worker.build.context, worker.build.target, worker.stop_timeout, worker.init) == (".", "runtime", 90, True)
    assert worker.env == {
        "QUEUE_URL": "${queues.mail.url}",
        "S3_ENDPOINT": "${endpoint}",
        "CACHE_URL": "redis://cache:6379/0",
        "PRICE": "$5",
        "LOG_LEVEL": "debug",
    }
    assert worker.secrets == {"DB_URL": "postgres://app:hunter22@db/app", "HOOK": "/a/$b"}
    assert [it.target for it in worker.volumes] == ["/app", "/app/.venv"]
    assert testbed.compose.services == ("db", "cache")
    assert "services.queues is left out, since it depends on localstack" in composed.notes


def test_a_service_can_be_chosen(composed):
    assert list(composed.load("from: {file: compose.yaml, services: [web]}").services) == ["web"]
    assert "no service named 'wbe'. Use `web`" in composed.refusal("from: {file: compose.yaml, services: [wbe]}")


def test_a_missing_env_file_is_an_error(project):
    project.copy("compose.yaml")
    assert "env_file[0] names app.env, which is missing" in project.refusal("from: compose.yaml")


def test_aws_credentials_are_never_passed_on(project, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "from-the-shell")
    project.write(".env", "AWS_SESSION_TOKEN=from-a-file\n")
    variables = ["AWS_SECRET_ACCESS_KEY", "A=${AWS_SECRET_ACCESS_KEY}", "B=$AWS_SESSION_TOKEN", "NOT_IN_THE_SHELL"]
    project.write("compose.yaml", {"services": {"w": {"image": "w", "environment": variables, "env_file": ".env"}}})
    worker = project.load("from: compose.yaml").services["w"]
    assert worker.env | worker.secrets == {"A": "", "B": ""}


def test_extends_keeps_the_paths_of_the_other_file(project):
    project.write("base/common.yaml", {"services": {"app": {"build": "src", "environment": {"A": 1, "B": 1}}}})
    extending = {"extends": {"file": "base/common.yaml", "service": "app"}, "environment": {"B": True}}
    project.write("compose.yaml", {"services": {"w": extending}})
    worker = project.load("from: compose.yaml").services["w"]
    assert (worker.build.context, worker.env) == ("base/src", {"A": "1", "B": "true"})
    project.write("compose.yaml", {"services": {"w": {"extends": "w"}}})
    assert "circle" in project.refusal("from: compose.yaml")


VALUES = {"SET": "a", "EMPTY": ""}
FORMS = {
    "$SET/${SET}x": "a/ax",
    "$$SET": "$SET",
    "${GONE}": "",
    "${EMPTY:-d}|${EMPTY-d}|${GONE-d}": "d||d",
    "${SET:+y}|${EMPTY:+y}|${EMPTY+y}|${GONE+y}": "y||y|",
    "${GONE:-${EMPTY:-${SET}}}!": "a!",
    "${SET:?needed}": "a",
}


def test_interpolation():
    assert {form: interpolate(form, VALUES) for form in FORMS} == FORMS


@pytest.mark.docker
def test_compose_itself_interpolates_alike(project, monkeypatch):
    for name, value in VALUES.items():
        monkeypatch.setenv(name, value)
    variables = {f"V{number}": form for number, form in enumerate(FORMS)}
    project.write("compose.yaml", {"name": "a", "services": {"w": {"image": "w", "environment": variables}}})
    model = json.loads(subprocess.check_output(["docker", "compose", "config", "--format", "json"]))
    theirs = {name: value.replace("$$", "$") for name, value in model["services"]["w"]["environment"].items()}
    assert theirs == dict(zip(variables, FORMS.values(), strict=True))
