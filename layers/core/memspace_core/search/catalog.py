"""What a space can be asked about, for whoever may query it. Agents' tools describe it."""

from pydantic import BaseModel

from memspace_core.access.caller import Caller
from memspace_core.knowledge.artifact import Artifact
from memspace_core.services import Services
from memspace_core.spaces.lookup import space_for

_LIVE = 50
_FILES = 40


class CatalogEntry(BaseModel):
    artifact_id: str
    name: str
    description: str
    filterable_fields: list[str]


class Catalog(BaseModel):
    memory_space_id: str
    name: str
    description: str
    #: The first of each origin by name, and how many there are. Files count once they are read.
    live: list[CatalogEntry]
    live_total: int
    files: list[CatalogEntry]
    files_total: int
    #: Filterable in any file, listed or not.
    file_fields: list[str]


def catalog(services: Services, caller: Caller, space_id: str) -> Catalog:
    space = space_for(services, caller, space_id, "Query")
    live: list[CatalogEntry] = []
    files: list[CatalogEntry] = []
    for artifact in services.artifacts.all_in(space_id):
        if artifact.origin == "NODE_RESULT":
            live.append(_entry(artifact))
        elif artifact.synced_at:
            files.append(_entry(artifact))
    return Catalog(
        memory_space_id=space_id,
        name=space.name,
        description=space.description,
        live=sorted(live, key=lambda each: each.name)[:_LIVE],
        live_total=len(live),
        files=sorted(files, key=lambda each: each.name)[:_FILES],
        files_total=len(files),
        file_fields=sorted({name for each in files for name in each.filterable_fields}),
    )


def _entry(artifact: Artifact) -> CatalogEntry:
    return CatalogEntry(
        artifact_id=artifact.artifact_id,
        name=artifact.name,
        description=artifact.description,
        filterable_fields=sorted(artifact.filterable_fields),
    )
