"""The one way from a caller to people's memories and messages."""

from dataclasses import replace

from memspace_core.access.caller import Caller
from memspace_core.errors import InvalidInput, NotFound
from memspace_core.memory import namespaces
from memspace_core.memory.memory import Memory
from memspace_core.memory.selection import Conversation, Selection
from memspace_core.services import Services
from memspace_core.spaces.space import Space
from memspace_core.times import now

# No row has this epoch, so a read for someone unknown takes the same path and finds nothing.
_NOBODY = "nobody"


def is_reviewer(caller: Caller, space: Space) -> bool:
    """A tenant's tokens are all its admins'."""
    return caller.tenant == space.tenant


def readable(
    services: Services, caller: Caller, space: Space, actor_id: str | None = None
) -> Selection:
    """The memories that a caller may see. Every list, count and search narrows this."""
    space_id = space.memory_space_id
    if actor_id is not None:
        return Selection(space_id, now(), epoch=_epoch(services, space, actor_id))
    return Selection(space_id, now(), erased=tuple(services.erasures.epochs_in(space_id)))


def memory_for(services: Services, caller: Caller, space: Space, memory_id: str) -> Memory:
    """The stored row, whose own actor and namespace are what access depends on."""
    found = services.memories.find(
        replace(readable(services, caller, space), memory_ids=(memory_id,))
    )
    if not found:
        raise no_such_memory(memory_id)
    return found[0]


def conversation_for(
    services: Services, caller: Caller, space: Space, actor_id: str, session_id: str | None = None
) -> Conversation:
    if session_id is not None:
        checked("session_id", session_id)
    since = space.memory_settings.messages_since(now())
    return Conversation(_epoch(services, space, actor_id), since, session_id)


def checked(field: str, text: str) -> str:
    """An actor's or a session's id that came in a URL."""
    try:
        return namespaces.segment(text)
    except ValueError as error:
        raise InvalidInput(f"{field}: {error}") from None


def no_such_memory(memory_id: str) -> NotFound:
    return NotFound(f"There is no memory '{memory_id}' in this space.")


def _epoch(services: Services, space: Space, actor_id: str) -> str:
    actor = services.actors.get(space.memory_space_id, checked("actor_id", actor_id))
    return actor.epoch if actor else _NOBODY
