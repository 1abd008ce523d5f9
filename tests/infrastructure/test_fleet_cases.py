"""Templates that a rehearsal could misjudge, from the file to the verdict."""

import pytest

from spotdrill.checks.review import Start, review
from spotdrill.simulate.comparison import Comparison
from spotdrill.simulate.plans import read_plans
from tests.infrastructure.figures import own_testbed
from tests.support import read_events


class Simulated:
    def __init__(self, project, scenario, more=""):
        file = project.write("own.yaml", (project.folder / "spotdrill.yaml").read_text() + more)
        comparison = Comparison(read_plans([file], [scenario]), 1, tries_assumptions=False)
        (self.outcome,) = comparison.run(project.folder / "out", lambda run: "").outcomes
        self._events = next((project.folder / "out" / scenario).rglob("events.jsonl"))
        self.verdict = (self.outcome.verdict, *(f"{finding.kind}/{finding.code}" for finding in self.outcome.findings))
        self.backlog, self.services = self.outcome.backlog, self.outcome.services
        self.scaled = [(round(event["t"]), event["after"]) for event in read_events(self._events, "scaled")]
        self.alarms = [(round(event["t"]), event["state"]) for event in read_events(self._events, "alarm-changed")]


def test_an_alarm_whose_actions_are_disabled_scales_nothing(case):
    ran = Simulated(case("actions-disabled"), "busy-hour")
    assert (ran.verdict, ran.scaled, ran.alarms) == (("fail", "late/actions-disabled"), [], [(91, "ALARM")])
    assert (ran.backlog.largest, ran.backlog.longest_wait_seconds) == (7200, 2400)


@pytest.mark.parametrize("scenario", ["early-gap", "late-gap"])
def test_a_short_gap_fires_no_long_alarm_whenever_it_comes(case, scenario):
    ran = Simulated(case("fill-before-start"), scenario)
    assert (ran.verdict, ran.alarms) == (("pass",), [])


def test_a_handler_raises_the_standbys_minimum(case):
    ran = Simulated(case("handler-calls-autoscaling"), "dry-hour")
    assert (ran.verdict, ran.backlog.longest_wait_seconds) == (("pass",), 45.5)


def test_without_container_insights_the_alarm_never_fires(case):
    ran = Simulated(case("insights-off"), "one-lost")
    assert (ran.verdict, ran.alarms) == (("fail", "alarm/insights-off"), [])


def test_one_alarm_scales_out_and_on_ok_scales_in(case):
    ran = Simulated(case("ok-actions-policy"), "burst")
    assert (ran.verdict, ran.scaled, ran.outcome.limits) == (("pass",), [(91, 5), (331, 1)], ())
    assert ran.services["worker"].spot_hours == pytest.approx(2.3, abs=0.06)


def test_a_producer_does_not_stand_in_for_the_worker(case):
    ran = Simulated(case("producer-as-consumer"), "dry-hour")
    assert (ran.verdict, ran.backlog.largest, ran.backlog.longest_wait_seconds) == (
        ("fail", "late/no-fallback"),
        1920,
        3840,
    )


def test_a_sam_function_moves_the_service_to_on_demand(case):
    ran = Simulated(case("sam-handler"), "dry-hour")
    assert (ran.verdict, ran.services["worker"].downtime_seconds) == (("pass",), 44.5)


def test_a_step_policy_does_not_act_on_missing_data(case):
    ran = Simulated(case("scaling-on-missing-data"), "dry-hour")
    assert (ran.verdict, ran.alarms[0], ran.scaled) == (("fail", "late/no-datapoints"), (271, "ALARM"), [])
    assert ran.backlog.longest_wait_seconds == 3840


def test_a_standby_takes_over_and_hands_back(case):
    ran = Simulated(project := case("spot-with-standby"), "dry-hour")
    assert (ran.scaled, ran.backlog.unserved_seconds) == ([(91, 1), (4111, 0)], 110)
    assert ran.verdict == ("fail", "downtime/standby")  # a bare max_downtime is about each service
    scenario = project.folder / "scenarios/dry-hour.yaml"
    scenario.write_text(scenario.read_text().replace("max_downtime", "max_unserved"))
    assert Simulated(project, "dry-hour").verdict == ("pass",)
    assert "no-on-demand-base" not in points(own_testbed(project))


def test_target_tracking_on_the_backlog(case):
    ran = Simulated(case("tracking-backlog"), "busy-hour")
    assert (ran.verdict, ran.scaled[:2]) == (("pass",), [(211, 7), (1111, 1)])
    assert ran.backlog.longest_wait_seconds < 300


def test_target_tracking_on_cpu_turns_on_what_a_busy_task_uses(case):
    project, busy = case("tracking-cpu"), "service: {utilization: {cpu: {busy: %d}}}"
    assert Simulated(project, "busy-hour").verdict[0] == "inconclusive"
    ran = Simulated(project, "busy-hour", busy % 100)
    assert (ran.verdict, ran.scaled[:3], ran.scaled[-1][1]) == (("pass",), [(151, 2), (211, 4), (271, 7)], 5)
    ran = Simulated(project, "busy-hour", busy % 20)
    assert (ran.verdict[0], ran.scaled, ran.backlog.longest_wait_seconds) == ("fail", [], 2400)


def test_simulate_shows_what_the_import_left_out(case, spotdrill):
    project = case("simulate-hides-drops")
    template = project.folder / "template.yaml"
    template.write_text(template.read_text().replace("CodeUri:", "ReservedConcurrentExecutions: 1\n      CodeUri:"))
    outcome = spotdrill("simulate", "--for", "1h", "--seed", 1)
    pages = [(outcome.out / "simulate" / name).read_text() for name in ("result.json", "simulation.html")]
    assert all("ReservedConcurrentExecutions" in text for text in (outcome.output, *pages))


def points(testbed):
    return {point.code for point in review(testbed, dict.fromkeys(testbed.services, Start((), None)))}


def test_doctor_looks_at_the_queue_that_celery_reads(case):
    assert "job-outlasts-visibility" not in points(own_testbed(case("celery-dash-q")))


def test_a_queue_from_another_stack_dead_letters_a_killed_job(case, spotdrill):
    case("cdk-import-value")
    outcome = spotdrill("run", "kill-working", "-f", "as-imported.yaml")
    assert outcome.findings("fail") == {("dead-lettered", "retry-budget-burned")}
    assert outcome.scenario("kill-working")["clock_seconds"] > 600


def test_a_terraform_service_at_zero_is_woken_for_the_scenario(case, spotdrill):
    project = case("tf-b-module-for-each")
    project.write("spotdrill.yaml", (project.folder / "spotdrill.yaml").read_text().replace("transcode", "thumbnails"))
    assert spotdrill("run", "interrupt-polling", "--seed", 1).verdicts == {"interrupt-polling": "pass"}


def test_the_first_job_wakes_a_service_at_zero(case, spotdrill):
    case("scale-to-zero")
    outcome = spotdrill("run", "clean", "--seed", 1)
    assert outcome.status == 0
    assert outcome.events("clean", "evidence")[0]["t"] == pytest.approx(62, abs=8)
