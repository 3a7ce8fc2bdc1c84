"""How well a model translates. docs/results.md defines each score."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median_low
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..model import SentenceError, Translator, bare_words
from ..storage import SPLITS, Episode, Store
from .data import Selection, joints_of, require_match, select, vision_of


class Count(NamedTuple):
    right: int
    of: int

    @property
    def share(self) -> float:
        return self.right / self.of


@dataclass(frozen=True)
class Scores:
    episodes: int
    seen_in_training: int
    unknown_words: int  # episodes whose asked sentence the model cannot read; they count as wrong
    describe: Count
    act_still: Count
    act_recorded: Count | None
    act_swapped: Count | None
    rmse_still: float
    rmse_mean_motion: float  # the trivial baseline: always the mean of the training episodes

    def metrics(self) -> dict[str, float]:
        return {
            name: value.share if isinstance(value, Count) else value
            for name, value in vars(self).items()
            if value is not None
        }


class Judge:
    """Says whether a motion is the one asked for, by the training episode that is nearest to it."""

    def __init__(self, training: Sequence[Episode]) -> None:
        self.training = training
        self._by_motion = all(episode.motion is not None for episode in training)
        longest = max(episode.steps for episode in training)
        motions = np.stack([_held(joints_of(episode), longest) for episode in training])
        self.mean_motion = motions.mean(axis=0)

        self._steps = _telling_length(training, motions) if self._by_motion else longest
        self._references = motions[:, : self._steps]

    def is_right(self, motion: NDArray[np.float32] | None, asked: Episode) -> bool:
        if motion is None:
            return False
        distances = np.square(self._references - _held(motion, self._steps)).sum(axis=(1, 2))
        nearest = self.training[int(distances.argmin())]
        if self._by_motion and asked.motion is not None:
            return nearest.motion == asked.motion
        return not _meanings(nearest).isdisjoint(_meanings(asked))


def _telling_length(training: Sequence[Episode], motions: NDArray[np.float32]) -> int:
    """The shortest motion's length or, if motions still look alike by then, that of a longer one."""
    names, numbers = np.unique([str(episode.motion) for episode in training], return_inverse=True)
    takes = [np.flatnonzero(numbers == number) for number in range(len(names))]
    # (motion, episode, t): how far each episode is from each motion's mean, up to step t.
    apart = np.stack(
        [np.square(motions - motions[rows].mean(axis=0)).sum(axis=2).cumsum(axis=1) for rows in takes]
    )
    lengths = sorted({median_low(training[int(row)].steps for row in rows) for rows in takes})
    return max(lengths, key=lambda steps: int((apart[:, :, steps - 1].argmin(axis=0) == numbers).sum()))


def evaluate(translator: Translator, store: Store) -> tuple[dict[str, Scores], Selection]:
    """Scores for each split that the store has, and which episodes were scored."""
    require_match(translator, store)
    selection = select(store, translator.vision)
    return score_splits(translator, selection, SPLITS), selection


def score_splits(translator: Translator, selection: Selection, splits: Sequence[str]) -> dict[str, Scores]:
    # A store of nothing but a new day's test takes has only those to judge motions by.
    judge = Judge(selection.split("train") or selection.episodes)
    return {
        split: score(translator, episodes, judge) for split in splits if (episodes := selection.split(split))
    }


def score(
    translator: Translator, episodes: Sequence[Episode], judge: Judge, still_only: bool = False
) -> Scores:
    in_scene = defaultdict(list)
    for episode in {episode.id: episode for episode in [*judge.training, *episodes]}.values():
        if episode.scene is not None and episode.motion is not None:
            in_scene[episode.scene].append(episode)

    right: dict[str, list[bool]] = defaultdict(list)
    errors, unknown = [], 0
    for episode in episodes:
        joints, vision = joints_of(episode), vision_of(episode, translator.vision)
        right["describe"].append(bare_words(translator.describe(joints, vision)) in _meanings(episode))

        still = _act(translator, episode, None if vision is None else vision[:1])
        right["still"].append(judge.is_right(still, episode))
        # A model that cannot read the sentence does not move.
        errors.append(_rmse(joints[:1] if still is None else still, joints))
        unknown += still is None
        if vision is None or still_only:
            continue
        right["recorded"].append(judge.is_right(_act(translator, episode, vision), episode))
        if others := [other for other in in_scene[episode.scene or ""] if other.motion != episode.motion]:
            swapped = vision_of(random.Random(episode.id).choice(others), translator.vision)
            right["swapped"].append(judge.is_right(_act(translator, episode, swapped), episode))

    counts = {name: Count(sum(verdicts), len(verdicts)) for name, verdicts in right.items()}
    return Scores(
        episodes=len(episodes),
        seen_in_training=len({episode.id for episode in episodes} & set(translator.bundle.training_ids)),
        unknown_words=unknown,
        describe=counts["describe"],
        act_still=counts["still"],
        act_recorded=counts.get("recorded"),
        act_swapped=counts.get("swapped"),
        rmse_still=fmean(errors),
        rmse_mean_motion=fmean(_rmse(judge.mean_motion, joints_of(episode)) for episode in episodes),
    )


def _act(translator: Translator, episode: Episode, vision: NDArray[Any] | None) -> NDArray[np.float32] | None:
    """Act out one of the episode's sentences, always the same one. None if it has an unknown word."""
    sentence = random.Random(episode.id).choice(episode.sentences)
    try:
        return translator.act(sentence, joints_of(episode)[0], vision)
    except SentenceError:
        return None


def _meanings(episode: Episode) -> set[tuple[str, ...]]:
    return {bare_words(sentence) for sentence in episode.sentences}


def _held(motion: NDArray[np.float32], steps: int) -> NDArray[np.float32]:
    """Cut to length, or with its last posture held."""
    return motion[np.minimum(np.arange(steps), len(motion) - 1)]


def _rmse(motion: NDArray[np.float32], recorded: NDArray[np.float32]) -> float:
    return float(np.sqrt(np.square(_held(motion, len(recorded)) - recorded).mean()))
