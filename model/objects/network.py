"""A picture branch and a word branch, merged into one embedding, and a decoder for each.

Pictures are (B, 3, 64, 64), from 0 to 1. Words are (B, W), with 1 for each word that is said.
"""

from typing import cast

import torch
from torch import Tensor, nn

from .config import ObjectConfig

SIDE = 64


class MultimodalAutoencoder(nn.Module):
    def __init__(self, config: ObjectConfig, word_count: int) -> None:
        super().__init__()
        width, size = config.width, config.embedding_size
        self.picture_branch = nn.Sequential(
            *_convolution(3, width, stride=2),
            *_convolution(width, 2 * width, stride=2),
            *_convolution(2 * width, 2 * width),
            *_convolution(2 * width, 4 * width, stride=2),
            *_convolution(4 * width, 4 * width, stride=2),
            nn.Flatten(),
            nn.Linear(4 * width * 4 * 4, size),
            nn.LayerNorm(size),
        )
        self.word_branch = nn.Linear(word_count, size, bias=False)
        nn.init.normal_(self.word_branch.weight, std=0.5)
        self.merger = nn.Linear(2 * size, size)
        self.word_decoder = nn.Sequential(nn.SiLU(), nn.Linear(size, word_count))
        self.picture_decoder = nn.Sequential(
            nn.Linear(size, 2 * width * 8 * 8),
            nn.Unflatten(1, (2 * width, 8, 8)),
            _ChannelsLast(),
            nn.SiLU(),
            *_convolution(2 * width, 4 * width),
            *_doubling(4 * width, 2 * width),
            *_doubling(2 * width, width),
            nn.ConvTranspose2d(width, 3, 4, 2, 1),
        )

    def see(self, pictures: Tensor) -> Tensor:
        """(B, E)"""
        centred = (2 * pictures - 1).contiguous(memory_format=torch.channels_last)
        return cast(Tensor, self.picture_branch(centred))

    def merge(self, seen: Tensor | None, words: Tensor | None) -> Tensor:
        """The embedding (B, E). What is not given is zeros."""
        heard = None if words is None else self.word_branch(words)
        blank = torch.zeros_like(cast(Tensor, heard if seen is None else seen))
        halves = [blank if each is None else each for each in (seen, heard)]
        return cast(Tensor, self.merger(torch.cat(halves, dim=1)))

    def word_logits(self, embedding: Tensor) -> Tensor:
        return cast(Tensor, self.word_decoder(embedding))

    def draw(self, embedding: Tensor) -> Tensor:
        return cast(Tensor, 0.5 + self.picture_decoder(embedding) / 4)


class _ChannelsLast(nn.Module):
    """The layout in which a CPU's convolutions are fastest."""

    def forward(self, maps: Tensor) -> Tensor:
        return maps.contiguous(memory_format=torch.channels_last)


def _convolution(inputs: int, outputs: int, stride: int = 1) -> list[nn.Module]:
    # The paper normalises over the batch, which would make two workers' gradients differ from one's.
    return [nn.Conv2d(inputs, outputs, 3, stride, 1), nn.GroupNorm(1, outputs), nn.SiLU()]


def _doubling(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.ConvTranspose2d(inputs, outputs, 4, 2, 1), nn.GroupNorm(1, outputs), nn.SiLU()]
