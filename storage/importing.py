"""Adding outside data to a store."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from . import prae_text
from .episode import CheckedRecording
from .errors import AlreadyStoredError, SourceError
from .store import open_or_create_store

# For each format: whether a path looks like it, and its reader.
FORMATS = {"prae-text": (prae_text.recognises, prae_text.read)}


@dataclass(frozen=True)
class ImportResult:
    added: int
    already_present: int
    labelled_differently: int  # of those already present; the store's labels are kept
    episodes: int  # in the store now


def import_data(
    source: Path,
    store_path: str | os.PathLike[str],
    format_name: str | None = None,
    track: Callable[[Sequence[CheckedRecording]], Iterable[CheckedRecording]] = iter,
) -> ImportResult:
    """Add what the store lacks. The whole source is read and checked first, so a bad file changes nothing."""
    if not source.exists():
        raise SourceError(f"{source} does not exist.")
    format_name = format_name or next((name for name, (fits, _) in FORMATS.items() if fits(source)), None)
    if format_name is None:
        raise SourceError(f"{source} is in no format that prae reads. {prae_text.EXPECTED}")
    if format_name not in FORMATS:
        raise SourceError(f"Unknown format {format_name!r}. Known: {', '.join(FORMATS)}.")
    recordings = [recording.checked() for recording in FORMATS[format_name][1](source)]
    ids = _content_ids(recordings)

    store = open_or_create_store(store_path, recordings[0].recording.signature)
    present = {episode.id: episode.labels for episode in store.episodes(include_excluded=True)}
    added = differing = 0
    for checked, episode_id in zip(track(recordings), ids, strict=True):
        if episode_id in present:
            differing += present[episode_id] != checked.recording.labels
            continue
        with suppress(AlreadyStoredError):  # by another import, running beside this one
            store.add(checked, episode_id)
            added += 1
    return ImportResult(added, len(recordings) - added, differing, len(store))


def _content_ids(recordings: Sequence[CheckedRecording]) -> list[str]:
    """Ids that follow from the numbers alone, so that moving or renaming the source adds no second copy."""
    copies: Counter[str] = Counter()
    ids = []
    for recording in recordings:
        content = json.dumps(recording.checksums)
        # A simulator can make the same take twice. Both are kept.
        copies[content] += 1
        ids.append(hashlib.sha256(f"{content}{copies[content]}".encode()).hexdigest()[:16])
    return ids
