"""Zarr groups that appear whole or not at all, never change, and are checked when read."""

import errno
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import DamageError

CHUNK_STEPS = 1024
CHUNK_FRAMES = 16


class NameTakenError(Exception):
    """Another group has the name."""


@contextmanager
def staged(staging: Path, target: Path) -> Iterator[Path]:
    """A folder to fill, which then becomes `target` in one step that a power cut cannot undo.

    A rename fails if the target is a folder with anything in it, so writers need no lock.
    """
    folder = staging / f".staged-{uuid.uuid4().hex}"
    try:
        folder.mkdir()
        yield folder
        for path in [*folder.rglob("*"), folder]:
            _sync(path)
        try:
            folder.rename(target)
        except OSError as error:
            if error.errno in (errno.ENOTEMPTY, errno.EEXIST):
                raise NameTakenError from error
            raise
        _sync(target.parent)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def write(folder: Path, record: dict[str, Any], arrays: Mapping[str, NDArray[Any]] | None = None) -> None:
    # Imported late, here and below, because it takes longer than listing a large store does.
    import zarr
    from zarr.codecs import BloscCodec, Crc32cCodec

    group = zarr.create_group(folder, zarr_format=3, attributes={**record, "sha256": _digest(record)})
    for name, values in (arrays or {}).items():
        steps = min(len(values), CHUNK_FRAMES if values.ndim > 2 else CHUNK_STEPS)
        group.create_array(
            name,
            data=values,
            chunks=(steps, *values.shape[1:]),
            compressors=[BloscCodec(cname="zstd", clevel=3), Crc32cCodec()],
            # Zarr leaves out chunks of zeros, which would then look the same as lost ones.
            config={"write_empty_chunks": True},
        )


def make_empty(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    (folder / "zarr.json").write_text(json.dumps({"zarr_format": 3, "node_type": "group"}))


def read_record(folder: Path) -> dict[str, Any]:
    # Straight from the JSON, because listing a store this way is many times faster than through zarr.
    try:
        record: dict[str, Any] = json.loads((folder / "zarr.json").read_bytes())["attributes"]
        stated = record.pop("sha256")
    except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise DamageError(f"{folder} is damaged: its zarr.json is missing or unreadable.") from error
    if stated != _digest(record):
        raise DamageError(f"{folder} is damaged: its zarr.json does not match its checksum.")
    return record


def read_array(folder: Path, name: str, expected_checksum: str) -> NDArray[Any]:
    import zarr

    try:
        values = np.asarray(zarr.open_array(folder / name, mode="r", zarr_format=3)[...])
    except PermissionError:
        raise
    except Exception as error:  # each codec, and Zarr's metadata parser, has errors of its own
        raise DamageError(f"{folder} is damaged: {name} cannot be read ({error}).") from error
    # Zarr reads a missing chunk as zeros, with no error.
    if checksum(values) != expected_checksum:
        raise DamageError(f"{folder} is damaged: {name} does not match its checksum.")
    return values


def checksum(values: NDArray[Any]) -> str:
    digest = hashlib.sha256(f"{values.dtype.name}{list(values.shape)}".encode())
    digest.update(np.ascontiguousarray(values, values.dtype.newbyteorder("<")).data)
    return digest.hexdigest()


def members(folder: Path) -> list[str]:
    """The names of the groups in a folder, in order, less what a file manager or notebook leaves there."""
    try:
        with os.scandir(folder) as entries:
            return sorted(entry.name for entry in entries if entry.is_dir() and entry.name[0] != ".")
    except FileNotFoundError as error:
        raise DamageError(f"{folder.parent} is damaged: its {folder.name} folder is missing.") from error


def _digest(record: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(record, sort_keys=True).encode()).hexdigest()


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
