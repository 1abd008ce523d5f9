"""How much of this machine one task may take."""

from pydantic import Field

from spotdrill.spec.values import Model


class Bounds(Model):
    threads: int = Field(1024, ge=1)
    """In all its processes."""
    memory: int = Field(4096, ge=6)
    """In MiB, with its private files. A greater `memory` of a container raises it."""
