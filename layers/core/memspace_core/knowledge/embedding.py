"""Text is embedded once: a vector is found again by its space and its text's hash."""

from collections.abc import Sequence

from memspace_core.batches import batched
from memspace_core.jobs.work import Work
from memspace_core.knowledge.rows import Entry, text_hash
from memspace_core.observability import count
from memspace_core.storage.chores import GRACE
from memspace_core.storage.vectors import VectorStore
from memspace_core.times import now

# Vectors are saved after every call, so this is the most that a failure can waste.
TEXTS_PER_CALL = 250


def ensure_vectors(work: Work, entries: Sequence[Entry]) -> None:
    texts = {text_hash(c.text): c.text for entry in entries if entry.embed for c in entry.chunks}
    if not texts:
        return
    services = work.services
    vectors = VectorStore(services.database, work.space.collection_name)
    known = vectors.reserve(texts)
    for number, hashes in enumerate(batched((h for h in texts if h not in known), TEXTS_PER_CALL)):
        if number:
            work.pause_if_late()
        embedder = services.embedder(work.space)
        embedded = embedder.embed([texts[name] for name in hashes], timeout=work.patience)
        # Should the rows that use them never be written, this is what finds them again.
        services.chores.review_vectors(work.job.space_id, hashes, now() + GRACE)
        vectors.add(hashes, embedded)
        work.report(embedded=work.job.progress.embedded + len(hashes))
        count("TextsEmbedded", len(hashes))
