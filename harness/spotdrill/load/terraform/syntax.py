"""HCL as blocks, attributes and expressions. python-hcl2 parses; this keeps what evaluation needs of its tree."""

import bisect
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

import hcl2
from lark import Token, Tree, UnexpectedInput

from spotdrill.errors import SpecError
from spotdrill.load.terraform.outline import Outline, OutlineError
from spotdrill.load.terraform.values import Place

# A kind, then its parts. `expressions.Scope` has one method for each kind.
Expression = tuple[Any, ...]
ITEM: Expression = ("name", "*")  # each item in turn, under a splat

MAX_NESTING = 300
TOO_DEEP = f"nests expressions and references deeper than the limit of {MAX_NESTING}. Flatten it"

_WORDS = {"true": True, "false": False, "null": None}
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "\\": "\\"}
_ESCAPE = re.compile(r'\\(?:([nrt"\\])|u((?![dD][89a-fA-F])[\da-fA-F]{4})|U(00(?:0[1-9a-fA-F]|10)[\da-fA-F]{4}))')


class Attribute(NamedTuple):
    expression: Expression
    place: Place


@dataclass
class Block:
    kind: str
    labels: tuple[str, ...]
    place: Place
    attributes: dict[str, Attribute] = field(default_factory=dict)
    blocks: list["Block"] = field(default_factory=list)

    @property
    def makes(self) -> str:
        """A dynamic block makes blocks of the kind in its label."""
        return self.labels[0] if self.kind == "dynamic" and self.labels else self.kind


@lru_cache(maxsize=1024)  # `init` reads a module more than once
def parse_file(text: str, name: str) -> Block:
    reader = _Reader(text, name)
    return reader.body(Block("", (), Place(name, 1)), reader.parse(Outline(text).of_code))


def parse_template(text: str, name: str) -> Expression:
    if "${" not in text and "%{" not in text:
        return ("value", text)
    reader = _Reader(f"a=`{text}", name)
    (attribute,) = _trees(reader.parse(lambda: f'a="{Outline(text).of_template()}"'))
    return reader.expression(_trees(attribute)[1])


def _trees(tree: Any) -> list[Any]:
    return [child for child in tree.children if isinstance(child, Tree) and child.data != "new_line_or_comment"]


def _word(tree: Any) -> str:
    return "".join(tree.children).strip()


class _Reader:
    def __init__(self, text: str, name: str) -> None:
        self._text, self._name = text, name
        self._line_ends = [found.start() for found in re.finditer("\n", text)]

    def parse(self, outline: Callable[[], str]) -> Any:
        try:
            return hcl2.parses_to_tree(outline()).children[0]
        except OutlineError as error:
            raise self._error(error.position, str(error)) from None
        except UnexpectedInput as error:
            position = error.pos_in_stream or 0
            stray = self._text[position : position + 1]
            cause = "" if stray.isascii() else f", which has no place for {stray!r} outside straight quotes"
            raise self._error(
                position, f"is not valid HCL{cause}. Mend that line, or the end of the one before"
            ) from None

    def body(self, block: Block, tree: Any) -> Block:
        for entry in _trees(tree):
            first, *labels, last = _trees(entry)
            name, position = _word(first), first.children[0].start_pos
            if entry.data == "block":
                names = tuple(str(self._key(label)[1]) for label in labels)
                block.blocks.append(self.body(Block(name, names, self._place(position)), last))
            elif earlier := block.attributes.get(name):
                raise self._error(position, f"repeats `{name}` from line {earlier.place.line}. Keep one of them")
            else:
                try:
                    block.attributes[name] = Attribute(self.expression(last), self._place(position))
                except RecursionError:
                    raise self._error(position, TOO_DEEP) from None
        return block

    def expression(self, tree: Any) -> Expression:
        parts, read = _trees(tree), self.expression
        match tree.data:
            case "expr_term":
                return read(parts[0])
            case "identifier":
                return ("name", _word(tree))
            case "string":
                return self._string(tree)
            case "get_attr_expr_term" | "index_expr_term":
                return self._step(read(parts[0]), parts[1])
            case "int_lit" | "float_lit":
                value = float(digits := _word(tree))
                return ("value", int(Decimal(digits)) if value.is_integer() else value)
            case "literal_value":
                return ("value", _WORDS[_word(tree)])
            case "tuple":
                return ("tuple", [read(part) for part in parts])
            case "object":
                return ("object", [(self._key(_trees(key)[0]), read(value)) for key, value in map(_trees, parts)])
            case "conditional":
                return ("if", *map(read, parts))
            case "binary_op":
                sign, right = _trees(parts[1])
                return ("binary", _word(sign), read(parts[0]), read(right))
            case "unary_op":
                return (
                    "binary",
                    *(("-", ("value", 0)) if "-" in tree.children else ("!", ("value", None))),
                    read(parts[0]),
                )
            case "function_call":
                arguments = parts.pop() if parts[-1].data == "arguments" else Tree("arguments", [])
                name = "::".join(map(_word, parts))
                return ("call", name, [read(part) for part in _trees(arguments)], "..." in arguments.children)
            case "attr_splat_expr_term" | "full_splat_expr_term":
                return self._splat(*parts)
            case "for_tuple_expr" | "for_object_expr":
                condition = read(_trees(parts.pop())[0]) if parts[-1].data == "for_cond" else ("value", True)
                key = read(parts[1]) if len(parts) == 3 else None
                return ("for", *self._loop(parts[0]), key, read(parts[-1]), condition, "..." in tree.children)
        raise self._error(tree.meta.start_pos, "is not valid HCL. Mend that line")

    def _key(self, tree: Any) -> Expression:
        """A bare word stands for itself."""
        bare = tree.children[0] if tree.data == "expr_term" else tree
        is_word = isinstance(bare, Tree) and bare.data in ("identifier", "keyword", "literal_value")
        return ("value", _word(bare)) if is_word else self.expression(tree)

    def _step(self, source: Expression, step: Any) -> Expression:
        if step.data == "short_index":
            return ("index", source, ("value", int(step.children[1])))
        (key,) = _trees(step)
        return ("index", source, self._key(key) if step.data == "get_attr" else self.expression(key))

    def _splat(self, source: Any, splat: Any) -> Expression:
        steps = _trees(splat)
        # After the older `.*`, an index in brackets picks from the results.
        outside = (n for n, step in enumerate(steps) if step.data == "braces_index" and splat.data == "attr_splat")
        inside, each = next(outside, len(steps)), ITEM
        for step in steps[:inside]:
            each = self._step(each, step)
        items = self.expression(source)
        if getattr(source.children[0], "data", "") == "full_splat_expr_term":  # `a[*].b[*].c` nests
            items, each = items[1], ("splat", items[2], each)
        result: Expression = ("splat", items, each)
        for step in steps[inside:]:
            result = self._step(result, step)
        return result

    def _loop(self, tree: Any) -> tuple[str, str, Expression]:
        *names, items = _trees(tree)
        return _word(names[0]) if len(names) == 2 else "", _word(names[-1]), self.expression(items)

    def _string(self, tree: Any) -> Expression:
        opening, *parts, closing = tree.children
        pieces: list[Any] = [part.children[0] for part in parts]
        is_quoted, indent = self._text[opening.start_pos] == '"', 0
        if self._text[opening.start_pos] == "\n" and re.search(r"<<-[\w-]+\s*$", self._line_to(opening.start_pos)):
            margins = re.findall(r"(?m)^[^\S\n]*(?=\S)", self._text[opening.end_pos : closing.start_pos])
            indent = min(map(len, margins), default=0)
        for number, piece in enumerate(pieces):
            if isinstance(piece, Token):
                before, after = pieces[number - 1] if number else None, (pieces[number + 1 :] or [None])[0]
                pieces[number] = self._literal(piece, is_quoted, indent, before, after)
        if len(pieces) == 1 and isinstance(pieces[0], str):
            return ("value", pieces[0])
        if len(pieces) == 1 and pieces[0].data == "interpolation":  # alone, it keeps its type
            return self.expression(_trees(pieces[0])[0])
        return self._template(iter(pieces), opening.start_pos, ("",))[0]

    def _literal(self, token: Any, is_quoted: bool, indent: int, before: Any, after: Any) -> str:
        text = self._text[token.start_pos : token.end_pos]
        if indent:
            text = re.sub(rf"(?<=\n)[^\S\n]{{0,{indent}}}", "", self._text[token.start_pos - 1] + text)[1:]
        # A `~` strips white space as far as the nearest line's end.
        if before and before.children[-2] == "~":
            text = re.sub(r"\A[^\S\n]*\n?", "", text)
        if after and after.children[1] == "~":
            head, newline, last = text.removesuffix("\n").rpartition("\n")
            text = head + newline + last.rstrip()
        text = text.replace("$${", "${").replace("%%{", "%{")
        return _ESCAPE.sub(_unescaped, text) if is_quoted else text

    def _template(self, pieces: Iterator[Any], start: int, ends: tuple[str, ...]) -> tuple[Expression, str]:
        """As far as one of `ends`, which it gives too. The end of the string is the empty one."""
        parts: list[Expression] = []
        end = ""
        for piece in pieces:
            if isinstance(piece, str):
                parts.append(("value", piece))
            elif piece.data == "interpolation":
                parts.append(self.expression(_trees(piece)[0]))
            elif piece.data == "template_if_start":
                then, closer = self._template(pieces, piece.meta.start_pos, ("else", "endif"))
                otherwise = self._template(pieces, piece.meta.start_pos, ("endif",))[0] if closer == "else" else None
                parts.append(("if", self.expression(_trees(piece)[0]), then, otherwise or ("value", "")))
            elif piece.data == "template_for_start":
                each = self._template(pieces, piece.meta.start_pos, ("endfor",))[0]
                loop = ("for", *self._loop(piece), None, each, ("value", True), False)
                parts.append(("call", "join", [("value", ""), loop], False))
            else:
                end = piece.data.removeprefix("template_")
                break
        if end not in ends:
            raise self._error(start, "has `%{...}` directives that do not pair up. Close each `if` and `for`")
        return ("template", parts), end

    def _line_to(self, position: int) -> str:
        return self._text[self._text.rfind("\n", 0, position) + 1 : position]

    def _place(self, position: int) -> Place:
        return Place(self._name, bisect.bisect_left(self._line_ends, position) + 1)

    def _error(self, position: int, problem: str) -> SpecError:
        return SpecError(f"{self._place(position)}: {problem}.")


def _unescaped(found: re.Match[str]) -> str:
    return _ESCAPES[found[1]] if found[1] else chr(int(found[2] or found[3], 16))
