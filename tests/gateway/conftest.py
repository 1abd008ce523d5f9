import pytest

from tests.docker.conftest import client  # noqa: F401 (it picks the LocalStack image)
from tests.gateway.rig import Rig, open_engine


@pytest.fixture(scope="session")
def embedded():
    with open_engine("embedded") as engine:
        yield engine


@pytest.fixture(scope="session")
def localstack(client):  # noqa: F811
    with open_engine("localstack") as engine:
        yield engine


@pytest.fixture(params=["embedded", pytest.param("localstack", marks=pytest.mark.docker)])
def engine(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def make_rig():
    rigs = []

    def make(engine, protocol="json", **settings):
        rigs.append(Rig(engine, protocol, **settings))
        return rigs[-1]

    yield make
    for rig in rigs:
        rig.close()


@pytest.fixture(params=["json", "query"])
def rig(request, embedded, make_rig):
    return make_rig(embedded, request.param)
