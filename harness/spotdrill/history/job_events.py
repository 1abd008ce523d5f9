"""Events about what an app makes of its jobs, beyond their being done."""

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
