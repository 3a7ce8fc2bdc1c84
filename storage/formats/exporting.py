"""Writing a store's episodes in other formats."""

import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...core import SILENT, Progress
from ..episode import SPLITS, Episode
from ..skeleton import animation
from ..skeleton.body import bone_positions
from ..store import Store
from . import video
from .lerobot import writer as lerobot_export
from .tables import writer as tables_export
from .video import ExportError

FORMATS = ("lerobot", "csv", "mp4", "gif")
ARRAYS = ("joints", "frames", "features")


@dataclass(frozen=True)
class ExportResult:
    """This is what an export wrote, and what it left out."""

    path: str
    format: str
    episodes: int
    skipped: dict[str, list[str]]  # by reason, the episodes' ids
    notes: list[str]


def export_data(
    store: Store,
    out: Path | str,
    format_name: str | None = None,
    *,
    ids: Sequence[str] = (),
    split: str | None = None,
    skeleton: bool = False,
    progress: Progress = SILENT,
) -> ExportResult:
    """Write a new folder or, for one episode's video, a new file. It appears whole or not at all.

    `skeleton` draws the skeleton even where there are frames.
    """
    out = Path(out)
    format_name, is_file = _format(out, format_name)
    if out.exists() and (not out.is_dir() or is_file or any(out.iterdir()) or out.samefile(Path.cwd())):
        raise ExportError(f"{out} is in use, and an export replaces nothing. Name a new one.")
    if skeleton and format_name not in ("mp4", "gif"):
        raise ExportError("--skeleton applies to MP4 and GIF.")
    chosen = [store.get(each) for each in dict.fromkeys(store.full_ids(ids))] if ids else store.episodes()
    chosen = sorted((e for e in chosen if split in (None, e.split)), key=lambda e: SPLITS.index(e.split))
    episodes, skipped = _usable(store, chosen, format_name, skeleton)
    if is_file and len(episodes) > 1:
        raise ExportError(
            f"{out} can show one episode, not {len(episodes)}. Name one by its id, from `prae data list`, or "
            f"give a folder and --format {format_name}."
        )

    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".export-", dir=out.parent) as staging:
        staged = Path(staging, out.resolve().name)
        if is_file:
            _write_video(staged, store, episodes[0], skeleton)
        else:
            staged.mkdir()
            _write_folder(staged, store, progress.track("Exporting", episodes), format_name, skeleton)
        staged.rename(out)
    notes = []
    if format_name == "csv" and any(episode.has("frames") for episode in episodes):
        notes.append("Tables hold no frames. --format lerobot keeps them.")
    return ExportResult(str(out), format_name, len(episodes), skipped, notes)


def _format(out: Path, name: str | None) -> tuple[str, bool]:
    """Return the format, and whether `out` is one video file."""
    ending = out.suffix.lower()
    is_file = ending in video.SUFFIXES
    if is_file and name not in (None, ending[1:]):
        raise ExportError(f"{out} ends in {ending}, but the format is {name}.")
    if ending == ".csv":
        raise ExportError(
            f"A CSV export is a folder of tables. Name a folder, as in: {out.stem} --format csv"
        )
    name = ending[1:] if is_file else name
    if name is None or name not in FORMATS:
        raise ExportError(f"Give --format {', '.join(FORMATS)}; or a file that ends in .mp4 or .gif.")
    return name, is_file


def _usable(
    store: Store, episodes: Sequence[Episode], format_name: str, skeleton: bool
) -> tuple[list[Episode], dict[str, list[str]]]:
    if not episodes:
        raise ExportError(f"{store.path} has no such episodes to export.")
    arrays = {e.id: tuple(name for name in ARRAYS if e.has(name)) for e in episodes}
    [(usual, _)] = Counter(arrays.values()).most_common(1)

    def fault(has: tuple[str, ...]) -> str | None:
        if format_name == "lerobot":  # all of whose episodes have the same columns
            return None if has == usual else f"{' and '.join(has)}, where most have {' and '.join(usual)}"
        if format_name == "csv":
            return "frames only" if has == ("frames",) else None
        if ("joints" in has and store.skeleton) or ("frames" in has and not skeleton):
            return None
        return "no skeleton to draw" if skeleton else "neither frames nor a skeleton to draw"

    usable: list[Episode] = []
    skipped: dict[str, list[str]] = {}
    for episode in episodes:
        if reason := fault(arrays[episode.id]):
            skipped.setdefault(reason, []).append(episode.id)
        else:
            usable.append(episode)
    if not usable:
        raise ExportError(f"No episode can be written as {format_name}: they have {'; '.join(skipped)}.")
    return usable, skipped


def _write_folder(
    folder: Path, store: Store, episodes: Iterable[Episode], format_name: str, skeleton: bool
) -> None:
    if format_name == "lerobot":
        lerobot_export.write(folder, store, episodes)
    elif format_name == "csv":
        tables_export.write(folder, store, episodes)
    else:
        for episode in episodes:
            _write_video(folder / f"{episode.id}.{format_name}", store, episode, skeleton)


def _write_video(path: Path, store: Store, episode: Episode, skeleton: bool) -> None:
    period_s = store.signature.period_s or 1.0
    if episode.has("frames") and not skeleton:
        video.write_video(path, episode.read("frames"), period_s)
    else:
        positions_m = bone_positions(store.skeleton, store.signature, episode.read("joints"))
        animation.write_animation(path, store.skeleton, positions_m, period_s)
