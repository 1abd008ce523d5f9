"""Events about what an app makes of its jobs, beyond their being done."""

from typing import Literal

from spotdrill.history.event import Event


class PartDone(Event, frozen=True):
    """One entry of `done.all` came true. `Evidence` follows once each has."""

    id: str
    part: int  # its index
    what: str  # such as "a write to images"
    task: str | None = None

    def told(self) -> str:
        return f"{self.id} has {self.what}" + (f", from {self.task}" if self.task else "")


class Forbidden(Event, frozen=True):
    """A rule of `expect.never` was broken."""

    rule: int  # its index
    ids: tuple[str, ...] = ()
    task: str | None = None  # unknown for a `check`
    text: str = ""  # the line

    def told(self) -> str:
        return f"{self.task} prints: {self.text}" if self.task else f"`expect.never` shows {', '.join(self.ids)}"


Lack = Literal["bucket", "object", "table", "topic", "queue", "parameter", "secret"]


class Lacked(Event, frozen=True):
    """What a refused call asked for, and the testbed does not have. It follows the call's `Refused`."""

    task: str
    action: str
    lack: Lack
    target: str  # its name; for an object, its bucket
    text: str = ""  # an object's key, with ${job.id} for the id in it
    keys: dict[str, str] | None = None  # a table's, with their types, if the call shows them

    @property
    def is_a_probe(self) -> bool:
        """A worker may ask this only to learn whether it must create the thing."""
        return self.lack == "object" or self.action.startswith(("Head", "Describe", "GetQueueUrl"))
