"""The Zarr store. docs/store.md gives its format."""

import os
import re
import secrets
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import zarr

from ..core import Signature, did_you_mean
from . import edits, groups
from .episode import Episode, Labels, Recording, checked_sentences
from .errors import AlreadyStoredError, DamageError, StoreError

FORMAT = "prae-store"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Bone:
    """One link of a skeleton, for drawing whole-body motion."""

    name: str
    parent: str | None
    offset_m: tuple[float, float, float]


class Store:
    """Holds nothing in memory: each call sees all that any process has saved so far."""

    def __init__(self, path: Path) -> None:
        self.path = path
        header = groups.read_record(path)
        if header["format_version"] > FORMAT_VERSION:
            raise StoreError(
                f"{path} has format version {header['format_version']}, and this prae reads up to "
                f"{FORMAT_VERSION}. Upgrade prae."
            )
        self.signature = Signature.from_json(header["signature"])
        self.skeleton = tuple(Bone(b["name"], b["parent"], tuple(b["offset_m"])) for b in header["skeleton"])

    def __iter__(self) -> Iterator[Episode]:
        return iter(self.episodes())

    def __len__(self) -> int:
        return len(self.episodes())

    def episodes(self, *, include_excluded: bool = False) -> list[Episode]:
        """In the order in which they were added."""
        changes = edits.replay(self.path).labels
        episodes = [_read_episode(folder, changes) for folder in self._folders()]
        episodes.sort(key=lambda episode: episode.added_ns)
        return [episode for episode in episodes if include_excluded or not episode.labels.excluded]

    def get(self, id_or_start: str) -> Episode:
        """The episode, even if excluded, whose id is or starts with this."""
        folders = self._folders()
        found = [folder for folder in folders if folder.name.startswith(id_or_start)]
        if len(found) != 1:
            problem = "More than one episode's" if found else "No episode's"
            nearest = did_you_mean(id_or_start, [folder.name for folder in found or folders])
            raise StoreError(f"{problem} id starts with {id_or_start!r} in {self.path}. {nearest}")
        return _read_episode(found[0], edits.replay(self.path).labels)

    @property
    def unpaired_sentences(self) -> tuple[str, ...]:
        return edits.replay(self.path).sentences

    def add(self, recording: Recording, episode_id: str | None = None) -> str:
        """Save an episode for good, and return its id."""
        self.signature.require(recording.signature, mine=f"the store {self.path}", theirs="The episode")
        episode_id = episode_id or secrets.token_hex(8)
        if not re.fullmatch("[0-9a-f]{16}", episode_id):
            raise StoreError(f"An episode's id is 16 hexadecimal digits, not {episode_id!r}.")
        arrays = recording.checked_arrays()
        record = {
            "id": episode_id,
            "added_ns": time.time_ns(),
            "source": recording.source,
            "steps": len(recording.times_s),
            "times_measured": recording.times_measured,
            "labels": asdict(recording.labels),
            "checksums": {name: groups.checksum(values) for name, values in arrays.items()},
        }
        try:
            with groups.staged(self.path / "staging", self.path / "episodes" / episode_id) as folder:
                groups.write(folder, record, arrays)
        except groups.NameTakenError:
            raise AlreadyStoredError(f"{self.path} already has an episode {episode_id}.") from None
        return episode_id

    def edit(self, changes: Mapping[str, Mapping[str, Any]]) -> None:
        """Change labels by episode id, as in `{id: {"split": "test"}}`: all of them, or on an error none."""
        episodes = {episode.id: episode for episode in self.episodes(include_excluded=True)}
        label_names = [field.name for field in fields(Labels)]
        for episode_id, labels in changes.items():
            if episode_id not in episodes:
                raise StoreError(
                    f"No episode has the id {episode_id!r}. {did_you_mean(episode_id, episodes)}"
                )
            for name in labels.keys() - label_names:
                raise StoreError(f"Unknown label {name!r}. {did_you_mean(name, label_names)}")
            replace(episodes[episode_id].labels, **labels)  # raises on a bad value
        edits.append(self.path, {episode_id: dict(labels) for episode_id, labels in changes.items()}, ())

    def add_sentences(self, sentences: Sequence[str]) -> None:
        """Keep sentences that describe no episode."""
        edits.append(self.path, {}, checked_sentences(sentences))

    def verify(self) -> tuple[int, dict[str, str]]:
        """Read every byte. Returns the number of episodes, and what is wrong, by episode id or "edits"."""
        damaged: dict[str, str] = {}
        try:
            edits.replay(self.path)
        except DamageError as error:
            damaged["edits"] = str(error)
        folders = self._folders()
        for folder in folders:
            try:
                episode = _read_episode(folder, {})
                for name in episode.checksums:
                    episode.read(name)
            except DamageError as error:
                damaged[folder.name] = str(error)
        return len(folders), damaged

    def _folders(self) -> list[Path]:
        return groups.members(self.path / "episodes")


def open_store(path: str | os.PathLike[str]) -> Store:
    folder = _local(path)
    if not folder.exists():
        raise StoreError(f"There is no store at {folder}. `prae collect` or `prae data import` makes one.")
    if not ((folder / "episodes").is_dir() or _has_header(folder)):
        raise StoreError(f"{folder} is not a prae store. Name a store, or a new or empty folder to make one.")
    return Store(folder)


def find_store(path: str | os.PathLike[str]) -> Store | None:
    """The store at `path`, or None if one could be made there."""
    folder = _local(path)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        return open_store(folder)
    # A new store is renamed into place, over the empty folder.
    if folder == Path.cwd() or folder.is_mount():
        raise StoreError(f"{folder} cannot itself be a store. Name one inside it, such as episodes.zarr.")
    if not os.access(next(parent for parent in folder.parents if parent.exists()), os.W_OK):
        raise StoreError(f"A store cannot be made at {folder}: the folder above it is read-only.")
    return None


def open_or_create_store(
    path: str | os.PathLike[str], signature: Signature, skeleton: Sequence[Bone] = ()
) -> Store:
    """The store at `path`, which must have this signature, or a new one if nothing is there."""
    if find_store(path) is None:
        _create(_local(path), signature, skeleton)
    store = open_store(path)
    store.signature.require(signature, mine=f"the store {store.path}", theirs="The new data")
    return store


def _create(path: Path, signature: Signature, skeleton: Sequence[Bone]) -> None:
    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "signature": signature.to_json(),
        "skeleton": [asdict(bone) for bone in skeleton],
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    # If another process makes the store first, its store is used.
    with suppress(groups.NameTakenError), groups.staged(path.parent, path) as folder:
        if path.exists():  # an empty folder, which a lab may have set up for sharing
            os.chown(folder, -1, path.stat().st_gid)
            shutil.copystat(path, folder)
        groups.write(folder, header)
        for name in ("episodes", "edits", "staging"):
            zarr.create_group(folder / name, zarr_format=3)


def _local(path: str | os.PathLike[str]) -> Path:
    if "://" in os.fspath(path):
        raise StoreError("A store must be a folder on this machine: URLs are not supported.")
    return Path(path).expanduser().resolve()


def _has_header(folder: Path) -> bool:
    try:
        return groups.read_record(folder).get("format") == FORMAT
    except (DamageError, NotADirectoryError):
        return False


def _read_episode(folder: Path, changes: Mapping[str, Mapping[str, Any]]) -> Episode:
    record = groups.read_record(folder)
    if record.get("id") != folder.name:
        raise DamageError(f"{folder} is a copy of episode {record.get('id')}, or was renamed from it.")
    return Episode(folder, record, Labels(**{**record["labels"], **changes.get(folder.name, {})}))
