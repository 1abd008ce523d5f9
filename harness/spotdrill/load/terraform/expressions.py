"""Works out an expression. What depends on an unknown value is unknown, and nothing else is."""

import math
import operator
from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spotdrill.errors import SpecError
from spotdrill.load.terraform import functions
from spotdrill.load.terraform.syntax import ITEM, MAX_NESTING, TOO_DEEP, Attribute, Block, Expression, parse_template
from spotdrill.load.terraform.values import (
    PLACEHOLDER,
    Budget,
    InvalidError,
    Lazy,
    LimitError,
    entries,
    first_unknown,
    is_unknown,
    items,
    mapping,
    number,
    text,
    truth,
    undecided,
    unknown,
)
from spotdrill.load.text_files import local_path, read_text

_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "%": math.fmod,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip
_OF_FILES = ("file", "fileexists", "templatefile")


@dataclass
class Evaluation:
    """What every scope of one root module shares."""

    root: Path  # where Terraform would run, and so where a file's path starts
    budget: Budget = field(default_factory=Budget)
    depth: int = 0
    templates: dict[str, Expression] = field(default_factory=dict)


class Scope:
    def __init__(self, evaluation: Evaluation, names: Mapping[str, Any]) -> None:
        self._evaluation, self._names = evaluation, names
        self.budget = evaluation.budget

    def within(self, names: dict[str, Any]) -> "Scope":
        return Scope(self._evaluation, ChainMap(names, self._names))  # type: ignore[arg-type]

    def value_of(self, attribute: Attribute, then: Callable[[Any], Any] = lambda value: value) -> Any:
        """A mistake makes this one attribute unknown, since the testbed may never need it."""
        try:
            return then(self.evaluate(attribute.expression))
        except InvalidError as error:
            return unknown(f"cannot be worked out, since at {attribute.place} {error}")
        except LimitError as error:
            raise SpecError(f"{attribute.place}: {error}.") from None

    def field(self, block: Block, name: str) -> Any:
        """An attribute of a block, or else its blocks of that kind as a list of plain values."""
        if attribute := block.attributes.get(name):
            return self.value_of(attribute, self.budget.plain)
        made: list[Any] = []
        for inner in (inner for inner in block.blocks if inner.makes == name):
            more = self._dynamic(inner) if inner.kind == "dynamic" else [self._body(inner)]
            if not isinstance(more, list):
                return more
            made += more
        return made

    def render(self, template: str, name: str, variables: Any) -> Any:
        if doubt := first_unknown(template):
            return doubt
        parsed = self._evaluation.templates
        if template not in parsed:
            self.budget.spend(10 * template.count("{"))
            parsed[template] = parse_template(template, name)
        names = Lazy("", (), lambda _: variables, is_open=True) if is_unknown(variables) else mapping(variables)
        return Scope(self._evaluation, names).evaluate(parsed[template])

    def evaluate(self, expression: Expression) -> Any:
        self.budget.spend(1)
        self._evaluation.depth += 1
        try:
            if self._evaluation.depth > MAX_NESTING:
                raise LimitError(TOO_DEEP)
            return getattr(self, f"_{expression[0]}")(*expression[1:])
        finally:
            self._evaluation.depth -= 1

    def _body(self, block: Block) -> dict[str, Any]:
        return {name: self.field(block, name) for name in (*block.attributes, *(inner.makes for inner in block.blocks))}

    def _dynamic(self, block: Block) -> Any:
        if "for_each" not in block.attributes or not block.blocks:
            raise SpecError(f"{block.place}: is a dynamic block with no `for_each` or no `content`. Add it.")
        pairs = self.value_of(block.attributes["for_each"], lambda each: each if is_unknown(each) else entries(each))
        name = str(block.attributes["iterator"].expression[1]) if "iterator" in block.attributes else block.makes
        if not isinstance(pairs, list):
            return pairs
        self.budget.spend(len(pairs))
        return [self.within({name: {"key": key, "value": value}})._body(block.blocks[0]) for key, value in pairs]

    def _value(self, value: Any) -> Any:
        return value

    def _name(self, name: str) -> Any:
        if name not in self._names:
            raise InvalidError(f"{name} is not defined")
        return self._names[name]

    def _tuple(self, parts: list[Expression]) -> list[Any]:
        return [self.evaluate(part) for part in parts]

    def _object(self, pairs: list[tuple[Expression, Expression]]) -> Any:
        made = {text(self.evaluate(key)): self.evaluate(value) for key, value in pairs}
        return first_unknown(list(made)) or made

    def _template(self, parts: list[Expression]) -> Any:
        return self._call("join", [("value", ""), ("tuple", parts)], expands_last=False)

    def _index(self, source: Expression, index: Expression) -> Any:
        holder, key = self.evaluate(source), self.evaluate(index)
        if doubt := holder if is_unknown(holder) else undecided(text(key)):
            return doubt
        if isinstance(holder, list):
            if isinstance(position := number(key), int) and 0 <= position < len(holder):
                return holder[position]
        elif isinstance(holder, dict | Lazy) and text(key) in holder:
            return holder[text(key)]
        raise InvalidError(f"there is no `{key}`" if index[0] == "value" else "a key is missing")

    def _splat(self, source: Expression, each: Expression) -> Any:
        if is_unknown(value := self.evaluate(source)):
            return value
        listed = value if isinstance(value, list) else [] if value is None else [value]
        return [self.within({ITEM[1]: item}).evaluate(each) for item in listed]

    def _if(self, condition: Expression, then: Expression, otherwise: Expression) -> Any:
        value = self.evaluate(condition)
        return value if is_unknown(value) else self.evaluate(then if truth(value) else otherwise)

    def _binary(self, sign: str, first: Expression, second: Expression) -> Any:
        left = self.evaluate(first)
        if sign in ("&&", "||"):
            deciding = sign == "||"
            if not is_unknown(left) and truth(left) == deciding:
                return deciding
            if is_unknown(right := self.evaluate(second)):
                return right
            return truth(right) if truth(right) == deciding or not is_unknown(left) else left
        right = self.evaluate(second)
        if sign in ("==", "!="):
            same = self._are_equal(left, right)
            return same if is_unknown(same) else same == (sign == "==")
        if doubt := next(
            (undecided(side) for side in (left, right) if isinstance(side, str) and undecided(side)), None
        ):
            return doubt
        if sign == "!":
            return not truth(right)
        if sign in "/%" and not number(right):
            raise InvalidError("a number is divided by zero")
        result = _ARITHMETIC[sign](number(left), number(right))
        # Terraform's numbers are precise enough for 0.1 * 300 to be whole.
        return result if isinstance(result, bool) else number(round(result, 10))

    def _are_equal(self, left: Any, right: Any) -> Any:
        for one, other in ((left, right), (right, left)):
            if (one is None or one == "") and not is_unknown(other):  # even a text that is known only in part
                return one == other
        left, right = self.budget.plain(left), self.budget.plain(right)
        if doubt := first_unknown([left, right]):
            return doubt
        is_same = left == right and isinstance(left, bool) == isinstance(right, bool)
        return is_same or undecided(left) or undecided(right) or False

    def _for(
        self,
        key_name: str,
        value_name: str,
        source: Expression,
        key: Expression | None,
        value: Expression,
        condition: Expression,
        groups: bool,
    ) -> Any:
        if is_unknown(collection := self.evaluate(source)):
            return collection
        made: dict[str, list[Any]] = {}
        for position, (each_key, each_value) in enumerate(entries(collection)):
            scope = self.within({key_name: each_key, value_name: each_value})
            # `k => v if v != null` keeps an unknown value as unknown, and spoils none of the others.
            if is_unknown(is_kept := scope.evaluate(condition)) and not (key and is_unknown(scope.evaluate(value))):
                return is_kept
            if is_unknown(is_kept) or truth(is_kept):
                made.setdefault(text(scope.evaluate(key) if key else position), []).append(scope.evaluate(value))
        if key is None:
            return [group[0] for group in made.values()]
        return first_unknown(list(made)) or {name: group if groups else group[-1] for name, group in made.items()}

    def _call(self, name: str, parts: list[Expression], expands_last: bool) -> Any:
        if name in ("try", "can"):
            return self._attempt(name, parts)
        arguments = self._tuple(parts)
        if expands_last:
            if is_unknown(last := arguments.pop()):
                return last
            arguments += items(last)
        if name == "templatestring" and len(arguments) == 2:
            return self.render(text(arguments[0]), "a template", arguments[1])
        if name in _OF_FILES and len(arguments) == 1 + (name == "templatefile"):
            return self._read(name, text(arguments[0]), *arguments[1:])
        return functions.call(name, arguments, self.budget)

    def _attempt(self, name: str, parts: list[Expression]) -> Any:
        for part in parts:
            try:
                value = self.evaluate(part)
            except InvalidError:
                continue
            return value if name == "try" or is_unknown(value) else True
        if name == "try":
            raise InvalidError("no choice of `try` works")
        return False

    def _read(self, function: str, name: str, variables: Any = None) -> Any:
        if PLACEHOLDER.search(name):
            return undecided(name)
        path = local_path(self._evaluation.root, name)
        if function == "fileexists":
            return path.is_file()
        if not path.is_file():  # it may be made at deployment, so `try` must not take its other choice
            return unknown(f"needs the file {path}, which is missing")
        content = read_text(path)
        self.budget.spend(20 + len(content) // 100)
        return content if function == "file" else self.render(content, str(path), variables)
