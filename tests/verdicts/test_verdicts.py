"""Workers with the shapes of public bug reports, and their fixed twins, each in the scenario that tells them apart."""

from pathlib import Path

import pytest

from tests.cases.prepare import Unavailable, prepare, read_case
from tests.support import require

CASES = [read_case(file) for file in sorted(Path(__file__).parent.glob("*/*.yaml"))]


def ready(file):
    if not any(file.with_name(name).exists() for name in ("package.json", "requirements.txt")):
        return file, {}
    try:
        folder, env = prepare(file.parent)
    except Unavailable as missing:
        require(False, str(missing))
    return folder / file.name, env


@pytest.mark.parametrize("case", CASES, ids=[f"{case.file.parent.name}-{case.file.stem}" for case in CASES])
def test_verdict_and_cause(spotdrill, case):
    file, env = ready(case.file)
    outcome = spotdrill("run", *case.scenarios, "-f", file, env=env)
    if case.expect == "pass":
        assert (outcome.status, outcome.findings("warn"), set(outcome.verdicts.values())) == (0, set(), {"pass"})
        return
    assert outcome.status == (0 if case.severity == "warn" else 1)
    assert {code for kind, code in outcome.findings(case.severity) if kind == case.expect} == {case.cause}
    assert case.prints in " ".join(outcome.output.split())
