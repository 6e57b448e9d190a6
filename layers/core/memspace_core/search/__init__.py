"""Finding rows: filters, terms, the index and the ranker."""
