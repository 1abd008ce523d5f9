"""The reference system, through the real command."""

import json

import pytest

from tests.support import WORKERS, Command

FOLDER = WORKERS / "drought-fallback"
FAULTS = ("long-drought", "slow-failures", "bystander", "refused-redeploy")
MONDAY_EVENING = 56 * 3600


@pytest.fixture(scope="module")
def corrected(tmp_path_factory):
    names = (*FAULTS, "short-drought", "dry-evening", "all-day-drought")
    return Command(tmp_path_factory.mktemp("corrected"))("run", *names, "-f", FOLDER / "spotdrill.yaml")


def test_the_corrected_system_passes(corrected):
    assert (corrected.status, set(corrected.verdicts.values())) == (0, {"pass"})


def test_the_published_system_shows_each_fault(spotdrill):
    ran = spotdrill("run", *FAULTS, "blind-reset", "-f", FOLDER / "as-published.yaml")
    assert {it["name"]: {finding["code"] for finding in it["findings"]} for it in ran.result["scenarios"]} == {
        "long-drought": {"handler-raised", "wrong-provider"},
        "slow-failures": {"alarm-silent", "no-fallback"},
        "bystander": {"needless-deployment"},
        "refused-redeploy": {"error-swallowed"},
        "blind-reset": {"needless-deployment", "wrong-provider"},
    }
    assert {it["status"] for it in ran.events("refused-redeploy", "execution-ended")} == {"SUCCEEDED"}


def test_a_short_drought_costs_minutes_unaided_and_under_a_minute_with_the_automation(corrected, spotdrill):
    def after_capacity_returns(ran):
        return (
            ran.events("short-drought", "service-counted")[-1]["t"]
            - ran.events("short-drought", "drought-ended")[0]["t"]
        )

    assert after_capacity_returns(corrected) < 60
    assert after_capacity_returns(spotdrill("run", "short-drought", "-f", FOLDER / "unaided.yaml")) > 240


def test_a_long_drought_moves_to_on_demand_and_back_on_monday_evening(corrected):
    def events(kind):
        return corrected.events("long-drought", kind)

    failing_since = next(it["t"] for it in events("service-acted") if "PLACEMENT" in it["name"])
    assert 240 < events("alarm-changed")[0]["t"] - failing_since <= 300
    started = [it for it in events("task-changed") if (it["service"], it["last_status"]) == ("app", "ACTIVATING")]
    assert [it["provider"] for it in started] == ["FARGATE_SPOT", "FARGATE", "FARGATE_SPOT"]
    assert 0 < started[-1]["t"] - MONDAY_EVENING < 60
    posts = [json.loads(it["text"])["text"] for it in events("webhook-posted")]
    assert [it for it in posts if "app" in it] == ["Spot ran dry: app now runs on FARGATE", "app is back on Spot"]
    cost = corrected.scenario("long-drought")["cost"]
    assert cost["all_on_demand"] == pytest.approx(56.1 * 0.24648, rel=0.005)
    assert cost["all_on_demand"] - 0.1 < cost["total"] < cost["all_on_demand"]


def test_half_a_year_costs_what_was_reported_and_is_the_same_each_time(spotdrill):
    def half_year():
        ran = spotdrill("simulate", "half-year", "-f", FOLDER / "spotdrill.yaml", "--seed", 7, "--out", spotdrill.out)
        return ran.scenario("half-year"), (
            spotdrill.out / "half-year/spotdrill.yaml/events.jsonl"
        ).read_text().splitlines()

    result, events = half_year()
    assert result["verdict"] == "pass"
    assert result["cost"] == pytest.approx({"total": 347.10, "all_on_demand": 1082.54}, rel=0.005)
    assert [(it["switches"], 31 <= it["on_demand_hours"] <= 33) for it in result["services"].values()] == [
        (4, True)
    ] * 3
    assert half_year()[1][:-1] == events[:-1]  # the last has the time on the wall


def test_a_scenario_waits_for_a_sleeping_handler_and_stops_a_slow_loop(spotdrill):
    def rule(detail, target):
        return {"automation": {"rules": {"r": {"pattern": {"detail": detail}, "targets": [target]}}}}

    functions = {"f": {"handler": "index.handler", "timeout": "10m", "retries": 0}}
    worker = {"command": ["${python}", str(FOLDER / "service.py")]}
    spotdrill.write("spotdrill.yaml", {"worker": worker, "queues": {}, "automation": {"functions": functions}})
    spotdrill.write("index.py", "import time\ndef handler(event, context):\n    time.sleep(400)\n    1 / 0")
    steps = {"steps": [{"at": "steady", "do": "interrupt"}]}
    spotdrill.write("late.yaml", steps | rule({"lastStatus": ["DEACTIVATING"]}, {"function": "f"}))
    again = {"Cluster": "spotdrill", "Service": "worker", "ForceNewDeployment": True}
    target = {"arn": "arn:aws:scheduler:::aws-sdk:ecs:updateService", "input": again}
    spotdrill.write("loop.yaml", steps | rule({"lastStatus": ["ACTIVATING"]}, target))
    ran = spotdrill("run", "late.yaml", "loop.yaml")
    assert ran.findings() == {("handler-failed", "handler-raised"), ("handler-failed", "event-loop")}
