"""Searching one person's messages: an indexed read of all of them, scored exactly."""

from collections.abc import Iterator, Sequence
from itertools import islice

from pydantic import BaseModel, Field

from memspace_core import limits
from memspace_core.access.caller import Caller
from memspace_core.errors import TooLarge
from memspace_core.memory.embedding import vector_tag
from memspace_core.memory.memory_search import packed_terms, probe_for, ranked
from memspace_core.memory.message import MessageView
from memspace_core.memory.namespaces import Segment
from memspace_core.memory.selection import MessageRow
from memspace_core.memory.visibility import conversation_for
from memspace_core.search.query import SEARCH_SECONDS, QueryText
from memspace_core.search.ranking import Mode
from memspace_core.services import Services
from memspace_core.shapes import Request, answer_bytes
from memspace_core.spaces.lookup import space_for
from memspace_core.times import Deadline


class MessageQuery(Request):
    actor_id: Segment
    query: QueryText
    top_k: int = Field(default=10, ge=1, le=limits.TOP_K)
    session_id: Segment | None = None
    mode: Mode = "hybrid"
    min_score: float = Field(default=0, ge=0, le=1)


class FoundMessage(MessageView):
    score: float


class FoundMessages(BaseModel):
    results: list[FoundMessage]
    #: True if time ran out before the oldest messages had been looked at.
    approximate: bool = False


def message_terms(content: str, name: str | None) -> bytes:
    """Stored with the message, so that it is found by keywords before it has a vector."""
    return packed_terms(embedded_text(content, name))


def embedded_text(content: str, name: str | None) -> str:
    return f"{name}: {content}" if name else content


def search_messages(
    services: Services, caller: Caller, space_id: str, request: MessageQuery
) -> FoundMessages:
    deadline = Deadline(SEARCH_SECONDS)
    space = space_for(services, caller, space_id)
    conversation = conversation_for(services, caller, space, request.actor_id, request.session_id)
    probe = probe_for(services, space, request.query, request.mode, deadline)
    pages = map(_with_surroundings, services.messages.rows(conversation, vector_tag(space)))
    best, approximate = ranked(pages, probe, space, request.mode, deadline)
    scores = {name: s for name, s in islice(best, request.top_k) if s >= request.min_score}
    messages = services.messages.by_ids(conversation, scores)
    results = [
        FoundMessage.model_validate(dict(messages[name]) | {"score": score})
        for name, score in scores.items()
        if name in messages
    ]
    if sum(map(answer_bytes, results)) > limits.PAGE_BYTES:
        raise TooLarge("top_k: these results would pass the 6 MB limit on an answer. Lower it.")
    return FoundMessages(results=results, approximate=approximate)


def _with_surroundings(page: Sequence[MessageRow]) -> Iterator[tuple[str, bytes, bytes | None]]:
    """A reply often holds the answer and not the subject, so its neighbours' words count for it.

    They are joined here and not when stored, so that a deleted message leaves no trace in others.
    """
    sessions: dict[str, list[MessageRow]] = {}
    for row in page:
        sessions.setdefault(row.session_id, []).append(row)
    dates = {d: packed_terms(f"{d.day} {d:%B %Y}") for d in {r.timestamp.date() for r in page}}
    for rows in sessions.values():
        for at, row in enumerate(rows):
            # Its own terms come twice, and so outweigh its neighbours'.
            around = b"".join(each.terms for each in rows[max(at - 1, 0) : at + 2])
            yield row.row_id, row.terms + around + dates[row.timestamp.date()], row.vector
