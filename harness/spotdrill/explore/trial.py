"""A trial is a scenario that spotdrill wrote for itself, from what a run showed."""

from dataclasses import dataclass
from typing import Any

import yaml

from spotdrill.load.document import Document
from spotdrill.load.plan import Plan, make_plan
from spotdrill.spec.expect import Kind

StepData = dict[str, Any]  # as in a scenario file


@dataclass(frozen=True)
class Trial:
    name: str
    steps: tuple[StepData, ...]
    jobs: int
    tasks: int | None = None  # by default the testbed's
    allow: tuple[Kind, ...] = ()
    needs: tuple[str, ...] = ()
    description: str = ""

    def plan(self, testbed: Document) -> Plan:
        described = {"description": self.description} if self.description else {}
        return make_plan(self.name, testbed, Document.of(described | self._data(), self.name))

    def as_file(self, description: str) -> str:
        """A line for each step, as people write them."""
        data = {"description": description} | self._data()
        steps = (f"  - {_inline(step)}\n" for step in data.pop("steps"))
        settings = (f"{key}: {_inline(value)}\n" for key, value in data.items())
        return "".join([*settings, "steps:\n" if self.steps else "", *steps])

    @property
    def jobs_sent(self) -> int:
        sends = [send for step in self.steps if (send := send_of(step)) is not None]
        return sum(send.get("count", self.jobs) for send in sends) if sends else self.jobs

    def _data(self) -> dict[str, Any]:
        optional = {
            "service": self.tasks and {"desired_count": self.tasks},
            "allow": list(self.allow),
            "needs": list(self.needs),
        }
        given = {key: value for key, value in optional.items() if value}
        return {"jobs": {"count": self.jobs}, **given, "steps": list(self.steps)}


def send_of(step: StepData) -> dict[str, Any] | None:
    """The settings of a step that sends jobs."""
    action = step["do"]
    return {} if action == "send" else action.get("send") if isinstance(action, dict) else None


def _inline(value: object) -> str:
    text = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=2**20)
    return text.strip()[1:-1]
