"""Gives each caller a port of its own for each dependency, so that the harness knows whose exchanges it passes on."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from spotdrill.clock import Clock
from spotdrill.gateway.caller import Caller, Hooks
from spotdrill.gateway.conversation import Conversation, Passage
from spotdrill.gateway.traffic import Traffic
from spotdrill.gateway.writes import WriteWatch


class Proxies:
    def __init__(
        self, clock: Clock, hooks: Hooks, writes: WriteWatch, traffic: Traffic, fail: Callable[[Exception], None]
    ) -> None:
        self._shared = clock, hooks, writes, traffic, fail
        self._traffic = traffic
        self._open = defaultdict[Caller, list[tuple[Passage, asyncio.Server]]](list)

    async def open(
        self, caller: Caller, is_task: bool, name: str, port: int, aliases: list[int], untraced_because: str
    ) -> tuple[int, Callable[[], asyncio.Protocol]]:
        """To the dependency at this loopback port, which tasks may also dial as `aliases`. Returns the way in."""
        passage = Passage(name, port, caller, is_task, not untraced_because, *self._shared)
        serve = partial(Conversation, passage)
        listener = await asyncio.get_running_loop().create_server(serve, "127.0.0.1", 0, backlog=512)
        self._open[caller].append((passage, listener))
        own_port = listener.sockets[0].getsockname()[1]
        for dialled in (own_port, *aliases):
            self._traffic.places[dialled] = port
            if untraced_because:
                self._traffic.off_clock[dialled] = f"{name}, which keeps real time: {untraced_because}"
        return own_port, serve

    def shut(self, caller: Caller) -> None:
        for passage, listener in self._open.pop(caller, ()):
            listener.close()
            for conversation in list(passage.conversations):
                conversation.end()
