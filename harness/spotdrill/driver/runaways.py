"""A task that passes the testbed's `bounds` is ended. The bounds are not Fargate's, so that proves nothing of it."""

from collections.abc import Callable

from spotdrill.errors import TestbedError
from spotdrill.runtime.tracing import Tracing
from spotdrill.spec.testbed import Testbed
from spotdrill.tracer.messages import Runaway, SetBounds


def bound(testbed: Testbed, tracing: Tracing, fail: Callable[[TestbedError], None]) -> None:
    threads, memory = testbed.bounds.threads, testbed.most_memory
    reasons = {
        "threads": f"had more than {threads} processes and threads. If it needs them, raise `bounds.threads`",
        "memory": f"held more than {memory} MiB in memory and files. If it needs that, raise `bounds.memory`",
        "machine": "was large, and this machine had almost no memory left. Run fewer scenarios at once, with --shard",
    }

    def explain(runaway: Runaway) -> None:
        name = runaway.tree.removeprefix("/")
        fail(TestbedError(f"{name} was ended to protect the machine: it {reasons[runaway.bound]}."))

    tracing.on_runaway = explain
    tracing.send(SetBounds(threads, memory << 20))
