"""What happened at a stub."""

from spotdrill.history.event import Event


class Effect(Event, frozen=True):
    """A call applied that must happen once for each job, such as a charge."""

    task: str
    stub: str
    method: str
    shape: int  # of its path, without any id
    ids: tuple[str, ...] = ()
    key: str = ""  # a digest of its idempotency key

    def told(self) -> str:
        key = f"the idempotency key #{self.key[:6]}" if self.key else "no idempotency key"
        return f"{self.task} sends a {self.method} to {self.stub} with {key}, and it applies"
