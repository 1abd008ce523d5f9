import json

import pytest

from spotdrill.errors import SpecError
from tests.automation.rig import simulate
from tests.support import WORKERS

WEATHER = {"interruptions": {"every": "2d"}, "droughts": {"every": "5d", "for": "1h"}}


def service(**settings):
    return {"services": {"app": {"cpu": 1024, "memory": 2048} | settings}}


@pytest.mark.parametrize(
    ("testbed", "total", "all_on_demand"),
    [
        (service(capacity_providers=["FARGATE"]), 4.937, 4.937),
        (service(architecture="ARM64"), 3.95 * 0.34, 3.95),
        (service() | {"region": "ap-northeast-1"}, 1.945, 6.162),
        (service() | {"prices": {"spot_discount": 0.5, "savings_plan": 0.2}}, 4.937 / 2, 4.937 * 0.8),
        (service() | {"prices": {"on_demand": {"X86_64": {"vcpu": 1, "gb": 0.5}}, "spot_discount": 0.7}}, 60, 200),
        (service() | {"prices": {"spot": {"X86_64": {"vcpu": 0.01, "gb": 0}}}}, 1, 4.937),
    ],
)
def test_the_cost_of_a_hundred_hours(tmp_path, testbed, total, all_on_demand):
    cost = simulate(tmp_path, testbed, duration="100h").outcome.cost
    assert cost == pytest.approx({"total": total, "all_on_demand": all_on_demand})


def test_a_region_with_no_prices_says_so(tmp_path):
    assert "none are listed for eu-west-1" in simulate(tmp_path, {"region": "eu-west-1"}).outcome.prices[0]


def test_a_task_is_billed_from_its_image_pull_and_for_a_minute_at_least(tmp_path):
    figures = simulate(tmp_path, {}, steps=[{"after": "10s", "do": "kill"}], duration="1h").outcome.services["app"]
    assert figures.spot_hours == pytest.approx((60 + 3600 - 25) / 3600, abs=0.001)
    assert (figures.downtime_seconds, figures.outages, figures.longest_recovery_seconds) == (30, 1, 30)


def queue_in_a_drought(tmp_path, queue, **scenario):
    """One job a second comes, two a second can be done, and no task runs from 60 s to 540 s."""
    testbed = {"queues": {"jobs": queue}, "simulate": {"load": {"jobs": 60, "job_time": "1s", "concurrency": 2}}}
    steps = [{"after": "1m", "do": {"drought": {"for": "5m"}}}, {"do": "kill"}]
    return simulate(tmp_path, testbed, steps=steps, **scenario).outcome


def test_a_backlog_builds_in_a_drought_and_drains_after_it(tmp_path):
    outcome = queue_in_a_drought(tmp_path, {}, expect={"max_delay": "8m"})
    assert (outcome.backlog.largest, outcome.backlog.longest_wait_seconds, outcome.backlog.left) == (480, 480, 420)
    assert [it.kind for it in outcome.findings] == ["late"]
    settled = queue_in_a_drought(tmp_path, {}, duration=None, expect={"max_delay": "9m"})
    assert (settled.verdict, settled.backlog.left, settled.clock_seconds) == ("pass", 0, 1020)


def test_jobs_that_outlive_the_retention_are_lost(tmp_path):
    outcome = queue_in_a_drought(tmp_path, {"retention": "5m"})
    assert (outcome.backlog.expired, [it.kind for it in outcome.findings]) == (180, ["lost"])


def test_a_step_that_never_lands_is_no_pass(tmp_path):
    assert simulate(tmp_path, {}, steps=[{"after": "1h", "do": "kill"}]).outcome.verdict == "inconclusive"
    assert simulate(tmp_path, {}, steps=[{"do": {"kill": {"provider": "FARGATE"}}}]).outcome.verdict == "inconclusive"


def test_a_service_that_is_off_spot_is_spared_an_interruption(tmp_path):
    steps = [{"do": {"interrupt": {"provider": "FARGATE_SPOT"}}}]
    outcome = simulate(tmp_path, service(capacity_providers=["FARGATE"]), steps=steps).outcome
    assert (outcome.verdict, outcome.interruptions) == ("pass", 0)


def test_a_step_that_needs_a_worker_is_refused(tmp_path):
    with pytest.raises(SpecError, match="Step 1 of case waits for `working`"):
        simulate(tmp_path, {"queues": {"jobs": {}}}, steps=[{"at": "working", "do": "kill"}])


def test_random_weather_has_its_stated_rates_and_follows_the_seed(tmp_path):
    def year(seed, **settings):
        ran = simulate(tmp_path, service(**settings) | {"simulate": WEATHER}, seed=seed, duration="365d")
        return ran.outcome, ran.events("drought-began")

    outcome, droughts = year(1)
    assert outcome.droughts == pytest.approx(365 / 5, rel=0.3)
    assert outcome.interruptions == pytest.approx(365 / 2 + outcome.droughts, rel=0.2)
    assert year(1, desired_count=3)[1] == droughts
    assert year(2)[1] != droughts


def test_the_published_savings_of_the_probe_fleet_are_too_high(spotdrill):
    ran = spotdrill(
        "simulate",
        "claimed-savings",
        "--for",
        "1d",
        "-f",
        WORKERS / "probe-fleet/spotdrill.yaml",
        "--out",
        spotdrill.out,
    )
    cost = ran.scenario("claimed-savings")["services"]["worker"]["cost"]
    assert 1 - cost["total"] / cost["all_on_demand"] == pytest.approx(0.495, abs=1e-4)
    assert "49.5%" in ran.output


def test_files_are_compared_side_by_side(spotdrill):
    hostile = "<img src=x>.yaml"
    spotdrill.write("spot.yaml", service() | {"simulate": WEATHER})
    spotdrill.write(hostile, service(capacity_providers=["FARGATE"]) | {"simulate": WEATHER})
    ran = spotdrill("simulate", "-f", "spot.yaml", "-f", hostile, "--seed", 3)
    spot, on_demand = json.loads((spotdrill.out / "simulate/result.json").read_text())["scenarios"]
    assert ran.status == 0
    assert (spot["file"], spot["clock_seconds"], spot["droughts"]) == ("spot.yaml", 30 * 86_400, on_demand["droughts"])
    assert spot["services"]["app"]["downtime_seconds"] > 0 == on_demand["services"]["app"]["downtime_seconds"]
    costs = [f"${it['cost']['total']:.2f}" for it in (spot, on_demand)]
    assert ["cost", *costs] in [line.split() for line in ran.output.splitlines()]
    page = (spotdrill.out / "simulate/simulation.html").read_text()
    assert "<img" not in page
