"""Which rows hold which terms, and how often."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memspace_core.search.nearness import Floats, Integers, Packed

Terms = NDArray[np.uint32]

#: How rows store their terms.
TERM_TYPE = np.dtype("<u4")


class Hits(NamedTuple):
    """An item for each row and query term that go together."""

    rows: Integers
    #: The term's place in the query.
    terms: Integers
    counts: Floats

    def among(self, wanted: NDArray[np.bool_]) -> "Hits":
        kept = wanted.take(self.rows).nonzero()[0]
        return Hits(self.rows.take(kept), self.terms.take(kept), self.counts.take(kept))


class Postings:
    def __init__(self, packed: Sequence[bytes], nearby: Sequence[bytes] = ()) -> None:
        """A row's terms that are only `nearby` count half."""
        self._unit = 0.5 if any(nearby) else 1.0
        if any(nearby):
            packed = [own * 2 + near for own, near in zip(packed, nearby, strict=True)]
        lengths = np.array([len(each) for each in packed], dtype=np.int64) // TERM_TYPE.itemsize
        self.lengths: Floats = lengths.astype(np.float32) * self._unit
        pairs = np.frombuffer(b"".join(packed), dtype=TERM_TYPE).astype(np.uint64)
        pairs <<= np.uint64(32)
        pairs |= np.repeat(np.arange(len(packed), dtype=np.uint64), lengths)
        pairs.sort()
        pairs, starts = _runs(pairs)
        self._counts = np.diff(starts).clip(max=255).astype(np.uint8)
        self._rows = (pairs & 0xFFFFFFFF).astype(np.min_scalar_type(len(packed)))
        terms, starts = _runs(pairs >> np.uint64(32))
        self._terms, self._starts = terms.astype(TERM_TYPE), starts.astype(np.uint32)

    @property
    def bytes(self) -> int:
        arrays = (self.lengths, self._counts, self._rows, self._terms, self._starts)
        return sum(array.nbytes for array in arrays)

    def unpacked(self) -> tuple[list[Packed], list[Packed]]:
        """Each row's terms and nearby terms, such as would make these postings again."""
        by_row = self._rows.argsort(kind="stable")
        terms = self._terms.repeat(np.diff(self._starts)).take(by_row)
        edges = self._rows.take(by_row).searchsorted(np.arange(len(self.lengths) + 1))

        def split(counts: NDArray[np.uint8]) -> list[Packed]:
            data = terms.repeat(counts).tobytes()
            ends = np.append(0, counts.cumsum(dtype=np.int64)).take(edges) * TERM_TYPE.itemsize
            return [data[start:end] for start, end in pairwise(ends.tolist())]

        own, nearby = np.divmod(self._counts.take(by_row), round(1 / self._unit))
        return split(own), split(nearby)

    def hits(self, terms: Terms) -> Hits:
        places = self._terms.searchsorted(terms if self._terms.size else [])
        held = (self._terms.take(places, mode="clip") == terms[: len(places)]).nonzero()[0]
        if not len(held):
            return Hits(held, held, self.lengths[:0])
        places = places.take(held)
        starts, ends = self._starts.take(places), self._starts.take(places + 1)
        spans = list(map(slice, starts.tolist(), ends.tolist()))
        return Hits(
            np.concatenate([self._rows[span] for span in spans], dtype=np.int64),
            held.repeat(ends - starts),
            np.concatenate([self._counts[span] for span in spans], dtype=np.float32) * self._unit,
        )


def _runs(ordered: NDArray[np.uint64]) -> tuple[NDArray[np.uint64], Integers]:
    """The distinct values, and where each one's run starts, with the last one's end."""
    edges = np.ones(len(ordered) + 1, dtype=bool)
    edges[1:-1] = ordered[1:] != ordered[:-1]
    starts = edges.nonzero()[0]
    return ordered[starts[:-1]], starts
