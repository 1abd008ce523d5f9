"""Each recipe runs in an environment of its own, with its own SDK."""

import pytest

from tests.cases.prepare import Unavailable, prepare
from tests.support import WORKERS, require


def run(spotdrill, name, *scenarios):
    try:
        folder, env = prepare(WORKERS / "recipes" / name)
    except Unavailable as reason:
        require(False, str(reason))
    return spotdrill("run", *scenarios, "-f", folder / "spotdrill.yaml", env=env)


@pytest.mark.parametrize("name", ["boto3", "sqs-consumer", "go"])
def test_it_passes(spotdrill, name):
    scenarios = ["interrupt-idle", "interrupt-polling-late", "interrupt-received", "interrupt-working", "kill-deleted"]
    assert run(spotdrill, name, *scenarios).verdicts == dict.fromkeys(scenarios, "pass")


def test_celery_loses_nothing_but_abandons_its_poll(spotdrill):
    outcome = run(spotdrill, "celery", "kill-working", "interrupt-idle")
    assert outcome.verdicts == {"kill-working": "pass", "interrupt-idle": "fail"}
    assert {kind for kind, _ in outcome.findings("fail")} == {"abandoned-poll"}
