"""Blanks out of HCL all that is not structure, and keeps every character's position.

The parser refuses comments and line breaks in some places where Terraform allows them, and takes a heredoc for one
word. In an outline there are none of those, and each heredoc is a quoted string. Text is read from the original.
"""

import re

from spotdrill.load.document import MAX_DEPTH

_CODE = re.compile(r'(?:#|//).*|/\*(?s:.*?)\*/|<<-?([^\W\d][\w-]*)[^\S\n]*\n|["()\[\]{}\n]|[^\S\n\t ]|[\ufeff\u200b]')
_QUOTED = re.compile(r'\\.|\$\$\{|%%\{|([$%]\{)|(["\n])')
_UNQUOTED = re.compile(r"\$\$\{|%%\{|([$%]\{)")
_FOR = re.compile(r"(?:\s|#.*\n|//.*\n)*+for\s+[^\W\d]")


class OutlineError(Exception):
    def __init__(self, position: int, problem: str) -> None:
        super().__init__(problem)
        self.position = position


class Outline:
    def __init__(self, text: str) -> None:
        self._text = text
        self._characters = list(text)

    def of_code(self) -> str:
        self._code(0, depth=0, keeps_lines=True)
        return "".join(self._characters)

    def of_template(self) -> str:
        self._template(0, len(self._text), _UNQUOTED, depth=0)
        return "".join(self._characters)

    def _code(self, position: int, depth: int, keeps_lines: bool) -> int:
        """Up to the bracket that closes it. Gives the position after that."""
        start = position
        if depth > MAX_DEPTH:
            raise OutlineError(position, f"is nested deeper than the limit of {MAX_DEPTH} levels. Flatten it")
        while found := _CODE.search(self._text, position):
            token, position = found[0], found.end()
            if token in ")]}":
                if depth:
                    return position
            elif token in "([{":
                position = self._code(position, depth + 1, token == "{" and not _FOR.match(self._text, position))
            elif token == '"':
                position = self._template(position, len(self._text), _QUOTED, depth)
            elif found[1]:
                position = self._heredoc(found, depth)
            elif token != "\n" or not keeps_lines:
                self._fill(*found.span(), " ")
        if depth:
            raise OutlineError(start - 1, "opens a bracket that is never closed. Close it")
        return position

    def _heredoc(self, opening: re.Match[str], depth: int) -> int:
        closing = re.compile(rf"(?m)^[^\S\n]*{opening[1]}[^\S\n]*$").search(self._text, opening.end())
        if not closing:
            raise OutlineError(opening.start(), f"opens a heredoc that is never closed. End it with {opening[1]}")
        self._template(opening.end(), closing.start(), _UNQUOTED, depth)
        self._fill(*opening.span(), " ")
        self._fill(*closing.span(), " ")
        self._characters[opening.end() - 1] = self._characters[closing.start()] = '"'
        return closing.end()

    def _template(self, position: int, end: int, marks: re.Pattern[str], depth: int) -> int:
        literal = position
        while found := marks.search(self._text, position, end):
            position = found.end()
            if found[0] == "\n":
                break
            if found.lastindex:
                self._fill(literal, found.start(), "_")
                if found[0] == '"':
                    return position
                literal = position = self._code(position, depth + 1, keeps_lines=False)
        if marks is _QUOTED:
            raise OutlineError(literal, "has a string that does not end on its line. Close the quotes")
        self._fill(literal, end, "_")
        return end

    def _fill(self, start: int, end: int, filler: str) -> None:
        self._characters[start:end] = filler * (end - start)
