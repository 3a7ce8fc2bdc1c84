"""The recurrent encoder and decoder that both autoencoders are made of.

Sequences are time first and padded behind: (T, B, ...), with `lengths` (B,).
"""

from typing import Literal, NamedTuple, cast

import torch
from torch import Tensor, nn

from ..translator.config import Config
from .cells import Cell, make_cell
from .fused import unroll
from .readout import Readout
from .unroll import Feedback, advance


class Codes(NamedTuple):
    """Places in the shared space. A variational model gives each a Gaussian around it."""

    mean: Tensor  # (B, Z)
    log_variance: Tensor | None

    @classmethod
    def of(cls, outputs: Tensor, config: Config) -> "Codes":
        return cls(*outputs.chunk(2, dim=1)) if config.variational else cls(outputs, None)

    def sample(self, noise: Tensor) -> Tensor:
        return self.mean if self.log_variance is None else self.mean + noise * (self.log_variance / 2).exp()


class Encoder(nn.Module):
    """A sequence to a code in the shared space (equations 1, 2, 7 and 8).

    It reads backwards, so that the start of the sequence, which the decoder needs first, is the freshest.
    """

    def __init__(self, config: Config, input_size: int, width: int, layers: int) -> None:
        super().__init__()
        width, layers = config.encoder_width or width, config.encoder_layers or layers
        directions = 2 if config.bidirectional else 1
        sizes = [input_size] + [directions * width] * (layers - 1)
        self.cells = nn.ModuleList(
            make_cell(config.cell, size, width) for size in sizes for _ in range(directions)
        )
        self.directions = directions
        self.pooled = config.pooled
        self.to_code = linear(
            _state_size(self.cells) + self.pooled * directions * width, code_outputs(config)
        )

    def read(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """(T, B, I) to (B, S) for `to_code`: the last state of every cell, and the mean output if pooled."""
        cells = cast(list[Cell], list(self.cells))
        inputs = _reverse(inputs, lengths)
        blank = inputs.new_zeros(len(lengths), cells[0].state_count * cells[0].width)
        finals = []
        for first in range(0, len(cells), self.directions):
            outputs, final = unroll([cells[first]], inputs, lengths, blank)
            finals.append(final)
            if self.directions == 2:
                other_way, final = unroll([cells[first + 1]], _reverse(inputs, lengths), lengths, blank)
                outputs = torch.cat([outputs, _reverse(other_way, lengths)], dim=2)
                finals.append(final)
            inputs = outputs
        if self.pooled:
            finals.append(inputs.sum(dim=0) / lengths[:, None])
        return torch.cat(finals, dim=1)


class Decoder(nn.Module):
    """A code to a sequence (equations 3 to 5 and 9 to 11, before the activation)."""

    def __init__(self, config: Config, input_size: int, width: int, layers: int, output_size: int) -> None:
        super().__init__()
        sizes = [input_size] + [width] * (layers - 1)
        self.cells = nn.ModuleList(make_cell(config.cell, size, width) for size in sizes)
        self.from_code = linear(config.latent_size, _state_size(self.cells))
        self.to_output = linear(width, output_size)

    def run(
        self,
        state: Tensor,
        first: Tensor,
        squash: Literal["tanh", "softmax"],
        inputs: Tensor,
        lengths: Tensor,
    ) -> Readout:
        """Run free. Before `inputs` it is fed `first` (B, K), and then its own first K outputs, squashed."""
        fed = first.shape[1]
        feedback = Feedback(first, self.to_output.weight[:fed], self.to_output.bias[:fed], squash)
        outputs, _ = unroll(cast(list[Cell], list(self.cells)), inputs, lengths, state, feedback)
        return Readout(self.to_output, outputs)

    def follow(self, state: Tensor, inputs: Tensor, lengths: Tensor) -> Readout:
        """Run on `inputs` alone, with none of its own outputs fed back."""
        return Readout(self.to_output, unroll(cast(list[Cell], list(self.cells)), inputs, lengths, state)[0])

    def step(self, state: Tensor, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """One output (B, O), and the next state."""
        output, state = advance(cast(list[Cell], self.cells), inputs, state)
        return self.to_output(output), state


def linear(input_size: int, output_size: int) -> nn.Linear:
    layer = nn.Linear(input_size, output_size)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def code_outputs(config: Config) -> int:
    return config.latent_size * (2 if config.variational else 1)


def _state_size(cells: nn.ModuleList) -> int:
    return sum(cell.state_count * cell.width for cell in cast(list[Cell], cells))


def _reverse(sequences: Tensor, lengths: Tensor) -> Tensor:
    """Each sequence backwards, with its padding still behind it."""
    times = torch.arange(len(sequences), device=lengths.device)[:, None]
    sources = torch.where(times < lengths, lengths - 1 - times, times)
    rows = sources * len(lengths) + torch.arange(len(lengths), device=lengths.device)
    return sequences.flatten(0, 1).index_select(0, rows.flatten()).view_as(sequences)
