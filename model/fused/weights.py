"""A stack of LSTM cells and its feedback, in the form that the kernels take."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..cells import LSTM
from ..unroll import Feedback


class Weights(NamedTuple):
    """L layers of width H, with K values fed back; K may be 0. Gates go write, forget, content, show."""

    lowest: Tensor  # (K + I + H, 4H), of the first layer's inputs and then of its own h
    upper: Tensor  # (L - 1, 2H, 4H), of the h below and then of the layer's own
    by_unit: Tensor  # (L, 7, H): the four gates' biases, then the peepholes of write, forget and show
    readout: Tensor  # (K, H)
    readout_bias: Tensor  # (K,)

    @classmethod
    def of(cls, cells: Sequence[LSTM], feedback: Feedback, inputs_left_out: int = 0) -> "Weights":
        """The first layer's last `inputs_left_out` inputs are left for the caller to project."""
        width, below = cells[0].width, [cell.project.weight.T for cell in cells]
        below[0] = below[0][: len(below[0]) - inputs_left_out]
        stacked = torch.cat(
            [part for w, cell in zip(below, cells, strict=True) for part in (w, cell.recurrent)]
        )
        lowest, upper = stacked.split_with_sizes([len(below[0]) + width, 2 * width * (len(cells) - 1)])
        by_unit = [
            part
            for cell in cells
            for part in (cell.project.bias, *(cell.peepholes or [lowest.new_zeros(3 * width)]))
        ]
        return cls(
            lowest,
            upper.view(len(cells) - 1, 2 * width, 4 * width),
            torch.cat(by_unit).view(len(cells), 7, width),
            feedback.weight,
            feedback.bias,
        )


def weight_gradients(
    lowest_inputs: Tensor, upper_inputs: Tensor, d_gates: Tensor, d_raw: Tensor, d_by_unit: Tensor
) -> list[Tensor]:
    """In the order of `Weights`, from a tape of N rows that a backward kernel has been over.

    The inputs are (N, K + I + H) and (L - 1, N, 2H), and the gradients (L, N, 4H), (N, K) and (L, 7, H).
    """
    last_top = (upper_inputs[-1] if len(upper_inputs) else lowest_inputs)[:, -d_by_unit.shape[2] :]
    d_lowest, d_upper = lowest_inputs.T @ d_gates[0], upper_inputs.mT @ d_gates[1:]
    return [d_lowest, d_upper, d_by_unit, d_raw.T @ last_top, d_raw.sum(dim=0)]
