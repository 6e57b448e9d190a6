"""The deployment's bucket."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from email.errors import HeaderParseError
from email.header import decode_header, make_header
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from botocore.exceptions import ClientError

from memspace_core import limits
from memspace_core.errors import NotFound, Unavailable
from memspace_core.knowledge.artifact import Upload
from memspace_core.storage import aws_clients

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

_UPLOAD_SECONDS = 3600
_ABSENT = ("404", "NoSuchKey", "NotFound")


@dataclass(frozen=True)
class ObjectInfo:
    key: str
    size: int
    etag: str
    modified: str
    metadata: dict[str, str]


class Bucket:
    def __init__(self, name: str) -> None:
        self.name = name

    @cached_property
    def _s3(self) -> "S3Client":
        s3: S3Client = aws_clients.client("s3")
        return s3

    def look(self, key: str) -> ObjectInfo | None:
        try:
            head = self._s3.head_object(Bucket=self.name, Key=key)
        except ClientError as error:
            if error.response["Error"].get("Code") in _ABSENT:
                return None
            raise
        metadata = {name.lower(): _decoded(value) for name, value in head["Metadata"].items()}
        modified = head["LastModified"].isoformat()
        return ObjectInfo(key, head["ContentLength"], head["ETag"], modified, metadata)

    def download(self, found: ObjectInfo, target: Path) -> None:
        with _same_object(), target.open("wb") as file:
            answer = self._s3.get_object(Bucket=self.name, Key=found.key, IfMatch=found.etag)
            shutil.copyfileobj(answer["Body"], file, limits.MB)

    def copy(self, found: ObjectInfo, key: str) -> None:
        with _same_object():
            self._s3.copy_object(
                Bucket=self.name,
                Key=key,
                CopySource={"Bucket": self.name, "Key": found.key},
                CopySourceIfMatch=found.etag,
                TaggingDirective="REPLACE",
            )

    def read(self, key: str) -> bytes:
        try:
            return self._s3.get_object(Bucket=self.name, Key=key)["Body"].read()
        except ClientError as error:
            if error.response["Error"].get("Code") in _ABSENT:
                raise NotFound(f"The object '{key}' is gone from the bucket.") from error
            raise

    def write(self, key: str, body: bytes) -> None:
        self._s3.put_object(Bucket=self.name, Key=key, Body=body)

    def delete(self, key: str) -> None:
        self._s3.delete_object(Bucket=self.name, Key=key)

    def delete_some(self, prefix: str) -> int:
        """Delete up to 1,000 of the objects under a prefix, and say how many."""
        listed = self._s3.list_objects_v2(Bucket=self.name, Prefix=prefix).get("Contents", [])
        if listed:
            answer = self._s3.delete_objects(
                Bucket=self.name, Delete={"Objects": [{"Key": each["Key"]} for each in listed]}
            )
            if faults := answer.get("Errors"):
                raise Unavailable(f"S3 refused to delete an object: {faults[0].get('Code')}.")
        return len(listed)

    def presign(self, key: str) -> Upload:
        post = self._s3.generate_presigned_post(
            Bucket=self.name,
            Key=key,
            Conditions=[["content-length-range", 0, limits.FILE_BYTES]],
            ExpiresIn=_UPLOAD_SECONDS,
        )
        return Upload(url=post["url"], fields=post["fields"])


@contextmanager
def _same_object() -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        if error.response["Error"].get("Code") in (*_ABSENT, "412", "PreconditionFailed"):
            raise Unavailable("The object was replaced or deleted while it was read.") from error
        raise


def _decoded(value: str) -> str:
    """S3 gives metadata that is not ASCII in RFC 2047's encoding."""
    try:
        return str(make_header(decode_header(value))) if "=?" in value else value
    except (HeaderParseError, LookupError, UnicodeError):
        return value
