from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from made_up import cube_recordings, recording, store_of

from prae.core import SignatureError
from prae.storage import Labels
from prae.trainer.data import select
from prae.trainer.scores import Judge, evaluate, score
from prae.tuner.search import objective


class CameraReader:
    """Ignores the sentence, and copies the motion that it is shown."""

    vision = "features"
    bundle = SimpleNamespace(training_ids=())

    def describe(self, joints, vision):
        return "Lift red, slowly."

    def act(self, sentence, start, vision):
        return vision


def test_a_model_that_reads_the_action_off_the_camera_is_caught():
    episodes = store_of(
        "episodes.zarr", (replace(r, features=r.joints) for r in cube_recordings(1))
    ).episodes()
    scores = score(CameraReader(), episodes, Judge(episodes))
    assert scores.act_recorded == (16, 16)
    assert scores.act_swapped == (0, 16)
    assert scores.act_still.right <= 4
    assert scores.describe == (2, 16)


def test_a_trained_model_beats_the_mean_motion(translator, cubes):
    scores, _ = evaluate(translator, cubes)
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
    assert judge.is_right(wave.joints + 0.01, asked=wave)
    assert not judge.is_right(wave.joints + 0.01, asked=bow)


def test_a_short_motion_does_not_hide_what_tells_long_ones_apart():
    def take(name, steps, height, seed):
        joints = np.random.default_rng(seed).normal(0, 0.01, (steps, 2))
        joints[-2:] += height
        return recording(steps, joints=joints, labels=Labels((name,), motion=name))

    shapes = [("nod", 4, 1), ("raise", 9, 1), ("lower", 9, -1)] * 6
    episodes = store_of("episodes.zarr", [take(*shape, seed) for seed, shape in enumerate(shapes)]).episodes()
    judge = Judge(episodes[:12])
    assert all(judge.is_right(episode.joints, episode) for episode in episodes[12:])


def test_a_store_of_only_test_takes_is_scored(translator):
    takes = (replace(r, labels=replace(r.labels, split="test")) for r in cube_recordings(1, seed=5))
    scores, _ = evaluate(translator, store_of("day2.zarr", takes))
    assert list(scores) == ["test"]
    assert scores["test"].act_still.right >= 15


def test_a_test_sentence_with_an_unknown_word_counts_as_wrong(translator):
    store = store_of(
        "episodes.zarr", [*cube_recordings(1), recording(labels=Labels(("leap",), "validation"))]
    )
    scores = evaluate(translator, store)[0]["validation"]
    assert (scores.unknown_words, scores.act_still, scores.act_swapped) == (1, (0, 1), None)


def test_a_store_from_another_set_up_is_refused(translator):
    other = store_of("other.zarr", [recording(signature=replace(translator.signature, period_s=0.1))])
    with pytest.raises(SignatureError, match="period_s"):
        evaluate(translator, other)


def test_the_searchs_objective_wants_right_answers_first_and_then_precision(translator, cubes):
    train = select(cubes).split("train")
    good = score(translator, train, Judge(train), still_only=True)
    sloppy = replace(good, rmse_still=2 * good.rmse_still)
    wrong = replace(good, act_still=good.act_still._replace(right=20), rmse_still=0)
    assert objective(good) > objective(sloppy) > objective(wrong)
