"""Runs a case, and holds it to what its testbed's first lines expect."""

from tests.cases.prepare import Unavailable, ready
from tests.support import require


def assert_as_expected(spotdrill, case):
    try:
        file, env = ready(case.file)
    except Unavailable as missing:
        require(False, str(missing))
    outcome = spotdrill("run", *case.scenarios, "-f", file, env=env)
    if case.expect == "pass":
        assert (outcome.status, outcome.findings("warn"), set(outcome.verdicts.values())) == (0, set(), {"pass"})
    else:
        assert outcome.status == (0 if case.severity == "warn" else 1)
        assert {code for kind, code in outcome.findings(case.severity) if kind == case.expect} == {case.cause}
        assert case.prints in " ".join(outcome.output.split())
    return outcome
