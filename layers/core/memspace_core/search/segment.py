"""A few thousand rows as arrays, and what a query finds in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]
Terms = NDArray[np.uint32]

#: How rows store their terms and vectors.
TERM_TYPE = np.dtype("<u4")
VECTOR_TYPE = np.dtype("<f4")


class IndexedRow(NamedTuple):
    row_id: str
    artifact_id: str
    terms: bytes
    #: How many of a query's key terms it must hold for the query to name it. 0: it has no key.
    key_parts: int
    vector: bytes | None


@dataclass(frozen=True)
class Probe:
    """A query, in the form that rows are matched against."""

    terms: Terms
    keys: Terms
    vector: Floats | None


@dataclass(frozen=True)
class Matches:
    """All that the ranker needs to know of some rows. Each array has an item for each row."""

    row_ids: NDArray[np.object_]
    #: NaN where the row or the query has no vector.
    cosine: Floats
    length: Floats
    #: 1 where the query holds the row's key, 2 where it holds more, such as the whole ARN.
    named: Integers
    #: Rows to be ranked by meaning alone.
    semantic_only: NDArray[np.bool_]
    #: Each occurrence of a query term, as the row's place here and the term's in the query.
    hit_rows: Integers
    hit_terms: Integers


class Segment:
    def __init__(self, rows: Sequence[IndexedRow], dimensions: int) -> None:
        self.row_ids = np.array([row.row_id for row in rows], dtype=object)
        self.artifact_ids = sorted({row.artifact_id for row in rows})
        numbers = {artifact_id: number for number, artifact_id in enumerate(self.artifact_ids)}
        self.artifact_numbers = np.array([numbers[row.artifact_id] for row in rows], np.int32)
        self.alive = np.ones(len(rows), dtype=bool)
        self._key_parts = np.array([row.key_parts for row in rows], dtype=np.int64)

        absent = np.full(dimensions, np.nan, dtype=VECTOR_TYPE).tobytes()
        packed = b"".join(row.vector or absent for row in rows)
        self._vectors = np.frombuffer(packed, dtype=VECTOR_TYPE).reshape(len(rows), dimensions)

        lengths = np.array([len(row.terms) // TERM_TYPE.itemsize for row in rows], dtype=np.int64)
        terms = np.frombuffer(b"".join(row.terms for row in rows), dtype=TERM_TYPE)
        by_term = np.argsort(terms, kind="stable")
        self._lengths = lengths.astype(np.float32)
        self._terms = terms[by_term]
        self._term_rows = np.repeat(np.arange(len(rows), dtype=np.int32), lengths)[by_term]

    @property
    def bytes(self) -> int:
        return int(self._vectors.nbytes + self._terms.nbytes + self._term_rows.nbytes)

    def match(
        self, probe: Probe, wanted: NDArray[np.bool_], semantic_only: NDArray[np.bool_]
    ) -> Matches:
        rows = np.flatnonzero(wanted)
        place = np.cumsum(wanted) - 1
        hit_rows, hit_terms = self._occurrences(probe.terms)
        kept = wanted[hit_rows]
        keys_held = np.bincount(self._occurrences(probe.keys)[0], minlength=len(wanted))
        named = np.clip(keys_held - self._key_parts + 1, 0, 2) * (self._key_parts > 0)
        if probe.vector is None:
            cosine = np.full(len(rows), np.nan, dtype=np.float32)
        else:
            cosine = (self._vectors @ probe.vector)[rows]
        return Matches(
            row_ids=self.row_ids[rows],
            cosine=cosine,
            length=self._lengths[rows],
            named=named[rows],
            semantic_only=semantic_only[rows],
            hit_rows=place[hit_rows[kept]],
            hit_terms=hit_terms[kept],
        )

    def _occurrences(self, terms: Terms) -> tuple[Integers, Integers]:
        starts = np.searchsorted(self._terms, terms, side="left")
        counts = np.searchsorted(self._terms, terms, side="right") - starts
        offsets = np.arange(counts.sum()) + np.repeat(starts - (np.cumsum(counts) - counts), counts)
        return self._term_rows[offsets].astype(np.int64), np.repeat(np.arange(len(terms)), counts)
