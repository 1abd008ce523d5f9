"""An ECS service: a worker, and how its tasks are scheduled."""

from typing import Literal

from pydantic import Field

from spotdrill.spec.values import Duration, Model, Text
from spotdrill.spec.worker import Worker

MAX_TASKS = 5000

Provider = Literal["FARGATE", "FARGATE_SPOT"]


class CapacityProvider(Model):
    name: Provider
    weight: int = Field(1, ge=0, le=1000)
    base: int = Field(0, ge=0, le=100_000)


class Service(Worker):
    queue: Text | None = None  # its QUEUE_URL; by default the queue that the jobs go to
    consumer: bool = True  # false for a service that never receives from a queue
    clock: Literal["harness", "real"] = "harness"  # `real` forbids jumps while it runs
    desired_count: int = Field(1, ge=0, le=MAX_TASKS)
    capacity_providers: tuple[CapacityProvider, ...] = (CapacityProvider(name="FARGATE_SPOT"),)
    launch_time: Duration = 30
