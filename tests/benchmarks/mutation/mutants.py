"""Makes small mistakes in the bundled correct workers, one to a mutant."""

import random
import re
from dataclasses import dataclass

import tree_sitter_javascript
import tree_sitter_python
from tree_sitter import Language, Parser

from tests.support import WORKERS

# How many mutants each gives: fewer where the suite is slow.
FILES = {
    "minimal/worker.py": 13,
    "recipes/boto3/worker.py": 24,
    "recipes/sqs-consumer/worker.js": 20,
    "long-jobs/worker.py": 40,
    "probe-node/corrected.js": 22,
    "probe-node/probe.js": 11,
    "probe/worker.py": 12,
    "orders/worker.py": 8,
}
GRAMMARS = {"py": tree_sitter_python, "js": tree_sitter_javascript}
BLOCKS = ("module", "block", "program", "statement_block")
STEPS = ("expression_statement", "if_statement", "continue_statement", "return_statement", "with_statement")
# Dropping one of these changes nothing, or only breaks a name.
NOT_A_STEP = re.compile(r'"""|log\.|logging\.|console\.error|traceback\.|print\("(?!stored)|if __name__')
CANNOT_FAIL = re.compile(
    r"(await )?[\w.]*\b(sleep|signal|print|log|on|exit|set|wait|start|join|run|main|Thread|Worker)\("
)
IS_TIMER = re.compile(r"SECONDS|_MS|sleep|wait|timeout", re.IGNORECASE)
TIMER_FACTOR, LONGER_THAN_ZERO = 10, 300


@dataclass(frozen=True)
class Mutant:
    file: str
    operator: str
    line: int
    column: int
    was: str
    source: str

    @property
    def name(self):
        return f"{self.file}:{self.line}:{self.column} {self.operator}"


def sample(seed):
    for file, count in FILES.items():
        chosen = random.Random(seed).sample(list(mutants_of(file)), count)
        yield from sorted(chosen, key=lambda it: (it.line, it.column, it.operator))


def mutants_of(file):
    source, language = (WORKERS / file).read_bytes(), file.rpartition(".")[2]
    root = Parser(Language(GRAMMARS[language].language())).parse(source).root_node
    for node in _walk(root):
        for operator, end, text in _changes(node, source, language == "py"):
            changed = source[: node.start_byte] + text.encode() + source[end.end_byte :]
            row, column = node.start_point
            was = source.decode().splitlines()[row].strip()
            yield Mutant(file, operator, row + 1, column, was, changed.decode())


def _changes(node, source, is_python):
    """Each is an operator, the last node that it replaces, and the new text."""
    text = node.text.decode()
    if _is_step(node):
        yield "drop", node, "pass" if is_python else ";"
        if node.type != "return_statement" and _is_step(after := _next_statement(node)):
            yield "swap", after, after.text.decode() + source[node.end_byte : after.start_byte].decode() + text
        if node.type == "expression_statement" and "(" in text and not CANNOT_FAIL.match(text):
            yield "swallow", node, _swallowed(node, text, is_python)
        if is_python and node.type == "expression_statement" and node.named_children[0].type == "call":
            yield "skip-wait", node, f'__import__("threading").Thread(target=lambda: {text}, daemon=True).start()'
    if node.type == "await_expression":
        yield "skip-wait", node, text.removeprefix("await ")
    if node.type in ("integer", "float", "number") and _is_timer(node):
        kind = int if text.isdigit() else float
        yield "lengthen", node, str(kind(text) * TIMER_FACTOR or LONGER_THAN_ZERO)
        if kind(text):
            yield "shorten", node, str(kind(kind(text) / TIMER_FACTOR))


def _swallowed(node, text, is_python):
    indent = "\n" + " " * node.start_point.column
    return f"try: {text}{indent}except Exception: pass" if is_python else f"try {{ {text} }} catch {{}}"


def _is_step(node):
    if node is None or node.type not in STEPS or NOT_A_STEP.match(node.text.decode()):
        return False
    if node.type == "return_statement" and not _is_conditional(node):
        return False
    return node.named_child_count == 0 or node.named_children[0].type != "assignment" or _assigns_again(node)


def _is_conditional(node):
    return "if_statement" in (node.parent.type, node.parent.parent.type) or node.parent.parent.type == "except_clause"


def _assigns_again(statement):
    """As opposed to giving a name its first value."""
    *_, root = _ancestors(statement)
    target = statement.named_children[0].child_by_field_name("left").text
    earlier = (it for it in _walk(root) if it.type == "assignment" and it.start_byte < statement.start_byte)
    return any(it.child_by_field_name("left").text == target for it in earlier)


def _is_timer(number):
    holders = ("keyword_argument", "pair", "assignment", "variable_declarator", "call", "call_expression")
    holder = next((it for it in _ancestors(number) if it.type in holders), None)
    if holder is not None and holder.text.startswith((b"os.environ", b"Number(")):
        return _is_timer(holder)
    return holder is not None and bool(IS_TIMER.search(holder.named_children[0].text.decode()))


def _next_statement(node):
    after = node.next_named_sibling if node.parent.type in BLOCKS else None
    return _next_statement(after) if after is not None and after.type == "comment" else after


def _ancestors(node):
    while (node := node.parent) is not None:
        yield node


def _walk(node):
    yield node
    for child in node.children:
        yield from _walk(child)
