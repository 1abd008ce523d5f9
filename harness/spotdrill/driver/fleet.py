"""Wires the ECS API, metrics, alarms and scaling to a scenario."""

from typing import TYPE_CHECKING

from spotdrill.automation.monitoring import Monitoring
from spotdrill.ecs.api import EcsApi

if TYPE_CHECKING:
    from spotdrill.driver.drill import Drill


def attach(drill: "Drill") -> Monitoring:
    """Called when the clock starts, just before the first tasks are placed."""
    drill.gateway.serve("ecs", EcsApi(drill.cluster))
    monitoring = Monitoring(drill.testbed, drill.clock, drill.recorder, drill.cluster.services, drill.gateway.queues)
    monitoring.start()
    return monitoring
