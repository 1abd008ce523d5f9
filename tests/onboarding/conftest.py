import pytest

from tests.onboarding.loading import Project


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The same folder that the `spotdrill` fixture runs in."""
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path)
