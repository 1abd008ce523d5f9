"""The servers that spotdrill knows how to start. They keep nothing, and have few timers for the clock to cross."""

import os
from typing import NamedTuple


class Preset(NamedTuple):
    program: str
    flags: tuple[str, ...]
    port: int  # in a container
    default_image: str

    @property
    def image(self) -> str:
        return os.environ.get(f"SPOTDRILL_{self.program.partition('-')[0].upper()}_IMAGE") or self.default_image


_POSTGRES_SETTINGS = (
    "fsync=off",
    "shared_buffers=16MB",
    "dynamic_shared_memory_type=mmap",
    "autovacuum=off",
    "max_logical_replication_workers=0",
    "bgwriter_delay=10000",
    "wal_writer_delay=10000",
)
PRESETS = {
    "postgres": Preset("postgres", tuple(f"--{setting}" for setting in _POSTGRES_SETTINGS), 5432, "postgres:17"),
    "redis": Preset("redis-server", ("--save", "", "--hz", "2", "--protected-mode", "no"), 6379, "redis:7"),
}
