"""Files in an S3 bucket. `places.Access` says what each function promises.

S3 cannot rename. A group counts once its zarr.json, the marker, is there, and that is written last.
Every write to a store is conditional, so none of its objects is ever replaced.
"""

import base64
import hashlib
import itertools
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..errors import BucketError, NameTakenError, StoreError
from .s3_client import CONNECTIONS, code_of, connected
from .threads import in_threads

THREADS = 16
FILE_THREADS = CONNECTIONS // THREADS  # within one group
MARKER = "zarr.json"
RACE_ATTEMPTS = 8
# What `create_root` writes ahead of the marker, and the object by which a web console shows a folder.
_BEFORE_A_STORE = re.compile(r"((episodes|edits|staging|receipts)/zarr\.json)?")


@dataclass(frozen=True)
class S3Path:
    """This is a bucket and a key. Each process finds the server and credentials in its own environment."""

    bucket: str
    key: str

    @classmethod
    def parse(cls, url: str) -> "S3Path":
        match = re.fullmatch(r"[sS]3://([\w.-]+)((?:/[^/@?]+)*)/*", url)
        if not match or {".", ".."} & set(match[2].split("/")):
            # The URL is not repeated, as what is wrong with it may be a key.
            raise StoreError(
                "A place on S3 is named s3://bucket/prefix, with no login or query. The server and the key "
                "come from AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            )
        return cls(match[1], match[2].lstrip("/"))

    def __str__(self) -> str:
        return f"s3://{self.bucket}/{self.key}".rstrip("/")

    def __truediv__(self, name: str) -> "S3Path":
        return S3Path(self.bucket, f"{self.key}/{name}".lstrip("/"))

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2] or self.bucket

    @property
    def parent(self) -> "S3Path":
        return S3Path(self.bucket, self.key.rpartition("/")[0])

    def read_bytes(self) -> bytes:
        content, etag = read_version(self)
        if etag is None:
            raise FileNotFoundError(f"{self} does not exist.")
        return content


def exists(group: S3Path) -> bool:
    try:
        (group / MARKER).read_bytes()  # the answer to a HEAD would not say why it failed
    except FileNotFoundError:
        return False
    return True


def members(folder: S3Path) -> list[str]:
    # Every key is listed, since a listing of prefixes would show uploads that are not finished.
    names = _names(folder)
    if not names:
        raise FileNotFoundError(f"{folder} does not exist.")
    return [group for group, _, rest in (name.partition("/") for name in names) if rest == MARKER]


def read_files(folder: S3Path) -> dict[str, bytes]:
    names = [name for name in _names(folder) if name and not name.endswith("/")]
    contents = in_threads(lambda name: (folder / name).read_bytes(), names, FILE_THREADS)
    return dict(zip(names, contents, strict=True))


def write_file(path: S3Path, content: bytes) -> None:
    put_if(path, content)


def create(root: S3Path, group: S3Path, files: Mapping[str, bytes]) -> None:
    others = [name for name in files if name != MARKER]
    if not all(in_threads(lambda name: _settle(group / name, files[name]), others, FILE_THREADS)):
        if exists(group):
            raise NameTakenError
        raise StoreError(
            f"{group} holds an unfinished upload of other data. When nothing is writing, delete that prefix."
        )
    if not _settle(group / MARKER, files[MARKER]):
        raise NameTakenError


def create_root(root: S3Path, files: Mapping[str, bytes]) -> None:
    # Some servers take the condition and ignore it. There, two writers would lose each other's edits.
    probe = f"staging/{MARKER}"
    put_if(root / probe, files[probe])
    if put_if(root / probe, files[probe]):
        raise BucketError(
            f"{root}: the server ignores conditional writes (If-None-Match), so a store is not safe on it."
        )
    create(root, root, files)


def is_vacant(root: S3Path) -> bool:
    with connected(root, is_first_contact=True) as client:
        prefix = (root / "").key
        page = client.list_objects_v2(Bucket=root.bucket, Prefix=prefix, MaxKeys=8)
    return all(_BEFORE_A_STORE.fullmatch(each["Key"][len(prefix) :]) for each in page.get("Contents", []))


def require_room(root: S3Path) -> None:
    if not root.key:  # a bucket also has to hold runs, and other stores
        raise StoreError(f"{root} cannot itself be a store. Name one inside it, such as {root}/episodes.")


def children(folder: S3Path) -> list[str]:
    return list({name.partition("/")[0] for name in _names(folder) if name})


def replace_file(path: S3Path, content: bytes) -> None:
    with connected(path) as client:
        _put(client, path, content)


def remove(path: S3Path) -> None:
    list(in_threads(delete_object, [path / name for name in _names(path)], THREADS))
    delete_object(path)


def delete_object(path: S3Path) -> None:
    """Delete one object, if it is there."""
    with connected(path) as client:
        try:
            client.delete_object(Bucket=path.bucket, Key=path.key)
        except client.exceptions.ClientError as error:
            if code_of(error) != "AccessDenied":
                raise
            raise BucketError(
                f"{path.parent}: the key may not delete there. A run deletes its lock and old checkpoints. "
                "Allow the key s3:DeleteObject on that prefix, or give --runs another place."
            ) from None


def read_version(path: S3Path) -> tuple[bytes, str | None]:
    """Read an object with its ETag. The ETag is None if there is no such object."""
    with connected(path) as client:
        try:
            answer = client.get_object(Bucket=path.bucket, Key=path.key)
        except client.exceptions.NoSuchKey:
            return b"", None
        return answer["Body"].read(), answer.get("ETag", "")


def put_if(path: S3Path, content: bytes, etag: str | None = None) -> bool:
    """Write an object if it has this ETag or, given none, if it is not there. Say whether it was written."""
    condition = {"IfNoneMatch": "*"} if etag is None else {"IfMatch": etag}
    attempts = itertools.count(1)
    with connected(path) as client:
        while True:
            try:
                _put(client, path, content, **condition)
                return True
            except client.exceptions.ClientError as error:
                if code_of(error) in ("PreconditionFailed", "NoSuchKey"):
                    return False
                # AWS's answer while another writer's request for the key is in flight.
                attempt = next(attempts)
                if code_of(error) != "ConditionalRequestConflict" or attempt == RACE_ATTEMPTS:
                    raise
                time.sleep(0.1 * attempt)


def _put(client: Any, path: S3Path, content: bytes, **condition: str) -> None:
    # Without this digest, SeaweedFS keeps an empty object if the client dies between headers and body.
    digest = base64.b64encode(hashlib.md5(content, usedforsecurity=False).digest()).decode()
    client.put_object(Bucket=path.bucket, Key=path.key, Body=content, ContentMD5=digest, **condition)


def _names(folder: S3Path) -> list[str]:
    prefix = (folder / "").key
    with connected(folder) as client:
        pages = client.get_paginator("list_objects_v2").paginate(Bucket=folder.bucket, Prefix=prefix)
        return [each["Key"][len(prefix) :] for page in pages for each in page.get("Contents", [])]


def _settle(path: S3Path, content: bytes) -> bool:
    """Whether the object now holds this. It may already: from a try that was killed, or lost its answer."""
    return put_if(path, content) or path.read_bytes() == content
