"""Each fault of the published fleet, beside the corrected fleet in the same scenario."""

import re

import pytest
import yaml

from tests.support import WORKERS, Command

FLEET = WORKERS / "probe-fleet"
# The scenarios that can do without the periodic services start sooner that way.
ONLY_WORKERS = {name: {"desired_count": 0} for name in ("coordinator", "crawler", "reader")}


def variant(command, name, worker=None, **changes):
    scenario = yaml.safe_load((FLEET / "scenarios" / f"{name}.yaml").read_text())
    services = ONLY_WORKERS | scenario.get("services", {})
    services["worker"] = services.get("worker", {}) | (worker or {})
    return command.write(f"{name}.yaml", scenario | {"services": services} | changes)


def run_faults(folder, testbed, *more):
    """The stuck batch runs at a thirtieth of its real figures."""
    command = Command(folder)
    drain = yaml.safe_load((FLEET / testbed).read_text())["services"]["worker"]["env"]["DRAIN_SECONDS"]
    stuck = variant(command, "stuck-batch", {"env": {"DRAIN_SECONDS": drain / 30}}, queue={"visibility_timeout": 3})
    lean = [variant(command, name) for name in ("silent-loss", *more)]
    names = ["idle-worker", "bad-message", "failed-write", "double-shutdown", "no-fallback", stuck, *lean]
    return command("run", *names, "-f", FLEET / testbed, "--out", command.out)


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    return run_faults(tmp_path_factory.mktemp("published"), "as-published.yaml")


@pytest.fixture(scope="module")
def corrected(tmp_path_factory):
    return run_faults(
        tmp_path_factory.mktemp("corrected"), "spotdrill.yaml", "backlog", "raise-base", "rolling-deployment"
    )


def log(run, scenario, task):
    return (run.out / scenario / "logs" / f"{task}.log").read_text()


def counts(run, scenario):
    return [it["running"] for it in run.events(scenario, "service-counted") if it["service"] == "worker"]


@pytest.mark.parametrize(
    ("scenario", "kind"),
    [
        ("idle-worker", "abandoned-poll"),
        ("stuck-batch", "late-release"),
        ("bad-message", "crashed"),
        ("failed-write", "crashed"),
        ("no-fallback", "downtime"),
        ("silent-loss", "alarm"),
    ],
)
def test_the_published_fleet_fails_where_the_corrected_one_passes(published, corrected, scenario, kind):
    kinds = {it["kind"] for it in published.scenario(scenario)["findings"] if it["severity"] == "fail"}
    # The first fault shows too wherever an idle task is stopped less than a poll's wait before the next cycle.
    assert kind in kinds <= {kind, "abandoned-poll"}
    assert corrected.verdicts[scenario] == "pass"


def test_one_bad_message_takes_down_five_tasks(published):
    assert len(published.scenario("bad-message")["findings"][0]["tasks"]) == 5


def test_the_published_worker_starts_its_shutdown_twice(published, corrected):
    def triggers(run):
        return sorted(re.findall("shutdown started by (.*)", log(run, "double-shutdown", "worker-1")))

    assert triggers(published) == ["SIGTERM", "the metadata (KnownStatus RUNNING)"]
    assert (len(triggers(corrected)), corrected.verdicts["double-shutdown"]) == (1, "pass")


def test_the_published_scaling_expression_is_refused(spotdrill):
    run = spotdrill("run", "backlog", "-f", FLEET / "as-published-scaling.yaml")
    assert run.status == 2
    assert "as-published-scaling.yaml:6: alarms.backlog-high.expression has a number in an array" in run.output


def test_a_backlog_scales_out_and_in(corrected):
    assert corrected.verdicts["backlog"] == "pass"
    scaled = corrected.events("backlog", "scaled")
    assert [it["after"] - it["before"] for it in scaled if it["alarm"] == "backlog-high"] == [5]
    assert (scaled[-1]["alarm"], counts(corrected, "backlog")[-1]) == ("backlog-low", 2)


def test_raising_the_base_restores_workers_in_a_drought(corrected):
    assert (corrected.verdicts["raise-base"], counts(corrected, "raise-base")[-1]) == ("pass", 5)


def test_a_rolling_deployment_dips_to_half_and_fires_no_alarm(corrected):
    figures = corrected.scenario("rolling-deployment")["services"]["worker"]
    assert (corrected.verdicts["rolling-deployment"], figures["min_running"], figures["max_running"]) == ("pass", 2, 6)


def test_the_whole_fleet_loses_a_zone(spotdrill):
    run = spotdrill("run", "zone-reclaimed", "-f", FLEET / "spotdrill.yaml", "--out", spotdrill.out)
    placed = [it for it in run.events("zone-reclaimed", "task-changed") if it["last_status"] == "PROVISIONING"]
    later = [it for it in placed if it["t"] > run.events("zone-reclaimed", "drought-began")[0]["t"]]
    assert (run.status, counts(run, "zone-reclaimed")[-1]) == (0, 6)
    assert {it["service"] for it in later} == {"worker", "crawler", "reader"}
    assert "us-east-1a" not in {it["zone"] for it in later}


def test_only_the_lease_keeps_two_coordinators_from_dispatching(spotdrill):
    scenario = yaml.safe_load((FLEET / "scenarios" / "coordinator.yaml").read_text())
    deploy = {"at": "steady", "do": {"deploy": {"service": "coordinator", "env": {"LEASE_TABLE": "other"}}}}
    unshared = {"resources": {"tables": {"other": {}}}, "steps": [deploy, *scenario["steps"][-2:]]}
    spotdrill.write("unshared.yaml", scenario | unshared)
    run = spotdrill("run", "coordinator", "unshared.yaml", "-f", FLEET / "spotdrill.yaml", "--out", spotdrill.out)
    cycles = [re.findall(r"dispatched cycle (\d+)", log(run, "coordinator", f"coordinator-{n}")) for n in (1, 2, 3)]
    assert run.verdicts == {"coordinator": "pass", "unshared": "fail"}
    assert run.findings("fail") == {it for it in run.findings() if it[0] == "duplicate"}
    assert run.scenario("coordinator")["services"]["coordinator"]["max_running"] == 2
    assert len({cycle for own in cycles for cycle in own}) == sum(map(len, cycles)) > 3
    assert cycles[2], "the redeployed coordinator takes over"
    assert re.search(r"dropped [1-9]\d* duplicates", log(run, "unshared", "reader-1"))
