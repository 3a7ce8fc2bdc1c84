"""A run's checkpoints, each in a folder named after its step."""

import tempfile
import time
from contextlib import suppress
from pathlib import Path

from ...model import BundleError
from ..loop import Fitted, StepResult, Training, read_checkpoint
from .folder import Folder

PREFIX = "step-"
MAX_KEPT = 2


def name_of(step: int) -> str:
    """Return the name of a step's checkpoint. Names sort as their steps do."""
    return f"{PREFIX}{step:09d}"


def save(folder: Folder, training: Training) -> None:
    """Write a checkpoint, and only then delete old ones. One that a crash cuts short fails its checksums."""
    with tempfile.TemporaryDirectory() as scratch:
        training.save(Path(scratch))
        (folder / name_of(training.step)).upload(Path(scratch))
    for name in _names(folder)[:-MAX_KEPT]:
        (folder / name).remove()


class Saver:
    """A saver checkpoints a training every so often, and at its last step."""

    def __init__(self, folder: Folder, training: Training, every_s: float) -> None:
        self._folder, self._training, self._every_s = folder, training, every_s
        self._saved_s = time.monotonic()

    def save_if_due(self, result: StepResult) -> None:
        if time.monotonic() - self._saved_s > self._every_s or result.step == result.steps:
            save(self._folder, self._training)
            self._saved_s = time.monotonic()


def restore(checkpoint: Folder, training: Training) -> None:
    """Put the training back where this checkpoint left it."""
    with checkpoint.downloaded() as local:
        training.restore(local)


def newest(folder: Folder) -> tuple[Folder, Fitted] | None:
    """Find the newest checkpoint that is whole, and read it."""
    for name in reversed(_names(folder)):
        with suppress(BundleError), (folder / name).downloaded() as local:
            return folder / name, read_checkpoint(local)
    return None


def finished(folder: Folder, steps: int) -> Fitted | None:
    """Return the model, if the newest whole checkpoint is that of the last of these steps."""
    last = newest(folder)
    return last[1] if last and last[1].steps == steps else None


def last_step(folder: Folder) -> int:
    """Return the step of the newest checkpoint, which may not be whole yet, or 0."""
    return max((int(name.removeprefix(PREFIX)) for name in _names(folder)), default=0)


def prune(folder: Folder) -> Folder | None:
    """Delete all but the newest whole checkpoint, and return that one."""
    kept, _ = newest(folder) or (None, None)
    for name in folder.names():
        if kept is None or name != kept.name:
            (folder / name).remove()
    return kept


def _names(folder: Folder) -> list[str]:
    return [name for name in folder.names() if name.startswith(PREFIX)]
