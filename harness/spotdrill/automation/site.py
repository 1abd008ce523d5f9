"""What the automation is given by whoever hosts it: a drill or a simulation."""

import asyncio
import json
import random
import re
import uuid
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass
from typing import Any

from spotdrill.aws import Account, Json
from spotdrill.clock import Clock
from spotdrill.history.event import Event
from spotdrill.spec.testbed import Testbed

_ACCOUNT = re.compile(r'(arn:aws:[\w-]+:[\w-]*:|"account": \[")\d{12}\b')


@dataclass(frozen=True)
class Site:
    testbed: Testbed
    account: Account
    clock: Clock
    rng: random.Random
    record: Callable[[Event], None]
    ecs: Callable[[str, Json], Json]
    cloudwatch: Callable[[str, Json], Json]
    in_drought: Callable[[], bool]
    run_holding_clock: Callable[[Coroutine[Any, Any, None]], asyncio.Task[None]]
    fail: Callable[[Exception], None]
    expand: Callable[[str], str]  # fills in `${...}`
    environment: Callable[[Mapping[str, str]], dict[str, str]]  # a function's own variables -> all that it gets
    log: Callable[[str, bytes], None]  # a function's output
    hide: Callable[[str], str]  # masks secrets
    only_port: int | None  # the one that handlers may connect to; None when the network is open

    def new_id(self) -> str:
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))

    def localised(self, text: str) -> str:
        """A real account's id becomes the scenario's own, so that ARNs copied from AWS still match."""
        return _ACCOUNT.sub(lambda found: found[1] + self.account.id, text)

    def resolved(self, value: Any) -> Any:
        """A pattern, an input or a definition, as this scenario means it."""

        def expanded(part: Any) -> Any:
            if isinstance(part, dict):
                return {key: expanded(inner) for key, inner in part.items()}
            if isinstance(part, list):
                return [expanded(inner) for inner in part]
            return self.expand(part) if isinstance(part, str) else part

        return json.loads(self.localised(json.dumps(expanded(value))))
