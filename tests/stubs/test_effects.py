"""`repeated-effect`, from histories."""

import pytest

from spotdrill.history.stub_events import Effect
from tests.checks.story import A, B, Story


def judged(*calls):
    story = Story(stubs={"pay": {"once": True}}).receive("one", A)
    for shape, ids, key in calls:
        story.add(Effect, "one", "pay", "POST", shape, ids, key)
    result = story.done("one", A).delete("one", A).work("two", B).end()
    return result.verdict, [(finding.kind, finding.code) for finding in result.findings]


@pytest.mark.parametrize(
    "calls",
    [
        [(1, (A,), ""), (1, (B,), "")],
        [(1, (A,), "k"), (1, (A,), "k")],
        [(1, (A,), ""), (2, (A,), "")],
        [(1, (), ""), (1, (), "")],
    ],
    ids=["one for each job", "one key", "two paths", "as many unnamed as jobs"],
)
def test_effect_that_happens_once_passes(calls):
    assert judged(*calls) == ("pass", [])


@pytest.mark.parametrize(
    ("calls", "cause"),
    [
        ([(1, (A,), ""), (1, (A,), "")], "no-idempotency-key"),
        ([(1, (A,), "k"), (1, (A, B), "")], "no-idempotency-key"),
        ([(1, (A,), "k"), (1, (A,), "l")], "idempotency-key-changes"),
        ([(1, (), "")] * 3, "no-idempotency-key"),
    ],
)
def test_second_effect_fails(calls, cause):
    assert judged(*calls) == ("fail", [("repeated-effect", cause)])
