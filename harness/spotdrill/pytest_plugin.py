"""The `spotdrill` fixture. pytest loads this in every run, so it imports the rest only when a test asks."""

import re
import zlib
from collections.abc import Generator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from spotdrill.api import Testbed

_TESTBED = pytest.StashKey["Testbed"]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("spotdrill")
    group.addoption("--spotdrill-out", type=Path, metavar="DIR", help="Keep each test's results under DIR.")
    group.addoption("--spotdrill-seed", type=int, metavar="N", help="Fix every random choice.")
    group.addoption("--spotdrill-runtime", choices=("process", "docker"), help="As `spotdrill run --runtime`.")
    group.addoption("--spotdrill-backend", metavar="embedded|localstack|URL", help="As `spotdrill run --backend`.")
    parser.addini("spotdrill_file", "The testbed file, from the rootdir.", default="spotdrill.yaml")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "spotdrill(source, **options): the arguments of this test's Testbed")


@pytest.fixture
def spotdrill(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> "Testbed":
    """A Testbed for spotdrill.yaml in the rootdir, or for what the test's `spotdrill` mark names."""
    from spotdrill.api import Testbed

    config, given = request.config, dict[str, Any]()
    for mark in reversed(list(request.node.iter_markers("spotdrill"))):
        given |= dict(zip(["source"], mark.args, strict=bool(mark.args))) | dict(mark.kwargs)
    for name in ("seed", "runtime", "backend"):
        if (value := config.getoption(f"spotdrill_{name}")) is not None:
            given[name] = value
    source = given.pop("source", config.getini("spotdrill_file"))
    if isinstance(source, Mapping):
        source = {**source, "folder": config.rootpath / source.get("folder", "")}
    else:
        source = config.rootpath / source
    if kept := config.getoption("spotdrill_out"):
        given["out"] = config.invocation_params.dir / kept / _folder_name(request.node)
    elif "out" not in given:
        given["out"] = tmp_path_factory.mktemp("spotdrill")
    testbed = request.node.stash[_TESTBED] = Testbed(source, **given)
    return testbed


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
    """A test that fails on an assertion of its own shows the timeline too."""
    report = (yield).get_result()
    if report.failed and call.excinfo and (testbed := item.stash.get(_TESTBED, None)):
        from spotdrill.api import DrillFailed

        if testbed.results and not call.excinfo.errisinstance(DrillFailed):
            report.sections.append(("spotdrill", testbed.results[-1].explain()))


def _folder_name(item: pytest.Item) -> str:
    """Tests in different files may share a name."""
    words = re.sub(r"\W+", "-", item.name, flags=re.ASCII)[:80].strip("-")
    return f"{words}-{zlib.crc32(item.nodeid.encode(errors='replace')):08x}"
