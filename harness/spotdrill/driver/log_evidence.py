"""`done.log`: which ids a task's lines show to be done."""

import re
from collections.abc import Iterator

from spotdrill.history.ids import ID, ids_in

_GLUED = re.compile(rf"({ID.pattern})(?=[A-Za-z])")
# A wrapper such as npm draws one on a terminal, and the worker's next line begins after it.
_SPINNER = re.compile(r"^[\\|/\u2800-\u28ff-](?=\S)")
_WORD = re.compile(r"\^?([A-Za-z]+)")


class LogEvidence:
    """Threads that print at once tear each other's lines, as in `storedstored job-1` and then ` job-2`.

    Read as they stand, those would hide a finished job, or pass off a neighbour's claim as one.
    """

    def __init__(self, pattern: str | None) -> None:
        self._pattern = re.compile(pattern) if pattern else None
        word = _WORD.match(pattern or "")
        self._word = word[1] if word else None
        self._unpaired = 0  # how often that word has come without its id

    def read(self, line: str) -> Iterator[tuple[str, bool]]:
        """Each id in the line, and whether it is evidence there."""
        if (bare := _SPINNER.sub("", line)) != line and not self._matches(line):
            line = bare
        for piece in _GLUED.sub("\\1\n", line).split("\n"):
            ids = ids_in(piece)
            if self._pattern and self._word and not ID.sub("", piece).replace(self._word, "").strip():
                self._unpaired += piece.count(self._word)
                if self._unpaired >= len(ids):
                    self._unpaired -= len(ids)
                    yield from ((id, self._matches(piece) or self._matches(f"{self._word} {id}")) for id in ids)
                    continue
            self._unpaired = 0
            is_evidence = bool(ids) and self._matches(piece)
            yield from ((id, is_evidence) for id in ids)

    def _matches(self, text: str) -> bool:
        return self._pattern is not None and self._pattern.search(text) is not None
