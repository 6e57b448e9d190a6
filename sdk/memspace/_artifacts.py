"""A space's artifacts, and the runs that fill them."""

import re
from collections.abc import Iterator, Mapping
from itertools import takewhile
from types import EllipsisType
from typing import Any, cast

from memspace._transport import Transport, given, segment
from memspace._waiting import WAIT_SECONDS, Wait, failure_of, has_ended
from memspace.errors import AccessDenied, Conflict, NotFound
from memspace.types import (
    Artifact,
    Catalog,
    Change,
    Chunk,
    EmbeddingStrategy,
    InferredStrategy,
    NodeSource,
    Origin,
    Partition,
    Run,
    SyncStatus,
    Verdict,
)

ARTIFACT_ID = re.compile(r"art-[0-9a-f]{24}")


class InSpace:
    def __init__(self, transport: Transport, memory_space_id: str) -> None:
        self.id = memory_space_id
        self._http = transport
        self._path = f"/memory_spaces/{segment(memory_space_id)}"


class Artifacts(InSpace):
    """`artifact` is an id or a name throughout."""

    def catalog(self) -> Catalog:
        """What can be queried here, and by which fields. Whoever may query may read it."""
        return cast(Catalog, self._http.get(f"{self._path}/catalog"))

    def create_live_artifact(
        self,
        name: str,
        *,
        description: str | None = None,
        source: NodeSource | None = None,
        embedding_strategy: EmbeddingStrategy | None = None,
        stale_after: int | None = None,
        metadata: Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> Artifact:
        """Fed by a node, by `sync`, or both. With no strategy, the node's last output gives one."""
        made: Artifact = self._http.create(
            f"{self._path}/artifacts",
            idempotency_key,
            origin="NODE_RESULT",
            name=name,
            description=description,
            source=source,
            embedding_strategy=embedding_strategy,
            stale_after=stale_after,
            metadata=metadata,
        )
        return made

    def list_artifacts(
        self,
        *,
        origin: Origin | None = None,
        sync_status: SyncStatus | None = None,
        name_prefix: str | None = None,
    ) -> Iterator[Artifact]:
        path = f"{self._path}/artifacts"
        return self._http.pages(
            path, origin=origin, sync_status=sync_status, name_prefix=name_prefix
        )

    def get_artifact(self, artifact: str) -> Artifact:
        return cast(Artifact, self._http.get(self._at(artifact)))

    def update_artifact(
        self,
        artifact: str,
        *,
        name: str | None = None,
        description: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        embedding_strategy: EmbeddingStrategy | None = None,
        stale_after: int | EllipsisType | None = ...,
    ) -> Artifact:
        """A new strategy or metadata re-syncs it. `stale_after=None` turns staleness off."""
        changes = given(
            name=name,
            description=description,
            metadata=metadata,
            embedding_strategy=embedding_strategy,
        )
        if stale_after is not ...:
            changes["stale_after"] = stale_after
        return cast(Artifact, self._http.call("PATCH", self._at(artifact), changes, repeat="safe"))

    def delete_artifact(self, artifact: str) -> None:
        self._http.delete(self._at(artifact))

    def list_chunks(self, artifact: str) -> Iterator[Chunk]:
        return self._http.pages(f"{self._at(artifact)}/chunks")

    def list_runs(self, artifact: str) -> Iterator[Run]:
        """Newest first."""
        return self._http.pages(f"{self._at(artifact)}/runs")

    def get_run(self, artifact: str, run_id: str) -> Run:
        return cast(Run, self._http.get(f"{self._at(artifact)}/runs/{segment(run_id)}"))

    def list_changes(self, artifact: str, run_id: str) -> Iterator[Change]:
        return self._http.pages(f"{self._at(artifact)}/runs/{segment(run_id)}/changes")

    def list_partitions(self, artifact: str) -> Iterator[Partition]:
        return self._http.pages(f"{self._at(artifact)}/partitions")

    def delete_partition(
        self, artifact: str, partition_id: str, *, wait: bool = False, timeout: float = WAIT_SECONDS
    ) -> Run:
        artifact_id = self._id_of(artifact)
        path = f"{self._at(artifact_id)}/partitions/{segment(partition_id)}"
        run_id = self._http.call("DELETE", path, repeat="once")["run_id"]
        return self._run(artifact_id, run_id, Wait(timeout) if wait else None)

    def resync(
        self,
        artifact: str,
        *,
        force: bool = False,
        wait: bool = False,
        timeout: float = WAIT_SECONDS,
    ) -> list[Run]:
        """Sync again from what is stored: a run for each partition. `force` lifts the guard."""
        artifact_id, patience = self._id_of(artifact), Wait(timeout) if wait else None
        path = f"{self._at(artifact_id)}/resync"
        accepted = self._http.call("POST", path, {"force": force}, repeat="once")
        runs = []
        for run_id in accepted["run_ids"]:
            try:
                runs.append(self._run(artifact_id, run_id, patience))
            except NotFound:
                # The server takes back a run that had nothing to do. A deleted artifact raises.
                self.get_artifact(artifact_id)
        return runs

    def infer_strategy(
        self, *, bot_id: str, node_id: str, execution_id: str | None = None
    ) -> InferredStrategy:
        path = f"{self._path}/artifacts/infer_embedding_strategy"
        answer = self._http.ask(path, bot_id=bot_id, node_id=node_id, execution_id=execution_id)
        return cast(InferredStrategy, answer)

    def validate_strategy(
        self,
        *,
        bot_id: str,
        node_id: str,
        execution_id: str | None = None,
        artifact: str | None = None,
        embedding_strategy: EmbeddingStrategy | None = None,
    ) -> Verdict:
        """Try an artifact's strategy, or the one given, on a node's stored output."""
        verdict: Verdict = self._http.ask(
            f"{self._path}/artifacts/validate_embedding_strategy",
            bot_id=bot_id,
            node_id=node_id,
            execution_id=execution_id,
            artifact_id=artifact and self._id_of(artifact),
            embedding_strategy=embedding_strategy,
        )
        return verdict

    def _run(self, artifact_id: str, run_id: str, wait: Wait | None) -> Run:
        if wait is None:
            return self.get_run(artifact_id, run_id)
        run = wait.until(lambda: self.get_run(artifact_id, run_id), has_ended, f"The run {run_id}")
        if run["status"] == "failed":
            raise failure_of(run)
        return run

    def _at(self, artifact: str) -> str:
        return f"{self._path}/artifacts/{self._id_of(artifact)}"

    def _id_of(self, artifact: str) -> str:
        if ARTIFACT_ID.fullmatch(artifact):
            return artifact
        try:
            ids = [each["artifact_id"] for each in self._named(artifact)]
        except AccessDenied:
            # An actor token may query artifacts that it may not list.
            catalog = self.catalog()
            known = (*catalog["live"], *catalog["files"])
            ids = [each["artifact_id"] for each in known if each["name"] == artifact]
            if not ids:
                raise
        if not ids:
            raise NotFound(f"There is no artifact '{artifact}' in this space.", code="not_found")
        if len(ids) > 1:
            raise ambiguous("artifacts", artifact, ids)
        return ids[0]

    def _named(self, name: str) -> list[Artifact]:
        # The list is by name, so those with exactly this one come first.
        found = self._http.pages(f"{self._path}/artifacts", name_prefix=name, limit=10)
        return list(takewhile(lambda each: each["name"] == name, found))


def ambiguous(things: str, name: str, ids: list[str]) -> Conflict:
    return Conflict(
        f"Several {things} are named '{name}': {', '.join(ids)}. Use an id, or rename one.",
        code="conflict",
    )
