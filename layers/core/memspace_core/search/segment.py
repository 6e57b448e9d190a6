"""Some rows as arrays, and what a query finds in them."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from memspace_core.search.columns import Columns, Pair
from memspace_core.search.nearness import (
    VECTOR_TYPE,
    Flags,
    Floats,
    Integers,
    Sketches,
    VectorBlock,
    sketch,
)
from memspace_core.search.postings import TERM_TYPE, Hits, Postings, Terms
from memspace_core.search.terms import keys_in, terms

__all__ = ["TERM_TYPE", "VECTOR_TYPE", "Floats", "IndexedRow", "Matches", "Probe", "Segment"]

# Up to this many rows, cosines cost no more than their ceilings.
_FEW_ROWS = 400


class IndexedRow(NamedTuple):
    row_id: str
    artifact_id: str
    terms: bytes
    #: How many of a query's key terms it must hold for the query to name it. 0: it has no key.
    key_parts: int
    vector: bytes | None
    #: Needed only if filters are to be applied in memory.
    metadata: Sequence[Pair] = ()
    #: The terms of the chunks on either side, in a record that has several.
    nearby_terms: bytes = b""


@dataclass(frozen=True)
class Probe:
    """A query, in the form that rows are matched against."""

    terms: Terms
    keys: Terms
    vector: Floats | None

    @classmethod
    def of(cls, text: str | None, vector: Floats | None) -> Self:
        hashes = ([], []) if text is None else (terms(text), keys_in(text))
        found, keys = (np.array(sorted(set(each)), dtype=TERM_TYPE) for each in hashes)
        return cls(found, keys, vector)

    @cached_property
    def sketch(self) -> Sketches:
        assert self.vector is not None
        words: Sketches = sketch(self.vector.astype(np.float32)[None])[0]
        return words


@dataclass(frozen=True)
class Matches:
    """All that the ranker needs to know of a segment's rows in scope."""

    #: These three are of the whole segment, and `hits` and `rows` point into them.
    row_ids: NDArray[np.bytes_]
    lengths: Floats
    hits: Hits
    #: The rows in scope. Each array below has an item for each of them.
    rows: Integers
    #: Whether both the row and the query have a vector.
    has_vector: Flags
    #: The cosine, or if there is `cosines`, only a ceiling on it.
    meaning: Floats
    cosines: Callable[[Integers], Floats] | None
    #: 1 where the query holds the row's key, 2 where it holds more, such as the whole ARN.
    named: NDArray[np.int8]
    #: Rows to be ranked by meaning alone.
    semantic_only: Flags
    #: From 0 to 1: how much of its blend of words and meaning each row keeps. None: all of it.
    favour: Floats | None = None


class Segment:
    def __init__(
        self, rows: Sequence[IndexedRow], dimensions: int, *, sketched: bool = False
    ) -> None:
        """Sketches pay only in a segment that is kept for more queries."""
        by_field = list(zip(*rows, strict=True)) or [()] * len(IndexedRow._fields)
        row_ids, artifact_ids, own_terms, key_parts, vectors, metadata, nearby_terms = by_field
        self.row_ids = np.array(list(map(str.encode, row_ids)), dtype=np.bytes_)
        self.artifact_ids: list[str] = sorted(set(artifact_ids))
        numbers = {artifact_id: number for number, artifact_id in enumerate(self.artifact_ids)}
        self.artifact_numbers = np.array([numbers[name] for name in artifact_ids], np.int32)
        self.alive = np.ones(len(rows), dtype=bool)
        self.columns = Columns(metadata)
        self._key_parts = np.array(key_parts, dtype=np.int32)
        self._postings = Postings(own_terms, nearby_terms)
        self._vectors = VectorBlock(vectors, dimensions, sketched=sketched)
        self.bytes = self.columns.bytes + self._postings.bytes + self._vectors.bytes
        self.bytes += self.row_ids.nbytes + 16 * len(rows) + 100 * len(numbers)

    def living_rows(self) -> list[IndexedRow]:
        """To make another segment of, with no need to read them again."""
        own_terms, nearby_terms = self._postings.unpacked()
        rows = map(
            IndexedRow,
            [each.decode() for each in self.row_ids.tolist()],
            [self.artifact_ids[number] for number in self.artifact_numbers.tolist()],
            own_terms,
            self._key_parts.tolist(),
            self._vectors.unpacked(),
            self.columns.unpacked(),
            nearby_terms,
        )
        return list(compress(rows, self.alive))

    def of_artifacts(self, artifact_ids: Collection[str]) -> Flags:
        chosen = [name in artifact_ids for name in self.artifact_ids] if artifact_ids else []
        if all(chosen) or not any(chosen):
            return np.full(len(self.alive), any(chosen))
        return np.array(chosen).take(self.artifact_numbers)

    def holding(self, any_of: Terms) -> Flags:
        held = np.zeros(len(self.alive), dtype=bool)
        held[self._postings.hits(any_of).rows] = True
        return held

    def match(self, probe: Probe, wanted: Flags, semantic_only: Flags) -> Matches:
        rows = wanted.nonzero()[0]
        hits = self._postings.hits(probe.terms)
        whole = len(rows) == len(wanted)
        has_vector = self._vectors.present & (probe.vector is not None)
        meaning, cosines = self._meaning(probe, rows)
        return Matches(
            row_ids=self.row_ids,
            lengths=self._postings.lengths,
            hits=hits if whole else hits.among(wanted),
            rows=rows,
            has_vector=has_vector if whole else has_vector.take(rows),
            meaning=meaning,
            cosines=cosines,
            named=self._named(probe, rows),
            semantic_only=semantic_only if whole else semantic_only.take(rows),
        )

    def _meaning(
        self, probe: Probe, rows: Integers
    ) -> tuple[Floats, Callable[[Integers], Floats] | None]:
        vectors, vector = self._vectors, probe.vector
        if vector is None:
            return np.zeros(len(rows), dtype=np.float32), None
        if len(rows) <= _FEW_ROWS or not vectors.is_sketched:
            return vectors.cosines(vector, rows), None
        return vectors.ceilings(probe.sketch, rows), lambda some: vectors.cosines(vector, some)

    def _named(self, probe: Probe, rows: Integers) -> NDArray[np.int8]:
        holders = self._postings.hits(probe.keys).rows
        if not len(holders):
            return np.zeros(len(rows), dtype=np.int8)
        held = np.bincount(holders, minlength=len(self.alive)).take(rows)
        needed = self._key_parts.take(rows)
        named: NDArray[np.int8] = ((held - needed + 1).clip(0, 2) * (needed > 0)).astype(np.int8)
        return named
