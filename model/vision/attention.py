"""The default way of seeing: convolutions give a feature map, and a code decides where on it to look.

To act, the code queries the map by appearance, and the decoder is told only where the match is. To describe,
the motion proposes a place, and the code is told only what is there. Neither path can carry a whole picture,
which is what lets a few hundred takes train them.

A map has P cells of C channels. Places are (x, y), from -1 to 1 across the frame's longer side.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..parallel import Shard
from ..precision import applied, uses_bfloat16
from ..recurrent.layers import linear
from .light import in_light
from .normalisation import BatchNorm

MAX_PIXELS = 120 * 160  # a larger frame is scaled down to this many
MIN_SIDE_PX = 16
STRIDE_PX = 8  # between the cells of a map
SHARPNESS = 16.0  # the logit of a perfect match
OBJECT_RADIUS = 0.3  # what is further than this from a place is taken for another thing
TEMPERATURE, MAX_OFFSET = 2.5, 0.15  # of a keypoint
OPEN_GATE = 2.0  # the logit that gates start from
HIDDEN_SIZE, GLIMPSE_GAIN = 64, 4


class Frames(NamedTuple):
    """These are the frames of B rows: each row's first, and then L later ones."""

    pixels: Tensor  # uint8 (B + L, H, W, 3)
    rows: Tensor  # (B + L,), the row that each belongs to
    at_step: Tensor  # (2, T, B), which of them the encoder and the decoder see at each step
    light: Tensor  # (B + L, 4, 3), as `random_lights` gives
    places: Tensor  # (P, 2), of the cells in the frame that these were cropped from
    changes: Tensor  # (B, P), from 0 to 1: a hint of which cells the episode is about

    def of_rows(self, shard: Shard) -> "Frames":
        """Return those of one worker's rows, numbered afresh."""
        is_mine = self.rows % shard.workers == shard.rank
        at_step = (is_mine.cumsum(0) - 1)[self.at_step[:, :, shard.rows]]
        rows = self.rows[is_mine] // shard.workers
        return Frames(
            self.pixels[is_mine], rows, at_step, self.light[is_mine], self.places, self.changes[shard.rows]
        )


class FeatureMaps(NamedTuple):
    """These are the N maps that B rows see between them."""

    maps: Tensor  # (N, P, C), no cell longer than 1
    rows: Tensor  # (N,), the row that each belongs to
    at_step: Tensor  # (T, B), which of them each row sees at each step
    places: Tensor  # (P, 2)
    first_prior: Tensor | None = None  # (K, P), logits of where things lie when an action begins


class Query(NamedTuple):
    """A query is what each of K heads looks for, and where it expects that to be."""

    keys: Tensor  # (B, K, C)
    prior: Tensor  # (B, K, P), logits


class Glimpse(NamedTuple):
    """A glimpse is what a motion's heads saw, and what the losses need to know of how they looked."""

    code: Tensor  # (B, Z), to add to the action's
    prior: Tensor  # (B, K, P), logits of where the motion alone says to look
    gate_logits: Tensor  # (B, K)
    first_maps: Tensor  # (B, P, C)
    places: Tensor  # (P, 2)


class SpatialAttention(nn.Module):
    """These are the convolutions, and the heads that look at their map for a code or for a motion."""

    def __init__(self, heads: int, channels: int, latent_size: int, state_size: int, code_size: int) -> None:
        """`state_size` is that of the action encoder's state, and `code_size` that of its output."""
        super().__init__()
        self.heads = heads
        self.convolutions = nn.Sequential(
            *_block(nn.Conv2d(3, channels, 4, stride=4, bias=False)),
            *_block(nn.Conv2d(channels, channels, 3, stride=2, padding=1, bias=False)),
            *_block(nn.Conv2d(channels, channels, 3, padding=1, bias=False)),
            *_block(nn.Conv2d(channels, channels, 1, bias=False))[:-1],
        )

        # Codes and states differ little between rows at first. Unless that is magnified, no head learns.
        self.code_norm = BatchNorm(latent_size)
        self.to_keys = linear(latent_size, heads * channels)
        self.to_prior = _starting_at(0, latent_size, heads * 4)
        self.to_offset = _starting_at(0, channels, 2)  # from a cell to the middle of what it shows
        self.to_gates = nn.Sequential(
            linear(latent_size, HIDDEN_SIZE), nn.GELU(), _starting_at(OPEN_GATE, HIDDEN_SIZE, heads)
        )

        self.from_motion = nn.Sequential(BatchNorm(state_size), linear(state_size, HIDDEN_SIZE), nn.GELU())
        self.to_centres = nn.Linear(HIDDEN_SIZE, heads * 2)
        # In tens, so that Adam can narrow the motion's Gaussian within a few hundred steps.
        self.log_precisions = nn.Parameter(torch.full((heads,), 0.15))
        self.saliency = nn.Parameter(torch.zeros(heads, channels))
        self.to_glimpse_gates = _starting_at(OPEN_GATE, HIDDEN_SIZE, heads)
        self.to_code = nn.Sequential(
            nn.Linear(2 * heads * channels, HIDDEN_SIZE, bias=False),
            nn.Tanh(),
            nn.Linear(HIDDEN_SIZE, code_size, bias=False),
        )

    def feature_maps(self, pixels: Tensor, light: Tensor | None = None) -> Tensor:
        """Return maps (N, P, C) of frames (N, H, W, 3) from 0 to 255, in a changed light if one is given."""
        precision = torch.bfloat16 if uses_bfloat16(self.saliency) else self.saliency.dtype
        values = pixels.to(precision, copy=True) if light is None else in_light(pixels, light, precision)
        values = values.sub_(112).mul_(1 / 64).permute(0, 3, 1, 2)
        maps = applied(self.convolutions, values).permute(0, 2, 3, 1).flatten(1, 2)
        # Cells with little in them stay short, and so match no query well.
        return maps * (maps.square().sum(dim=2, keepdim=True) + maps.shape[2]).rsqrt()

    def query(self, code: Tensor, places: Tensor) -> Query:
        code = self.code_norm(code)
        keys = SHARPNESS * functional.normalize(self.to_keys(code).unflatten(1, (self.heads, -1)), dim=2)
        slopes, bends = self.to_prior(code).unflatten(1, (self.heads, 4)).chunk(2, dim=2)
        # It only bends down. One that rose towards the corners would favour whatever strayed into them.
        return Query(keys, slopes @ places.T - functional.softplus(bends) @ places.square().T)

    def gates(self, code: Tensor) -> Tensor:
        """Return (B, K), from 0 for a head that this code does not need, to 1."""
        return _gate(self.gate_logits(code))

    def gate_logits(self, code: Tensor) -> Tensor:
        return cast(Tensor, self.to_gates(self.code_norm(code)))

    def look(self, code: Tensor, seen: FeatureMaps) -> Tensor:
        """Return where each head looks on each map: (N, K, P), adding up to 1 over the cells.

        Only the best cell's neighbours count, so a second thing cannot draw a keypoint to the gap between
        them. They count softly, so it can lie between cells.
        """
        keys, prior = self.query(code, seen.places)
        logits = torch.baddbmm(prior[seen.rows], keys[seen.rows], seen.maps.mT)
        if seen.first_prior is not None:
            logits[seen.at_step[0]] += seen.first_prior
        is_far = distances_from(logits.argmax(dim=2), seen.places) > OBJECT_RADIUS
        return (logits / TEMPERATURE).masked_fill(is_far, -torch.inf).softmax(dim=2)

    def keypoints(self, code: Tensor, seen: FeatureMaps) -> Tensor:
        """Return each head's spatial softmax at each step, times its gate: (T, B, 2K)."""
        looks = self.look(code, seen)
        points: Tensor = looks @ seen.places + MAX_OFFSET * self.to_offset(looks @ seen.maps).tanh()
        return (points[seen.at_step] * self.gates(code)[..., None]).flatten(2)

    def glimpse(self, state: Tensor, seen: FeatureMaps, lengths: Tensor) -> Glimpse:
        """Look where the action encoder's state (B, S) says, in the first frame and over all of them."""
        hidden = self.from_motion(state)
        centres = self.to_centres(hidden).unflatten(1, (self.heads, 1, 2))
        prior = -(centres - seen.places).square().sum(dim=3) * (10 * self.log_precisions).exp()[:, None] / 2
        logits = prior[seen.rows] + SHARPNESS * self.saliency @ seen.maps.mT
        looks = (logits.softmax(dim=2) @ seen.maps)[seen.at_step]  # (T, B, K, C)
        is_real = torch.arange(len(looks), device=looks.device)[:, None] < lengths
        mean = (looks * (is_real / lengths)[..., None, None]).sum(dim=0)
        gate_logits = self.to_glimpse_gates(hidden)
        both = torch.cat([looks[0], mean - looks[0]], dim=2) * _gate(gate_logits)[..., None]
        code = self.to_code(GLIMPSE_GAIN * both.flatten(1))
        return Glimpse(code, prior, gate_logits, seen.maps[seen.at_step[0]], seen.places)


def working_size(image_size: tuple[int, int]) -> tuple[int, int]:
    """Return the height and width at which frames of this size are seen."""
    scale = min(1, math.sqrt(MAX_PIXELS / math.prod(image_size)))
    height, width = (max(MIN_SIDE_PX, 4 * round(side * scale / 4)) for side in image_size)
    return height, width


def at_working_size(frames: Tensor) -> Tensor:
    """Scale uint8 frames (T, H, W, 3) to their working size."""
    if (size := working_size((frames.shape[1], frames.shape[2]))) == frames.shape[1:3]:
        return frames
    scaled = functional.interpolate(frames.permute(0, 3, 1, 2), size, mode="bilinear", antialias=True)
    return scaled.permute(0, 2, 3, 1).contiguous()


def cell_places(
    size: Sequence[int], crop: Sequence[int] | None = None, origin: Sequence[int] = (0, 0)
) -> Tensor:
    """Return the places (P, 2) of a frame's cells, or of a crop's. Arguments are (down, across) pixels."""
    down, across = (
        (first + torch.arange(2, length, STRIDE_PX) - side / 2) / (max(size) / 2)
        for side, length, first in zip(size, crop or size, origin, strict=True)
    )
    return torch.cartesian_prod(down, across).flip(1)


def distances_from(cells: Tensor, places: Tensor) -> Tensor:
    """Return the distances (..., P) from these cells (...) to every place."""
    return torch.cdist(places[cells.flatten()], places).view(*cells.shape, -1)


def on_frame(weights: Tensor, image_size: tuple[int, int]) -> Tensor:
    """Spread a value for each cell (P,) over the pixels (H, W) of the frame."""
    size = working_size(image_size)
    cells = [len(range(2, side, STRIDE_PX)) for side in size]
    down, across = (
        2 * ((torch.arange(full) + 0.5) * side / full - 2) / (STRIDE_PX * (count - 1)) - 1
        for full, side, count in zip(image_size, size, cells, strict=True)
    )
    grid = torch.cartesian_prod(down, across).flip(1).view(1, *image_size, 2)
    return functional.grid_sample(weights.view(1, 1, *cells), grid, align_corners=True)[0, 0]


def _starting_at(bias: float, input_size: int, output_size: int) -> nn.Linear:
    layer = nn.Linear(input_size, output_size)
    nn.init.zeros_(layer.weight)
    nn.init.constant_(layer.bias, bias)
    return layer


def _block(convolution: nn.Conv2d) -> list[nn.Module]:
    nn.init.kaiming_normal_(convolution.weight)
    return [convolution, BatchNorm(convolution.out_channels), nn.ReLU(inplace=True)]


def _gate(logits: Tensor) -> Tensor:
    """A sigmoid that is stretched to reach 0, so that a closed gate lets nothing of the view through."""
    return (1.1 * logits.sigmoid() - 0.1).clamp(min=0)
