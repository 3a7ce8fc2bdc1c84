"""Training examples as tensors, and the batch that each step draws from them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from .config import Config


@dataclass(frozen=True)
class Batch:
    joints: Tensor  # (T, B, J), scaled
    vision: Tensor  # (T, B, F), scaled, for the encoder
    decoder_vision: Tensor  # (T, B, F)
    action_lengths: Tensor  # (B,)
    words: Tensor  # (L, B), with both markers
    sentence_lengths: Tensor  # (B,)
    crossed: Tensor  # (B,): true where each decoder is to be given the other encoder's code
    unpaired: Tensor  # (B, B): true where action i is to be kept away from sentence j

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(getattr(self, field.name).to(device) for field in fields(self)))


@dataclass(frozen=True)
class Example:
    joints: Tensor  # (T, J), scaled
    vision: Tensor  # (T, F), scaled
    wordings: tuple[tuple[int, ...], ...]  # word numbers of each sentence that describes it


def draw_batch(examples: Sequence[Example], config: Config, step: int) -> Batch:
    """A function of the seed and the step alone, so that all workers, and a resumed run, draw alike."""
    random = np.random.default_rng([config.seed, step])
    rows = random.choice(len(examples), min(config.batch_size, len(examples)), replace=False)
    chosen = [examples[row] for row in rows]
    sentences = [example.wordings[random.integers(len(example.wordings))] for example in chosen]

    vision = pad_sequence([example.vision for example in chosen])
    # One offset for a whole episode, as a change of lighting gives.
    vision = vision + torch.from_numpy(random.normal(0, config.vision_noise, vision.shape[1:])).to(vision)
    still = torch.from_numpy(random.random(len(chosen)) < config.still_share)

    if config.repel_equal_sentences:
        unpaired = ~np.eye(len(chosen), dtype=bool)
    else:
        unpaired = np.array([[words not in example.wordings for words in sentences] for example in chosen])
    return Batch(
        joints=pad_sequence([example.joints for example in chosen]),
        vision=vision,
        decoder_vision=torch.where(still[:, None], vision[:1], vision),
        action_lengths=torch.tensor([len(example.joints) for example in chosen]),
        words=pad_sequence([torch.tensor(words) for words in sentences]),
        sentence_lengths=torch.tensor([len(words) for words in sentences]),
        crossed=torch.from_numpy(random.random(len(chosen)) < config.crossed_share),
        unpaired=torch.from_numpy(unpaired),
    )
