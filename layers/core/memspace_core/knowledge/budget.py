"""How large a chunk may be."""

from memspace_core.knowledge.chunking import Budget
from memspace_core.knowledge.strategy import Strategy
from memspace_core.providers.models import Embedder


def budget_for(embedder: Embedder, strategy: Strategy | None) -> Budget:
    """The strategy's, lowered to the model's window and counted in the model's own tokens."""
    strategy = strategy or Strategy(strategy_type="hybrid")
    size = min(strategy.chunk_size, embedder.window)
    overlap = strategy.chunk_overlap
    if size < strategy.chunk_size:
        overlap = min(overlap, size // 2)
    return Budget(size=size, overlap=overlap, count=embedder.count_tokens)
