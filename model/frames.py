"""Camera frames to a few features: the leading principal components of a thumbnail."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional

THUMBNAIL = (15, 20)
PIXEL_VALUES = THUMBNAIL[0] * THUMBNAIL[1] * 3
FEATURE_COUNT = 10


class FrameEncoder(nn.Module):
    components: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("components", torch.zeros(PIXEL_VALUES, FEATURE_COUNT))

    def fit(self, episodes: Iterable[Tensor]) -> None:
        """One pass over frames (T, H, W, 3), holding one episode's at a time."""
        count, sums = 0, torch.zeros(PIXEL_VALUES, dtype=torch.float64)
        products = torch.outer(sums, sums)
        for frames in episodes:
            pixels = _thumbnails(frames).double()
            count, sums, products = (
                count + len(pixels),
                sums + pixels.sum(dim=0),
                products + pixels.T @ pixels,
            )
        covariance = products / count - torch.outer(sums, sums) / count**2
        components = torch.linalg.eigh(covariance).eigenvectors[:, -FEATURE_COUNT:].flip(1)
        # An eigenvector's sign is the library's whim. Fixing it makes the features repeatable.
        signs = components.gather(0, components.abs().argmax(dim=0, keepdim=True)).sign()
        self.components = (components * signs).float().contiguous()

    def encode(self, frames: Tensor) -> Tensor:
        """uint8 (T, H, W, 3) to (T, FEATURE_COUNT)."""
        return _thumbnails(frames) @ self.components


def _thumbnails(frames: Tensor) -> Tensor:
    return functional.adaptive_avg_pool2d(frames.permute(0, 3, 1, 2) / 255, THUMBNAIL).flatten(1)
