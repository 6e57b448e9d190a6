"""What an actor token may do, and which namespaces are an actor's own."""

import re
from collections.abc import Iterable

from memspace_core.access.actions import Action
from memspace_core.access.evaluation import Grant
from memspace_core.access.patterns import Pattern
from memspace_core.access.policy import Condition, Statement

_ON_THE_SPACE: frozenset[Action] = frozenset({"Query", "GetMemory", "ListMemories"})
_ON_THEIR_OWN: frozenset[Action] = frozenset(
    {
        "CreateEvent",
        "GetEvent",
        "ListEvents",
        "DeleteEvent",
        "ListSessions",
        "GetMemoryRecord",
        "ListMemoryRecords",
        "RetrieveMemoryRecords",
        "BatchCreateMemoryRecords",
        "BatchUpdateMemoryRecords",
        "BatchDeleteMemoryRecords",
        "DeleteMemoryRecord",
        "GetJob",
    }
)
#: Where a memory goes when no strategy makes its type.
_USUAL_HOME = "/actor/{actorId}/"
_ACTOR = "{actorId}"
_ANYONE = "[^/]+"


def actor_grant(space_id: str, actor_id: str) -> Grant:
    space, theirs = Pattern.literal(space_id), Condition("actorId", (Pattern.literal(actor_id),))
    return Grant(
        (
            Statement(True, _ON_THE_SPACE, (space,)),
            Statement(True, _ON_THEIR_OWN, (space,), (theirs,)),
        )
    )


def may_name(templates: Iterable[str], actor_id: str, namespace: str, *, to_create: bool) -> bool:
    """A read may name any place but another's home, since it finds the actor's own rows only.

    A new memory goes in their home, or where a strategy puts everyone's.
    """
    templates = [*templates, _USUAL_HOME]
    homes = [_home(each) for each in templates if _ACTOR in each]
    if any(re.match(_filled(home, re.escape(actor_id)), namespace) for home in homes):
        return True
    if to_create:
        shared = (each for each in templates if _ACTOR not in each)
        return any(re.fullmatch(_filled(each, ""), namespace) for each in shared)
    return not any(re.match(_filled(home, _ANYONE), namespace) for home in homes)


def _home(template: str) -> str:
    """As far as the segment that names the actor."""
    return template[: template.index("/", template.index(_ACTOR)) + 1]


def _filled(template: str, actor: str) -> str:
    values = {_ACTOR: actor, "{sessionId}": _ANYONE, "{memoryStrategyId}": _ANYONE}
    return "".join(values.get(part) or re.escape(part) for part in re.split(r"(\{\w+\})", template))
