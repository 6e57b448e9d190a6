"""The one ranker: cosine, BM25 and exact keys, on a scale that means the same for every query."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from memspace_core.search.segment import Floats, Matches

Mode = Literal["semantic", "keyword", "hybrid"]

_K1, _B = 1.2, 0.75
# Rows imagined beside the real ones, so that a term is not worthless just because a space is tiny.
_IMAGINED_ROWS = 50
_KEYWORD_WEIGHT = 0.5
# Scores above this belong to records that the query names.
_NAMED_FLOOR = 0.9


def rank(parts: Sequence[Matches], term_count: int, mode: Mode) -> Iterator[tuple[str, float]]:
    """Row ids with scores from 0 to 1, best first. Rows with nothing in their favour are left out.

    Neither side is scaled to the best row found, so when nothing is relevant every score is low.
    """
    if not any(len(part.row_ids) for part in parts):
        return
    row_ids = np.concatenate([part.row_ids for part in parts])
    cosine = np.concatenate([part.cosine for part in parts])
    has_vector = ~np.isnan(cosine)
    meaning = np.clip(np.nan_to_num(cosine), 0, 1)
    if mode == "semantic":
        scores, found = meaning.astype(np.float64), has_vector
    else:
        words = _keyword_share(parts, term_count)
        semantic_only = np.concatenate([part.semantic_only for part in parts])
        weight = np.where(has_vector, np.where(semantic_only, 0, _KEYWORD_WEIGHT), 1)
        blend = weight * words + (1 - weight) * meaning
        # Being convincing on either side alone should clear a middling `min_score`.
        scores = 1 - (1 - blend) ** 2
        named = np.concatenate([part.named for part in parts])
        above_floor = (named - 1 + scores) / 2 * (1 - _NAMED_FLOOR)
        scores = np.where(named > 0, _NAMED_FLOOR + above_floor, scores * _NAMED_FLOOR)
        found = has_vector | (scores > 0)
    candidates = np.flatnonzero(found)
    for row in candidates[np.argsort(-scores[candidates], kind="stable")]:
        yield row_ids[row], float(scores[row])


def _keyword_share(parts: Sequence[Matches], term_count: int) -> Floats:
    """Each row's BM25 score, as a share of what a row that held every query term would get."""
    length = np.concatenate([part.length for part in parts])
    if term_count == 0:
        return np.zeros(len(length), dtype=np.float32)
    offsets = np.cumsum([0, *(len(part.row_ids) for part in parts)])
    hits = np.concatenate(
        [
            (part.hit_rows + offset) * term_count + part.hit_terms
            for part, offset in zip(parts, offsets, strict=False)
        ]
    )
    pairs, frequency = np.unique(hits, return_counts=True)
    rows, terms = np.divmod(pairs, term_count)
    holders = np.bincount(terms, minlength=term_count)
    rarity = np.log1p((len(length) + _IMAGINED_ROWS - holders + 0.5) / (holders + 0.5))
    damping = _K1 * (1 - _B + _B * length[rows] / max(float(length.mean()), 1))
    gains = rarity[terms] * frequency * (_K1 + 1) / (frequency + damping)
    share = np.bincount(rows, weights=gains, minlength=len(length)) / rarity.sum()
    # Repeats can take BM25 past that ideal. This keeps the order and stays under 1.
    squashed: Floats = np.tanh(share).astype(np.float32)
    return squashed
