"""Running the tools. The adapters reach a server over HTTP, and the MCP server is in one."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Protocol

from memspace._artifacts import ARTIFACT_ID
from memspace._tools.definitions import TOOLS, Tool, described
from memspace.errors import AccessDenied, InvalidInput, MemspaceError, NotFound
from memspace.types import Catalog

Json = dict[str, Any]
#: Named as the routes under a space are.
Operation = Literal["query", "records/query", "context", "memories/search", "memories"]

_DESCRIBED_SPACES = 20
_RECORD_CHARACTERS = 4_000
_ANSWER_CHARACTERS = 100_000
_GROUPS = 100
_NEEDS_ACTOR = (
    "This is about one person, and these credentials name none. Connect with an actor token, "
    "from `memspace tokens create NAME --space SPACE --actor ACTOR`."
)
_STATUS = {
    "approved": "Saved. Later conversations will have it.",
    "pending": "Saved for review. It is used only once a reviewer approves it.",
}


class Backend(Protocol):
    def space_ids(self) -> Sequence[str]: ...
    def catalog(self, space_id: str) -> Catalog: ...
    def post(self, space_id: str, operation: Operation, body: Json) -> Json: ...


class Reply(NamedTuple):
    text: str
    failed: bool


@dataclass(frozen=True)
class Toolbox:
    backend: Backend
    actor_id: str | None
    session_id: str | None = None
    namespace_path: str = "/"
    offered: tuple[str, ...] = tuple(TOOLS)

    def definitions(self) -> list[Tool]:
        ids = self.backend.space_ids()
        catalogs = [found for each in ids[:_DESCRIBED_SPACES] if (found := self._catalog(each))]
        known = {each["memory_space_id"] for each in catalogs}
        others = [each for each in ids if each not in known]
        tools = [described(TOOLS[name], catalogs, others) for name in self.offered]
        if self.actor_id is not None:
            return tools
        unusable = f"Unavailable. {_NEEDS_ACTOR}"
        return [replace(each, description=unusable) if each.personal else each for each in tools]

    def reply(self, name: str, arguments: Mapping[str, Any] | str | None) -> Reply:
        """For a model, which can often mend its call once it reads what was wrong."""
        try:
            text = json.dumps(self.call(name, arguments), ensure_ascii=False)
        except MemspaceError as error:
            return Reply(f"Error: {error}", failed=True)
        if len(text) > _ANSWER_CHARACTERS:
            return Reply("Error: The answer is too long. Ask for fewer results or fields.", True)
        return Reply(text, failed=False)

    def call(self, name: str, arguments: Mapping[str, Any] | str | None) -> Json:
        if name not in self.offered:
            raise NotFound(f"There is no tool '{name}'. The tools are {', '.join(self.offered)}.")
        if TOOLS[name].personal and self.actor_id is None:
            raise AccessDenied(_NEEDS_ACTOR)
        given = _parsed(arguments)
        space_id = self._space(given.pop("memory_space_id", None))
        run: Callable[[str, Json], Json] = getattr(self, f"_{name}")
        return run(space_id, TOOLS[name].checked(given))

    def _query_memory_space(self, space_id: str, asked: Json) -> Json:
        found = self.backend.post(space_id, "query", self._by_id(space_id, asked))
        return _without_empty(approximate=found["approximate"]) | {
            "results": [_passage(each) for each in found["results"]]
        }

    def _query_records(self, space_id: str, asked: Json) -> Json:
        found = self.backend.post(space_id, "records/query", self._by_id(space_id, asked))
        return {
            "total": found["total"],
            "items": [
                {"primary_key": each["primary_key"], "record": each["record"]}
                | _without_empty(metadata=_beyond(each["metadata"], each["record"], asked))
                for each in found["items"]
            ],
        } | _without_empty(
            groups=found["groups"][:_GROUPS],
            smaller_groups_left_out=len(found["groups"][_GROUPS:]),
            next_token=found["next_token"],
            synced_at=found["synced_at"],
            stale=found["stale"],
        )

    def _load_memory_tool(self, space_id: str, asked: Json) -> Json:
        body = _without_empty(query=asked.get("query", "").strip(), session_id=self.session_id)
        found = self.backend.post(space_id, "context", body | self._person | {"top_k": 0})
        memories = found["prompt"] or "Nothing is remembered of this user yet."
        return {"memories": memories} | _without_empty(
            left_out=found["omitted"], approximate=found["approximate"]
        )

    def _search_memories(self, space_id: str, asked: Json) -> Json:
        body = asked | self._person | {"namespace_path": self.namespace_path}
        found = self.backend.post(space_id, "memories/search", body)
        shown = ("memory_id", "content", "memory_type", "stated_at")
        return _without_empty(approximate=found["approximate"]) | {
            "results": [
                {key: each[key] for key in shown} | {"score": round(each["score"], 3)}
                for each in found["results"]
            ]
        }

    def _remember(self, space_id: str, asked: Json) -> Json:
        body = asked | self._person | _without_empty(session_id=self.session_id)
        memory = self.backend.post(space_id, "memories", body)
        note = _STATUS.get(memory["status"], f"Not saved: it was {memory['status']} before.")
        return {"memory_id": memory["memory_id"], "status": memory["status"], "note": note}

    @property
    def _person(self) -> Json:
        return {"actor_id": self.actor_id}

    def _space(self, chosen: Any) -> str:
        ids = self.backend.space_ids()
        if not ids:
            raise NotFound("There is no memory space yet. `memspace spaces create` makes one.")
        if chosen is None and len(ids) == 1:
            return ids[0]
        if chosen not in ids:
            raise InvalidInput(f"memory_space_id: must be one of {', '.join(ids)}.")
        return str(chosen)

    def _catalog(self, space_id: str) -> Catalog | None:
        """A caller may be allowed a space's memories and not its knowledge."""
        try:
            return self.backend.catalog(space_id)
        except AccessDenied as error:
            if error.status == 401:
                raise
            return None

    def _by_id(self, space_id: str, asked: Json) -> Json:
        name = asked.get("artifact_id")
        if name is None or ARTIFACT_ID.fullmatch(name):
            return asked
        catalog = self.backend.catalog(space_id)
        known = [*catalog["live"], *catalog["files"]]
        same = [each for each in known if each["name"] == name]
        if len(same) != 1:
            choices = ", ".join(f"{each['name']} ({each['artifact_id']})" for each in same or known)
            raise InvalidInput(f"artifact_id: give the id of one of these: {choices or 'none'}.")
        return asked | {"artifact_id": same[0]["artifact_id"]}


def _parsed(arguments: Mapping[str, Any] | str | None) -> Json:
    try:
        parsed = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments or {}
    except (ValueError, RecursionError):
        parsed = None
    if not isinstance(parsed, Mapping):
        raise InvalidInput("The arguments must be one JSON object.")
    return dict(parsed)


def _passage(result: Json) -> Json:
    shown = ("artifact_name", "artifact_id", "text", "locator", "metadata", "stale")
    passage = _without_empty(**{key: result[key] for key in shown})
    passage["score"] = round(result["score"], 3)
    if result["record"] is not None:
        passage |= {"primary_key": result["primary_key"], "synced_at": result["synced_at"]}
        if len(json.dumps(result["record"])) <= _RECORD_CHARACTERS:
            passage["record"] = result["record"]
        else:
            passage["note"] = "The record is long. query_records gives the fields that you name."
    return passage


def _beyond(metadata: Json, record: Any, asked: Json) -> Json:
    """What the record does not say itself, such as its partition's account and region."""
    own = record if isinstance(record, dict) else {}
    wanted = asked.get("fields") or metadata
    return {
        key: value
        for key, value in metadata.items()
        if key in wanted and own.get(key) is None and own.get(key.partition(".")[0]) is None
    }


def _without_empty(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value}
