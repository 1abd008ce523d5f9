"""What a drill and a simulation both hand to the team's automation."""

from dataclasses import dataclass
from pathlib import Path

from spotdrill.automation.monitoring import Monitoring
from spotdrill.aws import Account
from spotdrill.clock import Clock
from spotdrill.driver.background import Background
from spotdrill.driver.secrecy import Secrecy
from spotdrill.ecs.cluster import Cluster
from spotdrill.history.log_times import LogTimes
from spotdrill.history.store import Recorder
from spotdrill.spec.testbed import Testbed


@dataclass(frozen=True)
class Scene:
    testbed: Testbed
    account: Account
    clock: Clock
    recorder: Recorder
    cluster: Cluster
    monitoring: Monitoring
    background: Background
    secrecy: Secrecy
    folder: Path
    scratch: Path | None = None
    log_times: LogTimes | None = None  # a simulation has no trace to show them in
