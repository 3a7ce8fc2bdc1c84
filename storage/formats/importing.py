"""Adding outside data to a store."""

import math
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...core import SILENT, Progress
from .. import edits
from ..additions import Additions
from ..backends.places import Location
from ..backends.threads import WRITERS, in_threads
from ..episode import CheckedRecording, Episode
from ..errors import AlreadyStoredError, DamageError, SourceError, StoreError
from ..hints import command_for
from ..listing import Inventory, Listing
from ..splits import motion_key
from ..store import Bone, Store, find_store, open_or_create_store
from .recognising import CHOREGRAPHE_ADVICE, FORMATS, is_from_choregraphe, recognise
from .replacing import EarlierVersions, origin_of
from .source import COMMON_OPTIONS, ImportOptions, Source, files_in, first_few, name_in
from .survey import Incoming, Survey


@dataclass(frozen=True)
class ImportResult(Additions):
    """This is what an import did, and all that it chose or left out."""

    format: str
    relabelled: int
    replaced: int  # episodes from earlier versions of the same files, which are now excluded
    unpaired: int  # of the source's episodes, those with no sentence
    skipped: dict[str, list[str]]  # by reason, the episodes' names
    passed_over: list[str]  # the source's files that were not read
    copies: list[str]  # held-out episodes that are copies of training ones, and so are excluded
    notes: list[str]


@dataclass
class _Replacement:
    """The one edit by which corrected files take the place of their earlier versions."""

    labels: dict[str, dict[str, Any]] = field(default_factory=dict)  # by id, of old and new episodes
    names: dict[str, str] = field(default_factory=dict)  # by id, of the new ones
    replaced: set[str] = field(default_factory=set)
    kept: set[str] = field(default_factory=set)  # ids of episodes that may be earlier versions too


def import_data(
    source: Path | str,
    store_path: Location,
    format_name: str | None = None,
    progress: Progress = SILENT,
    *,
    options: ImportOptions | None = None,
    skip_bad: bool = False,
    relabel: bool = False,
) -> ImportResult:
    """Add what the store lacks. The whole source is read and checked first, so a bad file changes nothing.

    An episode whose file has changed replaces its earlier version, in one edit. With `relabel`, episodes
    that are there already take the source's labels, in another.
    """
    source = Path(source)
    format_name = recognise(source, format_name)
    options = options or ImportOptions()
    _check_options(format_name, options)
    store = find_store(store_path)
    inventory = Inventory([], {}, {}) if store is None else Listing(store.path).inventory()
    options = replace(options, stored=None if store is None else store.signature)
    opened: Source = FORMATS[format_name].open_source(source, options)
    survey = _survey(opened, store, inventory, options, skip_bad, progress)
    if not survey.episodes or survey.signature is None:
        reasons = "".join(f" {names[0]}: {reason}." for reason, names in survey.skipped.items())
        expected = f" {FORMATS[format_name].EXPECTED}"
        raise SourceError(f"{source} holds no episode that can be imported.{reasons or expected}")

    stored = {episode.id: episode for episode in inventory.episodes}
    changes = _changed_labels(survey.episodes, stored)
    replacement = _plan_replacement(source, survey.episodes, stored, relabel)
    copies = _exclude_copies(survey.episodes, stored, replacement)
    store = open_or_create_store(store_path, survey.signature, opened.skeleton)
    new = [episode for episode in survey.episodes if episode.id not in stored]
    added = _save(store, source, progress.track("Importing", new), replacement)
    notes = [*opened.notes, *_remarks(survey), *_replace(store, replacement, stored)]
    notes += _skeleton_note(opened.skeleton, store)
    if changes and relabel:
        store.edit(changes, f"relabel {len(changes)} episode(s) from {source.name}")

    unread = [] if opened.used is None else [path for path in files_in(source) if path not in opened.used]
    passed_over = [name_in(source, path) for path in unread]
    if passed_over:
        advice = f" {CHOREGRAPHE_ADVICE}" * any(map(is_from_choregraphe, unread))
        notes.append(f"Passed over {len(passed_over)} other file(s): {first_few(passed_over)}.{advice}")
    if copies:
        notes.append(
            f"{len(copies)} held-out episode(s) have the very numbers of a training episode, and are "
            f"excluded, so that no score counts them as unseen: {first_few(copies)}."
        )
    return ImportResult(
        added=added,
        already_present=len(survey.episodes) - added,
        labelled_differently=0 if relabel else len(changes),
        episodes=len(store),
        format=format_name,
        relabelled=len(changes) if relabel else 0,
        replaced=len(replacement.replaced),
        unpaired=sum(not episode.labels.sentences for episode in survey.episodes),
        skipped=survey.skipped,
        passed_over=passed_over,
        copies=copies,
        notes=notes,
    )


def _check_options(format_name: str, options: ImportOptions) -> None:
    for name, value in vars(options).items():
        if value is not None and name not in (*COMMON_OPTIONS, *FORMATS[format_name].OPTIONS):
            flag = name.removesuffix("_s").replace("_", "-")
            raise SourceError(f"--{flag} does not apply to the {format_name} format.")
    if options.period_s is not None and not 1e-4 <= options.period_s <= 3600:
        raise SourceError(f"--period is in seconds, from 0.0001 to 3600, not {options.period_s:g}.")


def _survey(
    opened: Source,
    store: Store | None,
    inventory: Inventory,
    options: ImportOptions,
    skip_bad: bool,
    progress: Progress,
) -> Survey:
    if store is not None:
        # Lengths may differ, as those of two actors do.
        theirs, ours = ({(b.name, b.parent) for b in bones} for bones in (opened.skeleton, store.skeleton))
        if theirs and theirs != ours:
            raise StoreError(f"The new data and {store.path} have different skeletons. Name another store.")
    survey = Survey(options.stored, skip_bad)
    survey.read(
        progress.track("Checking", opened.entries), "" if store is None else f"the store {store.path}"
    )
    if not options.allow_implausible:
        survey.check_scales(inventory.episodes)
    survey.give_ids(inventory.episodes)
    # Importing a lost episode again puts it back. Other damage must be seen to first.
    for episode_id in sorted(inventory.damaged.keys() - {episode.id for episode in survey.episodes}):
        raise DamageError(inventory.damaged[episode_id])
    return survey


def _stated_labels(episodes: Sequence[Incoming]) -> dict[str, dict[str, Any]]:
    """Return them by id. A source with no splits states none, or it would move test episodes to train."""
    has_splits = any(episode.labels.split != "train" for episode in episodes)
    names = ["sentences", "scene", "motion", *["split"] * has_splits]
    return {e.id: {name: value for name in names if (value := getattr(e.labels, name))} for e in episodes}


def _changed_labels(episodes: Sequence[Incoming], stored: Mapping[str, Episode]) -> dict[str, dict[str, Any]]:
    changes = {
        episode_id: {name: v for name, v in stated.items() if v != getattr(stored[episode_id].labels, name)}
        for episode_id, stated in _stated_labels(episodes).items()
        if episode_id in stored
    }
    return {episode_id: changed for episode_id, changed in changes.items() if changed}


def _plan_replacement(
    source: Path, episodes: Sequence[Incoming], stored: Mapping[str, Episode], relabel: bool
) -> _Replacement:
    plan, stated = _Replacement(), _stated_labels(episodes)
    earlier = EarlierVersions(list(stored.values()), stated.keys())
    for episode in episodes:
        if episode.id in stored and not stored[episode.id].labels.excluded:
            continue
        origin = origin_of(source, episode.entry.name)
        olds = earlier.of(origin, episode.source, episode.load)
        standing = [old for old in olds if not old.labels.excluded]
        if episode.id not in stored:
            maybe = [*earlier.namesakes(episode.source), *earlier.left_in_file(origin)]
            plan.kept.update(old.id for old in maybe if not old.labels.excluded)
        if standing or (olds and episode.id not in stored):
            # What the user has said of the old version holds for the new one, and so does what only the old
            # one's source said. A test episode stays one.
            old = (standing or olds)[-1]
            first, now = vars(old.first_labels), vars(old.labels)
            inherited = {
                name: value
                for name, value in now.items()
                if name not in stated[episode.id] or (value != first[name] and not relabel)
            }
            plan.labels[episode.id] = inherited | {"excluded": False}
            plan.names[episode.id] = episode.entry.name
            plan.replaced.update(old.id for old in standing)
    plan.labels |= {old_id: {"excluded": True} for old_id in plan.replaced}
    plan.kept -= plan.replaced
    return plan


def _exclude_copies(
    episodes: Sequence[Incoming], stored: Mapping[str, Episode], replacement: _Replacement
) -> list[str]:
    """Mark new held-out episodes that are copies of training ones as excluded, and return their names."""
    new = [episode for episode in episodes if episode.id not in stored]
    splits = {e.id: replacement.labels.get(e.id, {}).get("split", e.labels.split) for e in new}
    seen = {motion_key(e.checksums) for e in new if splits[e.id] == "train"}
    seen |= {motion_key(e.checksums) for e in stored.values() if e.split == "train" and not e.labels.excluded}
    copies = [e for e in new if splits[e.id] != "train" and motion_key(e.checksums) in seen]
    for episode in copies:
        episode.labels = replace(episode.labels, excluded=True)
        replacement.labels.get(episode.id, {})["excluded"] = True
    return [episode.entry.name for episode in copies]


def _save(store: Store, source: Path, episodes: Iterable[Incoming], replacement: _Replacement) -> int:
    """Save several at once, yet listed in the source's order. Returns how many were added."""

    def add(job: tuple[Incoming, CheckedRecording, int]) -> bool:
        episode, checked, added_ns = job
        labelled = replace(checked, recording=replace(checked.recording, labels=episode.labels))
        origin, pending = origin_of(source, episode.entry.name), episode.id in replacement.names
        with suppress(AlreadyStoredError):  # by another import, running beside this one
            store.add(labelled, episode.id, added_ns, origin=origin, pending=pending)
            return True
        return False

    # Sources are read in this thread alone.
    jobs = ((each, each.load(), added_ns) for added_ns, each in enumerate(episodes, time.time_ns()))
    return sum(in_threads(add, jobs, WRITERS))


def _replace(store: Store, plan: _Replacement, stored: Mapping[str, Episode]) -> list[str]:
    """Make the edit, and return what is to be said of it."""
    notes = []
    if plan.names:
        names = first_few(list(plan.names.values()))
        pending = tuple(each for each in plan.names if each not in stored)
        number = edits.append(store.path, edits.Edit(f"replace changed {names}", plan.labels, merged=pending))
        notes.append(
            f"{len(plan.names)} episode(s) have changed since they were imported, and replace their earlier "
            f"versions: {names}. {command_for(store.path, f'undo {number}')} takes that back."
        )
    if plan.kept:
        named = [f"{stored[each].source} ({each})" for each in sorted(plan.kept)]
        notes.append(
            f"The store keeps {len(named)} episode(s) that came from files of the same names, with other "
            f"numbers: {first_few(named)}. If they are earlier versions, exclude them."
        )
    return notes


def _skeleton_note(skeleton: Sequence[Bone], store: Store) -> list[str]:
    """A store's skeleton never changes, even if its first import had the wrong unit."""
    new_m, old_m = (sum(math.hypot(*bone.offset_m) for bone in bones) for bones in (skeleton, store.skeleton))
    if not (new_m and old_m) or 2 / 3 < new_m / old_m < 3 / 2:
        return []
    return [
        f"The store's skeleton is {old_m / new_m:.2g} times the size of this one. The joints are right, but "
        "animations are drawn with the store's. To draw with this one, import into a new store."
    ]


def _remarks(survey: Survey) -> list[str]:
    return [
        remark if len(names) == len(survey.episodes) else f"{first_few(names)}: {remark}"
        for remark, names in survey.remarks.items()
    ]
