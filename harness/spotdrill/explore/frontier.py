"""The moves that an exploration has yet to make."""

import bisect
import random
from collections.abc import Iterable
from dataclasses import replace

from spotdrill.explore.moves import Move


class Frontier:
    def __init__(self, seed: int, shard: tuple[int, int]) -> None:
        self.required: list[Move] = []  # by rank
        self.pairs: list[Move] = []  # in the seed's order
        self._seed = seed
        self._shard = shard
        self._seen: set[tuple[object, ...]] = set()

    def add(self, moves: Iterable[Move]) -> None:
        """A shard takes its share of the first faults, and all that follows from those."""
        index, count = self._shard
        for move in moves:
            if move.tier == "first" and move.slot % count != index - 1:
                continue
            if move.tier == "pair" or (move.tier == "second" and move.novelty in self._seen):
                bisect.insort(self.pairs, replace(move, tier="pair"), key=self._lot)
            else:
                self._seen.add(move.novelty)
                bisect.insort(self.required, move, key=lambda it: it.rank)

    def take(self, seconds_left: float, may_sample: bool) -> Move | None:
        """A pair is begun only if it should end in time."""
        if self.required and seconds_left > 0:
            return self.required.pop(0)
        fitting = (n for n, it in enumerate(self.pairs) if may_sample and 2 * it.seconds < seconds_left)
        return None if (place := next(fitting, None)) is None else self.pairs.pop(place)

    def _lot(self, move: Move) -> float:
        """Its own, so that the order does not depend on which trial ended first."""
        return random.Random(f"{self._seed}/{move.trial.name}").random()
