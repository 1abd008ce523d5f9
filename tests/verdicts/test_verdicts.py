"""Workers with the shapes of public bug reports, and their fixed twins, each in the scenario that tells them apart."""

from pathlib import Path

import pytest

from tests.cases.expectations import assert_as_expected
from tests.cases.prepare import cases_in

CASES = cases_in(Path(__file__).parent)


@pytest.mark.parametrize("case", CASES, ids=[f"{case.file.parent.name}-{case.file.stem}" for case in CASES])
def test_verdict_and_cause(spotdrill, case):
    assert_as_expected(spotdrill, case)
