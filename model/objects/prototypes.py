"""What each description looks like, from as little as one example, and how far a picture may be from that."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import torch
from torch import Tensor

from .appearance import PART_SIZES, ROWS_AT_ONCE, contrast, measure, varied
from .examples import as_floats
from .gaussians import Gaussians
from .lexicon import Lexicon, Words

VIEWS = 6  # of each example: one as it is, and the others varied
FOLDS, MAX_FOLD_EXAMPLES = 4, 1000
UNTAUGHT_LOG_PRIOR = -1.2
BLANK_CONTRAST = 8 / 255

# A part's limit is a factor times what most held-out pictures stay within, and shuts out few of them. Shapes
# differ little in their edges, so that limit is the tightest.
USUAL_QUANTILE, LIMIT_FACTORS, TOP_QUANTILES = 0.9, (2, 3.3, 1.7), (0.99, 0.97, 0.98)
# Examples from one sitting hide how much another day will differ, and that changes colour most.
MIN_LIMITS = (6.0, 0.4, 0.35)
MAX_EXAMPLES = 40  # that one training measures for a description


class Example(NamedTuple):
    """An example is one showing of an object, with one description of it."""

    frames: Tensor  # uint8 (T, 64, 64, 3)
    checksum: str  # of the frames
    description: str
    is_new: bool  # to the model that is being fine-tuned


class Comparison(NamedTuple):
    """This is how B pictures compare with each of C candidate descriptions."""

    log_likelihoods: Tensor  # (B, C)
    distances: Tensor  # (B, C, parts)


@dataclass(frozen=True)
class Prototypes:
    """Prototypes are fitted to the measured appearance of N examples, which a bundle keeps."""

    lexicon: Lexicon
    views: Tensor  # float16 (N, VIEWS, F)
    checksums: tuple[str, ...]  # of each example's frames, so that a lesson need not measure it again
    descriptions: tuple[str, ...]  # of each example
    min_contrast: float = BLANK_CONTRAST
    limits: tuple[float, ...] = MIN_LIMITS  # of each part's distance
    evidence_weight: float = 0.3  # of the log likelihoods

    @classmethod
    def fit(cls, lexicon: Lexicon, examples: Sequence[Example], earlier: "Prototypes | None" = None) -> Self:
        """Keep what was measured `earlier`. Fill each description to `MAX_EXAMPLES`, and add new ones."""
        views = dict(zip(earlier.checksums, earlier.views, strict=True)) if earlier else {}
        counts = Counter((each.description, False) for each in examples if each.checksum in views)
        chosen = []
        for example in examples:
            if example.checksum in views:
                chosen.append(example)
            elif counts[key := (example.description, example.is_new)] < MAX_EXAMPLES:
                counts[key] += 1
                chosen.append(example)

        random, min_contrast = (
            torch.Generator().manual_seed(0),
            earlier.min_contrast if earlier else BLANK_CONTRAST,
        )
        missing = [each for each in chosen if each.checksum not in views]
        for first in range(0, len(missing), ROWS_AT_ONCE):
            some = missing[first : first + ROWS_AT_ONCE]
            pictures = torch.stack([_spread(each.frames) for each in some])
            # Someone may teach a word for a blank picture, such as "nothing".
            min_contrast = min(min_contrast, float(contrast(pictures[:, 0]).min()) / 2)
            pictures[:, 1:] = varied(pictures[:, 1:].flatten(0, 1), random).unflatten(0, (len(some), -1))
            measured = measure(pictures.flatten(0, 1)).unflatten(0, (len(some), -1)).half()
            views.update(zip((each.checksum for each in some), measured, strict=True))
        _, checksums, descriptions, _ = zip(*chosen, strict=True)
        kept = torch.stack([views[checksum] for checksum in checksums])
        return cls(lexicon, kept, checksums, descriptions, min_contrast).calibrated()

    @cached_property
    def candidates(self) -> list[Words]:
        """Return the descriptions that a picture may be given: first the taught ones, and then the others."""
        return self.lexicon.combinations(list(self.examples))

    @cached_property
    def examples(self) -> Counter[Words]:
        """Return how many examples each taught description has."""
        return Counter(self._labels)

    @cached_property
    def rarest_word_examples(self) -> Tensor:
        """Return (C,): how many examples each candidate's rarest word has."""
        counts = Counter(word for words in self._labels for word in words)
        return torch.tensor([float(min(map(counts.__getitem__, words))) for words in self.candidates])

    @cached_property
    def vectors(self) -> Tensor:
        """Return the candidates' word vectors (C, W)."""
        return torch.tensor([self.lexicon.vector(words) for words in self.candidates])

    def compare(self, measurements: Tensor) -> Comparison:
        parts = zip(self._gaussians, measurements.split(list(PART_SIZES.values()), dim=1), strict=True)
        logs, distances = zip(*(gaussians.compare(part) for gaussians, part in parts), strict=True)
        prior = UNTAUGHT_LOG_PRIOR * (torch.arange(len(self.candidates)) >= len(self.examples))
        return Comparison(
            self.evidence_weight * torch.stack(logs).sum(dim=0) + prior, torch.stack(distances, 2)
        )

    def is_familiar(self, distances: Tensor) -> Tensor:
        """Return whether all the parts' distances (..., parts) are within their limits."""
        return (distances <= torch.tensor(self.limits)).all(dim=-1)

    def calibrated(self) -> Self:
        """Set the limits and the weight of the evidence by cross-validation."""
        weights = torch.logspace(-2, 0, 13)
        losses, distances = torch.zeros_like(weights), []
        for rest, views, answers in self._held_out():
            logs, apart = rest.compare(views.flatten(0, 1).float())
            rows, answers = torch.arange(len(logs)), answers.repeat_interleave(VIEWS)
            losses -= (weights[:, None, None] * logs).log_softmax(dim=2)[:, rows, answers].sum(dim=1)
            distances.append(apart[rows, answers][::VIEWS])  # of the views that were not varied
        if not distances:
            return self
        held_out = torch.cat(distances)
        usual = torch.tensor(LIMIT_FACTORS) * held_out.quantile(USUAL_QUANTILE, dim=0)
        top = held_out.quantile(torch.tensor(TOP_QUANTILES), dim=0).diagonal()
        limits = torch.stack([usual, top, torch.tensor(MIN_LIMITS)]).amax(dim=0)
        return replace(self, limits=tuple(limits.tolist()), evidence_weight=float(weights[losses.argmin()]))

    def _held_out(self) -> Iterator[tuple["Prototypes", Tensor, Tensor]]:
        """Yield prototypes that lack some examples, the views of some they can name, and the answers."""
        by_description = sorted(range(len(self._labels)), key=self._labels.__getitem__)
        for fold in range(min(FOLDS, len(by_description) - 1)):
            left_out = by_description[fold :: max(FOLDS, len(by_description) // MAX_FOLD_EXAMPLES)]
            kept = sorted(set(by_description).difference(left_out))
            rest = Prototypes(self.lexicon, self.views[kept], (), tuple(self.descriptions[r] for r in kept))
            numbers = {words: number for number, words in enumerate(rest.candidates)}
            rows = [row for row in left_out if self._labels[row] in numbers]
            for first in range(0, len(rows), ROWS_AT_ONCE):
                some = rows[first : first + ROWS_AT_ONCE]
                yield rest, self.views[some], torch.tensor([numbers[self._labels[row]] for row in some])

    @cached_property
    def _labels(self) -> list[Words]:
        read = {each: self.lexicon.in_order(self.lexicon.read(each)) for each in set(self.descriptions)}
        return [read[each] for each in self.descriptions]

    @cached_property
    def _gaussians(self) -> list[Gaussians]:
        numbers = {words: number for number, words in enumerate(self.examples)}
        labels, vectors = torch.tensor([numbers[words] for words in self._labels]), self.vectors.double()
        groups = [list(map(self.lexicon.words.index, group)) for group in self.lexicon.groups]
        return [
            Gaussians(part, labels, vectors[: len(numbers)], vectors, groups)
            for part in self.views.split(list(PART_SIZES.values()), dim=2)
        ]


def _spread(frames: Tensor) -> Tensor:
    """Return VIEWS pictures from all through one showing, starting with its middle one."""
    count = len(frames)
    return as_floats(frames[(count // 2 + torch.arange(VIEWS) * count // VIEWS) % count])
