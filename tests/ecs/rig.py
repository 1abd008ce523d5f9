"""A cluster on a virtual clock, whose tasks are no more than timers."""

import random
from collections import Counter
from types import SimpleNamespace

from spotdrill.automation.monitoring import Monitoring
from spotdrill.aws import Account
from spotdrill.clock import Clock
from spotdrill.ecs.api import EcsApi
from spotdrill.ecs.cluster import Cluster
from spotdrill.history.store import Recorder
from spotdrill.load.document import Document
from spotdrill.load.plan import load_testbed

ACCOUNT = Account("111122223333", "us-east-1")
MIXED = [{"name": "FARGATE", "base": 1, "weight": 1}, {"name": "FARGATE_SPOT", "weight": 3}]
CRASHES, NEVER_STARTS = ("crash",), ("never-start",)


def make_testbed(service=None, **top):
    services = {"worker": {"command": "work", **(service or {})}, **top.pop("services", {})}
    return load_testbed(Document.of({"services": services, "queues": {"jobs": {}}, **top}, "testbed.yaml"))


class Rig:
    def __init__(self, service=None, drain=0, seed=1, **top):
        self.testbed = make_testbed(service, **top)
        self.drain = drain
        self.clock = Clock("virtual", epoch=1_800_000_000)
        self.history, self.envelopes = [], []
        self.recorder = Recorder(None)
        self.recorder.subscribe(self.history.append)
        self.cluster = Cluster(self.testbed, ACCOUNT, self.clock, self.recorder, self, random.Random(seed))
        self.cluster.subscribe(self.envelopes.append)
        self.service = self.cluster.services["worker"]
        self.queue = SimpleNamespace(visible=0, in_flight=0, delayed=0, oldest_age=0)
        queues = {"jobs": self.queue}
        self.monitoring = Monitoring(self.testbed, self.clock, self.recorder, self.cluster.services, queues)
        self.api = EcsApi(self.cluster)
        self.advance = self.clock.advance
        self.monitoring.start()
        self.cluster.start()

    def launch(self, task):
        if task.spec.command == NEVER_STARTS:
            self.cluster.task_exited(task, 127)
            return
        self.cluster.task_running(task)
        if task.spec.command == CRASHES:
            self.clock.call_later(1, lambda: self.cluster.task_exited(task, 1))

    def stop(self, task):
        if self.drain:
            self.clock.call_later(self.drain, lambda: self.cluster.task_exited(task, 0))
        else:
            self.cluster.task_exited(task, 0)

    def interrupt(self, tasks):
        for task in tasks:
            self.cluster.reclaim(task)
            if task.launched:
                self.stop(task)

    def call(self, action, **params):
        return self.api(action, {"cluster": "spotdrill", **params})

    @property
    def running(self):
        return [task for task in self.service.tasks if task.running]

    @property
    def spot(self):
        return [task for task in self.service.tasks if task.provider == "FARGATE_SPOT"]

    @property
    def split(self):
        providers = Counter(task.provider for task in self.running)
        return providers["FARGATE"], providers["FARGATE_SPOT"]

    def events(self, kind, **fields):
        found = (event for event in self.history if isinstance(event, kind))
        return [event for event in found if all(getattr(event, name) == value for name, value in fields.items())]
