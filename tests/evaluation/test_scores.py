import subprocess
import sys
from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from made_up import cube_recordings, recording, store_of

from prae.core import SignatureError
from prae.evaluation import evaluate, outcomes, score_text
from prae.evaluation import judge as judging
from prae.evaluation.bleu import bleu
from prae.evaluation.judge import Judge
from prae.evaluation.scores import add_up, sample, score
from prae.evaluation.selection import select, select_to_score
from prae.model import SentenceError, bare_words
from prae.storage import Labels
from prae.trainer.tasks.translation import objective


class CameraReader:
    """Ignores the sentence, copies the motion that it is shown, and puts everything at one point."""

    vision = "features"
    bundle = SimpleNamespace(training_ids=())
    config = SimpleNamespace(distance="euclidean")

    def check(self, sentence):
        pass

    def refusals(self, sentences, visions):
        return [None] * len(sentences)

    def describe_all(self, actions, visions):
        return ["Lift red, slowly."] * len(actions)

    def act_all(self, sentences, starts, visions, force):
        return visions

    def sentence_codes(self, sentences):
        return np.full((len(sentences), 3), 0.7)

    def action_codes(self, actions, visions):
        return self.sentence_codes(actions)


class Parrot(CameraReader):
    """Knows these episodes by heart. `change` spoils each motion that it makes."""

    vision = "none"

    def __init__(self, episodes, change=lambda motion: motion):
        self.episodes, self.change = episodes, change

    def describe_all(self, actions, visions):
        return [next(e.sentences[-1] for e in self.episodes if e.joints is action) for action in actions]

    def act_all(self, sentences, starts, visions, force):
        return [self.change(self._told(sentence).joints) for sentence in sentences]

    def sentence_codes(self, sentences):
        return np.eye(len(self.episodes))[[self.episodes.index(self._told(each)) for each in sentences]]

    def action_codes(self, actions, visions):
        return self.sentence_codes(self.describe_all(actions, visions))

    def _told(self, sentence):
        return next(episode for episode in self.episodes if sentence in episode.sentences)


def gestures(takes=3, named=True):
    """Swing one of two joints out and back, either way, in 10 steps or 20. It is told two ways."""
    random, made = np.random.default_rng(0), []
    for _, joint, way, steps in product(range(takes), (0, 1), (1, -1), (10, 20)):
        joints = random.normal(0, 0.002, (steps, 2))
        joints[:, joint] += way * np.sin(np.linspace(0, np.pi, steps))
        name = f"joint {joint} {'up' if way > 0 else 'down'} in {steps} steps"
        labels = Labels((f"Swing {name}.", f"move {name}"), motion=name if named else None)
        made.append(recording(steps, joints=joints, labels=labels))
    return store_of("gestures.zarr", made).episodes()


def free_text(count):
    """No sentence recurs, and each episode starts in a posture of its own."""
    random = np.random.default_rng(0)
    walks = random.normal(0, 0.1, (count, 12, 2)).cumsum(axis=1) + random.normal(0, 5, (count, 1, 2))
    labels = (Labels((f"a person does thing {number}",)) for number in range(count))
    made = (recording(12, joints=walk, labels=each) for walk, each in zip(walks, labels, strict=True))
    return store_of("free.zarr", made).episodes()


def test_a_model_that_reads_the_action_off_the_camera_is_caught():
    filmed = (replace(made, features=made.joints) for made in cube_recordings(1))
    episodes = store_of("episodes.zarr", filmed).episodes()
    scores = score(CameraReader(), episodes, Judge(episodes))
    assert scores.act_recorded == (16, 16)
    assert scores.act_swapped == (0, 16)
    assert scores.act_still.right <= 4
    assert scores.describe == (2, 16)


def test_a_trained_model_beats_the_mean_motion(translator, cubes):
    scores = evaluate(translator, cubes)
    assert (scores["train"].describe, scores["train"].act_still) == ((30, 30), (30, 30))
    assert scores["train"].rmse_still < scores["train"].rmse_mean_motion / 3
    assert (scores["train"].seen_in_training, scores["test"].seen_in_training) == (30, 0)


def test_errors_are_over_the_recorded_length_with_an_early_end_held():
    # Shown only its first frame, the reader stays at 0 while the episode goes to 2.
    ramp = np.array([[0.0, 0], [0, 0], [2, 2], [2, 2]])
    episodes = store_of("episodes.zarr", [recording(4, joints=ramp, features=ramp)]).episodes()
    scores = score(CameraReader(), episodes, Judge(episodes))
    assert (scores.rmse_still, scores.rmse_mean_motion) == pytest.approx((2**0.5, 0))


def test_without_named_motions_the_nearest_episodes_sentence_decides():
    wave, bow = store_of(
        "episodes.zarr",
        [recording(seed=1, labels=Labels(("wave", "greet"))), recording(labels=Labels(("bow",)))],
    )
    judge = Judge([wave, bow])
    assert judge.are_right([wave.joints + 0.01] * 2, asked=[wave, bow]) == [True, False]


def test_a_short_motion_does_not_hide_what_tells_long_ones_apart():
    def take(name, steps, height, seed):
        joints = np.random.default_rng(seed).normal(0, 0.01, (steps, 2))
        joints[-2:] += height
        return recording(steps, joints=joints, labels=Labels((name,), motion=name))

    shapes = [("nod", 4, 1), ("raise", 9, 1), ("lower", 9, -1)] * 6
    episodes = store_of("episodes.zarr", [take(*shape, seed) for seed, shape in enumerate(shapes)]).episodes()
    judge = Judge(episodes[:12])
    assert judge.are_right([episode.joints for episode in episodes[12:]], episodes[12:]) == [True] * 6


def test_a_store_of_only_test_takes_is_scored(translator):
    takes = (replace(r, labels=replace(r.labels, split="test")) for r in cube_recordings(1, seed=5))
    scores = evaluate(translator, store_of("day2.zarr", takes))
    assert list(scores) == ["test"]
    assert scores["test"].act_still.right >= 15


def test_a_copy_of_what_the_model_learnt_is_not_unseen_once_the_original_is_excluded(translator):
    learnt, *others = cube_recordings()
    excluded, copy = (
        replace(learnt, labels=replace(learnt.labels, **change))
        for change in ({"excluded": True}, {"split": "test"})
    )
    store = store_of("episodes.zarr", [excluded, *others, copy])
    scores, selection = evaluate(translator, store), select_to_score(store, translator)
    assert selection.left_out == {"the very numbers of a training episode": 1}
    assert scores["test"].episodes == 2


def test_a_test_sentence_with_an_unknown_word_counts_as_wrong(translator):
    store = store_of(
        "episodes.zarr", [*cube_recordings(1), recording(labels=Labels(("leap",), "validation"))]
    )
    scores = evaluate(translator, store)["validation"]
    assert (scores.unknown_words, scores.act_still, scores.act_swapped) == (1, (0, 1), None)


def test_a_store_from_another_set_up_is_refused(translator):
    other = store_of("other.zarr", [recording(signature=replace(translator.signature, joint_unit="deg"))])
    with pytest.raises(SignatureError, match="joint_unit"):
        evaluate(translator, other)


def test_the_searchs_objective_wants_right_answers_first_and_then_precision(translator, cubes):
    train = select(cubes).split("train")
    good = score(translator, train, Judge(train), still_only=True)
    sloppy = replace(good, rmse_aligned=2 * good.rmse_aligned)
    wrong = replace(good, act_still=good.act_still._replace(right=20), rmse_aligned=0)
    assert objective(good) > objective(sloppy) > objective(wrong)
    assert objective(replace(sloppy, judged_by="rank")) < objective(sloppy)


@pytest.mark.parametrize("named", [True, False])
def test_a_perfect_model_gets_every_score_and_a_trivial_one_about_an_eighth(named):
    episodes = gestures(named=named)
    scores = score(Parrot(episodes), episodes, Judge(episodes))
    counts = ["describe", "act_still", "act_dtw", "length", "retrieve_action", "retrieve_sentence"]
    assert {name: getattr(scores, name) for name in counts} == dict.fromkeys(counts, (24, 24))
    assert all(1 / 8 <= scores.baselines[name] < 0.3 for name in counts if name != "length")
    assert (scores.bleu, scores.median_rank, scores.movement) == pytest.approx((1, 1, 1), abs=0.01)
    assert 0 < scores.baselines["bleu"] < 0.5
    assert (scores.act_recorded, scores.act_swapped) == (None, None)
    assert score_text.warnings({"test": scores}) == []
    assert "exponential smoothing" in score_text.notes({"test": scores})[-1]
    assert scores.metrics()["baseline/length"] == 0.5


def test_dtw_forgives_a_late_start_and_the_headline_and_length_do_not():
    episodes = gestures()
    late = Parrot(episodes, lambda motion: np.concatenate([motion[:1].repeat(12, axis=0), motion]))
    scores = score(late, episodes, Judge(episodes))
    assert (scores.act_dtw, scores.length) == ((24, 24), (0, 24))
    assert scores.act_still.share < 0.5


def test_a_jump_to_one_pose_is_called_a_collapse():
    episodes = gestures()
    frozen = Parrot(episodes, lambda motion: np.concatenate([motion[:1], np.ones_like(motion[1:])]))
    scores = score(frozen, episodes, Judge(episodes))
    collapse, no_better = score_text.warnings({"test": scores})
    assert "collapsed to a pose" in collapse
    assert "no better than the best fixed motion" in no_better


def test_one_point_for_everything_retrieves_nothing(cubes):
    episodes = cubes.episodes()
    scores = score(CameraReader(), episodes, Judge(episodes))
    assert (scores.retrieve_action, scores.retrieve_sentence, scores.median_rank) == ((0, 32), (0, 32), 29)


def test_retrieval_with_no_wrong_answer_and_bleu_of_three_words_are_not_given(translator, cubes):
    test = select(cubes).split("test")
    scores = score(translator, test, Judge(cubes.episodes()))
    assert (scores.retrieve_action, scores.median_rank, scores.bleu) == (None, None, None)
    assert "BLEU" not in [row[0] for row in score_text.table({"test": scores})[1]]


def test_bleu_is_that_of_the_definition():
    sentences = [("A person walks slowly forward.", "someone strolls"), ("a person waves the left-hand",)]
    episodes = store_of("episodes.zarr", [recording(labels=Labels(each)) for each in sentences]).episodes()
    precisions, brevity = [8 / 9, 6 / 7, 4 / 5, 2 / 3], np.exp(1 - 11 / 9)
    assert bleu(["a person walks slowly away", "A person, waves the"], episodes) == pytest.approx(
        brevity * np.prod(precisions) ** 0.25
    )
    assert bleu(["a person walks", "a person waves"], episodes) == 0


def test_a_refused_sentence_is_wrong_in_every_score_that_starts_from_it():
    class Refuser(Parrot):
        def check(self, sentence):
            if "down" in bare_words(sentence):
                raise SentenceError

    episodes = gestures()
    scores = score(Refuser(episodes), episodes, Judge(episodes))
    counts = [
        scores.act_still,
        scores.act_dtw,
        scores.length,
        scores.retrieve_action,
        scores.retrieve_sentence,
    ]
    assert (counts, scores.unknown_words) == ([(12, 24)] * 5, 12)


def test_free_text_is_judged_by_rank_and_the_given_start_earns_nothing():
    episodes = free_text(84)
    judge, new = Judge(episodes[:64]), episodes[64:]
    scores = score(Parrot(episodes), new, judge)
    assert (scores.judged_by, scores.act_still) == ("rank", (20, 20))
    assert scores.baselines["act_still"] <= 0.2
    assert score(Parrot(episodes, lambda motion: motion[:1]), new, judge).act_still.right <= 4


def test_a_motion_that_two_sentences_share_is_right_for_both_without_names(translator):
    # One arm's motion is "lift red" in one scene and "lift green" in the other.
    unnamed = (replace(r, labels=replace(r.labels, motion=None)) for r in cube_recordings())
    scores = evaluate(translator, store_of("episodes.zarr", unnamed))["train"]
    assert scores.judged_by == "sentence"
    assert scores.recognised == scores.act_still == scores.describe == (30, 30)
    assert scores.act_swapped.of == 30


def test_parts_and_a_judge_of_fewer_episodes_change_no_verdict(translator, cubes, monkeypatch):
    episodes = cubes.episodes()
    whole = score(translator, episodes, Judge(episodes))
    monkeypatch.setattr(outcomes, "MAX_EPISODES_AT_ONCE", 5)
    assert score(translator, episodes, Judge(episodes)).metrics() == pytest.approx(whole.metrics(), abs=1e-5)

    monkeypatch.setattr(judging, "MAX_REFERENCE_VALUES", 0)
    monkeypatch.setattr(judging, "MIN_REFERENCES", 8)
    judge = Judge(sorted(episodes, key=lambda episode: episode.motion))
    assert len({episode.motion for episode in judge.references}) == len(judge.references) == 8
    assert score(translator, episodes, judge).act_still == whole.act_still


def test_a_sample_says_that_it_is_one(translator, cubes, monkeypatch):
    episodes = cubes.episodes()
    judge = Judge(episodes)
    monkeypatch.setattr(outcomes, "MAX_DTW_COST", 7 * judge.dtw_cost)
    scores = add_up(translator, outcomes.try_episodes(translator, sample(episodes, 10), judge), judge, 32)
    assert (scores.describe.of, scores.act_dtw.of) == (10, 7)
    assert "The test scores are of 10 of its 32 episodes." in score_text.notes({"test": scores})


def test_what_a_search_scores_needs_no_heavy_library(translator, cubes, own_folder):
    translator.bundle.save(own_folder)
    code = f"""
import sys
from prae.registry import load
from prae.storage import open_store
from prae.evaluation.scores import score
from prae.evaluation.judge import Judge
episodes = open_store({str(cubes.path)!r}).episodes()
print(score(load("."), episodes, Judge(episodes), still_only=True).episodes)
print(sys.modules.keys() & {{"ray", "mlflow", "dtaidistance", "sacrebleu", "matplotlib"}})
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout.split() == ["32", "set()"], result.stderr


def test_dtw_is_the_sum_of_distances_over_the_two_lengths():
    step, late_step = np.array([[0.0, 0], [3, 4]]), np.array([[0.0, 0], [0, 0], [3, 4]])
    distances = judging._warped_distances([step, late_step], [late_step, np.zeros((1, 2)), step + step[1]])
    np.testing.assert_allclose(distances, [[0, 5 / 3, 10 / 4], [0, 5 / 4, 15 / 5]])


def test_a_short_commonest_sentence_does_not_make_bleus_baseline_zero():
    sentences = ["stop"] * 3 + ["a person walks on"] * 2 + ["a person walks back", "a person sits down"]
    takes = [recording(seed=len(each), labels=Labels((each,))) for each in sentences]
    episodes = store_of("episodes.zarr", takes).episodes()
    assert score(Parrot(episodes), episodes, Judge(episodes)).baselines["bleu"] > 0.2
