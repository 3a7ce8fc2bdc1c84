"""When training multiplies in bfloat16, which is over four times as fast on a processor that has it.

Only the factors of large products are rounded. Sums, weights and the optimiser stay in float32, and so does
all of inference.
"""

from functools import cache
from typing import cast

import torch
from torch import Tensor, nn

MIN_WIDTH = 96  # a narrower layer's products are too small to repay the rounding
ROW_MULTIPLE = 64


@cache
def has_bfloat16() -> bool:
    """Without it in hardware, bfloat16 is slower than float32."""
    return cast(bool, torch.cpu.get_capabilities().get("avx512_bf16", False))


def uses_bfloat16(weights: Tensor, width: int = MIN_WIDTH) -> bool:
    """Return whether products with these weights, of a layer so wide, are now to be in bfloat16."""
    is_training_on_cpu = torch.is_grad_enabled() and weights.is_cpu
    return is_training_on_cpu and weights.dtype == torch.float32 and width >= MIN_WIDTH and has_bfloat16()


def applied(layers: nn.Module, inputs: Tensor, width: int = MIN_WIDTH) -> Tensor:
    """Return the layers' outputs at their weights' precision, whichever they were found in."""
    weights = next(layers.parameters())
    with torch.autocast("cpu", enabled=uses_bfloat16(weights, width)):
        return cast(Tensor, layers(inputs).to(weights.dtype))


def spare_rows(count: int) -> int:
    """Return how many rows to pad with. Torch compiles, and keeps, code for each size of bfloat16 product."""
    return -count % ROW_MULTIPLE
