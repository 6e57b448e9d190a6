"""Vectors in memory: cosines, and a cheap ceiling on them that spares working most out.

Each vector is kept as 16-bit integers, and may have a sketch: the signs of its coordinates after
a fixed rotation. The share of signs in which two sketches differ estimates the angle between the
vectors, with an error that is known whatever the model.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Sketches = NDArray[np.uint64]
Packed = bytes

#: How vectors are stored.
VECTOR_TYPE = np.dtype("<f4")

_SCALE = 32767
# Standard errors between the estimate and the ceiling. More finds more, and takes longer.
_MARGIN = 2.2
# Rows converted at a time, so that the floats stay in the processor's cache.
_BLOCK = 128


class VectorBlock:
    def __init__(self, packed: Sequence[bytes | None], dimensions: int, *, sketched: bool) -> None:
        self.present = np.array([each is not None for each in packed], dtype=bool)
        # Rows of a keyword artifact have no vectors, and are not to pay for them.
        width = dimensions if self.present.any() else 0
        self._whole = np.empty((len(packed), width), dtype=np.int16)
        sketches = []
        absent = bytes(dimensions * VECTOR_TYPE.itemsize)
        for start in range(0, len(packed) if width else 0, _BLOCK):
            data = b"".join([each or absent for each in packed[start : start + _BLOCK]])
            block = np.frombuffer(data, dtype=VECTOR_TYPE).reshape(-1, dimensions)
            self._whole[start : start + _BLOCK] = np.rint(block * _SCALE)
            if sketched:
                sketches.append(sketch(block))
        self._sketches = np.concatenate(sketches).T.copy() if sketches else None

    @property
    def bytes(self) -> int:
        return self._whole.nbytes + (0 if self._sketches is None else self._sketches.nbytes)

    @property
    def is_sketched(self) -> bool:
        return self._sketches is not None

    def unpacked(self) -> list[Packed | None]:
        """What it was made from, to 16 bits."""
        return [
            (row / np.float32(_SCALE)).astype(VECTOR_TYPE).tobytes() if present else None
            for row, present in zip(self._whole, self.present, strict=True)
        ]

    def cosines(self, vector: Floats, rows: Integers) -> Floats:
        """From 0 to 1: to point away from the query is no worse than to be unrelated."""
        found = np.zeros(len(rows), dtype=np.float32)
        for start in range(0, len(rows) if self._whole.size else 0, _BLOCK):
            block = self._whole.take(rows[start : start + _BLOCK], axis=0)
            found[start : start + _BLOCK] = block.astype(np.float32) @ vector
        clipped: Floats = (found / _SCALE).clip(0, 1)
        return clipped

    def ceilings(self, query: Sketches, rows: Integers) -> Floats:
        """What each row's cosine is very unlikely to pass."""
        assert self._sketches is not None
        few = len(rows) * 4 < len(self._whole)
        sketches = self._sketches.take(rows, axis=1) if few else self._sketches
        differing = np.bitwise_count(sketches ^ query[:, None]).sum(axis=0, dtype=np.uint16)
        if len(differing) != len(rows):
            differing = differing.take(rows)
        ceilings: Floats = _ceiling_by_difference(self._whole.shape[1]).take(differing)
        return ceilings


def sketch(vectors: Floats) -> Sketches:
    """A row of 64-bit words for each vector."""
    dimensions = vectors.shape[1]
    # Random signs and a Fourier transform mix as well as a random rotation, at far less cost.
    spectrum = np.fft.rfft(vectors * _random_signs(dimensions)).view(np.float32)
    signs = np.zeros((len(vectors), -(-dimensions // 64) * 64), dtype=bool)
    signs[:, :dimensions] = spectrum[:, :dimensions] > 0
    return np.packbits(signs, axis=1).view(np.uint64)


@cache
def _random_signs(dimensions: int) -> Floats:
    return np.random.default_rng(0).choice([-1, 1], dimensions).astype(np.float32)


@cache
def _ceiling_by_difference(bits: int) -> Floats:
    share = np.arange(bits + 1) / bits
    least = share - _MARGIN * np.sqrt(share * (1 - share) / bits)
    ceilings: Floats = np.cos(np.pi * least.clip(0, 0.5)).astype(np.float32)
    return ceilings
