"""Training examples, and the batch that each step draws from them.

The examples stay on the device. A step's random choices are made on the host, as a `Draw` of small arrays,
from which the device gathers the `Batch`.
"""

import copy
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..parallel import Shard
from ..vision.attention import Frames
from ..vision.sampling import FrameSampler
from .config import Config

BLEND_STEPS = 4  # in which a motion that starts from another's posture finds its own
SETTLING_SHARE = 0.4  # of the steps. If looking cost anything from the start, it might never be learnt
# With fewer takes of each, the naming loss learns by heart which pictures went with "push", and which "pull".
COMMON_SENTENCE_TAKES = 25
FIRST_KEYPOINT_NOISE = 0.1  # as a share of `vision_noise`, since the arm is aimed by these

Words = tuple[int, ...]  # word numbers, with both markers
Numbers = NDArray[np.int64]


@dataclass(frozen=True)
class Example:
    """An example is what a batch needs to know of an episode, besides its arrays."""

    steps: int
    wordings: tuple[Words, ...]  # of each sentence that describes it; none if it is unpaired
    scene: str | None = None
    motion: str | None = None


class Draw(NamedTuple):
    """A draw is a step's random choices. The first P of its B rows pair an action with its sentence."""

    steps: Tensor  # (3, T, B), places in `Examples`: of the action, and of what decoder and encoder see
    starts: Tensor  # (B,), likewise: of the posture that the decoder starts from
    vision_offsets: Tensor  # (B, F)
    action_lengths: Tensor  # (B,)
    embeddings: Tensor  # (B,), places among all variants of all sentences
    embedding_offsets: Tensor  # (B, E)
    words: Tensor  # (L, B)
    sentence_lengths: Tensor  # (B,)
    crossed: Tensor  # (B,): true where each decoder is to be given the other encoder's code
    negative_mask: Tensor  # (P, P): true where action i is to be kept away from sentence j
    is_common: Tensor  # (P,): true where many takes have the row's sentence
    code_noise: Tensor  # (2, B, Z) for actions and sentences, or (2, B, 0) where no code has noise
    is_blind: Tensor  # (B,): true where the view is known to be of no use in acting
    has_settled: Tensor  # (): true once attention has had time to find what it is to look at
    # With attention, these are the fields of `Frames`. Without, they are empty.
    pixels: Tensor = torch.empty(0)
    frame_rows: Tensor = torch.empty(0)
    frame_at_step: Tensor = torch.empty(0)
    light: Tensor = torch.empty(0)
    places: Tensor = torch.empty(0)
    changes: Tensor = torch.empty(0)


class Batch(NamedTuple):
    """A batch is what the loss is given. Fields that are not explained here are the draw's."""

    joints: Tensor  # (T, B, J)
    targets: Tensor  # (T, B, J), what the decoder is to make
    vision: Tensor | Frames  # features are (2, T, B, F), for the encoder and for the decoder
    vision_offsets: Tensor  # (B, F), to add to what the decoder is told
    action_lengths: Tensor
    embeddings: Tensor  # (B, E), from a pretrained text encoder; E is 0 without one
    words: Tensor
    sentence_lengths: Tensor
    crossed: Tensor
    code_noise: Tensor
    negative_mask: Tensor
    is_common: Tensor
    is_blind: Tensor
    has_settled: Tensor
    needs_aligning: bool = False  # the takes differ in tempo

    def rows(self, shard: Shard) -> "Batch":
        """Return one worker's rows."""
        if shard.workers == 1:
            return self
        mine, vision = shard.rows, self.vision
        by_row = ("vision_offsets", "action_lengths", "embeddings", "sentence_lengths", "crossed", "is_blind")
        return self._replace(
            vision=vision[:, :, mine] if isinstance(vision, Tensor) else vision.of_rows(shard),
            **{name: getattr(self, name)[mine] for name in by_row},
            **{name: getattr(self, name)[:, mine] for name in ("joints", "targets", "words", "code_noise")},
        )


class Examples:
    """These are all the training episodes, as arrays from which each step draws its batch."""

    def __init__(
        self,
        joints: Tensor,
        vision: Tensor,
        examples: Sequence[Example],
        lone_sentences: Sequence[Words] = (),
        keeps_first_frame: bool = False,
        frames: FrameSampler | None = None,
    ) -> None:
        """`joints` (N, J) and `vision` (N, F) are scaled, and have one example's steps after another's.

        With `keeps_first_frame`, a swap brings another take's changes, but not where things lay in it. A
        model can then aim by the first frame, but may also read the motion off it, if that gives it away.
        A model with attention has `frames`, and no features.
        """
        self.joints, self.vision, self._keeps_first_frame = joints, vision, keeps_first_frame
        self.frames = frames
        self.needs_aligning = False  # see `Batch`
        self.is_blind = np.zeros(len(examples), bool)  # see `Draw`
        self._lengths = np.array([example.steps for example in examples])
        self._starts = self._lengths.cumsum() - self._lengths

        described = dict.fromkeys(words for example in examples for words in example.wordings)
        self.sentences = list(described | dict.fromkeys(lone_sentences))
        self.embeddings = joints.new_zeros(len(self.sentences), 1, 0)  # see PretrainedReader.for_training
        numbers = {words: number for number, words in enumerate(self.sentences)}
        self._words, self._sentence_lengths = _padded(self.sentences, 0)
        self._wordings, self._wording_counts = _padded(
            [[numbers[w] for w in e.wordings] for e in examples], -1
        )
        self._takes = np.bincount(self._wordings[self._wordings >= 0])  # of each sentence
        self._paired = np.flatnonzero(self._wording_counts)
        self._lone_actions = np.flatnonzero(self._wording_counts == 0)
        self._lone_sentences = np.arange(len(described), len(self.sentences))

        # An episode that names no scene, or no motion, is alone in a scene of its own.
        scenes = _numbered([e.scene if e.scene and e.motion else n for n, e in enumerate(examples)])
        self._motions = _numbered([example.motion for example in examples])
        self._by_scene = scenes.argsort(kind="stable")
        self._scene_starts = scenes[self._by_scene].searchsorted(scenes)
        self._scene_sizes = np.bincount(scenes)[scenes]

    def __len__(self) -> int:
        """How many are paired."""
        return len(self._paired)

    def only(self, rows: Numbers) -> "Examples":
        """Return a copy that draws only these paired episodes."""
        some = copy.copy(self)
        some._paired = rows
        return some

    def paired_motions(self) -> tuple[list[Tensor], Tensor]:
        """Return the paired episodes' joints, each (T, J), and numbers that equal sentences share."""
        motions = self.joints.split_with_sizes(self._lengths.tolist())
        groups = _numbered([frozenset(self._wordings[row].tolist()) for row in self._paired])
        return [motions[row] for row in self._paired], torch.from_numpy(groups)

    def first_views(self, rows: Numbers) -> Tensor:
        """Return these episodes' first features (B, F) or, with attention, first frames (B, H, W, 3)."""
        return self.frames.first_frames(rows) if self.frames else self.vision[self._starts[rows]]

    def to(self, device: torch.device) -> "Examples":
        moved = copy.copy(self)
        for name in ("joints", "vision", "embeddings"):
            setattr(moved, name, getattr(self, name).to(device))
        return moved

    def draw(self, config: Config, step: int, round_lengths: bool = False) -> Draw:
        """A function of the seed and the step alone, so that all workers, and a resumed run, draw alike.

        `round_lengths` adds padding, so that a run's draws have only a few shapes between them.
        """
        random = np.random.default_rng([config.seed, step])
        rows = random.choice(self._paired, min(config.batch_size, len(self)), replace=False)
        sentences = self._wordings[rows, random.integers(self._wording_counts[rows])]
        if config.repel_equal_sentences:
            negative_mask = ~np.eye(len(rows), dtype=bool)
        else:
            negative_mask = (self._wordings[rows, :, None] != sentences).all(axis=1)
        is_common = self._takes[sentences] >= COMMON_SENTENCE_TAKES
        crossed = random.random(len(rows)) < config.crossed_share
        if extra := min(config.unpaired_rows, max(len(self._lone_actions), len(self._lone_sentences))):
            # Where only one kind is unpaired, the other half of these rows comes from the pairs.
            rows = np.append(rows, random.choice(_or(self._lone_actions, rows), extra))
            sentences = np.append(sentences, random.choice(_or(self._lone_sentences, sentences), extra))
            crossed = np.append(crossed, np.zeros(extra, bool))

        steps, word_count = int(self._lengths[rows].max()), int(self._sentence_lengths[sentences].max())
        if round_lengths:
            steps = min(_rounded_up(steps), int(self._lengths.max()))
            word_count = _rounded_up(word_count)
        times = np.arange(steps)[:, None]
        _, variants, embedding_size = self.embeddings.shape
        noise_size = config.latent_size if config.variational or config.code_noise else 0
        feature_count = 4 * config.attention_heads if self.frames else self.vision.shape[1]
        draw = Draw(
            steps=torch.from_numpy(
                np.stack([self._places(rows, times), *self._seen(rows, times, config, random)])
            ),
            # One offset for a whole episode, as a change of lighting gives.
            vision_offsets=_normal(random, config.vision_noise, len(rows), feature_count),
            action_lengths=torch.from_numpy(self._lengths[rows]),
            embeddings=torch.from_numpy(sentences * variants + random.integers(variants, size=len(rows))),
            embedding_offsets=_normal(random, config.embedding_noise, len(rows), embedding_size),
            words=torch.from_numpy(self._words[sentences, :word_count].T.copy()),
            sentence_lengths=torch.from_numpy(self._sentence_lengths[sentences]),
            crossed=torch.from_numpy(crossed),
            negative_mask=torch.from_numpy(negative_mask),
            is_common=torch.from_numpy(is_common),
            code_noise=_normal(random, 1, 2, len(rows), noise_size),
            starts=torch.from_numpy(self._first_postures(rows, config, random)),
            is_blind=torch.from_numpy(self.is_blind[rows]),
            has_settled=torch.tensor(step >= SETTLING_SHARE * config.steps),
        )
        if self.frames is None:
            return draw
        others, swapped = self._swaps(rows, random), random.random(len(rows)) < config.swapped_share
        later_rows = np.where(swapped, others, rows)[: config.later_frames]
        frames = self.frames.sample(rows, later_rows, steps, config.light_change, random)
        offsets = draw.vision_offsets.clone()
        offsets[:, : feature_count // 2] *= FIRST_KEYPOINT_NOISE
        return Draw._make([*draw._replace(vision_offsets=offsets)[: -len(frames)], *frames])

    def gather(self, draw: Draw) -> Batch:
        joints = self.joints[draw.steps[0]]
        fading = (1 - torch.arange(len(joints), device=joints.device) / BLEND_STEPS).clamp(min=0)
        vision: Tensor | Frames
        if self.frames:
            vision = Frames(*draw[-len(Frames._fields) :])
        else:
            other, own = self.vision[draw.steps[1:]]
            other = other + (own[0] - other[0]) if self._keeps_first_frame else other
            vision = torch.stack([own + draw.vision_offsets, other])
        return Batch(
            joints=joints,
            targets=torch.addcmul(joints, fading[:, None, None], self.joints[draw.starts] - joints[0]),
            vision=vision,
            embeddings=self.embeddings.flatten(0, 1)[draw.embeddings] + draw.embedding_offsets,
            needs_aligning=self.needs_aligning,
            **{name: getattr(draw, name) for name in Batch._fields[3:-1] if name != "embeddings"},
        )

    def _swaps(self, rows: Numbers, random: np.random.Generator) -> Numbers:
        """Return, for each row, an episode of another motion in its scene or, failing that, its own."""
        others = self._by_scene[self._scene_starts[rows] + random.integers(self._scene_sizes[rows])]
        return np.where(self._motions[others] != self._motions[rows], others, rows)

    def _places(self, rows: Numbers, times: Numbers) -> Numbers:
        """(T, B). Past an episode's end, its last step is held."""
        places: Numbers = self._starts[rows] + np.minimum(times, self._lengths[rows] - 1)
        return places

    def _first_postures(self, rows: Numbers, config: Config, random: np.random.Generator) -> Numbers:
        """(B,). A row starts from its own, or from its neighbour's."""
        restarted = random.random(len(rows)) < config.restarted_share
        places: Numbers = self._starts[np.where(restarted, np.roll(rows, 1), rows)]
        return places

    def _seen(
        self, rows: Numbers, times: Numbers, config: Config, random: np.random.Generator
    ) -> list[Numbers]:
        """A row sees its own vision, or its first frame held. Its decoder may see another motion's."""
        others, lots = self._swaps(rows, random), random.random(len(rows))
        still = lots < config.still_share
        swapped = ~still & (1 - lots <= config.swapped_share)
        return [
            self._places(each, np.where(still, 0, times)) for each in (np.where(swapped, others, rows), rows)
        ]


def _padded(sequences: Sequence[Sequence[int]], filler: int) -> tuple[Numbers, Numbers]:
    lengths = np.array([len(each) for each in sequences])
    table = np.full((len(sequences), lengths.max()), filler)
    table[np.arange(lengths.max()) < lengths[:, None]] = [item for each in sequences for item in each]
    return table, lengths


def _numbered(names: Sequence[Hashable]) -> Numbers:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names])


def _or(wanted: Numbers, otherwise: Numbers) -> Numbers:
    return wanted if len(wanted) else otherwise


def _rounded_up(length: int) -> int:
    """To 2, 3, 4, 6, 8, 12, 16, 24..."""
    unit = 1 << max(0, length.bit_length() - 2)
    return -(-length // unit) * unit


def _normal(random: np.random.Generator, deviation: float, *shape: int) -> Tensor:
    return torch.from_numpy(deviation * random.standard_normal(shape, np.float32))
