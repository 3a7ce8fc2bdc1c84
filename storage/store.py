"""The Zarr store. docs/store.md gives its format."""

import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from typing import Any

from ..core import Signature, did_you_mean
from . import arrays, edits, groups, receipts
from .backends.places import Location, Place, access, for_each, locate
from .edits import Edit
from .episode import CheckedRecording, Episode, Labels, Recording, checked_sentences, gap_range
from .errors import AlreadyStoredError, DamageError, NameTakenError, NotMergedError, StoreError
from .hints import command_for, no_store_at
from .listing import ID, Listing, lost_message

FORMAT = "prae-store"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Bone:
    """A bone is one link of a skeleton, which is kept for drawing whole-body motion."""

    name: str
    parent: str | None
    offset_m: tuple[float, float, float]


class Store:
    """A store keeps episodes, but none in memory, so each call sees all that any process has saved."""

    def __init__(self, path: Place) -> None:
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
        """Return the episodes in the order in which they were added, or raise if one is damaged or lost."""
        return Listing(self.path).episodes(include_excluded=include_excluded)

    def get(self, id_or_start: str) -> Episode:
        """Return the episode, even if excluded, whose id is or starts with this."""
        [episode_id] = self.full_ids([id_or_start])
        return self._episode(episode_id, edits.replay(self.path))

    def full_ids(self, ids_or_starts: Sequence[str]) -> list[str]:
        """Complete ids from their first digits. Lost episodes count, so that they can be excluded."""
        if all(map(ID.fullmatch, ids_or_starts)) and all(for_each(self.path, self._has, ids_or_starts)):
            return list(ids_or_starts)
        ids = self._all_ids(edits.replay(self.path))

        def complete(start: str) -> str:
            found = [each for each in ids if start and each.startswith(start)]
            if len(found) != 1:
                problem = "More than one episode's" if found else "No episode's"
                is_like_an_id = ID.fullmatch(start.ljust(16, "0"))
                listing = f"{command_for(self.path, 'list')} shows the ids."
                advice = did_you_mean(start, found or ids) if is_like_an_id else listing
                raise StoreError(f"{problem} id starts with {start!r} in {self.path}. {advice}")
            return found[0]

        return [start if start in ids else complete(start) for start in ids_or_starts]

    @property
    def unpaired_sentences(self) -> tuple[str, ...]:
        return edits.replay(self.path).sentences

    def add(
        self,
        recording: Recording | CheckedRecording,
        episode_id: str | None = None,
        added_ns: int | None = None,
        *,
        origin: str | None = None,
        pending: bool = False,
    ) -> str:
        """Save an episode for good, and return its id. Episodes are listed by `added_ns`, by default now.

        `origin` is the file that it was imported from. A `pending` episode counts only while an edit's
        `merged` names it.
        """
        checked = recording.checked() if isinstance(recording, Recording) else recording
        recording = checked.recording
        self.signature.require(recording.signature, mine=f"the store {self.path}", theirs="The episode")
        checked.require_period()
        episode_id = episode_id or new_id()
        if not ID.fullmatch(episode_id):
            raise StoreError(f"An episode's id is 16 hexadecimal digits, not {episode_id!r}.")
        gaps = gap_range(checked.arrays["times_s"]) if recording.times_measured else {}
        record = {
            "id": episode_id,
            "added_ns": added_ns or time.time_ns(),
            "source": recording.source,
            "steps": len(recording.times_s),
            "times_measured": recording.times_measured,
            "timing": {**recording.timing, **gaps},
            "conditions": dict(recording.conditions),
            "labels": asdict(recording.labels),
            "checksums": checked.checksums,
            **({"origin": origin} if origin else {}),
            **({"needs_merge": True} if pending else {}),
        }
        encoded = {name: arrays.encode(values) for name, values in checked.arrays.items()}
        try:
            groups.create(self.path, self.path / "episodes" / episode_id, record, encoded)
        except NameTakenError:
            if not pending:
                self._adopt(episode_id, checked)
        receipts.leave(self.path, "episode", episode_id)
        return episode_id

    def edit(self, changes: Mapping[str, Mapping[str, Any]], note: str = "") -> int:
        """Change labels by episode id, as in `{id: {"split": "test"}}`: all of them, or on an error none.

        Returns the edit's number, for `undo`.
        """
        outcome = edits.replay(self.path)
        ids = self._all_ids(outcome)
        label_names = [field.name for field in fields(Labels)]
        for episode_id, labels in changes.items():
            if episode_id not in ids:
                raise StoreError(f"No episode has the id {episode_id!r}. {did_you_mean(episode_id, ids)}")
            for name in labels.keys() - label_names:
                raise StoreError(f"Unknown label {name!r}. {did_you_mean(name, label_names)}")
            Labels(**labels)  # raises on a bad value

        def require_editable(episode_id: str) -> None:
            try:
                self._episode(episode_id, outcome)
            except DamageError:
                if changes[episode_id] != {"excluded": True}:  # all that a damaged or lost one allows
                    raise

        list(for_each(self.path, require_editable, changes))
        plain = {episode_id: dict(labels) for episode_id, labels in changes.items()}
        return edits.append(self.path, Edit(note or f"edit {len(changes)} episode(s)", labels=plain))

    def add_sentences(self, sentences: Sequence[str]) -> None:
        """Keep sentences that describe no episode."""
        checked = checked_sentences(sentences)
        edits.append(self.path, Edit(f"add {len(checked)} sentence(s)", sentences=checked))

    def history(self) -> list[tuple[Edit, bool]]:
        """Return each edit, at its number, and whether it has been undone."""
        log = edits.history(self.path)
        undone = edits.undone(log)
        return [(edit, number in undone) for number, edit in enumerate(log)]

    def undo(self, number: int | None = None) -> int:
        """Take back an edit, by default the newest that stands, and return its number."""
        standing = {n: edit for n, (edit, undone) in enumerate(self.history()) if not undone}
        if number is None:
            number = max((n for n, edit in standing.items() if edit.undoes is None), default=None)
        if number is None or number not in standing:
            which = "edit" if number is None else f"edit {number}"
            raise StoreError(f"There is no {which} to undo. {command_for(self.path, 'history')} lists them.")
        edits.append(self.path, Edit(f"undo edit {number}", undoes=number))
        return number

    def repair(self) -> dict[int, Edit]:
        """Give up lost edits, and append conflicted copies to the log. Returns the new edits, by number."""
        return edits.repair(self.path)

    def verify(self) -> tuple[int, dict[str, str]]:
        """Read every byte. Returns the number of episodes, and what is wrong, by episode id or "edits"."""
        damaged: dict[str, str] = {}
        outcome = edits.Outcome()
        try:
            outcome = edits.replay(self.path)
        except DamageError as error:
            damaged["edits"] = str(error)

        uncopied = {} if damaged else Listing(self.path).inventory().uncopied
        damaged |= uncopied

        def counts(episode_id: str) -> bool:
            if outcome.excludes(episode_id) and not self._has(episode_id):
                return False  # a loss that the user knows of
            try:
                episode = self._episode(episode_id, outcome)
                for name in episode.checksums:
                    episode.read(name)
            except NotMergedError:
                return False
            except DamageError as error:
                damaged[episode_id] = str(error)
            return True

        count = sum(for_each(self.path, counts, sorted(self._all_ids(outcome) - uncopied.keys())))
        return count, dict(sorted(damaged.items()))

    def _has(self, episode_id: str) -> bool:
        return groups.exists(self.path / "episodes" / episode_id)

    def _all_ids(self, outcome: edits.Outcome) -> set[str]:
        """Return the ids of the episodes that are here, and of those that should be."""
        expected = receipts.read(self.path)
        present = Listing(self.path).folder_names()
        return expected["episode"].union(expected["uncopied"], outcome.labels, present)

    def _episode(self, episode_id: str, outcome: edits.Outcome) -> Episode:
        if not self._has(episode_id):
            raise DamageError(lost_message(self.path, episode_id))
        if (episode := Listing(self.path).episode(episode_id, outcome)) is None:
            raise NotMergedError(
                f"Episode {episode_id} is of a merge or import that was undone or did not finish."
            )
        return episode

    def _adopt(self, episode_id: str, checked: CheckedRecording) -> None:
        """An id that is taken can still be added if it is the same episode, left by a merge that is void."""
        outcome = edits.replay(self.path)
        is_hidden = Listing(self.path).episode(episode_id, outcome) is None
        record = groups.read_record(self.path / "episodes" / episode_id)
        if not is_hidden or record["checksums"] != checked.checksums:
            raise AlreadyStoredError(f"{self.path} already has an episode {episode_id}.") from None
        labels = {episode_id: asdict(checked.recording.labels) | outcome.labels.get(episode_id, {})}
        edits.append(self.path, Edit(f"add {episode_id}", labels=labels, merged=(episode_id,)))


def new_id() -> str:
    return secrets.token_hex(8)


def open_store(path: Location) -> Store:
    """Open the store in a folder, or at s3://bucket/prefix."""
    root = locate(path)
    if access(root).is_vacant(root):
        raise StoreError(no_store_at(root))
    return _open(root)


def find_store(path: Location) -> Store | None:
    """Return the store at `path`, or None if one could be made there."""
    root = locate(path)
    if not access(root).is_vacant(root):
        return _open(root)
    access(root).require_room(root)
    return None


def open_or_create_store(path: Location, signature: Signature, skeleton: Sequence[Bone] = ()) -> Store:
    """Return the store at `path`, which must have this signature, or make one if nothing is there."""
    if find_store(path) is None:
        _create(locate(path), signature, skeleton)
    store = open_store(path)
    store.signature.require(signature, mine=f"the store {store.path}", theirs="The new data")
    return store


def _create(root: Place, signature: Signature, skeleton: Sequence[Bone]) -> None:
    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "signature": signature.to_json(),
        "skeleton": [asdict(bone) for bone in skeleton],
    }
    files = {f"{name}/zarr.json": groups.EMPTY for name in ("episodes", "edits", "staging", "receipts")}
    with suppress(NameTakenError):  # if another process makes the store first, its store is used
        access(root).create_root(root, files | {"zarr.json": groups.sealed(header)})


def _open(root: Place) -> Store:
    if not (groups.exists(root / "episodes") or _has_header(root)):
        raise StoreError(f"{root} is not a prae store. Name a store, or a new or empty folder to make one.")
    return Store(root)


def _has_header(root: Place) -> bool:
    try:
        return groups.read_record(root).get("format") == FORMAT
    except (DamageError, NotADirectoryError):
        return False
