"""What a space knows of people: their messages, and the memories drawn from them."""

from collections.abc import Iterable, Iterator
from typing import Unpack, cast

from memspace._artifacts import InSpace
from memspace._transport import given, segment
from memspace.types import (
    Actor,
    Context,
    Decision,
    FoundMemories,
    FoundMessages,
    Memory,
    MemoryEvent,
    MemoryFilter,
    MemoryType,
    Message,
    Mode,
    NewMessage,
    Outcome,
    PostedMessages,
    Session,
)

# Well under the API's 500, since one request's decisions must all be taken within its time limit.
_DECISIONS = 100


class People(InSpace):
    def add_messages(
        self,
        messages: Iterable[NewMessage],
        *,
        actor_id: str,
        session_id: str,
        idempotency_key: str | None = None,
    ) -> PostedMessages:
        """Store up to 100 messages. The job in the answer draws memories from them."""
        posted: PostedMessages = self._http.create(
            f"{self._path}/messages",
            idempotency_key,
            actor_id=actor_id,
            session_id=session_id,
            messages=messages,
        )
        return posted

    def list_messages(self, *, actor_id: str, session_id: str | None = None) -> Iterator[Message]:
        """Oldest first."""
        return self._http.pages(f"{self._path}/messages", actor_id=actor_id, session_id=session_id)

    def search_messages(
        self,
        query: str,
        *,
        actor_id: str,
        session_id: str | None = None,
        top_k: int | None = None,
        mode: Mode | None = None,
        min_score: float | None = None,
    ) -> FoundMessages:
        found: FoundMessages = self._http.ask(
            f"{self._path}/messages/search",
            query=query,
            actor_id=actor_id,
            session_id=session_id,
            top_k=top_k,
            mode=mode,
            min_score=min_score,
        )
        return found

    def delete_message(self, message_id: str, *, actor_id: str, session_id: str) -> None:
        path = f"{self._path}/messages/{segment(message_id)}"
        self._http.delete(path, actor_id=actor_id, session_id=session_id)

    def context(
        self,
        query: str | None = None,
        *,
        actor_id: str,
        session_id: str | None = None,
        max_tokens: int | None = None,
        top_k: int | None = None,
        min_score: float | None = None,
    ) -> Context:
        """A block for a system prompt: the person's memories, and knowledge about the query."""
        block: Context = self._http.ask(
            f"{self._path}/context",
            query=query,
            actor_id=actor_id,
            session_id=session_id,
            max_tokens=max_tokens,
            top_k=top_k,
            min_score=min_score,
        )
        return block

    def remember(
        self,
        content: str,
        *,
        actor_id: str,
        memory_type: MemoryType = "fact",
        namespace: str | None = None,
        session_id: str | None = None,
        confidence: float | None = None,
        idempotency_key: str | None = None,
    ) -> Memory:
        """Propose a memory. It is pending unless the space approves by itself."""
        memory: Memory = self._http.create(
            f"{self._path}/memories",
            idempotency_key,
            content=content,
            actor_id=actor_id,
            memory_type=memory_type,
            namespace=namespace,
            session_id=session_id,
            confidence=confidence,
        )
        return memory

    def search_memories(
        self,
        query: str,
        *,
        actor_id: str | None = None,
        namespace: str | None = None,
        namespace_path: str | None = None,
        memory_type: MemoryType | None = None,
        memory_strategy_id: str | None = None,
        top_k: int | None = None,
        mode: Mode | None = None,
        min_score: float | None = None,
    ) -> FoundMemories:
        """Approved memories of an actor, in a namespace or under a path. `/` is everyone's."""
        if actor_id is not None and namespace is None and namespace_path is None:
            namespace_path = "/"
        found: FoundMemories = self._http.ask(
            f"{self._path}/memories/search",
            query=query,
            actor_id=actor_id,
            namespace=namespace,
            namespace_path=namespace_path,
            memory_type=memory_type,
            memory_strategy_id=memory_strategy_id,
            top_k=top_k,
            mode=mode,
            min_score=min_score,
        )
        return found

    def list_memories(
        self, *, sort: str | None = None, **filters: Unpack[MemoryFilter]
    ) -> Iterator[Memory]:
        """By default the approved ones, newest first."""
        return self._http.pages(f"{self._path}/memories", sort=sort, **filters)

    def count_memories(self, **filters: Unpack[MemoryFilter]) -> int:
        return int(self._http.get(f"{self._path}/memories", limit=1, **filters)["total"])

    def get_memory(self, memory_id: str) -> Memory:
        return cast(Memory, self._http.get(self._memory(memory_id)))

    def update_memory(self, memory_id: str, *, content: str) -> Memory:
        """An edit by anyone but a reviewer goes back to review."""
        body = {"content": content}
        return cast(Memory, self._http.call("PATCH", self._memory(memory_id), body, repeat="once"))

    def delete_memory(self, memory_id: str) -> None:
        self._http.delete(self._memory(memory_id))

    def list_history(self, memory_id: str) -> Iterator[MemoryEvent]:
        """What happened to a memory and to those that it replaced, oldest first."""
        return self._http.pages(f"{self._memory(memory_id)}/history")

    def approve(
        self, memory_id: str, *, content: str | None = None, reason: str | None = None
    ) -> Memory:
        path, body = f"{self._memory(memory_id)}/approve", given(content=content, reason=reason)
        return cast(Memory, self._http.call("POST", path, body, repeat="once"))

    def reject(self, memory_id: str, *, reason: str | None = None) -> Memory:
        path = f"{self._memory(memory_id)}/reject"
        return cast(Memory, self._http.call("POST", path, given(reason=reason), repeat="once"))

    def review(self, decisions: Iterable[Decision]) -> list[Outcome]:
        """Any number of decisions. Each stands or fails alone, so look at each one's `error`."""
        waiting, outcomes, path = list(decisions), [], f"{self._path}/memories/review"
        for start in range(0, len(waiting), _DECISIONS):
            body = {"decisions": waiting[start : start + _DECISIONS]}
            outcomes += self._http.call("POST", path, body, repeat="once")["results"]
        return outcomes

    def list_actors(self) -> Iterator[Actor]:
        return self._http.pages(f"{self._path}/actors")

    def list_sessions(self, actor_id: str) -> Iterator[Session]:
        return self._http.pages(f"{self._path}/actors/{segment(actor_id)}/sessions")

    def erase_actor(self, actor_id: str) -> str:
        """The person is hidden at once. Gives the id of the job that deletes them."""
        path = f"{self._path}/actors/{segment(actor_id)}"
        return str(self._http.call("DELETE", path, repeat="once")["job_id"])

    def _memory(self, memory_id: str) -> str:
        return f"{self._path}/memories/{segment(memory_id)}"
