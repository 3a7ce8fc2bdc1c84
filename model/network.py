"""The paired recurrent autoencoders of Yamada, Matsunaga and Ogata (2018), section III.

Sequences are time first and padded behind: (T, B, ...), with `lengths` (B,).
"""

from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from .cells import Cell, State, make_cell
from .config import Config
from .scaler import FEATURE_DEVIATION
from .vocabulary import MARKER


class Encoder(nn.Module):
    """A sequence to a code in the shared space (equations 1, 2, 7 and 8).

    It reads backwards, so that the start of the sequence, which the decoder needs first, is the freshest.
    """

    def __init__(self, config: Config, input_size: int, width: int, layers: int) -> None:
        super().__init__()
        directions = 2 if config.bidirectional else 1
        sizes = [input_size] + [directions * width] * (layers - 1)
        self.cells = nn.ModuleList(
            make_cell(config.cell, size, width) for size in sizes for _ in range(directions)
        )
        self.directions = directions
        self.to_code = _linear(_state_size(self.cells), config.latent_size)

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """(T, B, I) to (B, Z)."""
        cells = cast(list[Cell], list(self.cells))
        inputs = _reverse(inputs, lengths)
        finals: list[Tensor] = []
        for first in range(0, len(cells), self.directions):
            outputs, final = _scan(cells[first], inputs, lengths)
            finals += final
            if self.directions == 2:
                other_way, final = _scan(cells[first + 1], _reverse(inputs, lengths), lengths)
                outputs = torch.cat([outputs, _reverse(other_way, lengths)], dim=2)
                finals += final
            inputs = outputs
        return cast(Tensor, self.to_code(torch.cat(finals, dim=1)))


class Decoder(nn.Module):
    """A code to a sequence, one step at a time (equations 3 to 5 and 9 to 11, before the activation)."""

    def __init__(self, config: Config, input_size: int, width: int, layers: int, output_size: int) -> None:
        super().__init__()
        sizes = [input_size] + [width] * (layers - 1)
        self.cells = nn.ModuleList(make_cell(config.cell, size, width) for size in sizes)
        self.from_code = _linear(config.latent_size, _state_size(self.cells))
        self.to_output = _linear(width, output_size)

    def begin(self, code: Tensor) -> list[State]:
        layers = self.from_code(code).chunk(len(self.cells), dim=1)
        return [
            layer.chunk(cell.state_count, dim=1)
            for cell, layer in zip(cast(list[Cell], self.cells), layers, strict=True)
        ]

    def step(self, inputs: Tensor, states: list[State]) -> tuple[Tensor, list[State]]:
        next_states = []
        for cell, state in zip(cast(list[Cell], self.cells), states, strict=True):
            next_states.append(cell.step(cell.project(inputs), state))
            inputs = next_states[-1][0]
        return self.to_output(inputs), next_states


class SentenceAutoencoder(nn.Module):
    """The paper's dRAE."""

    def __init__(self, config: Config, word_count: int) -> None:
        super().__init__()
        self.word_count = word_count
        shape = (config.sentence_width, config.sentence_layers)
        self.encoder = Encoder(config, word_count, *shape)
        self.decoder = Decoder(config, word_count, *shape, output_size=word_count)

    def encode(self, words: Tensor, lengths: Tensor) -> Tensor:
        """Word numbers (L, B), both markers included, to codes (B, Z)."""
        return cast(Tensor, self.encoder(self._one_hot(words), lengths))

    def decode(self, code: Tensor, steps: int) -> Tensor:
        """Logits (steps, B, W) of what follows the first marker. Each step is fed the last one's softmax."""
        states = self.decoder.begin(code)
        word = self._one_hot(torch.full((len(code),), MARKER, device=code.device))
        logits = []
        for _ in range(steps):
            output, states = self.decoder.step(word, states)
            logits.append(output)
            word = output.softmax(dim=1)
        return torch.stack(logits)

    def _one_hot(self, words: Tensor) -> Tensor:
        return functional.one_hot(words, self.word_count).to(self.decoder.to_output.weight.dtype)


class Mixer(nn.Module):
    """Products of a code and vision. This is not in the paper.

    Which arm "push red" means depends on the word and the scene together, and on neither alone. A recurrent
    cell finds such a rule slowly, but it is linear in these products.
    """

    def __init__(self, code_size: int, feature_count: int, rank: int) -> None:
        super().__init__()
        self.from_code = _linear(code_size, rank)
        self.from_vision = _linear(feature_count, rank)

    def gains(self, code: Tensor) -> Tensor:
        """(B, K), sized so that the products are about 1 whatever the size of the code."""
        return functional.rms_norm(self.from_code(code), [self.from_code.out_features]) / FEATURE_DEVIATION

    def products(self, gains: Tensor, vision: Tensor) -> Tensor:
        return cast(Tensor, gains * self.from_vision(vision))


class ActionState(NamedTuple):
    cells: list[State]
    gains: Tensor  # (B, K), the mixer's


class ActionAutoencoder(nn.Module):
    """The paper's aRAE, with one more output that says where the action ends. With no vision, F is 0."""

    def __init__(self, config: Config, joint_count: int, feature_count: int) -> None:
        super().__init__()
        inputs, shape = joint_count + feature_count, (config.action_width, config.action_layers)
        rank = config.mix_rank if feature_count else 0
        self.encoder = Encoder(config, inputs, *shape)
        self.decoder = Decoder(config, inputs + rank, *shape, output_size=joint_count + 1)
        self.mixer = Mixer(config.latent_size, feature_count, rank) if rank else None

    def encode(self, joints: Tensor, vision: Tensor, lengths: Tensor) -> Tensor:
        """Joints (T, B, J) and vision (T, B, F) to codes (B, Z)."""
        return cast(Tensor, self.encoder(torch.cat([joints, vision], dim=2), lengths))

    def begin(self, code: Tensor) -> ActionState:
        return ActionState(self.decoder.begin(code), self.mixer.gains(code) if self.mixer else code[:, :0])

    def step(self, joints: Tensor, vision: Tensor, state: ActionState) -> tuple[Tensor, Tensor, ActionState]:
        """The next joints (B, J), the logit (B,) that they are the last, and the next state."""
        inputs = (
            [joints, vision, self.mixer.products(state.gains, vision)] if self.mixer else [joints, vision]
        )
        output, cells = self.decoder.step(torch.cat(inputs, dim=1), state.cells)
        return output[:, :-1].tanh(), output[:, -1], ActionState(cells, state.gains)

    def decode(self, code: Tensor, start: Tensor, vision: Tensor) -> tuple[Tensor, Tensor]:
        """Run free from `start` (B, J), one step a row of vision: joints (T, B, J) and end logits (T, B)."""
        joints, state = start, self.begin(code)
        motion, ends = [], []
        for seen in vision:
            joints, end, state = self.step(joints, seen, state)
            motion.append(joints)
            ends.append(end)
        return torch.stack(motion), torch.stack(ends)


class PairedAutoencoders(nn.Module):
    def __init__(self, config: Config, word_count: int, joint_count: int, feature_count: int) -> None:
        super().__init__()
        self.sentence = SentenceAutoencoder(config, word_count)
        self.action = ActionAutoencoder(config, joint_count, feature_count)


def _linear(input_size: int, output_size: int) -> nn.Linear:
    layer = nn.Linear(input_size, output_size)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def _state_size(cells: nn.ModuleList) -> int:
    return sum(cell.state_count * cell.width for cell in cast(list[Cell], cells))


def _reverse(sequences: Tensor, lengths: Tensor) -> Tensor:
    """Each sequence backwards, with its padding still behind it."""
    times = torch.arange(len(sequences), device=lengths.device)[:, None]
    sources = torch.where(times < lengths, lengths - 1 - times, times)
    return sequences.take_along_dim(sources[:, :, None], dim=0)


def _scan(cell: Cell, inputs: Tensor, lengths: Tensor) -> tuple[Tensor, list[Tensor]]:
    """A cell's outputs (T, B, H), and its state at each sequence's own last step."""
    state: State = (inputs.new_zeros(len(lengths), cell.width),) * cell.state_count
    history = []
    for projected in cell.project(inputs).unbind():
        state = cell.step(projected, state)
        history.append(state)
    parts = [torch.stack(part) for part in zip(*history, strict=True)]
    rows = torch.arange(len(lengths), device=lengths.device)
    return parts[0], [part[lengths - 1, rows] for part in parts]
