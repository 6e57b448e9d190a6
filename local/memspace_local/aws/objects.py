"""moto's S3, with each change put on disk and announced before its request is answered.

moto announces an object before it has its metadata, announces a multipart upload twice, and hides
any failure to deliver. So its announcements are only noted, and made when the request is done.
"""

import json
import os
import sqlite3
import time
import uuid
from datetime import datetime
from pathlib import Path
from typing import Any

from moto.core.model_instances import reset_model_data
from moto.s3 import notifications
from moto.s3.models import FakeKey, s3_backends

from memspace_local import account
from memspace_local.aws import bus
from memspace_local.aws.journal import Journal

_REASONS = {
    "s3:ObjectCreated:Put": "PutObject",
    "s3:ObjectCreated:Post": "POST Object",
    "s3:ObjectCreated:Copy": "CopyObject",
    "s3:ObjectCreated:CompleteMultipartUpload": "CompleteMultipartUpload",
    "s3:ObjectRemoved:Delete": "DeleteObject",
}


class _OnDisk:
    """Takes the place of a moto key's buffer, so that it holds no memory and no descriptor."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def read(self) -> bytes:
        return self._path.read_bytes()

    def seek(self, _: int) -> None:
        """moto rewinds before each read, and reads whole."""

    def close(self) -> None:
        """The file is removed once the journal no longer names it."""


class Objects:
    """Not thread-safe: the endpoint lets one S3 request in at a time."""

    def __init__(self, journal: Journal, folder: Path) -> None:
        self._journal = journal
        self._folder = folder
        self._backend = s3_backends[account.ACCOUNT_ID]["aws"]
        self._noted: dict[tuple[str, str], str] = {}
        folder.mkdir(exist_ok=True)
        self._backend.create_bucket(account.BUCKET, account.REGION)
        notifications.send_event = self._note
        self._restore()

    def commit(self) -> None:
        """Keep and announce what the last request changed."""
        noted, self._noted = self._noted, {}
        if not noted:
            return
        keys = {place: self._backend.get_bucket(place[0]).keys.get(place[1]) for place in noted}
        try:
            files = {place: self._write(key) for place, key in keys.items() if key}
            with self._journal.transaction() as database:
                old = [self._row(database, place) for place in noted]
                for place, reason in noted.items():
                    _record(database, place, keys[place], files.get(place))
                    _announce(place, keys[place], reason)
        except Exception:
            self._take_back(list(noted))
            raise
        for row in filter(None, old):
            (self._folder / row["file"]).unlink(missing_ok=True)
        # moto keeps every object that it ever made, for its dashboard.
        reset_model_data()

    def _note(self, account_id: str, event_name: Any, bucket: Any, key: Any) -> None:
        if key is not None and (reason := _REASONS.get(event_name.value)):
            self._noted[bucket.name, key.name] = reason

    def _write(self, key: FakeKey) -> str:
        # Never named after the key, which may be `../x`, too long, or differ only in case.
        path = self._folder / uuid.uuid4().hex
        with path.open("wb") as file:
            file.write(key.value)
            if self._journal.durable:
                file.flush()
                os.fsync(file.fileno())
        _read_from(key, path, key.size, key.etag)
        return path.name

    def _row(self, database: sqlite3.Connection, place: tuple[str, str]) -> Any:
        return database.execute("SELECT * FROM objects WHERE bucket=? AND key=?", place).fetchone()

    def _take_back(self, places: list[tuple[str, str]]) -> None:
        """Or `aws s3 sync` would find the refused file in place, and never send it again."""
        with self._journal.transaction() as database:
            for bucket, name in places:
                self._backend.delete_object(bucket, name)
                if row := self._row(database, (bucket, name)):
                    self._load(row)
        self._noted.clear()

    def _restore(self) -> None:
        with self._journal.transaction() as database:
            rows = database.execute("SELECT * FROM objects").fetchall()
        for row in rows:
            self._load(row)
        named = {row["file"] for row in rows}
        for path in self._folder.iterdir():
            if path.name not in named:
                path.unlink()

    def _load(self, row: sqlite3.Row) -> None:
        if row["bucket"] not in self._backend.buckets:
            self._backend.create_bucket(row["bucket"], account.REGION)
        key = self._backend.put_object(row["bucket"], row["key"], b"", disable_notification=True)
        key.set_metadata(json.loads(row["headers"]))
        key.last_modified = datetime.fromisoformat(row["modified"])
        _read_from(key, self._folder / row["file"], row["size"], row["etag"])


def _read_from(key: Any, path: Path, size: int, etag: str) -> None:
    key._value_buffer.close()
    key._value_buffer = _OnDisk(path)
    key._etag = etag.strip('"')
    key.contentsize = size
    if key.multipart:
        key.multipart.dispose()


def _record(
    database: sqlite3.Connection, place: tuple[str, str], key: FakeKey | None, file: str | None
) -> None:
    if key is None:
        database.execute("DELETE FROM objects WHERE bucket=? AND key=?", place)
        return
    headers = json.dumps(dict(key.metadata))
    database.execute(
        "REPLACE INTO objects VALUES (?, ?, ?, ?, ?, ?, ?)",
        (*place, file, key.size, key.etag, key.last_modified.isoformat(), headers),
    )


def _announce(place: tuple[str, str], key: FakeKey | None, reason: str) -> None:
    bucket, name = place
    about: dict[str, Any] = {"key": name, "sequencer": f"{time.time_ns():018X}"}
    if key:
        about |= {"size": key.size, "etag": key.etag.strip('"')}
    bus.announce_object("Object Created" if key else "Object Deleted", reason, bucket, about)
