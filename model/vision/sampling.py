"""Choosing and augmenting the frames of a batch.

Convolving every step's frame would cost thirty times as much. So a row sees its first frame, held, and a few
rows change to a later frame at the step at which that was taken.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from .attention import STRIDE_PX, Frames, cell_places
from .light import random_lights

BLOCK_PX, FULL_CHANGE_LEVELS = 4, 40
USUAL_VIEW_FRAMES, UNUSUAL_WEIGHT = 64, 0.1

Numbers = NDArray[np.int64]


class FrameSampler:
    """A sampler draws from the few frames that are kept of each episode, which need not be in memory."""

    def __init__(
        self, read: Callable[[Numbers], NDArray[np.uint8]], kept_steps: Sequence[Sequence[int]]
    ) -> None:
        """`kept_steps` begin with 0 for each episode. `read` gives frames by their place among all."""
        self._read = read
        self._steps = np.concatenate([np.asarray(each) for each in kept_steps])
        self._counts = np.array([len(each) for each in kept_steps])
        self._starts = self._counts.cumsum() - self._counts
        usual = (
            self.first_frames(np.arange(len(kept_steps))[:: -(-len(kept_steps) // USUAL_VIEW_FRAMES)])
            .median(dim=0)
            .values
        )
        self._changes = np.stack([self._change(number, usual) for number in range(len(kept_steps))])

    def first_frames(self, rows: Numbers) -> torch.Tensor:
        return torch.from_numpy(self._read(self._starts[rows]))

    def sample(
        self, rows: Numbers, later_rows: Numbers, steps: int, light_change: float, random: np.random.Generator
    ) -> Frames:
        """Return the frames for these episodes. The first few rows also get a later one, of `later_rows`."""
        if self._counts.max() == 1:
            later_rows = later_rows[:0]
        count, later_count, counts = len(rows), len(later_rows), self._counts[later_rows]
        later = (
            self._starts[later_rows] + (1 + random.random(later_count) * (counts - 1)).astype(int) % counts
        )
        pixels = self._read(np.append(self._starts[rows], later))

        at_step = np.tile(np.arange(count), (2, steps, 1))
        has_changed = np.arange(steps)[:, None] >= np.maximum(1, self._steps[later])
        # Only the decoder is shown another episode's frame.
        has_changed = np.stack([has_changed & (later_rows == rows[:later_count]), has_changed])
        at_step[:, :, :later_count] += count * has_changed

        # The crop moves every object against the grid of cells, and `places` moves the cells back.
        size = pixels.shape[1:3]
        crop, (top, left) = (
            [side - STRIDE_PX for side in size],
            random.integers(STRIDE_PX + 1, size=2).tolist(),
        )
        down, across = (
            (first + np.arange(2, side, STRIDE_PX)) // BLOCK_PX
            for first, side in zip((top, left), crop, strict=True)
        )
        changes = self._changes[np.ix_(rows, down, across)]
        owners = np.append(np.arange(count), np.arange(later_count))
        return Frames(
            pixels=torch.from_numpy(pixels[:, top : top + crop[0], left : left + crop[1]]),
            rows=torch.from_numpy(owners),
            at_step=torch.from_numpy(at_step),
            light=random_lights(count, light_change, random)[owners],
            places=cell_places(size, crop, (top, left)),
            changes=torch.from_numpy(changes.reshape(count, -1) / np.float32(255)),
        )

    def _change(self, episode: int, usual: torch.Tensor) -> NDArray[np.uint8]:
        """Return, for each block of pixels, a hint of whether the episode is about it.

        That is strong where its first and last frames differ, and weak where its first differs from the
        usual.
        """
        first, last = torch.from_numpy(
            self._read(self._starts[episode] + np.array([0, self._counts[episode] - 1]))
        )
        apart = (torch.stack([last, usual]).float() - first).abs().amax(dim=3)
        blocks = functional.avg_pool2d(apart, 3 * BLOCK_PX, BLOCK_PX, BLOCK_PX)
        # The median is the camera's noise, or a change of the whole view.
        moved, unusual = (blocks - 2 * blocks.flatten(1).median(dim=1).values[:, None, None]).clamp(min=0)
        hint = moved / FULL_CHANGE_LEVELS + UNUSUAL_WEIGHT * unusual / unusual.max().clamp(
            min=FULL_CHANGE_LEVELS
        )
        return np.asarray(255 * hint.clamp(max=1)).astype(np.uint8)
