"""An alarm's window moves on by one period at a time. It must hold what a whole reading would."""

from hypothesis import given, settings
from hypothesis import strategies as st

from spotdrill.automation.metrics import Metrics, Sample
from spotdrill.automation.window import Window
from spotdrill.clock import Clock
from spotdrill.spec.alarms import Watched
from spotdrill.spec.fleet import MetricKey
from tests.ecs.rig import make_testbed

TESTBED = make_testbed()
METRICS = {name: {"namespace": "Ours", "name": name, "statistic": "Sum"} for name in "ab"}
EXPRESSIONS = ["a / b", "FILL(a, 0) + b", "FILL(a, REPEAT)", "a - AVG(a)", "MAX([a, b])", "RATE(a)", "IF(a > 1, b)"]
puts = st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from([0, 0, 0, -200]), st.integers(0, 3)), max_size=2)


@settings(max_examples=150)
@given(st.sampled_from(EXPRESSIONS), st.sampled_from([60, 180]), st.lists(puts, min_size=8, max_size=20))
def test_a_moving_window_is_a_fresh_one(expression, period, minutes):
    clock = Clock("virtual")
    metrics, watched = Metrics(clock, 30), Watched(expression=expression, metrics=METRICS)
    moving = Window(TESTBED, watched, period, 4, metrics)
    for minute in minutes:
        for name, offset, value in minute:
            metrics.put(MetricKey("Ours", name), clock.now() + offset, Sample.of(value))
        clock.advance(60)
        assert moving.read(clock.now()) == Window(TESTBED, watched, period, 4, metrics).read(clock.now())
