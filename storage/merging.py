"""Copying other stores' episodes into a store, all at once or not at all."""

import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass

from . import edits, groups
from .episode import Episode
from .errors import DamageError, StoreError
from .store import Store, find_store, open_or_create_store, open_store


@dataclass(frozen=True)
class MergeResult:
    added: int
    already_present: int
    labelled_differently: int  # of those already present; the store's labels are kept
    episodes: int  # in the store now
    edit: int | None  # the number by which to undo it


def merge(
    source_paths: Sequence[str | os.PathLike[str]],
    store_path: str | os.PathLike[str],
    track: Callable[[Sequence[Episode]], Iterable[Episode]] = iter,
) -> MergeResult:
    """Episodes keep their ids and their labels as edited. The copies count only once one edit names them."""
    sources = [open_store(path) for path in source_paths]
    store = find_store(store_path)
    model = sources[0] if store is None else store
    for source in sources:
        model.signature.require(source.signature, mine=f"the store {model.path}", theirs=str(source.path))
        if source.skeleton != model.skeleton:
            raise StoreError(f"{source.path} and {model.path} have different skeletons.")
        if damaged := source.verify()[1]:
            raise DamageError(f"Nothing was merged. {next(iter(damaged.values()))}")

    known = {} if store is None else {e.id: e for e in store.episodes(include_excluded=True)}
    new: list[Episode] = []
    present = differing = 0
    for episode in (each for source in sources for each in source.episodes(include_excluded=True)):
        twin = known.setdefault(episode.id, episode)
        if twin is episode:
            new.append(episode)
        elif twin.checksums == episode.checksums:
            present += 1
            differing += twin.labels != episode.labels
        else:
            raise StoreError(f"{episode.folder} and {twin.folder} have one id, but different arrays.")

    store = open_or_create_store(store_path, model.signature, model.skeleton)
    for episode in track(new):
        _copy(episode, store)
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


def _copy(episode: Episode, store: Store) -> None:
    target = store.path / "episodes" / episode.id
    if not target.exists():  # an earlier try may have left it
        with suppress(groups.NameTakenError), groups.staged(store.path / "staging", target) as folder:
            groups.write(folder, groups.read_record(episode.folder) | {"needs_merge": True})
            for name in episode.checksums:
                shutil.copytree(episode.folder / name, folder / name)
    if groups.read_record(target)["checksums"] != episode.checksums:
        raise StoreError(f"{episode.folder} and {target} have one id, but different arrays.")
