"""The scenario as the automation sees it, whether a drill or a simulation hosts it."""

import json
import random
import re
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from spotdrill.aws import Account
from spotdrill.clock import Clock
from spotdrill.history.event import Event

_ACCOUNT = re.compile(r'(arn:aws:[\w-]+:[\w-]*:|"account": \[")\d{12}\b')
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')


@dataclass(frozen=True)
class Site:
    account: Account
    clock: Clock
    rng: random.Random
    record: Callable[[Event], None]
    expand: Callable[[str], str]  # fills in `${...}`

    def new_id(self) -> str:
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))

    def localised(self, text: str) -> str:
        """A real account's id becomes the scenario's own, so that ARNs copied from AWS still match."""
        return _ACCOUNT.sub(lambda found: found[1] + self.account.id, text)

    def resolved(self, value: Any) -> Any:
        """A pattern, an input or a definition, with its variables and account id filled in."""
        text = _JSON_STRING.sub(lambda found: json.dumps(self.expand(json.loads(found[0]))), json.dumps(value))
        return json.loads(self.localised(text))
