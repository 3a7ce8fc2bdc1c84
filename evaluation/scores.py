"""How well a model translates, beside how well a trivial one would. docs/scores.md defines each score."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from ..model import Translator
from ..storage import Episode
from . import retrieval
from .bleu import ORDER, bleu
from .judge import Judge, Rule
from .outcomes import Outcome, aligned_rmse, commonest_sentence_fits, movement, rmse, try_episodes
from .selection import Selection, joints_of
from .views import Views

MAX_SCORED = 5000  # of a split's episodes. A share of this many is within 1.4 points, 19 times in 20.
COLLAPSED_BELOW = 0.25


class Count(NamedTuple):
    right: int
    of: int

    @property
    def share(self) -> float:
        return self.right / self.of


@dataclass(frozen=True)
class Scores:
    """A score is None where the data cannot give it, or where only the still frame was tried."""

    episodes: int
    not_scored: int  # further episodes of a very large split
    seen_in_training: int
    unknown_words: int  # episodes whose asked sentence the model refuses; they count as wrong
    refused_views: int  # episodes in whose first frame it refuses to act; so do they
    judged_by: Rule
    describe: Count | None  # by meaning
    describe_exact: Count | None  # word for word, where that is another matter
    act_still: Count
    act_well: Count | None  # also with no fault, where `act_still` asks only for the right name
    act_recorded: Count | None
    act_swapped: Count | None
    act_dtw: Count | None
    recognised: Count | None  # recordings that would themselves count as right
    length: Count
    rmse_still: float
    rmse_mean_motion: float  # the trivial baseline: always the mean of the training episodes
    rmse_aligned: float  # without the waits, and aligned in time
    rmse_standing: float  # the same for a robot that does not move
    movement: float | None  # generated, as a share of recorded
    size: float | None  # the median length of the generated path, as a share of the recorded one
    delay_s: float | None  # the median time until the generated motion starts
    faults: dict[str, int]  # what is wrong with the motions from a still frame, the commonest first
    bleu: float | None = None
    retrieve_action: Count | None = None
    retrieve_sentence: Count | None = None
    median_rank: float | None = None  # of the action, given the sentence
    baselines: dict[str, float] = field(default_factory=dict)  # by the score's name; for a count, a share

    @property
    def collapsed(self) -> bool:
        return self.movement is not None and self.movement < COLLAPSED_BELOW

    def metrics(self) -> dict[str, float]:
        return {
            name: value.share if isinstance(value, Count) else value
            for name, value in vars(self).items()
            if isinstance(value, Count | int | float)
        } | {f"baseline/{name}": value for name, value in self.baselines.items()}


def score_splits(translator: Translator, selection: Selection, splits: Sequence[str]) -> dict[str, Scores]:
    judge, views = judge_of(selection), Views(translator)
    return {
        split: add_up(
            translator, try_episodes(translator, sample(episodes), judge, views=views), judge, len(episodes)
        )
        for split in splits
        if (episodes := selection.split(split))
    }


def judge_of(selection: Selection) -> Judge:
    # A store of nothing but a new day's test takes has only those to judge motions by.
    return Judge(selection.split("train") or selection.episodes)


def score(
    translator: Translator, episodes: Sequence[Episode], judge: Judge, still_only: bool = False
) -> Scores:
    """`still_only` gives what a search needs: one description and one action for each episode."""
    outcomes = try_episodes(translator, sample(episodes), judge, still_only)
    return add_up(translator, outcomes, judge, len(episodes))


def sample(episodes: Sequence[Episode], most: int = MAX_SCORED) -> list[Episode]:
    """Always the same ones, and shuffled, so that any first few are a fair sample too."""
    return random.Random(0).sample(episodes, min(most, len(episodes)))


def add_up(translator: Translator, outcomes: Sequence[Outcome], judge: Judge, out_of: int) -> Scores:
    """The scores of these outcomes, which are a sample of `out_of` episodes."""
    episodes = [outcome.episode for outcome in outcomes]
    right = defaultdict(list)
    for outcome in outcomes:
        for name, is_right in outcome.right.items():
            right[name].append(is_right)
    counts = {name: Count(sum(verdicts), len(verdicts)) for name, verdicts in right.items()}
    acted = [outcome for outcome in outcomes if outcome.acts]
    recorded_movement = sum(movement(joints_of(outcome.episode)) for outcome in acted)
    sizes = [outcome.size for outcome in acted if outcome.size is not None]
    recorded = judge.takes.recorded(episodes)
    standing = judge.takes.measure([joints_of(episode)[:1] for episode in episodes])
    can_describe = not all(all(commonest_sentence_fits(each, judge)) for each in (episodes, judge.references))

    scores = Scores(
        episodes=len(episodes),
        not_scored=out_of - len(episodes),
        seen_in_training=len({episode.id for episode in episodes} & set(translator.bundle.training_ids)),
        unknown_words=sum(outcome.refused for outcome in outcomes),
        refused_views=sum(bool(outcome.view_refusal) for outcome in outcomes),
        judged_by=judge.rule,
        describe=counts["describe"] if can_describe else None,
        describe_exact=counts["describe_exact"] if can_describe and judge.accepts_paraphrases else None,
        act_still=counts["act_still"],
        act_well=counts.get("act_well"),
        act_recorded=counts.get("act_recorded"),
        act_swapped=counts.get("act_swapped"),
        act_dtw=counts.get("act_dtw"),
        recognised=counts.get("recognised"),
        length=counts["length"],
        rmse_still=fmean(outcome.rmse_still for outcome in outcomes),
        rmse_mean_motion=fmean(rmse(judge.mean_motion, joints_of(episode)) for episode in episodes),
        movement=sum(each.movement for each in acted) / recorded_movement if recorded_movement else None,
        rmse_aligned=fmean(outcome.rmse_aligned for outcome in outcomes),
        rmse_standing=fmean(aligned_rmse(standing, recorded)),
        size=median(sizes) if sizes else None,
        delay_s=median(outcome.delay_s for outcome in acted) if acted else None,
        faults=dict(Counter(each.fault.value for each in acted if each.fault).most_common()),
    )
    if outcomes[0].action_code is None:  # only the still frame was tried
        return scores
    baselines = _best_trivial_shares(outcomes) | {
        "rmse_still": scores.rmse_mean_motion,
        "rmse_aligned": fmean(aligned_rmse(judge.typical(episodes), recorded)),
        "delay_s": median(shape.delay for shape in recorded) * judge.takes.period_s,
    }
    scores = replace(
        scores,
        baselines={name: each for name, each in baselines.items() if getattr(scores, name) is not None},
    )
    if can_describe:
        scores = _with_bleu(scores, outcomes, judge)
    codes = retrieval.shared_space(translator, outcomes)
    return _with_retrieval(scores, retrieval.rank(codes, outcomes, judge))


def _best_trivial_shares(outcomes: Sequence[Outcome]) -> dict[str, float]:
    right = defaultdict(list)
    for outcome in outcomes:
        for key, is_right in outcome.trivially_right.items():
            right[key].append(is_right)
    best: dict[str, float] = {}
    for (name, _), verdicts in sorted(right.items()):
        best[name] = max(best.get(name, 0.0), fmean(verdicts))
    return best


def _with_bleu(scores: Scores, outcomes: Sequence[Outcome], judge: Judge) -> Scores:
    episodes = [outcome.episode for outcome in outcomes]
    # A sentence too short to have a 4-gram would get 0, which any model would beat.
    commonest = next((words for words in judge.sentences if len(words) >= ORDER), judge.sentences[0])
    constant = bleu([" ".join(commonest)] * len(episodes), episodes)
    if constant is None:
        return scores
    own = bleu([outcome.description for outcome in outcomes], episodes)
    return replace(scores, bleu=own, baselines=scores.baselines | {"bleu": constant})


def _with_retrieval(scores: Scores, ranks: retrieval.Ranks) -> Scores:
    count = scores.episodes
    # An episode that means the same as every other has no wrong answer, and could not fail.
    can_fail = ranks.right_answers < count
    if not can_fail.any():
        return scores
    of_action, of_sentence, answers = (each[can_fail] for each in vars(ranks).values())
    chance = float(answers.mean() / count)
    shuffled_rank = float(np.median((count + 1) / (answers + 1)))
    return replace(
        scores,
        retrieve_action=Count(int((of_action == 1).sum()), len(answers)),
        retrieve_sentence=Count(int((of_sentence == 1).sum()), len(answers)),
        median_rank=float(np.median(of_action)),
        baselines=scores.baselines
        | {"retrieve_action": chance, "retrieve_sentence": chance, "median_rank": shuffled_rank},
    )
