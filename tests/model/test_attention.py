"""Seeing through attention, on small drawn scenes in which a pointer goes to the named square."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from made_up import HOME, pointing_recordings, pointing_scene, small_config, store_of, trained

from prae.evaluation.selection import select
from prae.model import Bundle, InputError, Translator
from prae.storage import Episode
from prae.trainer.loop import Training
from prae.trainer.tasks.features import Workspace
from prae.trainer.tasks.training_set import prepare


def prepared(store, config, cache=None, parent=None):
    selection = select(store)
    return prepare(selection.split("train"), selection, config, parent, Workspace(cache))


def test_it_points_at_the_named_square_and_says_which_it_pointed_at(pointer):
    random, near, said, looked = np.random.default_rng(1), 0, 0, 0
    for _ in range(40):
        frame, places_px = pointing_scene(random, "red", "green")
        motion = pointer.act("touch green", HOME, frame[None], force=True)
        near += np.linalg.norm(10 * motion[-1] - places_px[1]) < 6
        said += pointer.describe(np.linspace(HOME, places_px[0] / 10, 4), frame[None]) == "touch red"
        row, column = np.unravel_index(pointer.attention("touch green", frame).argmax(), frame.shape[:2])
        looked += np.linalg.norm([column, row] - places_px[1]) < 10
    assert min(near, said, looked) >= 36


def test_a_sentence_that_decides_its_own_motion_does_not_depend_on_the_view(pointer):
    views = np.random.default_rng(0).integers(0, 256, (3, 1, 48, 64, 3))
    first, *others = (pointer.act("wave", HOME, view) for view in views)
    assert all(np.array_equal(first, other) for other in others)
    assert not pointer.attention("wave", views[0, 0]).any()


def test_closed_loop_is_the_same_path_and_takes_in_every_frame(pointer):
    random = np.random.default_rng(2)
    frames = np.stack([pointing_scene(random, "red", "blue")[0] for _ in range(4)])
    motion = pointer.act("touch red", HOME, frames, force=True)
    run, joints = pointer.begin("touch red", HOME, force=True), [HOME]
    while not run.done:
        joints.append(run.step(joints[-1], frames[len(joints) - 1])[0])
    np.testing.assert_allclose(joints, motion, atol=1e-4)
    assert not np.allclose(motion[2], pointer.act("touch red", HOME, frames[:1], force=True)[2], atol=1e-4)


def test_frames_that_are_not_pictures_are_refused(pointer):
    for frames in (
        np.zeros((1, 48, 64, 3)),
        np.full((1, 48, 64, 3), 300),
        np.zeros((1, 64, 48, 3), int),
        None,
    ):
        with pytest.raises(InputError, match="frames"):
            pointer.act("touch red", HOME, frames)


def test_training_resumes_to_the_same_weights(pointing):
    config = small_config(steps=6)
    whole, broken, resumed = (Training(prepared(pointing, config), config) for _ in range(3))
    list(whole.run()), list(broken.run(3))
    broken.save(Path())
    resumed.restore(Path())
    list(resumed.run())
    assert resumed.bundle().digest() == whole.bundle().digest()


def test_frames_are_read_once_and_a_worker_is_sent_none_but_can_make_them_again(pointing, monkeypatch):
    reads, read, config = [], Episode.read, small_config()
    monkeypatch.setattr(Episode, "read", lambda e, name: reads.append(name) or read(e, name))
    data = prepared(pointing, config, Path("kept"))
    expected, sent, [file] = data.examples.draw(config, 0).pixels, pickle.dumps(data), Path("kept").iterdir()
    assert len(sent) < file.stat().st_size / 10

    def damage():
        file.write_bytes(b"!" + file.read_bytes()[1:])

    for mishap, is_read in [(lambda: None, False), (damage, True), (lambda: shutil.rmtree("kept"), True)]:
        mishap(), reads.clear()
        assert torch.equal(pickle.loads(sent).examples.draw(config, 0).pixels, expected)
        assert ("frames" in reads) == is_read


def test_fine_tuning_learns_a_new_colour_and_keeps_the_old_ones(pointer):
    store = store_of("new.zarr", pointing_recordings(60, ["white"], ["red", "green", "blue"], waves=0))
    config = small_config(**vars(pointer.config) | {"steps": 250, "learning_rate": 0.005})
    model, random, near = (
        Translator(trained(store, config, pointer.bundle).bundle()),
        np.random.default_rng(3),
        0,
    )
    for _ in range(20):
        frame, places_px = pointing_scene(random, "white", "red")
        for colour, place_px in zip(("white", "red"), places_px, strict=True):
            end = model.act(f"touch {colour}", HOME, frame[None], force=True)[-1]
            near += np.linalg.norm(10 * end - place_px) < 8
    assert near >= 34


def test_with_no_frame_encoder_a_model_uses_no_vision(pointing):
    trained(pointing, small_config(frame_encoder="none")).bundle().save(Path("model"))
    model = Translator(Bundle.load(Path("model")))
    assert (model.vision, model.attention("wave", None)) == ("none", None)
    assert model.act("wave", HOME).shape[1] == 2
