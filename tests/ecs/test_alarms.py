import pytest

from spotdrill.automation.alarms import decide
from spotdrill.automation.metrics import Sample
from spotdrill.errors import SpecError
from spotdrill.history.ecs_events import AlarmChanged
from spotdrill.spec.alarms import Alarm
from spotdrill.spec.faults import Deploy
from spotdrill.spec.fleet import MetricKey
from tests.ecs.rig import Rig, make_testbed

MODES = ("missing", "ignore", "breaching", "notBreaching")
FAILURES = MetricKey("Team", "Failures")
CUSTOM = {"metric": {"namespace": "Team", "name": "Failures", "statistic": "Sum"}, "comparison": ">=", "threshold": 1}
FIVE_OF_FIVE = CUSTOM | {"evaluation_periods": 5, "treat_missing_data": "notBreaching"}
DEPTH = {"queue": "jobs", "name": "ApproximateNumberOfMessagesVisible"}
FEW_TASKS = {
    "metric": {"service": "worker", "name": "RunningTaskCount", "statistic": "Minimum"},
    "comparison": "<",
    "threshold": 2,
    "period": "2m",
    "evaluation_periods": 3,
}


def changes(rig):
    return [(event.t, event.state) for event in rig.events(AlarmChanged)]


# The two tables of CloudWatch's "Configuring how alarms treat missing data". 0 is good, X breaches, - is missing.
@pytest.mark.parametrize(
    ("needed", "points", "states"),
    [
        (3, "0-X-X", "OK OK OK OK"),
        (3, "0----", "OK OK OK OK"),
        (3, "-----", "INSUFFICIENT_DATA kept ALARM OK"),
        (3, "0XX-X", "ALARM ALARM ALARM ALARM"),
        (3, "----X", "INSUFFICIENT_DATA kept ALARM OK"),
        (3, "--X--", "ALARM kept ALARM OK"),
        (2, "0-X-X", "ALARM ALARM ALARM ALARM"),
        (2, "00X0X", "ALARM ALARM ALARM ALARM"),
        (2, "0-X--", "OK OK ALARM OK"),
        (2, "----0", "OK OK ALARM OK"),
        (2, "----X", "INSUFFICIENT_DATA kept ALARM OK"),
        (2, "---X-", "ALARM kept ALARM OK"),
    ],
)
def test_missing_data(needed, points, states):
    breaches = [{"0": False, "X": True, "-": None}[point] for point in points]
    alarms = [Alarm(**CUSTOM, evaluation_periods=3, datapoints_to_alarm=needed, treat_missing_data=it) for it in MODES]
    assert [decide(alarm, breaches, "kept") for alarm in alarms] == states.split()


@pytest.mark.parametrize(("every", "expected"), [(60, [(10_291, "ALARM"), (10_831, "OK")]), (120, [])])
def test_five_of_five_needs_a_failure_in_most_minutes(every, expected):
    rig = Rig(alarms={"failing": FIVE_OF_FIVE})
    seen = []
    rig.monitoring.alarms["failing"].on_change.append(seen.append)
    rig.advance(10_000)
    for _ in range(660 // every):
        rig.monitoring.metrics.put(FAILURES, rig.clock.now(), Sample.of(1))
        rig.advance(every)
    rig.advance(1000)
    assert changes(rig) == expected
    assert [(it.old, it.new) for it in seen] == [("OK", "ALARM"), ("ALARM", "OK")][: len(expected)]


def test_an_alarm_with_no_data_leaves_no_timer():
    rig = Rig(alarms={"failing": FIVE_OF_FIVE})
    rig.advance(1000)
    jumps = []
    rig.clock.on_jump = jumps.append
    rig.advance(86_400)
    assert jumps == [86_400]


def test_the_time_before_the_start_does_not_count_as_missing():
    alarm = FEW_TASKS | {"datapoints_to_alarm": 1, "treat_missing_data": "breaching"}
    rig = Rig({"desired_count": 2}, alarms={"few": alarm})
    rig.advance(3600)
    assert changes(rig) == []


def test_a_rolling_deployment_is_too_short_for_three_periods():
    service = {"desired_count": 2, "minimum_healthy_percent": 50}
    rig = Rig(service, alarms={"three": FEW_TASKS, "one": FEW_TASKS | {"evaluation_periods": 1}})
    rig.advance(10)
    rig.cluster.deploy("worker", Deploy())
    rig.advance(1000)
    assert [(it.alarm, it.t, it.state) for it in rig.events(AlarmChanged)] == [("one", 31, "ALARM"), ("one", 151, "OK")]


@pytest.mark.parametrize(("mode", "state"), [("missing", "INSUFFICIENT_DATA"), ("breaching", "ALARM")])
def test_a_service_with_no_task_publishes_nothing(mode, state):
    rig = Rig({"desired_count": 2}, alarms={"few": FEW_TASKS | {"treat_missing_data": mode}})
    rig.advance(600)
    rig.cluster.begin_drought(None, 1200)
    rig.interrupt(rig.spot)
    rig.advance(3600)
    assert [state for _, state in changes(rig)] == [state, "OK"]


@pytest.mark.parametrize(("first", "fires_at"), [(30, 31), (5, 6)])
def test_when_samples_are_taken_is_a_setting(first, fires_at):
    metric = {"queue": "jobs", "name": "ApproximateAgeOfOldestMessage"}
    rig = Rig(alarms={"old": {"metric": metric, "comparison": ">", "threshold": 5}}, assume={"first_sample_at": first})
    rig.queue.oldest_age = 6
    rig.advance(60)
    assert changes(rig) == [(fires_at, "ALARM")]


@pytest.mark.parametrize(
    ("statistic", "expected"), [("Average", 4), ("Sum", 16), ("Minimum", 1), ("Maximum", 5), ("SampleCount", 4)]
)
def test_statistics(statistic, expected):
    metrics = Rig().monitoring.metrics
    for t, sample in ((120, Sample.of(9)), (119, Sample.of(5, count=3)), (60, Sample.of(1))):
        metrics.put(FAILURES, t, sample)
    assert metrics.read(FAILURES, statistic, [0, 60, 120]) == [None, expected]


def math(expression, **more):
    return {"metric": None, "expression": expression, "metrics": {"depth": DEPTH}, **more}


@pytest.mark.parametrize(
    ("alarm", "message"),
    [
        (math("MAX([depth, 1])"), "expression has a number in an array"),
        (math("METRICS()"), "expression gives an array"),
        (math("depth", expressions={"other": "nothing"}), "expressions.other uses `nothing`"),
        (math("Depth", metrics={"Depth": DEPTH}), "is not an id"),
        ({"metric": None}, "must watch one thing"),
        ({"period": 90}, "whole minutes"),
        ({"datapoints_to_alarm": 2}, "is more than evaluation_periods"),
        ({"evaluation_periods": 1441}, "spans more than the 24h"),
        ({"comparison": "=="}, "Use one of: GreaterThanThreshold"),
        ({"metric": DEPTH | {"queue": "job"}}, "Use `jobs`"),
        ({"metric": {"service": "worker", "name": "RunningTasks"}}, "Use `RunningTaskCount`"),
        ({"metric": {"namespace": "AWS/Lambda", "name": "Errors"}}, "does not publish"),
        ({"metric": {"namespace": "ECS/ContainerInsights", "name": "RunningTaskCount"}}, "ClusterName, ServiceName"),
    ],
)
def test_a_bad_alarm_is_refused(alarm, message):
    with pytest.raises(SpecError, match=rf"testbed.yaml:\d+: alarms.bad.*{message}"):
        make_testbed(alarms={"bad": CUSTOM | alarm})
