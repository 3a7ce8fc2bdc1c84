"""A decoder's last layer, which training applies only where there is no padding.

With a large vocabulary or a mixture of postures, that layer and its loss cost more than the cells do.
"""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..precision import applied, spare_rows

OUTPUTS_AT_ONCE = 2**21  # so few stay in the processor's cache while their loss is found


class Readout(NamedTuple):
    """A readout is that layer, with the top cell's outputs (T, B, H), to which it is still to be applied."""

    layer: nn.Linear
    inputs: Tensor

    def outputs(self) -> Tensor:
        """Return the outputs (T, B, O) of all steps."""
        return applied(self.layer, self.inputs, self.layer.in_features)

    def last_output(self) -> Tensor:
        """Return only the last of each step's outputs: (T, B)."""
        return self.inputs @ self.layer.weight[-1] + self.layer.bias[-1]

    def real_steps(self, targets: Tensor, lengths: Tensor) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """Yield batches of outputs, their targets and lengths, which between them have each real step."""
        if not lengths.is_cpu:  # to pick the steps out is to wait for the GPU
            yield self.outputs(), targets, lengths
            return
        real = (torch.arange(len(targets))[:, None] < lengths).flatten().nonzero()
        padded = functional.pad(real, (0, 0, 0, spare_rows(len(real))))
        steps = max(1, OUTPUTS_AT_ONCE // self.layer.out_features)
        parts = (each.flatten(0, 1)[padded].split(steps) for each in (self.inputs, targets))
        for first, inputs, wanted in zip(range(0, len(real), steps), *parts, strict=False):
            yield Readout(self.layer, inputs).outputs(), wanted, torch.tensor([min(steps, len(real) - first)])
