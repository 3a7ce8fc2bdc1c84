"""Copying other stores' episodes into a store, all at once or not at all."""

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import asdict, dataclass
from typing import Any

from ...core import SILENT, Progress
from .. import edits, groups
from ..additions import Additions
from ..backends.places import Location
from ..backends.threads import WRITERS, in_threads
from ..episode import Episode
from ..errors import DamageError, NameTakenError, StoreError
from ..store import Store, find_store, open_or_create_store, open_store


@dataclass(frozen=True)
class MergeResult(Additions):
    """This is what a merge did to the store."""

    edit: int | None  # the number by which to undo it


def merge(
    source_paths: Sequence[Location],
    store_path: Location,
    progress: Progress = SILENT,
) -> MergeResult:
    """Episodes keep their ids and their labels as edited. The copies count only once one edit names them."""
    sources = [open_store(path) for path in source_paths]
    store = find_store(store_path)
    model = sources[0] if store is None else store
    for source in sources:
        require_alike(model, source)
        if damaged := source.verify()[1]:
            raise DamageError(f"Nothing was merged. {next(iter(damaged.values()))}")

    known = {} if store is None else {e.id: e for e in store.episodes(include_excluded=True)}
    new: list[Episode] = []
    present = differing = 0
    for episode in (each for source in sources for each in source.episodes(include_excluded=True)):
        twin = known.setdefault(episode.id, episode)
        if twin is episode:
            new.append(episode)
        else:
            require_same_arrays(episode, twin)
            present += 1
            differing += twin.labels != episode.labels

    store = open_or_create_store(store_path, model.signature, model.skeleton)
    copies = in_threads(lambda e: copy_episode(e, store, e.record | {"needs_merge": True}), new, WRITERS)
    with closing(copies):
        for _ in progress.track("Copying", new):
            next(copies)
    edited_here = edits.replay(store.path).labels  # since a merge that was then undone
    had = set(store.unpaired_sentences)
    edit = edits.Edit(
        note=f"merge {len(new)} episode(s) from {', '.join(source.path.name for source in sources)}",
        labels={episode.id: asdict(episode.labels) | edited_here.get(episode.id, {}) for episode in new},
        sentences=tuple(s for source in sources for s in source.unpaired_sentences if s not in had),
        merged=tuple(episode.id for episode in new),
    )
    number = edits.append(store.path, edit) if edit.merged or edit.sentences else None
    return MergeResult(len(new), present, differing, len(store), number)


def require_alike(store: Store, source: Store) -> None:
    store.signature.require(source.signature, mine=f"the store {store.path}", theirs=str(source.path))
    if source.skeleton != store.skeleton:
        raise StoreError(f"{source.path} and {store.path} have different skeletons.")


def require_same_arrays(episode: Episode, twin: Episode) -> None:
    if twin.checksums != episode.checksums:
        raise StoreError(f"{episode.folder} and {twin.folder} have one id, but different arrays.")


def copy_episode(episode: Episode, store: Store, record: dict[str, Any]) -> bool:
    """Copy it with this record, checking the very bytes. Returns False if the store had it already."""
    target = store.path / "episodes" / episode.id
    if not groups.exists(target):  # an earlier try may have left it
        encoded = {
            name: groups.read_array(episode.folder, name, c)[1] for name, c in episode.checksums.items()
        }
        with suppress(NameTakenError):
            groups.create(store.path, target, record, encoded)
            return True
    if groups.read_record(target)["checksums"] != episode.checksums:
        raise StoreError(f"{episode.folder} and {target} have one id, but different arrays.")
    return False
