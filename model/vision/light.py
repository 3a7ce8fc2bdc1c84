"""Random changes of the light, and of how a camera answers it, for training frames."""

import numpy as np
import torch
from torch import Tensor

# These are deviations, for each unit of `light_change`, which is that of the brightness's logarithm.
WARMTH_SHARE, TINT_SHARE, PALENESS_SHARE, OFFSET_LEVELS = 0.8, 0.1, 0.4, 40
WARMTH = np.array([0.5, 0, -1])  # lamps differ mostly in how blue they are
# A sensor's colour filters overlap, and a camera undoes that after its white balance.
SENSOR = 0.55 * np.eye(3) + 0.15


def random_lights(count: int, change: float, random: np.random.Generator) -> Tensor:
    """Return (count, 4, 3): for each light, a matrix that mixes the colours, and then an offset."""
    brightness, warmth, paleness, offset = change * random.standard_normal((4, count, 1, 1))
    tint = change * random.standard_normal((count, 1, 3))
    gains = np.exp(brightness + WARMTH_SHARE * warmth * WARMTH + TINT_SHARE * tint)
    # An overexposed camera washes colours out, since its brightest channels are the first to be cut off.
    paleness = PALENESS_SHARE * (paleness + brightness)
    mixing = (SENSOR * gains) @ np.linalg.inv(SENSOR) @ ((1 - paleness) * np.eye(3) + paleness / 3)
    return torch.tensor(
        np.hstack([mixing, np.repeat(OFFSET_LEVELS * offset, 3, axis=2)]), dtype=torch.float32
    )


def in_light(pixels: Tensor, lights: Tensor, dtype: torch.dtype) -> Tensor:
    """Return frames (N, H, W, 3) from 0 to 255, each in its light (N, 4, 3), as floating-point numbers."""
    # Four pixels to a row make the product several times as fast as one would.
    matrices = torch.kron(torch.eye(4, device=lights.device)[None], lights[:, :3].contiguous()).to(dtype)
    rows = pixels.to(dtype).reshape(len(pixels), -1, 12)
    return (
        torch.baddbmm(lights[:, 3:].repeat(1, 1, 4).to(dtype), rows, matrices)
        .clamp_(0, 255)
        .view(pixels.shape)
    )
