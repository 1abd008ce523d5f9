import os
from contextlib import closing, suppress
from pathlib import Path

import docker
import dotenv
import pytest

from tests.docker.hosting import owned_by

STAND_INS = dotenv.dotenv_values(Path(__file__).parents[2] / ".ci" / "images.env")


@pytest.fixture(scope="session")
def client():
    """Where .ci/docker has built its images, no registry is within reach, so they are used."""
    with closing(docker.from_env()) as client, pytest.MonkeyPatch.context() as patch:
        with suppress(docker.errors.ImageNotFound):
            client.images.get(STAND_INS["SPOTDRILL_BASE_IMAGE"])
            for name in STAND_INS.keys() - os.environ.keys():
                patch.setenv(name, STAND_INS[name])
        yield client


@pytest.fixture(autouse=True)
def _leaves_nothing(request, tmp_path, monkeypatch):
    """A cache folder of its own marks the runs of each test, whatever else uses the engine."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    client = request.getfixturevalue("client") if request.node.get_closest_marker("docker") else None
    yield
    if client:
        assert owned_by(client, tmp_path) == []


@pytest.fixture
def base_image(client):
    return os.environ.get("SPOTDRILL_BASE_IMAGE", "python:3.12-slim")
