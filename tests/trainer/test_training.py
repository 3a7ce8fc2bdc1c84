from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from made_up import cube_recordings, recording, small_config, store_of, trained

from prae.evaluation.selection import DataError, select
from prae.model import Translator
from prae.storage import Labels
from prae.trainer.loop import DivergedError, Training, require_no_blow_up


def assert_same_weights(one, other):
    torch.testing.assert_close(one.bundle().state_dict(), other.bundle().state_dict(), rtol=0, atol=0)


def test_a_resumed_run_ends_where_an_unbroken_one_does(cubes, training_set):
    config = small_config(steps=20)
    first_half, resumed = Training(training_set, config), Training(training_set, config)
    list(first_half.run(until_step=10))
    first_half.save(Path("checkpoint"))
    resumed.restore(Path("checkpoint"))
    assert [progress.step for progress in resumed.run()] == list(range(11, 21))
    unbroken = trained(cubes, config)
    assert_same_weights(resumed, unbroken)
    assert resumed.curves == unbroken.curves


def test_the_seed_changes_the_run(cubes):
    assert trained(cubes, small_config(seed=1)).curves != trained(cubes, small_config(seed=2)).curves


def test_held_out_episodes_shape_neither_scalers_nor_vocabulary_nor_weights(cubes):
    def wild(made):
        return replace(
            made, joints=made.joints * 99, features=-made.features, labels=Labels(("leap",), "test")
        )

    altered = store_of(
        "altered.zarr", (wild(r) if r.labels.split == "test" else r for r in cube_recordings())
    )
    training = trained(altered, small_config())
    assert_same_weights(training, trained(cubes, small_config()))
    assert "leap" not in training.bundle().codec.vocabulary.words


def test_a_constant_joint_and_feature_stay_finite_and_still():
    def half_still(made):
        return replace(made, joints=made.joints * [1, 0] + 0.4, features=made.features * [1, 0])

    store = store_of("episodes.zarr", map(half_still, cube_recordings(1)))
    model = Translator(trained(store, small_config(steps=60)).bundle())
    motion = model.act("lift red slowly", [0.4, 0.4], [[1, 0]])
    assert np.isfinite(motion).all()
    np.testing.assert_allclose(motion[:, 1], 0.4, atol=0.03)


def test_a_loss_that_is_not_a_number_stops_the_run(unlearnable):
    with pytest.raises(DivergedError, match="step 1"):
        list(Training(unlearnable, small_config()).run())


def test_one_episode_is_enough():
    assert trained(store_of("episodes.zarr", [recording()]), small_config()).step == 10


def test_episodes_that_cannot_be_used_are_counted_and_left_out():
    odd = [
        recording(labels=Labels()),
        recording(seed=1, labels=Labels(split="test")),
        recording(joints=None),
        recording(features=None),
    ]
    selection = select(store_of("episodes.zarr", [recording(), recording(), *odd]))
    assert (len(selection.episodes), len(selection.lone_actions)) == (2, 1)
    assert selection.left_out == {"no sentence": 1, "no action": 1, "no features": 1}
    with pytest.raises(DataError, match=r"1 episode\(s\) have no sentence"):
        select(store_of("unlabelled.zarr", odd[:1]))


def test_a_loss_that_leaps_and_stays_up_is_a_divergence():
    def curve(*stretches):
        return {
            step: {"total": total} for step, total in enumerate(t for t, n in stretches for _ in range(n))
        }

    require_no_blow_up(curve((75, 5), (2.5, 50), (260, 20), (3, 50), (260, 2)))  # it came back
    require_no_blow_up(curve((0.01, 50), (0.4, 50)))  # as when a term comes in late
    require_no_blow_up(curve((6, 5), (-3, 50), (-2.5, 50)))
    with pytest.raises(DivergedError, match=r"fell to 2\.5, and then rose to 130"):
        require_no_blow_up(curve((75, 5), (2.5, 50), (130, 50)))
