"""What a team expects beyond the built-in guarantees."""

from typing import Literal

from pydantic import Field

from spotdrill.spec.values import Duration, Model

Kind = Literal[
    "lost",
    "unfinished",
    "stranded",
    "abandoned-poll",
    "killed",
    "dead-lettered",
    "crashed",
    "out-of-order",
    "late",
    "gap",
    "downtime",
    "alarm",
    "handler-failed",
    "overlap",
    "kept-polling",
    "late-release",
    "early-evidence",
    "duplicate",
]


class Expect(Model):
    max_hidden: Duration = 20
    max_duplicates: int | None = Field(None, ge=0)
    max_delay: Duration | None = None
