"""Workers that we did not write, and ours with one mistake each, give the results that their testbeds expect."""

import pytest

from tests.cases.prepare import Unavailable, prepare, read_case, third_party_cases
from tests.support import WORKERS, require

FAULTY = [read_case(file) for file in sorted((WORKERS / "faulty").glob("*.yaml"))]
# What a correct worker needs changed in the testbed, where the mistake is in the settings or needs a bad message.
NEEDS_OTHER_SETTINGS = {"lease-too-short", "crashed"}


def ids(cases):
    return [case.name for case in cases]


@pytest.mark.parametrize("case", third_party_cases(), ids=ids(third_party_cases()))
def test_third_party_worker(spotdrill, case):
    try:
        folder, env = prepare(case.file.parent)
    except Unavailable as missing:
        require(False, str(missing))
    outcome = spotdrill("run", *case.scenarios, "-f", folder / "spotdrill.yaml", env=env)
    if case.expect == "pass":
        assert outcome.verdicts == dict.fromkeys(case.scenarios, "pass")
        assert outcome.status == 0
    else:
        assert (case.expect, case.cause) in outcome.findings("fail")
        assert any(kind == "lost" for kind, _ in outcome.findings()) == (case.expect == "lost")
        assert "inconclusive" not in outcome.verdicts.values()
        assert outcome.status == 1


@pytest.mark.parametrize("case", FAULTY, ids=ids(FAULTY))
def test_faulty_worker_fails_with_its_cause(spotdrill, case):
    outcome = spotdrill("run", *case.scenarios, "-f", case.file)
    assert (case.expect, case.cause) in outcome.findings("fail")
    assert outcome.status == 1
    assert f"{case.cause}: " in outcome.output


TWINNED = [case for case in FAULTY if case.name not in NEEDS_OTHER_SETTINGS]


@pytest.mark.parametrize("case", TWINNED, ids=ids(TWINNED))
def test_correct_worker_passes_the_same_testbed(spotdrill, case):
    outcome = spotdrill("run", *case.scenarios, "-f", case.file, "--", "${python}", WORKERS / "minimal/worker.py")
    assert outcome.findings("fail") == set()
    assert outcome.status == 0


def test_lease_that_is_long_enough_passes(spotdrill):
    scenario = spotdrill.write("longer.yaml", {"queue": {"visibility_timeout": 30}})
    assert spotdrill("run", scenario, "-f", WORKERS / "faulty/lease-too-short.yaml").status == 0


def test_probe_worker_passes_the_standard_suite(spotdrill):
    outcome = spotdrill("run", "-f", WORKERS / "probe/spotdrill.yaml")
    assert set(outcome.verdicts.values()) == {"pass"}
    assert outcome.findings("warn") == set()
    [requeue] = outcome.scenario("interrupt-stuck")["requeues"]
    assert (requeue["task"], requeue["released"], requeue["next_task"]) == ("worker-1", True, "worker-2")
    assert len(outcome.events("poison", "dead-lettered")) == 1
