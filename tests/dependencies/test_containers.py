"""Dependencies in containers, and beside tasks of the other kind. One tracer has them all."""

import os

import pytest

from tests.dependencies.test_runs import DEPENDENCIES, REFUSE_COMMIT, servers, write_app  # noqa: F401
from tests.docker.conftest import base_image, client  # noqa: F401
from tests.support import WORKERS

pytestmark = pytest.mark.docker

BY_NAME = {"DB_HOST": "db", "DB_PORT": 5432, "CACHE_HOST": "cache", "CACHE_PORT": 6379}
AS_PROCESS = {"command": "redis-server --port ${port} --bind 127.0.0.1"}


@pytest.fixture
def in_container(spotdrill, base_image):  # noqa: F811
    dockerfile = (WORKERS / "minimal" / "Dockerfile").read_text()
    spotdrill.write("Dockerfile", dockerfile.replace("WORKDIR", "RUN pip install --quiet pg8000\nWORKDIR"))
    return {"build": "."}


@pytest.fixture
def compose(spotdrill, client):  # noqa: F811
    database = {"image": os.environ.get("SPOTDRILL_POSTGRES_IMAGE", "postgres:17"), "ports": ["15432:5432"]}
    cache = {"image": os.environ.get("SPOTDRILL_REDIS_IMAGE", "redis:7")}
    spotdrill.write("compose.yaml", {"services": {"db": database, "cache": cache}})
    return "compose.yaml"


def assert_a_dropped_commit_shows_the_bug(spotdrill):
    outcome = spotdrill("run", spotdrill.write("steps.yaml", {"steps": [REFUSE_COMMIT]}), "--backend", "embedded")
    assert outcome.findings("fail") == {("lost", "error-acknowledged")}
    assert "not skipped" not in outcome.output
    assert sum(event["seconds"] for event in outcome.events("steps", "jumped")) > 20


def test_container_task_with_a_container_and_a_process(spotdrill, in_container):
    write_app(spotdrill, "deletes-anyway", DEPENDENCIES | {"cache": AS_PROCESS}, in_container)
    assert_a_dropped_commit_shows_the_bug(spotdrill)


def test_container_task_reaches_compose_services_by_name_through_the_harness(spotdrill, in_container, compose):
    write_app(spotdrill, "", {}, in_container | {"env": BY_NAME | {"BUG": "deletes-anyway"}}, compose=compose)
    assert_a_dropped_commit_shows_the_bug(spotdrill)


def test_process_task_reaches_compose_services_by_name_and_at_their_published_ports(spotdrill, compose):
    places = BY_NAME | {"DB_HOST": "localhost", "DB_PORT": 15432, "BUG": "deletes-anyway"}
    write_app(spotdrill, "", {}, {"env": places}, compose=compose)
    assert_a_dropped_commit_shows_the_bug(spotdrill)


def test_process_task_with_an_image(spotdrill, client):  # noqa: F811
    cache = {"image": os.environ.get("SPOTDRILL_REDIS_IMAGE", "redis:7")}
    write_app(spotdrill, "deletes-anyway", DEPENDENCIES | {"cache": cache})
    assert_a_dropped_commit_shows_the_bug(spotdrill)


def test_unknown_compose_service_is_named(spotdrill, compose):
    write_app(spotdrill, "", {}, {"env": {"PORT": "${dependencies.cach.port}"}}, compose=compose)
    outcome = spotdrill("run", "clean")
    assert (outcome.status, "'cach' is not a running service" in outcome.output) == (3, True)
