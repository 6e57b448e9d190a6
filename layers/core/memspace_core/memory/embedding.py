"""Vectors for what people said. No model is shown a credential."""

from collections.abc import Sequence

from memspace_core.ids import digest
from memspace_core.knowledge.masking import mask
from memspace_core.observability import count
from memspace_core.search.segment import VECTOR_TYPE
from memspace_core.services import Services
from memspace_core.spaces.space import Space


def vector_tag(space: Space) -> str:
    """Stored with each vector. One with another tag is never compared with the space's."""
    return digest(space.integration_type, space.account_id, space.embedding_model, space.dimensions)


def embed(services: Services, space: Space, texts: Sequence[str], timeout: float) -> list[bytes]:
    """A packed vector for each text."""
    distinct = list(dict.fromkeys(texts))
    if not distinct:
        return []
    vectors = services.embedder(space).embed([mask(text)[0] for text in distinct], timeout=timeout)
    count("TextsEmbedded", len(distinct))
    packed = dict(
        zip(distinct, (row.tobytes() for row in vectors.astype(VECTOR_TYPE)), strict=True)
    )
    return [packed[text] for text in texts]
