"""CloudWatch metric math, parsed and typed so that what CloudWatch would reject is rejected."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from spotdrill.errors import suggest

Kind = Literal["scalar", "series", "array", "word"]

METRIC_ID = re.compile(r"[a-z]\w{0,254}", re.ASCII)
MAX_LENGTH = 2048
_MAX_DEPTH = 100

_TOKEN = re.compile(
    r"\s*(?:(?P<number>\d+\.?\d*(?:[eE][-+]?\d+)?|\.\d+)|(?P<name>[A-Za-z]\w*)|(?P<text>\"[^\"]*\"|'[^']*')"
    r"|(?P<sign>[<>=!]=|&&|\|\||[-+*/^<>()\[\],])|(?P<stray>\S))",
    re.ASCII,
)
_IN_PYTHON = {"^": "**", "AND": "and", "&&": "and", "OR": "or", "||": "or"}
_SIGNS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Pow: "^",
    ast.And: "AND",
    ast.Or: "OR",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}

_Forms = dict[tuple[Kind, ...], Kind]
_MAPS: _Forms = {("series",): "series", ("array",): "array"}
_FOLDS: _Forms = {("series",): "scalar", ("array",): "series"}
_VALUES: tuple[Kind, ...] = ("scalar", "series")
_FILLERS: tuple[Kind, ...] = ("scalar", "series", "word")
_FUNCTIONS: dict[str, _Forms] = {
    **dict.fromkeys(("ABS", "CEIL", "FLOOR", "LOG", "LOG10", "DIFF", "RATE", "RUNNING_SUM"), _MAPS),
    **dict.fromkeys(("AVG", "MIN", "MAX", "SUM", "STDDEV", "DATAPOINT_COUNT"), _FOLDS),
    "FILL": {(*given, filler): kind for given, kind in _MAPS.items() for filler in _FILLERS},
    "IF": {
        **{("series", then): "series" for then in _VALUES},
        **{("series", then, otherwise): "series" for then in _VALUES for otherwise in _VALUES},
        ("scalar", "series"): "series",
        ("scalar", "series", "series"): "series",
    },
    "METRIC_COUNT": {("array",): "scalar"},
    "PERIOD": {("series",): "scalar"},
    "TIME_SERIES": {("scalar",): "series"},
}
_NOT_EMULATED = re.compile(
    "ANOMALY_DETECTION_BAND|DB_PERF_INSIGHTS|DIFF_TIME|FIRST|LAST|INSIGHT_RULE_METRIC|LAMBDA|MINUTE|HOUR|DAY|DATE"
    "|MONTH|YEAR|EPOCH|REMOVE_EMPTY|SEARCH|SERVICE_QUOTA|SLICE|SORT"
)
_KIND_NAMES = {"scalar": "a number", "series": "a time series", "array": "an array", "word": "a keyword"}


@dataclass(frozen=True, slots=True)
class Node:
    op: str  # `number`, `metric`, `expression`, `word`, `array`, a sign, or a function's name
    kind: Kind
    args: tuple["Node", ...] = ()
    number: float = 0.0
    name: str = ""  # of a metric, an expression or a keyword


def parse(expression: str, ids: Mapping[str, str | None]) -> Node:
    """`ids` maps each id in scope to its own expression, or to None for a metric. Raises ValueError with a remedy."""
    node = _Parser(ids).node(_as_python(expression), depth=0)
    if node.kind in ("scalar", "word"):
        raise ValueError(f"gives {_KIND_NAMES[node.kind]}, but CloudWatch needs a time series. Use a metric in it")
    return node


def _as_python(expression: str) -> ast.expr:
    """The grammar is a part of Python's, once the signs are respelt and no id can be taken for a keyword."""
    if len(expression) > MAX_LENGTH:
        raise ValueError(f"is longer than the {MAX_LENGTH} characters that CloudWatch allows. Shorten it")
    words = []
    for token in _TOKEN.finditer(expression):
        text = token.group().strip()
        if token.lastgroup == "stray":
            raise ValueError(f"holds `{token['stray']}`, which is not metric math. Remove it")
        spelling = {"name": f"_{text}", "text": repr(text[1:-1])}.get(token.lastgroup or "", text)
        words.append(repr(float(text)) if token.lastgroup == "number" else _IN_PYTHON.get(text, spelling))
    try:
        return ast.parse(" ".join(words), mode="eval").body
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError("is not valid metric math. Check its brackets and operators") from None


class _Parser:
    def __init__(self, ids: Mapping[str, str | None]) -> None:
        self._ids = ids
        self._open: list[str] = []
        self._parsed: dict[str, Node] = {}

    def node(self, tree: ast.expr, depth: int) -> Node:
        if depth > _MAX_DEPTH:
            raise ValueError(f"nests more than {_MAX_DEPTH} deep. Simplify it")

        def inner(*trees: ast.expr) -> tuple[Node, ...]:
            return tuple(self.node(part, depth + 1) for part in trees)

        match tree:
            case ast.Constant(float(number)):
                return Node("number", "scalar", number=number)
            case ast.Name("_REPEAT" | "_LINEAR" as word):
                return Node("word", "word", name=word[1:])
            case ast.Name(name):
                return self._named(name.removeprefix("_"), depth)
            case ast.List(members) if members:
                return _array(inner(*members))
            case ast.UnaryOp(ast.USub(), operand):
                return _operation("*", Node("number", "scalar", number=-1.0), *inner(operand))
            case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]) if type(sign) in _SIGNS:
                return _operation(_SIGNS[type(sign)], *inner(left, right))
            case ast.BoolOp(junction, [*firsts, last]):
                head = firsts[0] if len(firsts) == 1 else ast.BoolOp(junction, firsts)
                return _operation(_SIGNS[type(junction)], *inner(head, last))
            case ast.Call(ast.Name("_METRICS"), []):
                return self._metrics("")
            case ast.Call(ast.Name("_METRICS"), [ast.Constant(str(part))]):
                return self._metrics(part)
            case ast.Call(ast.Name(name), arguments):
                return _call(_function_named(name.removeprefix("_")), inner(*arguments))
        raise ValueError("is not valid metric math. Check its brackets and operators")

    def _named(self, name: str, depth: int) -> Node:
        if name not in self._ids:
            raise ValueError(f"uses `{name}`, which is not among its metrics. {suggest(name, self._ids)}")
        expression = self._ids[name]
        if expression is None:
            return Node("metric", "series", name=name)
        if name in self._open:
            raise ValueError(f"defines `{name}` by itself. Break the circle")
        if name not in self._parsed:
            self._open.append(name)
            inner = self.node(_as_python(expression), depth + 1)
            self._parsed[name] = Node("expression", inner.kind, (inner,), name=self._open.pop())
        return self._parsed[name]

    def _metrics(self, part: str) -> Node:
        names = (name for name, expression in self._ids.items() if expression is None and part in name)
        return _array(tuple(Node("metric", "series", name=name) for name in names))


def _array(members: tuple[Node, ...]) -> Node:
    if any(member.kind in ("scalar", "word") for member in members):
        raise ValueError(
            "has a number in an array, which CloudWatch rejects: an array holds only time series. "
            "To put a floor under a metric, write IF(m > 0, m, 1)"
        )
    return Node("array", "array", members)


def _operation(sign: str, left: Node, right: Node) -> Node:
    kinds = (left.kind, right.kind)
    if "word" in kinds or kinds == ("array", "array"):
        both = " and ".join(_KIND_NAMES[kind] for kind in kinds)
        raise ValueError(f"puts {sign} between {both}, which CloudWatch rejects. Use a time series on one side")
    kind: Kind = "array" if "array" in kinds else "series" if "series" in kinds else "scalar"
    return Node(sign, kind, (left, right))


def _function_named(name: str) -> str:
    if _NOT_EMULATED.fullmatch(name):
        raise ValueError(f"uses {name}, which spotdrill does not emulate. Use one of: {', '.join(_FUNCTIONS)}")
    if name not in _FUNCTIONS:
        remedy = f"Write {name.upper()}" if name.upper() in _FUNCTIONS else f"Use one of: {', '.join(_FUNCTIONS)}"
        raise ValueError(f"uses {name}, which is not a function that CloudWatch can call here. {remedy}")
    return name


def _call(name: str, arguments: tuple[Node, ...]) -> Node:
    kind = _FUNCTIONS[name].get(tuple(argument.kind for argument in arguments))
    if kind is None or (name == "PERIOD" and arguments[0].op != "metric"):
        given = ", ".join(_KIND_NAMES[argument.kind] for argument in arguments) or "nothing"
        usual = {"IF": "IF(m > 0, m, 1)", "FILL": "FILL(m, 0)", "TIME_SERIES": "TIME_SERIES(1)"}
        example = usual.get(name, f"{name}([m1, m2])" if ("array",) in _FUNCTIONS[name] else f"{name}(m)")
        raise ValueError(f"gives {name} ({given}), which CloudWatch rejects. Write it like {example}")
    return Node(name, kind, arguments)
