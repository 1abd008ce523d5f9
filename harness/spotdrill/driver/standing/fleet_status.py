"""The part of `spotdrill status` that is about the fleet: counts, droughts and alarms."""

import math

from spotdrill.automation.monitoring import Monitoring
from spotdrill.aws import Json
from spotdrill.ecs.cluster import Cluster


def fleet_status(cluster: Cluster, monitoring: Monitoring) -> Json:
    now, ranges = cluster.clock.now(), {name: scaler.spec for name, scaler in monitoring.scalers.items()}
    return {
        "services": [
            {
                "name": name,
                "desired": service.desired,
                "running": service.running,
                "pending": service.pending,
                "range": (ranges[name].min_capacity, ranges[name].max_capacity) if name in ranges else None,
                "deployment": service.primary.state,
            }
            for name, service in cluster.services.items()
        ],
        "droughts": [
            {"zone": zone, "ends_in": None if end == math.inf else end - now}
            for zone, end in cluster.capacity.dry_until.items()
            if end > now
        ],
        "alarms": [
            {"name": name, "state": alarm.state, "value": alarm.newest, "actions_enabled": alarm.actions_enabled}
            for name, alarm in monitoring.alarms.items()
        ],
    }
