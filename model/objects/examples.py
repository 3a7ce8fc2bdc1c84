"""Described pictures, and the batch that each step draws from them."""

import copy
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .config import ObjectConfig
from .network import SIDE


class Draw(NamedTuple):
    rows: Tensor  # (B,)
    shifts: Tensor  # (B, 2), in pixels
    gains: Tensor  # (B, 3)
    kept_words: Tensor  # (B, W), 1 where a word stays when words are given alone
    kept_units: Tensor  # (B, E), dropout's factors


class Batch(NamedTuple):
    draw: Draw
    pictures: Tensor  # (B, 3, 64, 64), shifted and relit
    words: Tensor  # (B, W)
    exemplars: Tensor  # (B, 3, 64, 64)


class Examples:
    def __init__(self, pictures: Tensor, words: Tensor, is_new: NDArray[np.bool_]) -> None:
        """`pictures` are uint8 (N, 64, 64, 3), and `words` (N, W). `is_new` (N,) is for fine-tuning."""
        self.pictures = pictures
        self.words, self.kinds = words.unique(dim=0, return_inverse=True)  # a kind is a description
        self._host_words, self._host_kinds = self.words.numpy(), self.kinds.numpy()
        self.exemplars = torch.stack([self._exemplar(kind) for kind in range(len(self.words))])
        # Each description is drawn as often as any other, however few pictures it has.
        chances = 1 / np.bincount(self._host_kinds)[self._host_kinds]
        self._chances = [part / part.sum() for part in (chances * ~is_new, chances * is_new) if part.any()]

    def __len__(self) -> int:
        return len(self.pictures)

    def to(self, device: torch.device) -> "Examples":
        moved = copy.copy(self)
        for name in ("pictures", "words", "kinds", "exemplars"):
            setattr(moved, name, getattr(self, name).to(device))
        return moved

    def draw(self, config: ObjectConfig, step: int, round_lengths: bool = False) -> Draw:
        """A function of the seed and the step alone, so that all workers, and a resumed run, draw alike."""
        random, size = np.random.default_rng([config.seed, step]), config.batch_size
        chances = (1 - config.new_share) * self._chances[0] + config.new_share * self._chances[-1]
        rows = random.choice(len(self), size, p=chances)
        words = self._host_words[self._host_kinds[rows]]
        lots = random.random(words.shape) * words
        is_whole = random.random((size, 1)) >= config.word_dropout
        kept_words = is_whole | (lots > 0.6) | (lots == lots.max(axis=1, keepdims=True))
        brightness = random.normal(0, config.light_change, (size, 1))
        light = brightness + random.normal(0, config.light_change / 3, (size, 3))
        kept_units = (random.random((size, config.embedding_size)) >= config.dropout) / (1 - config.dropout)
        shifts = random.integers(-config.shift_pixels, config.shift_pixels + 1, (size, 2))
        factors = (
            torch.tensor(each, dtype=torch.float32) for each in (np.exp(light), kept_words, kept_units)
        )
        return Draw(torch.from_numpy(rows), torch.from_numpy(shifts), *factors)

    def gather(self, draw: Draw) -> Batch:
        pixels = torch.arange(SIDE, device=draw.rows.device)
        down, across = (pixels + draw.shifts.T[:, :, None]).clamp(0, SIDE - 1)
        shifted = self.pictures[draw.rows[:, None, None], down[:, :, None], across[:, None, :]]
        kinds = self.kinds[draw.rows]
        pictures = (as_floats(shifted) * draw.gains[:, :, None, None]).clamp(max=1)
        return Batch(draw, pictures, self.words[kinds], as_floats(self.pictures[self.exemplars[kinds]]))

    def _exemplar(self, kind: int) -> Tensor:
        """The row of the picture that is nearest to the mean of its description's."""
        rows: Tensor = (self.kinds == kind).nonzero()[:, 0]
        pictures = self.pictures[rows].flatten(1).float()
        return rows[(pictures - pictures.mean(dim=0)).square().sum(dim=1).argmin()]


def as_floats(pictures: Tensor) -> Tensor:
    """(B, H, W, 3) from 0 to 255, to (B, 3, H, W) from 0 to 1."""
    return pictures.permute(0, 3, 1, 2) / 255
