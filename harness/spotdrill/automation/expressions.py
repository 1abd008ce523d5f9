"""Step Functions' two expression languages: the `States.*` intrinsic functions, and JSONata."""

import base64
import hashlib
import json
import math
import random
import re
import uuid
from collections.abc import Callable
from typing import Any

from spotdrill.automation.flows import Failure
from spotdrill.aws import Json

_TOKEN = re.compile(r"'(?:[^'\\]|\\.)*'|\$(?:\[[^\]]*\]|[^\s,()])*|[\w.]+\(|[^\s,()]+|\)")
_HASHES = {"MD5": "md5", "SHA-1": "sha1", "SHA-256": "sha256", "SHA-384": "sha384", "SHA-512": "sha512"}
_MOST_MILLISECONDS = 1000  # Step Functions' limit for one JSONata expression


def _format(template: str, *values: Any) -> str:
    texts = iter(value if isinstance(value, str) else json.dumps(value) for value in values)
    return re.sub(r"\\(.)|\{\}", lambda found: found[1] or next(texts), template)


_INTRINSICS: dict[str, Callable[..., Any]] = {
    "Array": lambda *items: list(items),
    "ArrayContains": lambda items, item: item in items,
    "ArrayGetItem": lambda items, index: items[int(index)],
    "ArrayLength": len,
    "ArrayPartition": lambda items, size: [items[at : at + int(size)] for at in range(0, len(items), int(size))],
    "ArrayRange": lambda first, last, step: list(range(int(first), int(last) + (1 if step > 0 else -1), int(step))),
    "ArrayUnique": lambda items: [item for at, item in enumerate(items) if item not in items[:at]],
    "Base64Decode": lambda text: base64.b64decode(text + "==").decode(errors="replace"),
    "Base64Encode": lambda text: base64.b64encode(text.encode()).decode(),
    "Format": _format,
    "Hash": lambda text, algorithm: hashlib.new(_HASHES[algorithm], text.encode()).hexdigest(),
    "JsonMerge": lambda first, second, deep: first | second,
    "JsonToString": lambda value: json.dumps(value, separators=(",", ":")),
    "MathAdd": lambda first, second: round(first) + round(second),
    "MathRandom": lambda low, high, seed=None: random.Random(seed).randrange(round(low), round(high)),
    "StringSplit": lambda text, separators: re.findall(f"[^{re.escape(separators)}]+", text),
    "StringToJson": json.loads,
    "UUID": lambda: str(uuid.uuid4()),
}
_ADDED_TO_JSONATA = {
    "random": lambda seed=None: random.Random(seed and math.floor(seed)).random(),
    "partition": _INTRINSICS["ArrayPartition"],
    "range": _INTRINSICS["ArrayRange"],
    "hash": _INTRINSICS["Hash"],
    "uuid": _INTRINSICS["UUID"],
    "parse": json.loads,
}


def call_intrinsic(text: str, read_path: Callable[[str], Any]) -> Any:
    calls: list[list[Any]] = [[None]]  # those still open, each as its name and its arguments so far
    try:
        for token in _TOKEN.findall(text):
            if token.endswith("("):
                calls.append([token[:-1].removeprefix("States.")])
            elif token == ")":
                name, *arguments = calls.pop()
                calls[-1].append(_INTRINSICS[name](*arguments))
            elif token.startswith("'"):  # Format reads its template's escapes itself
                calls[-1].append(token[1:-1] if calls[-1] == ["Format"] else re.sub(r"\\(.)", r"\1", token[1:-1]))
            else:
                calls[-1].append(read_path(token) if token.startswith("$") else json.loads(token))
        return calls[0][1]
    except (ArithmeticError, AttributeError, LookupError, StopIteration, TypeError, ValueError) as error:
        raise Failure("States.IntrinsicFailure", f"{text} cannot be worked out: {error!r}") from None


def evaluate_jsonata(text: str, variables: Json, functions: Json) -> Any:
    from jsonata import Jsonata, Utils  # slow to import, and most machines have none

    bindings = {name: Jsonata.JLambda(function) for name, function in (_ADDED_TO_JSONATA | functions).items()}
    bindings |= {name: Utils.NULL_VALUE if value is None else value for name, value in variables.items()}
    try:
        # In an object, a null stays and an undefined value does not.
        return Jsonata(f'{{"value": ({text})}}', timeout=_MOST_MILLISECONDS).evaluate(None, bindings)["value"]
    except Exception as error:
        raise Failure("States.QueryEvaluationError", f"{text.strip()} has no value: {error!r}") from None
