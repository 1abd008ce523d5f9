import functools
import os
import shutil
import signal
import subprocess

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure():
    # Whatever a test does, no SDK in this process may find a real key or endpoint.
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(
        AWS_ACCESS_KEY_ID="test",
        AWS_SECRET_ACCESS_KEY="test",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    )
    os.environ.pop("GITHUB_STEP_SUMMARY", None)
    # A shell's background job ignores Ctrl-C, and so would every process that a test means to interrupt.
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@functools.cache
def has_docker():
    return bool(shutil.which("docker")) and subprocess.run(["docker", "info"], capture_output=True).returncode == 0


def pytest_runtest_setup(item):
    from tests.support import require

    if item.get_closest_marker("docker"):
        require(has_docker(), "no Docker engine answers")
    if item.get_closest_marker("browser"):
        require(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium is not on PATH")


@pytest.fixture
def spotdrill(tmp_path):
    """Runs the real command in an empty folder."""
    from tests.support import Command

    return Command(tmp_path)
