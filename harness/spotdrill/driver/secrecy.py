"""Masks the values that a worker was given in its output, and in the events that quote it."""

import re
from typing import Any

from msgspec.structs import replace

from spotdrill.driver.known_values import KnownValues
from spotdrill.driver.masker import Masker
from spotdrill.history.event import Event
from spotdrill.history.events import Called, FaultFired, Mentioned, Signalled
from spotdrill.load.plan import Plan
from spotdrill.spec.testbed import Testbed

_FREE_TEXT = {"detail", "error", "text"}
_NAMES = {"target", "queue"}
# Such as `info`, `8080` or `2.5s`: masking these would garble a log. One that is known to be secret is masked still.
_COMMONPLACE = re.compile(r"\W*([A-Za-z][a-z]{0,6}|[A-Z]{1,7}|[\d.]{1,7}[a-z]{0,2}|[a-z]{2}-[a-z]+-\d|127\.0\.0\.1)\W*")


class Secrecy:
    def __init__(self, plan: Plan) -> None:
        files = [plan.testbed.model_dump(mode="json"), plan.scenario.model_dump(mode="json")]
        known = KnownValues.of(files, plan.given)
        # Checkers find these by name, and the saved testbed shows them anyway.
        self._names = _names_in(plan.testbed)
        others = (value for value in known.others - self._names if not _COMMONPLACE.fullmatch(value))
        self._secrets = Masker(known.secrets)
        self._values = Masker([*known.secrets, *others])

    def hide(self, text: str) -> str:
        return self._values.mask(text)

    def hide_secrets(self, text: str) -> str:
        """For spotdrill's own words, and for the name of a store, which a plain variable often holds."""
        return text if text in self._names else self._secrets.mask(text)

    def scrub(self, event: Event) -> Event:
        if isinstance(event, Signalled):
            processes = tuple(replace(process, name=self.hide(process.name)) for process in event.processes)
            return replace(event, processes=processes)
        if isinstance(event, Called):
            return replace(event, call=self._call(event.call))
        if isinstance(event, FaultFired) and event.spoiled:
            event = replace(event, spoiled=replace(event.spoiled, call=self._call(event.spoiled.call)))
        hidden = {}
        for field in (_FREE_TEXT | _NAMES).intersection(event.__struct_fields__):
            if isinstance(text := getattr(event, field), str):
                is_name = field in _NAMES or (isinstance(event, Mentioned) and event.source != "log")
                hidden[field] = self.hide_secrets(text) if is_name else self.hide(text)
        return replace(event, **hidden) if hidden else event

    def _call(self, name: str) -> str:
        """Without its target a call can still be aimed at, which it could not with a masked one."""
        action, _, target = name.partition("/")
        return name if self.hide_secrets(target) == target else action


def without_secrets(data: Any) -> Any:
    """Only `secrets` are left out, for comparing runs whose machines each have their own."""
    if isinstance(data, dict):
        return {key: sorted(inner) if key == "secrets" else without_secrets(inner) for key, inner in data.items()}
    return [*map(without_secrets, data)] if isinstance(data, list) else data


def _names_in(testbed: Testbed) -> set[str | None]:
    resources, results = testbed.resources, (store.target for store in testbed.stores)
    queues = (name for queue in testbed.queues.values() for name in (queue.sqs_name, queue.dead_letter_name))
    stores = (*resources.tables, *resources.buckets, *resources.topics, *resources.parameters, *resources.secrets)
    return {*queues, *stores, *testbed.services, testbed.cluster.name, *results, *testbed.jobs.rows}
