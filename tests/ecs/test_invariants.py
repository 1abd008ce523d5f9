"""The scheduler's invariants, over random strategies and faults."""

import math
from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from spotdrill.ecs.placement import split
from spotdrill.history.ecs_events import DroughtBegan, ServiceCounted, TaskChanged
from spotdrill.spec.faults import Deploy
from tests.ecs.rig import Rig, make_testbed

seeded = settings(max_examples=150)
ORDER = "PROVISIONING PENDING ACTIVATING RUNNING DEACTIVATING STOPPING DEPROVISIONING STOPPED DELETED".split()  # noqa: SIM905


@st.composite
def strategies(draw):
    names = draw(st.lists(st.sampled_from(["FARGATE", "FARGATE_SPOT"]), min_size=1, unique=True))
    weights = draw(st.lists(st.integers(0, 5), min_size=len(names), max_size=len(names)).filter(any))
    bases = [draw(st.integers(0, 6)), 0]
    return [
        {"name": name, "weight": weight, "base": base}
        for name, weight, base in zip(names, weights, bases, strict=False)
    ]


assumptions = st.fixed_dictionaries(
    {
        "weight_rounding": st.sampled_from(["nearest", "spot", "on-demand"]),
        "launch_first": st.sampled_from(["FARGATE", "FARGATE_SPOT"]),
        "scale_in_stops": st.sampled_from(["newest", "oldest"]),
        "deployment_stops_early": st.booleans(),
    }
)
services = st.builds(
    lambda count, providers, percents, jitter: {
        "desired_count": count,
        "capacity_providers": providers,
        "minimum_healthy_percent": percents[0],
        "maximum_percent": percents[1],
        "launch_jitter": jitter,
    },
    st.integers(0, 12),
    strategies(),
    st.sampled_from([(100, 200), (50, 200), (0, 100), (0, 150), (30, 200)]),
    st.sampled_from([0, 30]),
)
faults = st.one_of(
    st.tuples(st.sampled_from(["interrupt", "kill"]), st.sets(st.integers(0, 20), min_size=1)),
    st.tuples(st.just("drought"), st.tuples(st.sampled_from([None, "a", "ab"]), st.integers(1, 900))),
    st.tuples(st.just("scale"), st.integers(0, 12)),
    st.tuples(st.just("deploy"), st.none() | strategies()),
)
scripts = st.lists(st.tuples(faults, st.sampled_from([0, 1, 20, 45, 200])), max_size=8)


def play(rig, script):
    for (fault, argument), pause in script:
        if fault in ("interrupt", "kill"):
            victims = [task for index, task in enumerate(rig.cluster.tasks) if index in argument]
            for task in victims:
                if fault == "interrupt":
                    rig.interrupt([task])
                elif task.running:
                    rig.cluster.task_exited(task, 137)
        elif fault == "drought":
            rig.cluster.begin_drought(*argument)
        elif fault == "scale":
            rig.cluster.scale("worker", argument)
        else:
            rig.cluster.deploy("worker", Deploy(capacity_providers=argument))
        rig.advance(pause)
    rig.advance(3 * 3600)


class Watch:
    """Checks each decision of the scheduler as it is made."""

    def __init__(self, rig):
        self.rig, self.dry_until, self.status = rig, Counter(), {}
        rig.recorder.subscribe(self.see)

    def see(self, event):
        if isinstance(event, DroughtBegan):
            self.dry_until |= Counter(dict.fromkeys(event.zones, event.t + event.seconds))
        elif isinstance(event, TaskChanged):
            self.see_task(event)

    def see_task(self, event):
        service = self.rig.service
        assert ORDER.index(event.last_status) >= self.status.get(event.task, 0), "a task never goes back"
        self.status[event.task] = ORDER.index(event.last_status)
        if event.last_status == "PROVISIONING" and event.desired_status == "RUNNING":
            assert event.provider == "FARGATE" or event.t >= self.dry_until[event.zone], "no Spot in a drought"
            assert len(service.tasks) <= service.desired * service.settings.maximum_percent // 100
            share = split(service.primary.spec.capacity_providers, service.desired, self.rig.testbed.assume)
            peers = [it for it in self.wanted if it.deployment is service.primary and it.provider == event.provider]
            assert len(peers) <= share[event.provider], "no provider stands in for another"
        if event.stop_code == "ServiceSchedulerInitiated" and event.last_status == "DEACTIVATING":
            task = next(it for it in service.tasks if it.name == event.task)
            if task.deployment is service.primary:
                assert len(self.wanted) >= service.desired
            else:
                floor = math.ceil(service.desired * service.settings.minimum_healthy_percent / 100)
                assert sum(it.running and it.healthy for it in self.wanted) >= floor

    @property
    def wanted(self):
        return [task for task in self.rig.service.tasks if task.desired_status == "RUNNING"]


@seeded
@given(services, assumptions, scripts, st.sampled_from([0, 10, 115]))
def test_every_decision_keeps_the_rules_and_the_service_recovers(service, assume, script, drain):
    rig = Rig(service, drain, assume=assume)
    Watch(rig)
    play(rig, script)
    primary = rig.service.primary
    assert (rig.cluster.steady, primary.state, rig.service.deployments) == (True, "COMPLETED", [primary])
    assert len(rig.running) == rig.events(ServiceCounted)[-1].running == rig.service.desired
    if not any(fault == "scale" for (fault, _), _ in script):
        assert rig.split == tuple(
            split(primary.spec.capacity_providers, rig.service.desired, rig.testbed.assume).values()
        )


@settings(seeded, max_examples=25)
@given(services, scripts)
def test_a_seed_gives_one_history(service, script):
    first, second = Rig(service, 10), Rig(service, 10)
    play(first, script)
    play(second, script)
    assert (first.history, first.envelopes) == (second.history, second.envelopes)


@seeded
@given(strategies(), assumptions)
def test_a_split_meets_the_base_follows_the_weights_and_only_grows(providers, assume):
    testbed = make_testbed({"capacity_providers": providers}, assume=assume)
    strategy, before = testbed.services["worker"].capacity_providers, Counter()
    for count in range(40):
        shares = split(strategy, count, testbed.assume)
        rest = count - min(count, strategy[0].base)
        assert sum(shares.values()) == count
        assert Counter(shares) >= before
        for provider in strategy:
            exact = min(provider.base, count) + rest * provider.weight / sum(it.weight for it in strategy)
            assert abs(shares[provider.name] - exact) < 1
        before = Counter(shares)


@settings(seeded, max_examples=60)
@given(services.filter(lambda service: service["maximum_percent"] > 100), scripts, st.sampled_from([0, 115]))
def test_rebalancing_ends_with_even_zones_and_the_desired_count(service, script, drain):
    rig = Rig(service | {"zone_rebalancing": True}, drain)
    play(rig, script)
    assert (rig.cluster.steady, len(rig.service.tasks)) == (True, rig.service.desired)
    for provider in ("FARGATE", "FARGATE_SPOT"):
        zones = Counter(task.zone for task in rig.running if task.provider == provider)
        counts = [zones[zone] for zone in rig.cluster.capacity.zones]
        assert max(counts) - min(counts) <= 1


@settings(seeded, max_examples=60)
@given(services, scripts)
def test_a_new_revision_takes_over_whatever_befalls_its_rollout(service, script):
    rig = Rig(service, 10)
    rig.cluster.deploy("worker", Deploy(env={"RELEASE": "2"}))
    play(rig, script)
    assert [task.deployment.revision for task in rig.service.tasks] == [2] * rig.service.desired
