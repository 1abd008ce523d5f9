"""The testbed: what is under test."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from spotdrill.errors import FieldError, suggest
from spotdrill.spec.alarms import Alarm
from spotdrill.spec.assumptions import Assumptions
from spotdrill.spec.automation import Automation
from spotdrill.spec.cluster import ClusterSettings
from spotdrill.spec.docker import Dependencies, Network
from spotdrill.spec.done import Done, Sign, Writes
from spotdrill.spec.expect import Expect, Kind
from spotdrill.spec.jobs import Jobs
from spotdrill.spec.prices import Prices
from spotdrill.spec.queue import Queue
from spotdrill.spec.resources import Resources
from spotdrill.spec.service import Service
from spotdrill.spec.simulation import Simulation
from spotdrill.spec.values import Model, Name, Text


class Testbed(Model):
    __test__ = False  # pytest collects classes named Test*

    version: Literal[1] = 1
    folder: Text = "."  # relative paths start here; by default the file's own folder
    region: Name = "us-east-1"
    services: dict[Name, Service] = Field(min_length=1)
    queues: dict[str, Queue] = Field(default_factory=dict)
    jobs: Jobs = Field(default_factory=Jobs)
    done: Done | None = None
    resources: Resources = Field(default_factory=Resources)
    compose: Dependencies | None = None
    network: Network = "closed"
    cluster: ClusterSettings = Field(default_factory=ClusterSettings)
    alarms: dict[str, Alarm] = Field(default_factory=dict)
    automation: Automation = Field(default_factory=Automation)
    prices: Prices = Field(default_factory=Prices)
    simulate: Simulation = Field(default_factory=Simulation)
    expect: Expect = Field(default_factory=Expect)
    assume: Assumptions = Field(default_factory=Assumptions)
    allow: tuple[Kind, ...] = ()
    deny: tuple[Kind, ...] = ()

    @model_validator(mode="after")
    def _refers_to_its_own_queues(self) -> Self:
        references: dict[tuple[str | int, ...], str | None] = {("jobs", "queue"): self.jobs.queue}
        references |= {("jobs", "queues", number): name for number, name in enumerate(self.jobs.queues)}
        references |= {("services", name, "queue"): service.queue for name, service in self.services.items()}
        for path, name in references.items():
            if name is not None and self.find_queue(name) is None:
                raise FieldError(path, f"is {name!r}, which is not a queue here. {suggest(name, self.queues)}")
        inputs = [queue for queue in (self.jobs_queue, *map(self.find_queue, self.jobs.queues)) if queue]
        for number, sign in enumerate(self.signs):
            if sign.writes and sign.writes.sqs and self.find_queue(sign.writes.sqs) in inputs:
                path = ("done", "writes") if sign is self.done else ("done", "all", number)
                raise FieldError(path, "names the jobs' own queue, where a copy is not a result. Use another")
        return self

    @property
    def signs(self) -> tuple[Sign, ...]:
        return self.done.signs if self.done else ()

    @property
    def stores(self) -> tuple[Writes, ...]:
        """Those that `done` names."""
        return tuple(sign.store for sign in self.signs if sign.store)

    def path(self, relative: str) -> Path:
        return Path(self.folder, relative)

    def find_queue(self, name: str) -> Queue | None:
        named = (queue for queue in self.queues.values() if name in (queue.name, queue.sqs_name))
        return self.queues.get(name) or next(named, None)

    @property
    def jobs_queue(self) -> Queue | None:
        """None where no service has a queue, and the verdict is on downtime alone."""
        return self.find_queue(self.jobs.queue) if self.jobs.queue else next(iter(self.queues.values()), None)

    def queue_of(self, service: Service) -> Queue | None:
        return self.find_queue(service.queue) if service.queue else self.jobs_queue

    def consumes(self, service: Service) -> bool:
        return service.consumer and bool(self.queues)

    @property
    def main_service(self) -> str:
        """The service that takes the jobs, and that a scenario means when it names none."""
        takers = (name for name, it in self.services.items() if it.consumer and self.queue_of(it) is self.jobs_queue)
        return next(takers, next(iter(self.services)))
