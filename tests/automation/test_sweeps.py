"""`simulate --repeat` and `--vary`."""

import json
import shlex
import signal

import psutil
import pytest

from spotdrill.api import DrillFailed, Testbed
from spotdrill.errors import SpecError
from spotdrill.simulate.comparison import Comparison
from spotdrill.simulate.plans import read_plans
from spotdrill.simulate.trials import Cores, run_trial
from spotdrill.simulate.variations import parse_variations, varied
from tests.support import wait_until

# One task can carry the load. With seed 1 the droughts are short, and with seed 2 or 3 one outlasts max_delay.
TESTBED = {
    "service": {"desired_count": 2},
    "simulate": {"load": {"jobs": 30, "job_time": 1}, "droughts": {"every": "10d", "for": "1h"}},
    "expect": {"max_delay": "1h"},
}
BASE = "service.capacity_providers.FARGATE.base"
DROUGHT = {"steps": [{"do": {"drought": {"for": "20m"}}}, {"do": {"kill": "all"}}], "duration": "2h"}


@pytest.fixture
def study(spotdrill, monkeypatch):
    """In this process, since starting others would take longer than the simulations."""
    monkeypatch.setattr(Cores, "run", lambda cores, trials, *_: list(map(run_trial, trials)))

    def run(*vary, repeat=1, testbed=TESTBED, scenario=None):
        scenarios = [str(spotdrill.write("case.yaml", scenario))] if scenario else []
        plans = read_plans([spotdrill.write("spotdrill.yaml", testbed)], scenarios)
        return Comparison(plans, 1, None, repeat, parse_variations(vary)).run(spotdrill.out, lambda run: "")

    return run


def test_the_cheapest_of_one_seed_is_not_the_cheapest_of_five(study):
    [once] = study(f"{BASE}=2,1,0").decisions
    found = study(f"{BASE}=2,1,0", repeat=5)
    [often] = found.decisions
    assert (once.cheapest.label, often.cheapest.label, found.verdict) == ("base=0", "base=1", "pass")
    assert any("--repeat" in note for note in once.notes)
    spot = [run for run in found.outcomes if run.settings == {BASE: "0"}]
    assert [run.seed for run in spot] == [1, 2, 3, 4, 5]
    assert often.setups[0].passes == sum(run.verdict == "pass" for run in spot) < 5
    assert often.setups[0].worst_wait_seconds == max(run.backlog.longest_wait_seconds for run in spot)
    assert often.setups[0].mean_cost == pytest.approx(sum(run.cost["total"] for run in spot) / 5)


def test_a_sweep_in_which_nothing_always_passes_fails(study):
    found = study("service.desired_count=1,2", repeat=5)
    assert (found.verdict, found.decisions[0].cheapest) == ("fail", None)


def test_a_load_is_a_condition_to_survive_and_not_a_choice(study):
    [decision] = study("simulate.load.jobs=30,118", f"{BASE}=1,2", repeat=3).decisions
    assert ([setup.runs for setup in decision.setups], decision.cheapest.label) == ([6, 6], "base=2")
    assert "simulate.load.jobs" in decision.turns_on


@pytest.mark.parametrize(
    ("limit", "verdict", "turns_on"), [("25m", "pass", True), ("21m", "fail", True), ("1h", "pass", False)]
)
def test_it_says_when_a_verdict_turns_on_an_assumption(study, limit, verdict, turns_on):
    """Spot is back after 19m. The scheduler next tries at 23m30s, but at 19m30s or 31m30s with other pauses."""
    testbed = {"service": {}, "assume": {"retry_first": 30}, "expect": {"max_downtime": limit}}
    scenario = DROUGHT | {"steps": [{"do": {"drought": {"for": "19m"}}}, {"do": "kill"}]}
    found = study(testbed=testbed, scenario=scenario)
    assert (found.verdict, "assume.retry_longest" in found.decisions[0].turns_on) == (verdict, turns_on)


@pytest.mark.parametrize(
    ("option", "read", "value"),
    [
        ("worker.cpu=512", lambda testbed: testbed.services["worker"].cpu, 512),
        ("queue.retention=2h", lambda testbed: testbed.jobs_queue.retention, 7200),
        ("service.desired_count=\xa07", lambda testbed: testbed.services["worker"].desired_count, 7),
        (
            "service.capacity_providers=[FARGATE]",
            lambda bed: bed.services["worker"].capacity_providers[0].name,
            "FARGATE",
        ),
        ("service.capacity_providers[0].weight=3", lambda bed: bed.services["worker"].capacity_providers[0].weight, 3),
    ],
)
def test_a_varied_setting_wins_over_the_scenarios(spotdrill, option, read, value):
    scenario = spotdrill.write("case.yaml", {"service": {"desired_count": 3}})
    [[plan]] = read_plans([spotdrill.write("spotdrill.yaml", TESTBED)], [str(scenario)]).values()
    [(key, [choice])] = parse_variations([option]).items()
    assert read(varied(plan, {key: choice}).testbed) == value


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("service.desired_cont=1,2", "--vary service.desired_cont=1: .*desired_count"),
        ("service.desired_count=1,-1", "--vary service.desired_count=-1: "),
        ("services.wroker.cpu=1", "Use `worker`"),
        ("service.capacity_providers.4.base=1", "is not in that list"),
        ("service.desired_count", "Name each key once"),
        ("service.desired_count=[1", "--vary service.desired_count"),
        ("service.env.TOKEN=a,b", "never saved"),
    ],
)
def test_a_bad_variation_is_refused_before_anything_runs(study, spotdrill, option, message):
    with pytest.raises(SpecError, match=message):
        study(option)
    assert not spotdrill.out.exists()


def test_the_command_prints_the_table_and_a_way_to_see_the_failure_again(spotdrill):
    spotdrill.write("spotdrill.yaml", TESTBED)
    ran = spotdrill("simulate", "--repeat", 3, "--vary", f"{BASE}=0,1", "--seed", 1, "--out", spotdrill.out)
    spot, safe = ran.result["decisions"][0]["setups"]
    worst = ran.result["scenarios"][spot["worst_run"]]
    assert ran.status == 0
    assert f"1 3 of 3 ${safe['mean_cost']:.2f}" in " ".join(ran.output.split())
    assert "The cheapest set-up that passed all 3 runs is base=1" in ran.output
    command = shlex.split(ran.output.partition("Again: spotdrill ")[2].splitlines()[0])
    again = spotdrill(*command, "--no-assumptions", "--out", spotdrill.out)
    assert (again.status, again.result["scenarios"][0] | {"wall_seconds": 0}) == (1, worst | {"wall_seconds": 0})


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_a_sweep(spotdrill, ending):
    spotdrill.write("spotdrill.yaml", {"service": {"desired_count": 500}, "simulate": {"interruptions": {"every": 60}}})
    with spotdrill.start("simulate", "--repeat", 2, "--for", "3650d") as process:
        try:
            workers = wait_until(
                lambda: [child for child in psutil.Process(process.pid).children() if child.cpu_times().user > 1]
            )
            process.send_signal(ending)
            assert process.wait(60) == (3 if ending == signal.SIGINT else -ending)
            wait_until(lambda: not any(each.is_running() and each.status() != "zombie" for each in workers), 30)
        finally:
            process.kill()
    assert not (spotdrill.out / "simulate/result.json").exists()


def test_python_gets_the_same_answer(tmp_path):
    result = Testbed(TESTBED, out=tmp_path, seed=1).simulate(repeat=3, vary={BASE: [0, 1]}, assumptions=False)
    assert (result.cheapest.settings, result.failures, len(result.runs)) == ({BASE: "1"}, {"late"}, 6)
    assert json.loads((result.folder / "result.json").read_text())["verdict"] == "pass"


def test_python_raises_on_a_failure(tmp_path):
    with pytest.raises(DrillFailed, match="no-fallback"):
        Testbed(TESTBED, out=tmp_path).simulate(DROUGHT | {"expect": {"max_delay": "1m"}}, assumptions=False)


def test_what_an_import_leaves_out_is_shown_everywhere(study, spotdrill):
    container = {"name": "worker", "image": "worker:1"}
    router = {"name": "logs", "image": "fluent-bit", "firelensConfiguration": {"type": "fluentbit"}}
    spotdrill.write("task.json", json.dumps({"family": "worker", "containerDefinitions": [container, router]}))
    found = study(testbed={"from": "task.json"})
    assert any("logs" in limit for limit in found.outcomes[0].limits)
    assert "Not checked: " in "\n".join(found.lines())
    assert "Not checked: " in (spotdrill.out / "simulation.html").read_text()
