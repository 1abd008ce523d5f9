"""The Python API: run scenarios against a worker, or drive its testbed step by step."""

from spotdrill.api.live import Arrival, LiveTestbed
from spotdrill.api.result import DrillFailed, Result
from spotdrill.api.simulated import Simulated
from spotdrill.api.testbed import Testbed
from spotdrill.checks.result import Finding, ScenarioResult
from spotdrill.errors import SpecError, TestbedError
from spotdrill.load.suite import QUICK

__all__ = [
    "QUICK",
    "Arrival",
    "DrillFailed",
    "Finding",
    "LiveTestbed",
    "Result",
    "ScenarioResult",
    "Simulated",
    "SpecError",
    "Testbed",
    "TestbedError",
]
