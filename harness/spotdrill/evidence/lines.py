"""Finds the ids in a task's lines of output, and says which of them a pattern shows to be done."""

import re
from collections.abc import Collection, Iterator

from spotdrill.errors import TestbedError
from spotdrill.history.ids import IdFinder
from spotdrill.history.ledger import Job

# A wrapper such as npm draws one on a terminal, and the worker's next line begins after it.
_SPINNER = re.compile(r"^[\\|/\u2800-\u28ff-](?=\S)")
_OPENING = re.compile(r"\^?([A-Za-z]+(?: (?!job-|item-)[A-Za-z]+)*)")
_WORDS = re.compile(r"[A-Za-z]+")


class LineReader:
    """Threads that print at once tear each other's lines, as in `storedstored job-1` and then ` job-2`.

    Read as they stand, those would hide a finished job, or pass off a neighbour's claim as one. So ids are paired with
    the times that the pattern's first word was printed, and never outnumber them.
    """

    def __init__(self, pattern: str | None, finder: IdFinder) -> None:
        self._finder = finder
        self._pattern = re.compile(pattern) if pattern else None
        opening = _OPENING.match(pattern or "")
        self._opening = opening[1] if opening else ""
        self._word = self._opening.partition(" ")[0]
        self._unpaired = 0  # how often that word has come without its id
        self._torn_words: set[str] = set()  # those of the line that was torn, of which its rest is made

    def read(self, line: str, at_work_on: Collection[Job] = ()) -> Iterator[tuple[str, bool]]:
        """Each id in the line, and whether it is evidence there."""
        if (bare := _SPINNER.sub("", line)) != line and not self._matches(line):
            line = bare
        if self._finder.short_ids:
            yield from self._read_short(line, at_work_on)
        for number, piece in enumerate(self._finder.replace(line, _unglued).split("\n")):
            ids = self._finder.ids_in(piece)
            if self._may_be_torn(piece, follows_an_id=number > 0):
                self._unpaired += piece.count(self._word)
                if self._unpaired >= len(ids):
                    self._unpaired -= len(ids)
                    yield from ((id, self._matches(piece) or self._matches(f"{self._opening} {id}")) for id in ids)
                    continue
            self._unpaired = 0
            is_evidence = bool(ids) and self._matches(piece)
            yield from ((id, is_evidence) for id in ids)

    def _read_short(self, line: str, at_work_on: Collection[Job]) -> Iterator[tuple[str, bool]]:
        """An id such as 7 could be any number, so it counts only if no other of the task's jobs could be meant."""
        found = self._pattern.search(line) if self._pattern else None
        if found and found.groupdict().get("id"):
            yield from ((id, True) for id in self._finder.short_ids_in(found["id"]))
        elif not self._finder.ids_in(line):
            ids = [id for id in self._finder.short_ids_in(line) if any(job.id == id for job in at_work_on)]
            if found and len(ids) > 1:
                raise TestbedError(
                    f"A line that `done.log` matches may be about job {ids[0]} or job {ids[1]}. "
                    "Mark the id's place in the pattern, as in '^stored (?P<id>\\d+)'."
                )
            yield from ((id, found is not None) for id in ids)

    def _may_be_torn(self, piece: str, follows_an_id: bool) -> bool:
        if not self._word:
            return False
        before, *prints = (
            _WORDS.findall(text) for text in self._finder.replace(piece, lambda _: " ").split(self._word)
        )
        if not self._unpaired:
            # Prints of one kind that ran into each other: each is the same as the last, as far as it got.
            is_run_on = len(prints) + follows_an_id > 1 and all(one == prints[-1][: len(one)] for one in prints)
            self._torn_words = set(prints[-1]) if is_run_on and not before else set()
        return all(self._torn_words.issuperset(words) for words in (before, *prints))

    def _matches(self, text: str) -> bool:
        return self._pattern is not None and self._pattern.search(text) is not None


def _unglued(id: re.Match[str]) -> str:
    """A letter straight after an id begins another thread's line."""
    return f"{id[0]}\n" if re.match("[A-Za-z]", id.string[id.end() : id.end() + 1]) else id[0]
