"""Spaces' rows held in the function's memory, as far as a budget allows.

It is only a cache. Each request checks it against the space's version, and rows that don't fit,
or that a cold function has yet to load, are read from the database as the search goes.
"""

from collections import OrderedDict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memspace_core.batches import batched
from memspace_core.knowledge.strategy import StrategyType
from memspace_core.search.segment import Matches, Probe, Segment
from memspace_core.storage.row_reads import RowReader
from memspace_core.times import Deadline

_SEGMENT_ROWS = 2000
_MOST_SMALL_SEGMENTS = 32
# A row's id, and its entries in the sets and dictionaries here.
_BOOKKEEPING_BYTES = 300


@dataclass(frozen=True)
class Scope:
    artifact_id: str | None
    #: The rows that pass the request's filters, if it has any.
    row_ids: set[str] | None
    #: Whether artifacts of type `semantic` are ranked by meaning alone.
    by_strategy: bool


class SpaceIndex:
    def __init__(self, dimensions: int) -> None:
        self.version = 0
        self.types: dict[str, StrategyType] = {}
        self._dimensions = dimensions
        self._visible: dict[str, set[str]] = {}
        self._segments: list[Segment] = []
        self._loaded: dict[str, tuple[Segment, int]] = {}
        self._unloaded: set[str] = set()

    @property
    def bytes(self) -> int:
        rows = len(self._loaded) + len(self._unloaded)
        return sum(segment.bytes for segment in self._segments) + rows * _BOOKKEEPING_BYTES

    def catch_up(
        self, reader: RowReader, version: int, changed: Mapping[str, tuple[int, StrategyType]]
    ) -> None:
        generations = {name: generation for name, (generation, _) in changed.items() if generation}
        visible = reader.visible_ids(generations)
        for artifact_id, (_, strategy_type) in changed.items():
            before, after = self._visible.pop(artifact_id, set()), visible.get(artifact_id, set())
            self.types.pop(artifact_id, None)
            if after:
                self._visible[artifact_id], self.types[artifact_id] = after, strategy_type
            self._unloaded |= after - before
            for row_id in before - after:
                self._unloaded.discard(row_id)
                if place := self._loaded.pop(row_id, None):
                    place[0].alive[place[1]] = False
        self._unload_ragged_segments()
        self.version = version

    def search(
        self, reader: RowReader, probe: Probe, scope: Scope, room: int, deadline: Deadline
    ) -> tuple[list[Matches], bool]:
        """What the probe finds in the scope, and whether time ran out before all was read."""
        found = [self._match(each, probe, scope, rows) for each, rows in self._in_scope(scope)]
        unloaded = self._unloaded if scope.row_ids is None else self._unloaded & scope.row_ids
        if scope.artifact_id:
            unloaded = unloaded & self._visible.get(scope.artifact_id, set())
        for number, row_ids in enumerate(batched(sorted(unloaded), _SEGMENT_ROWS)):
            if number and deadline.remaining <= 0:
                return found, True
            segment = Segment(reader.for_index(row_ids), self._dimensions)
            found.append(self._match(segment, probe, scope, segment.alive))
            if segment.bytes <= room:
                room -= segment.bytes
                self._keep(segment)
        return found, False

    def _in_scope(self, scope: Scope) -> Iterator[tuple[Segment, NDArray[np.bool_]]]:
        masks = {segment: segment.alive for segment in self._segments}
        if scope.row_ids is not None:
            masks = {segment: np.zeros_like(segment.alive) for segment in self._segments}
            for row_id in scope.row_ids & self._loaded.keys():
                segment, position = self._loaded[row_id]
                masks[segment][position] = True
        for segment, mask in masks.items():
            if scope.artifact_id:
                mine = np.array([name == scope.artifact_id for name in segment.artifact_ids])
                mask = mask & mine[segment.artifact_numbers]
            if mask.any():
                yield segment, mask

    def _match(
        self, segment: Segment, probe: Probe, scope: Scope, rows: NDArray[np.bool_]
    ) -> Matches:
        semantic = [self.types.get(name) == "semantic" for name in segment.artifact_ids]
        by_meaning = np.array(semantic, dtype=bool) & scope.by_strategy
        return segment.match(probe, rows, by_meaning[segment.artifact_numbers])

    def _keep(self, segment: Segment) -> None:
        self._segments.append(segment)
        for position, row_id in enumerate(segment.row_ids):
            self._loaded[row_id] = (segment, position)
            self._unloaded.discard(row_id)

    def _unload_ragged_segments(self) -> None:
        """Every sync leaves dead rows and a small segment. The next search loads theirs as one."""
        small = [each for each in self._segments if len(each.alive) < _SEGMENT_ROWS // 4]
        ragged = {each for each in self._segments if each.alive.sum() * 2 <= len(each.alive)}
        if len(small) > _MOST_SMALL_SEGMENTS:
            ragged.update(small)
        for segment in ragged:
            self._segments.remove(segment)
            for row_id in segment.row_ids[segment.alive]:
                del self._loaded[row_id]
                self._unloaded.add(row_id)


class IndexCache:
    def __init__(self, budget_bytes: int) -> None:
        self._budget = budget_bytes
        self._indexes: OrderedDict[str, SpaceIndex] = OrderedDict()

    def of(self, space_id: str, dimensions: int) -> tuple[SpaceIndex, int]:
        """The space's index and how many more bytes it may take, made by evicting idle ones."""
        index = self._indexes.pop(space_id, None) or SpaceIndex(dimensions)
        others = sum(each.bytes for each in self._indexes.values())
        while self._indexes and others + index.bytes > self._budget * 0.9:
            others -= self._indexes.popitem(last=False)[1].bytes
        self._indexes[space_id] = index
        return index, self._budget - others - index.bytes
