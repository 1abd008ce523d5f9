"""Which message a queue hands out next."""

import heapq
from collections import OrderedDict, defaultdict
from collections.abc import Iterator

from spotdrill.sqs.message import Message


class StandardBacklog:
    """Oldest first, though a standard queue promises no order."""

    def __init__(self) -> None:
        self._heap: list[int] = []
        self._visible: dict[int, Message] = {}

    def __bool__(self) -> bool:
        return bool(self._visible)

    def changed(self, message: Message) -> None:
        """Call when a message is added, or its lease or delay begins or ends."""
        if not message.is_visible:
            self.remove(message)
        elif message.order not in self._visible:
            self._visible[message.order] = message
            heapq.heappush(self._heap, message.order)

    def remove(self, message: Message) -> None:
        self._visible.pop(message.order, None)

    def offer(self) -> Iterator[Message]:
        """The caller must lease or remove each message that it draws."""
        while self._visible:
            if message := self._visible.get(heapq.heappop(self._heap)):
                yield message


class FifoBacklog:
    """A message in flight blocks those behind it in its group. One ahead of it comes back as soon as it is visible."""

    def __init__(self) -> None:
        self._groups: defaultdict[str | None, OrderedDict[int, Message]] = defaultdict(OrderedDict)
        self._open: OrderedDict[str | None, None] = OrderedDict()  # a set

    def __bool__(self) -> bool:
        return bool(self._open)

    def changed(self, message: Message) -> None:
        group = message.draft.group
        self._groups[group][message.order] = message
        self._review(group)

    def remove(self, message: Message) -> None:
        group = message.draft.group
        del self._groups[group][message.order]
        self._review(group)

    def offer(self) -> Iterator[Message]:
        while self._open:
            group, drawn = next(iter(self._open)), set[int]()
            # Each one drawn blocks the group, but one receive may take several from it.
            while group in self._groups:
                message = next((later for later in self._groups[group].values() if later.order not in drawn), None)
                if message is None or not message.is_visible:
                    break
                drawn.add(message.order)
                yield message

    def _review(self, group: str | None) -> None:
        head = next(iter(self._groups[group].values()), None)
        if head and head.is_visible:
            self._open[group] = None
        else:
            self._open.pop(group, None)
        if head is None:
            del self._groups[group]
