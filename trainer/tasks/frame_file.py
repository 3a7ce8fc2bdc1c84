"""The frames that attention is trained on, in a file from which each batch reads its own.

So memory does not grow with the store, and workers and trials are sent a path and not the pictures.
"""

import hashlib
import json
import math
import os
import tempfile
import uuid
import weakref
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import torch
from numpy.typing import NDArray

from ...core import SILENT, Progress
from ...model.vision.attention import at_working_size, working_size
from ...storage import Episode
from .features import Workspace, tidy_cache

FRAMES_AN_EPISODE = 6


class FrameFile:
    """A frame file holds a few frames of each episode, evenly spaced in time, at their working size.

    A process that finds the file missing or damaged makes it again from the store.
    """

    def __init__(
        self,
        episodes: Sequence[Episode],
        steps: Sequence[Sequence[int]],
        image_size: tuple[int, int],
        workspace: Workspace,
    ) -> None:
        """`steps` are those of each episode that are trained on. `kept_steps` are places among them."""
        self._episodes, self._shape = list(episodes), (*working_size(image_size), 3)
        self.kept_steps = [
            np.unique(np.linspace(0, len(each) - 1, FRAMES_AN_EPISODE).astype(int)).tolist() for each in steps
        ]
        self._rows = [[each[at] for at in kept] for each, kept in zip(steps, self.kept_steps, strict=True)]
        identity = [self._shape, self._rows, [episode.checksums["frames"] for episode in episodes]]
        name = hashlib.sha256(json.dumps(identity).encode()).hexdigest()
        self._path = workspace.cache and workspace.cache.resolve() / f"{name}.frames"
        self._file: IO[bytes] | None = None
        self._open(workspace.progress)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_file": None}

    def __call__(self, numbers: NDArray[np.int64]) -> NDArray[np.uint8]:
        """Read frames (N, H, W, 3) by their places in the file."""
        file, frames = self._file or self._open(), np.empty((len(numbers), *self._shape), np.uint8)
        for number, frame in zip(numbers.tolist(), frames, strict=True):
            os.preadv(file.fileno(), [frame.data], number * frame.nbytes)
        return frames

    def _open(self, progress: Progress = SILENT) -> IO[bytes]:
        self._file = self._kept() or self._made(progress)
        weakref.finalize(self, self._file.close)
        return self._file

    def _kept(self) -> IO[bytes] | None:
        """Return the cached file if it is whole. It ends with the CRC-32 of its frames."""
        if self._path is None:
            return None
        with suppress(OSError):  # it is missing, or another user's that cannot be read
            file, checksum = self._path.open("rb"), 0
            for steps in self.kept_steps:
                checksum = zlib.crc32(file.read(len(steps) * math.prod(self._shape)), checksum)
            if file.read() == checksum.to_bytes(4):
                with suppress(OSError):  # it may be another user's
                    os.utime(self._path)
                return file
            file.close()
        return None

    def _made(self, progress: Progress) -> IO[bytes]:
        (file, draft), checksum = self._new_file(), 0
        try:
            for episode, steps in zip(
                progress.track("Reading frames", self._episodes), self._rows, strict=True
            ):
                frames = at_working_size(torch.from_numpy(episode.read("frames")[steps])).numpy()
                checksum = zlib.crc32(frames.data, checksum)
                file.write(frames.data)
            file.write(checksum.to_bytes(4))
            file.flush()
            if draft and self._path:
                with suppress(OSError):  # the files there may be another user's
                    draft.replace(self._path)
                    tidy_cache(draft.parent)
        finally:
            if draft:
                draft.unlink(missing_ok=True)  # what is open can still be read
        return file

    def _new_file(self) -> tuple[IO[bytes], Path | None]:
        """Open a draft in the cache, and give its path. Where that cannot be, open a file with no name.

        The draft has the usual permissions, since on a cluster the workers may be another user's.
        """
        if self._path:
            with suppress(OSError):  # this may be another node, which does not have the driver's folders
                self._path.parent.mkdir(parents=True, exist_ok=True)
                draft = self._path.with_name(f"{uuid.uuid4().hex}.part")
                return draft.open("x+b"), draft
        return tempfile.TemporaryFile(), None
