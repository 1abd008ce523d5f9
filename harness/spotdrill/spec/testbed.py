"""The testbed: what is under test."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from spotdrill.errors import FieldError, suggest
from spotdrill.spec.alarms import Alarm
from spotdrill.spec.assumptions import Assumptions
from spotdrill.spec.automation import Automation
from spotdrill.spec.bounds import Bounds
from spotdrill.spec.cluster import ClusterSettings
from spotdrill.spec.dependencies import Dependency, DependencyName
from spotdrill.spec.docker import ComposeFile, Network
from spotdrill.spec.done import Done, Sign, Writes
from spotdrill.spec.expect import Expect, Kind
from spotdrill.spec.jobs import Jobs
from spotdrill.spec.prices import Prices
from spotdrill.spec.queue import Queue
from spotdrill.spec.resources import Resources
from spotdrill.spec.service import Service
from spotdrill.spec.simulation import Simulation
from spotdrill.spec.stubs import Stub
from spotdrill.spec.values import Model, Name, Text


class Testbed(Model):
    __test__ = False  # pytest collects classes named Test*

    version: Literal[1] = 1
    """Of the format."""
    folder: Text = "."
    """Where relative paths start, from the file's own folder."""
    region: Name = "us-east-1"
    """For tasks, ARNs and prices."""
    services: dict[Name, Service] = Field(min_length=1)
    """ECS services, each with what its tasks run."""
    queues: dict[str, Queue] = Field(default_factory=dict)
    """SQS queues. With `{}`, the verdict is on downtime."""
    jobs: Jobs = Field(default_factory=Jobs)
    """The work that is sent."""
    done: Done | None = None
    """The evidence that a job is finished. Give one kind."""
    resources: Resources = Field(default_factory=Resources)
    """What exists before a worker starts."""
    stubs: dict[Name, Stub] = Field(default_factory=dict)
    """Stand-ins for HTTP services."""
    dependencies: dict[DependencyName, Dependency] = Field(default_factory=dict)
    """Real servers, fresh for each scenario."""
    compose: ComposeFile | None = None
    """Your Compose file, whose services become dependencies."""
    network: Network = "closed"
    """`open` gives tasks and handlers a way out."""
    bounds: Bounds = Field(default_factory=Bounds)
    """A task or dependency that passes these is ended, and the verdict is inconclusive."""
    cluster: ClusterSettings = Field(default_factory=ClusterSettings)
    """The ECS cluster."""
    alarms: dict[str, Alarm] = Field(default_factory=dict)
    """CloudWatch alarms."""
    automation: Automation = Field(default_factory=Automation)
    """What reacts to the cluster."""
    prices: Prices = Field(default_factory=Prices)
    """In place of the listed Fargate prices."""
    simulate: Simulation = Field(default_factory=Simulation)
    """Chance and load. `spotdrill run` ignores it."""
    expect: Expect = Field(default_factory=Expect)
    """Bounds beyond the built-in guarantees."""
    assume: Assumptions = Field(default_factory=Assumptions)
    """What AWS does not document. A verdict that changes with one rests on a guess."""
    allow: tuple[Kind, ...] = ()
    """Kinds of finding that only warn."""
    deny: tuple[Kind, ...] = ()
    """Kinds of warning or note that fail."""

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

    @model_validator(mode="after")
    def _has_sound_stubs(self) -> Self:
        hosts: dict[str, str] = {}
        for name, stub in self.stubs.items():
            if stub.host and self.network == "open":
                remedy = f"Remove `network: open`, or remove this and give the worker ${{stubs.{name}.url}}"
                raise FieldError(("stubs", name, "host"), f"would lead to the real host on an open network. {remedy}")
            for host in stub.host:
                if hosts.setdefault(host, name) != name:
                    raise FieldError(("stubs", name, "host"), f"is {hosts[host]}'s too. Use one stub, with `routes`")
        for store in self.stores:
            if store.stub and store.stub not in self.stubs:
                raise FieldError(
                    ("done",), f"names {store.stub!r}, which is no stub. {suggest(store.stub, self.stubs)}"
                )
        return self

    def needs_containers(self, tasks_do: bool) -> bool:
        """For its dependencies."""
        return bool(self.compose) or any(spec.runs_in_container(tasks_do) for spec in self.dependencies.values())

    @property
    def most_memory(self) -> int:
        """In MiB. Twice what is stated, so that a container meets its own limit first."""
        containers = (container for service in self.services.values() for container in service.containers.values())
        return max(self.bounds.memory, *(2 * (container.memory_limit or 0) for container in containers))

    @property
    def signs(self) -> tuple[Sign, ...]:
        return self.done.signs if self.done else ()

    @property
    def stores(self) -> tuple[Writes, ...]:
        """Those that `done` names."""
        return tuple(sign.store for sign in self.signs if sign.store)

    @property
    def can_stall_a_job(self) -> bool:
        """By leaving unanswered the one write that ends it."""
        return bool(self.done and self.done.writes)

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
