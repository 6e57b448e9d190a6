"""One space's rows in the function's memory.

It is only a cache. Each request checks it against the space's version, and it catches up from the
generations in which rows were born and died.
"""

from collections.abc import Callable, Collection, Iterator

import numpy as np
from numpy.typing import NDArray

from memspace_core.limits import MB
from memspace_core.search.scope import Scope
from memspace_core.search.segment import IndexedRow, Matches, Probe, Segment
from memspace_core.storage.search_reads import PAGE_ROWS, Changes, SearchReader
from memspace_core.times import Deadline

# What is read before it is packed into a segment. Large segments are quicker to search.
_UNPACKED_BYTES = 128 * MB
_UNPACKED_ROW_BYTES = 300
_UNPACKED_PAIR_BYTES = 350
_MOST_SMALL_SEGMENTS = 3
_LARGE_SEGMENT_ROWS = 8000


class ResidentRows:
    def __init__(self, row_ids: Collection[str], dimensions: int) -> None:
        self._dimensions = dimensions
        self._segments: list[Segment] = []
        self._unloaded = _packed(row_ids)

    @property
    def bytes(self) -> int:
        return self._unloaded.nbytes + sum(segment.bytes for segment in self._segments)

    @property
    def unloaded(self) -> int:
        return len(self._unloaded)

    def load(self, reader: SearchReader, until: Deadline, may_hold: Callable[[int], bool]) -> bool:
        """Load a page, and more while there is time. False if all of it would not fit."""
        while self.unloaded:
            rows, taken = self._read(reader, until)
            self._add(rows)
            del rows
            self._unloaded = self._unloaded[taken:].copy()
            self._tidy()
            loaded = sum(len(segment.alive) for segment in self._segments)
            each = sum(segment.bytes for segment in self._segments) // max(loaded, 1)
            if not may_hold(self.bytes + each * self.unloaded):
                return False
            if until.remaining <= 0:
                break
        return True

    def _read(self, reader: SearchReader, until: Deadline) -> tuple[list[IndexedRow], int]:
        rows: list[IndexedRow] = []
        taken = size = 0
        while taken < self.unloaded and size < _UNPACKED_BYTES:
            row_ids = [each.decode() for each in self._unloaded[taken : taken + PAGE_ROWS].tolist()]
            page = reader.indexed(row_ids, with_metadata=True)
            rows += page
            taken += len(row_ids)
            size += sum(map(_unpacked_bytes, page))
            if until.remaining <= 0:
                break
        return rows, taken

    def match(self, probe: Probe, scope: Scope) -> Iterator[Matches]:
        for segment in self._segments:
            wanted = segment.alive
            if scope.artifact_id:
                wanted = wanted & segment.of_artifacts({scope.artifact_id})
            if scope.filters:
                wanted = wanted & segment.columns.passing(scope.filters)
            if wanted.any():
                yield segment.match(probe, wanted, segment.of_artifacts(scope.by_meaning))

    def catch_up(self, changes: Changes) -> None:
        born, died = _packed(changes.born), _packed(changes.died)
        if changes.relisted:
            held = self._row_ids_of(changes.relisted)
            died = np.concatenate([died, np.setdiff1d(held, born)])
            born = born[~np.isin(born, held)]
        for segment in self._segments:
            places = segment.row_ids.searchsorted(died).clip(max=len(segment.alive) - 1)
            segment.alive[places[segment.row_ids[places] == died]] = False
        # A row that has died while it waited is passed over when its turn comes.
        self._unloaded = np.concatenate([self._unloaded, born[~np.isin(born, self._unloaded)]])
        self._tidy()

    def _row_ids_of(self, artifact_ids: Collection[str]) -> NDArray[np.bytes_]:
        held = [s.row_ids[s.alive & s.of_artifacts(artifact_ids)] for s in self._segments]
        return np.concatenate([_packed([]), *held])

    def _add(self, rows: list[IndexedRow]) -> None:
        if rows:
            # In order, so that a row that dies is found by bisection.
            rows.sort(key=lambda row: row.row_id)
            self._segments.append(Segment(rows, self._dimensions, sketched=True))

    def _tidy(self) -> None:
        """Every sync leaves dead rows and a small segment, and each segment slows a query."""
        self._segments = [each for each in self._segments if each.alive.any()]
        for segment in list(self._segments):
            if segment.alive.sum() * 2 <= len(segment.alive):
                self._merge([segment])
        small = [each for each in self._segments if len(each.alive) < _LARGE_SEGMENT_ROWS]
        if len(small) > _MOST_SMALL_SEGMENTS:
            self._merge(sorted(small, key=lambda each: len(each.alive))[:_MOST_SMALL_SEGMENTS])

    def _merge(self, segments: list[Segment]) -> None:
        self._add([row for segment in segments for row in segment.living_rows()])
        self._segments = [each for each in self._segments if each not in segments]


def _packed(row_ids: Collection[str]) -> NDArray[np.bytes_]:
    """In the order given, which is about the order in which they lie on the database's disk."""
    return np.array(list(dict.fromkeys(row_ids)), dtype=np.bytes_)


def _unpacked_bytes(row: IndexedRow) -> int:
    # Terms take several times their size while they are sorted.
    data = 8 * (len(row.terms) + len(row.nearby_terms)) + len(row.vector or b"")
    return _UNPACKED_ROW_BYTES + data + _UNPACKED_PAIR_BYTES * len(row.metadata)
