"""Values that are handed to a worker, as opposed to settings that describe it. None of them is ever saved."""

import re
from typing import NamedTuple

# This only adds to what is masked. Nothing is saved or shown for want of a match.
LOOKS_SECRET = re.compile(r"PASSW|PASS$|PWD$|SECRET(?!.*(ARN|NAME|ID)$)|TOKEN$|_KEY$|CREDENTIAL|DSN$", re.IGNORECASE)
TRIVIAL = re.compile(r"true|false|[\d.]{0,5}", re.IGNORECASE)

# Where mappings of them stand, in a testbed, a scenario or a short form of either.
_SECTION = re.compile(
    r"(worker|service|services/[^/]+)(/sidecars/[^/]+)?/(env|secrets|build/args)"
    r"|dependencies/[^/]+/env"
    r"|resources/(parameters|secrets)"
    r"|automation/(functions/[^/]+/env|state_machines/[^/]+/substitutions)"
    r"|steps/\d+/do/deploy/env"
)


class Given(NamedTuple):
    name: str
    value: str
    is_secret: bool = False


def is_given(path: tuple[str | int, ...]) -> bool:
    return _SECTION.fullmatch("/".join(map(str, path[:-1]))) is not None
