"""How well a model names pictures and imagines them, beside how well a trivial one would."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..model import SentenceError
from ..model.objects import Naming, ObjectModel
from ..model.objects.inference import fitted
from ..model.objects.lexicon import Lexicon, content_words
from ..storage import Episode
from .score_text import held_out_warnings
from .scores import Count, sample


class Shown(NamedTuple):
    picture: NDArray[np.uint8]  # (64, 64, 3)
    descriptions: tuple[str, ...]
    episode_id: str | None = None


class Verdict(NamedTuple):
    """A verdict is how sure a model was of one word, and whether that was right."""

    confidence: float
    is_right: bool


@dataclass(frozen=True)
class ObjectScores:
    """These are the scores of one split."""

    episodes: int
    seen_in_training: int
    named: Count  # pictures with every word right
    named_unseen: Count | None  # those among them whose words were never taught together
    words: Count
    unnamed: Count  # pictures that it knew nothing like, which count as wrong above
    calibration_error: float | None  # of the words that it said
    commonest_share: float  # the trivial baseline for `named`: always the commonest description
    imagined_rmse: float  # from each picture, with pixels from 0 to 1 and each channel's mean taken out
    mean_picture_rmse: float  # its baseline

    def metrics(self) -> dict[str, float]:
        return {k: v.share if isinstance(v, Count) else v for k, v in vars(self).items() if v is not None}


def shown(episodes: Sequence[Episode]) -> list[Shown]:
    """The middle frame of each, since an utterance's frames are all much alike."""
    return [Shown(fitted(e.read("frames")[e.steps // 2]).numpy(), e.sentences, e.id) for e in episodes]


def meaning(lexicon: Lexicon, description: str | None) -> frozenset[str]:
    """With any words that it does not know, which it cannot get right."""
    return (
        frozenset(lexicon.known(word) or word for word in content_words(description))
        if description
        else frozenset()
    )


def is_right(lexicon: Lexicon, naming: Naming, example: Shown) -> bool:
    return meaning(lexicon, naming.text) in (meaning(lexicon, each) for each in example.descriptions)


def verdicts(lexicon: Lexicon, namings: Sequence[Naming], examples: Sequence[Shown]) -> list[Verdict]:
    """Judge each word that was said."""
    return [
        Verdict(
            confidence, any(lexicon.known(word) in meaning(lexicon, each) for each in example.descriptions)
        )
        for naming, example in zip(namings, examples, strict=True)
        for word, confidence in naming.confidences.items()
    ]


def calibration_error(judged: Sequence[Verdict]) -> float | None:
    """Return the expected calibration error: the mean gap between confidence and accuracy, over ten bins."""
    if not judged:
        return None
    confidences, is_right = np.array(judged).T
    gaps, _ = np.histogram(confidences, bins=10, range=(0, 1), weights=confidences - is_right)
    return float(np.abs(gaps).sum() / len(judged))


def score_splits(
    model: ObjectModel, episodes: Sequence[Episode], splits: Sequence[str]
) -> dict[str, ObjectScores]:
    """Score those of the splits that have episodes."""
    by_split = {split: [e for e in episodes if e.split == split] for split in splits}
    return {split: score_objects(model, shown(sample(each))) for split, each in by_split.items() if each}


def score_objects(model: ObjectModel, examples: Sequence[Shown]) -> ObjectScores:
    lexicon, namings = model.lexicon, model.name_all([each.picture for each in examples])
    meant = [meaning(lexicon, each.descriptions[0]) for each in examples]
    right = [is_right(lexicon, naming, each) for naming, each in zip(namings, examples, strict=True)]
    unseen = [verdict for verdict, words in zip(right, meant, strict=True) if words not in lexicon.meanings]
    found = sum(
        len(words & meaning(lexicon, naming.text)) for words, naming in zip(meant, namings, strict=True)
    )
    mean_picture = sum(_outline(each.picture) for each in examples) / len(examples)

    @cache
    def imagined(description: str) -> NDArray[np.floating] | float:
        try:
            return _outline(model.imagine(description))
        except SentenceError:
            return mean_picture

    errors = [
        [
            np.square(guess - _outline(each.picture)).mean()
            for guess in (imagined(each.descriptions[0]), mean_picture)
        ]
        for each in examples
    ]
    imagined_rmse, mean_picture_rmse = np.sqrt(np.mean(errors, axis=0)).tolist()
    return ObjectScores(
        episodes=len(examples),
        seen_in_training=len({each.episode_id for each in examples} & set(model.bundle.training_ids)),
        named=Count(sum(right), len(right)),
        named_unseen=Count(sum(unseen), len(unseen)) if unseen else None,
        words=Count(found, sum(map(len, meant))),
        unnamed=Count(sum(naming.text is None for naming in namings), len(namings)),
        calibration_error=calibration_error(verdicts(lexicon, namings, examples)),
        commonest_share=max(Counter(meant).values()) / len(meant),
        imagined_rmse=imagined_rmse,
        mean_picture_rmse=mean_picture_rmse,
    )


def table(scores: Mapping[str, ObjectScores]) -> tuple[list[str], list[list[str]]]:
    def count(value: Count | None) -> str:
        return "-" if value is None else f"{value.right}/{value.of} ({value.share:.1%})"

    rows = {
        "Every word right": [count(each.named) for each in scores.values()],
        "  where the words were never taught together": [
            count(each.named_unseen) for each in scores.values()
        ],
        "  by always the commonest description": [f"{each.commonest_share:.1%}" for each in scores.values()],
        "Words right": [count(each.words) for each in scores.values()],
        "Given no name": [count(each.unnamed) for each in scores.values()],
        "Calibration error of the words said": [
            "-" if each.calibration_error is None else f"{each.calibration_error:.1%}"
            for each in scores.values()
        ],
        "Imagined from real, RMSE": [f"{each.imagined_rmse:.3f}" for each in scores.values()],
        "  of the mean picture": [f"{each.mean_picture_rmse:.3f}" for each in scores.values()],
    }
    return ["Score", *scores], [[title, *cells] for title, cells in rows.items()]


def warnings(scores: Mapping[str, ObjectScores]) -> list[str]:
    """Say what makes the figures mean less than they seem to."""
    return held_out_warnings({split: each.seen_in_training for split, each in scores.items()})


def _outline(picture: NDArray[np.uint8]) -> NDArray[np.floating]:
    """Without the light's level and tint, which no description tells."""
    return np.asarray((picture - picture.mean(axis=(0, 1))) / 255)
