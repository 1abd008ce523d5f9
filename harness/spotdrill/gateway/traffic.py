"""What is on its way between the callers and the gateway. Time must not jump over any of it."""

from collections.abc import Iterable

from spotdrill.gateway.endpoint import Endpoint
from spotdrill.tracer.messages import Link


class Traffic:
    def __init__(self) -> None:
        self.ports: set[int] = set()  # of every endpoint that was ever open
        self._endpoints: dict[int, Endpoint] = {}

    def add(self, endpoint: Endpoint) -> None:
        self.ports.add(endpoint.caller.port)
        self._endpoints[endpoint.caller.port] = endpoint

    def remove(self, endpoint: Endpoint) -> None:
        self._endpoints.pop(endpoint.caller.port, None)  # it may have failed to open

    @property
    def has_unanswered_call(self) -> bool:
        return any(not call.is_parked for endpoint in self._endpoints.values() for call in endpoint.calls)

    def agrees_with(self, links: Iterable[Link]) -> bool:
        """Whether the callers' own counts show that every byte has arrived, both ways, and every hang-up too."""
        ours = [(port, line) for port, endpoint in self._endpoints.items() for line in endpoint.connections]
        # A link that gives no count of what it received fits more connections, so it chooses last.
        for link in sorted((link for link in links if link.port in self.ports), key=lambda link: link.received is None):
            fits = [
                (port, line)
                for port, line in ours
                if (port, line.received) == (link.port, link.sent) and link.received in (None, line.sent)
            ]
            if not fits or (chosen := max(fits, key=lambda fit: fit[1].has_call))[1].is_mid_request:
                return False
            ours.remove(chosen)
        return not any(line.has_call or line.is_mid_request for _, line in ours)
