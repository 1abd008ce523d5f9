"""What the harness and a tracer say to each other: lines of JSON, each a class's name and then its fields.

Times are in seconds. A tree is a process that was adopted, with all that it starts.
"""

import json
from typing import Literal, NamedTuple, get_args

GATE_FOLDER = "/.spotdrill"
GATE = (f"{GATE_FOLDER}/gate", f"{GATE_FOLDER}/wait")  # the words that go before a container's own. See gate.py
FRONT, FRONT_PORTS = "127.0.0.80", (80, 443)  # where every host name leads in a process task's own network


class Adopt(NamedTuple):
    """The process must be waiting to install the filter and then exec. The answer is `Adopted`."""

    tree: str
    pid: int  # as the tracer sees it
    hosts: tuple[str, ...] = ()  # addresses at which only traced processes listen
    front: tuple[str, int] | None = None  # a connection to this address is counted as one to this port, the gateway's
    has_doors: bool = False  # each connection to another of its loopback ports is announced with `Dialling`
    is_process: bool = False  # of the harness's machine, and so at no container's gate
    disk: str = ""  # a folder, as it sees it, on a disk of its own that is kept in memory


class Adopted(NamedTuple):
    tree: str
    error: str
    cannot_start: bool = False  # its program is at fault, and the clock is not


class Dialling(NamedTuple):
    """A thread is about to connect. It waits for `GoOn`, and time does not pass meanwhile."""

    tree: str
    thread: int
    host: str
    port: int


class GoOn(NamedTuple):
    thread: int


class Mark(NamedTuple):
    """Write this to a container's terminal, where it follows all that the container has printed."""

    tree: str
    text: str


class SetFrozen(NamedTuple):
    """The engine has paused this container, whose threads may then look as if they waited for the disk."""

    tree: str
    is_on: bool


class SetBounds(NamedTuple):
    """For each tree. One that passes them is told of with `Runaway`, and killed."""

    threads: int
    memory: int  # in bytes


class Runaway(NamedTuple):
    tree: str
    bound: str  # `threads`, `memory`, or `machine` if that has too little left


class SetDate(NamedTuple):
    shift: float  # from the machine's date, apart from all that is skipped


class SetStrict(NamedTuple):
    """While it is on, a timer that is due waits for a `Look` that lets time pass. Its patience is limited."""

    is_on: bool


class Stay(NamedTuple):
    """Ends the open `Look`. The answer is a `Report`, at once."""

    number: int


class Look(NamedTuple):
    """Replaces the open one. The answer is a `Report`, once all threads sleep and the picture is not the `known` one.

    While it is the known one, time passes in the given way. The answer then also comes after `seconds`.
    """

    number: int
    known: int | None = None
    way: Literal["still", "flow", "skip", "suspend"] = "still"  # `suspend` moves the date alone, in one jump
    seconds: float = 0
    slack: float = 0  # the shortest jump, by which a timer may be late
    only_parents: bool = False  # wake no process that has no children
    most_cpu: float | None = None  # answer, asleep or not, once `Report.cpu` has come to this


class Link(NamedTuple):
    """A connection to an untraced peer, as its traced end counts it."""

    port: int
    sent: int
    received: int | None  # None while some bytes lie unread, so that more would wake nobody
    is_accepted: bool = False  # by a dependency, whoever dialled


class Peer(NamedTuple):
    tree: str
    host: str  # or the path of a Unix socket
    port: int


class Report(NamedTuple):
    number: int  # of the `Look` or `Stay`
    skipped: float  # in all
    cpu: float  # used by all traced threads so far
    picture: int | None  # None unless all sleep. It changes with the links, the trees and the peers, and at each write
    links: list[Link]
    trees: list[str]  # that still have a process
    writers: list[str]  # the trees that may have printed since the last picture
    peers: list[Peer]  # not reported before
    obstacles: list[tuple[str, str]]  # not reported before: a tree, and what it did that cannot be put on the clock


Order = Adopt | GoOn | Mark | SetFrozen | SetBounds | SetDate | SetStrict | Stay | Look
Answer = Adopted | Dialling | Runaway | Report
_CLASSES = {kind.__name__: kind for kind in get_args(Order | Answer)}


def encode(message: Order | Answer) -> bytes:
    return json.dumps([type(message).__name__, *message]).encode() + b"\n"


def decode(line: bytes) -> Order | Answer:
    name, *fields = json.loads(line)
    message: Order | Answer = _CLASSES[name](*fields)
    if isinstance(message, Report):
        links, peers = [Link(*link) for link in message.links], [Peer(*peer) for peer in message.peers]
        return message._replace(links=links, peers=peers)
    return message
