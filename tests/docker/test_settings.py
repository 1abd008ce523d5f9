"""The settings of containers and backends. Nothing here connects anywhere but to its own loopback port."""

import os
import socket

import pytest

from spotdrill.aws import Account
from spotdrill.backend.url import UrlBackend, emulator_url
from spotdrill.bundle import bundled
from spotdrill.containers.images import DEFAULT_IMAGES
from spotdrill.errors import SpecError, TestbedError
from spotdrill.gateway.inlet import localstack_sqs
from spotdrill.runtime.docker.container import signal_name
from spotdrill.spec.worker import Worker
from tests.docker.hosting import in_loop, plan_of


@pytest.mark.parametrize(
    ("worker", "message"),
    [
        ({"env": {"A": "b"}}, "needs command, image or build"),
        ({"image": "a", "build": "."}, "cannot go with `build`"),
        ({"image": ""}, "is empty"),
        ({"image": "a", "platform": "arm"}, "like linux/amd64"),
        ({"image": "a", "volumes": ["data"]}, "like ./config:/app/config:ro"),
        ({"image": "a", "essential": False}, "ECS needs one"),
        ({"image": "a", "sidecars": {"worker": {"image": "b"}}}, "name of the main container"),
        ({"image": "a", "sidecars": {"logs": {}}}, "needs command, image or build"),
        ({"image": "a", "depends_on": "log", "sidecars": {"logs": {"image": "b"}}}, "Use `logs`"),
        ({"image": "a", "depends_on": ["b"], "sidecars": {"b": {"image": "b", "depends_on": "worker"}}}, "circle"),
        ({"image": "a", "depends_on": {"b": "SUCCESS"}, "sidecars": {"b": {"image": "b"}}}, "essential: false"),
        ({"image": "a", "depends_on": {"b": "HEALTHY"}, "sidecars": {"b": {"image": "b"}}}, "health_check"),
    ],
)
def test_bad_worker_is_explained(tmp_path, worker, message):
    with pytest.raises(SpecError, match=message):
        plan_of(tmp_path, worker)


@pytest.mark.parametrize(("stated", "limits"), [({}, (None, None)), ({"cpu": 256, "memory": 512}, (256, 512))])
def test_limits_survive_being_saved(stated, limits):
    worker = Worker(build=".", volumes=["./a:/a:ro"], sidecars={"b": {"image": "b", "depends_on": "worker"}}, **stated)
    again = Worker.model_validate(worker.model_dump(mode="json", exclude_unset=True))
    assert again == worker
    assert (again.cpu_limit, again.memory_limit) == limits


@pytest.mark.parametrize(("stated", "name"), [(None, "SIGTERM"), ("3", "SIGQUIT"), ("int", "SIGINT"), ("37", "37")])
def test_stop_signal_has_one_spelling(stated, name):
    assert signal_name(stated) == name


@pytest.mark.parametrize(
    "url",
    [
        "https://sqs.us-east-1.amazonaws.com",
        "HTTP://SQS.AMAZONAWS.COM.:443/x",
        "https://localhost@queue.amazonaws.com",
        "https://sqs.cn-north-1.amazonaws.com.cn",
        "https://sqs.us-east-1.api.aws",
    ],
)
def test_real_aws_is_refused(url):
    with pytest.raises(SpecError, match="real AWS"):
        emulator_url(url)


@pytest.mark.parametrize("text", ["", "localstak", "localhost:4566", "ftp://host", "http://", "http://host:port"])
def test_backend_that_is_no_url_is_explained(text):
    with pytest.raises(SpecError, match="Use embedded, localstack or a URL"):
        emulator_url(text)


@pytest.mark.parametrize("url", ["http://localhost:4566", "http://aws:4566", "http://my_localstack:4566"])
def test_emulator_url_is_accepted(url):
    assert emulator_url(f" {url}/") == url


@in_loop
async def test_backend_that_does_not_answer_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(TestbedError, match=f"{url} does not answer"):
            await UrlBackend(url).url()


def test_users_shell_cannot_redirect_the_localstack_client(monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:2")
    assert (
        localstack_sqs("http://127.0.0.1:1", Account("1" * 12, "us-east-1")).meta.endpoint_url == "http://127.0.0.1:1"
    )
    assert os.environ["AWS_ENDPOINT_URL"] == "http://127.0.0.1:2"


def test_compose_files_agree_on_the_default_images():
    text = "".join(file.read_text() for file in bundled("compose").glob("*.yaml"))
    for setting, image in DEFAULT_IMAGES.items():
        assert text.count(f"${{{setting}:-{image}}}") == text.count(f"${{{setting}:") > 0
