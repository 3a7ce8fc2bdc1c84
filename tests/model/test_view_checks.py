"""Refusing an order that cannot be carried out in what is seen, by each way of asking."""

from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
import torch
from made_up import HOME, SIGNATURE, pointing_scene, recording, small_config, store_of, trained
from PIL import Image

from prae.evaluation import evaluate
from prae.model import Translator, ViewError
from prae.model.translator.view_checks.by_attention import _place_prior
from prae.model.vision.attention import cell_places
from prae.registry import load
from prae.registry.pyfunc import Answerer
from prae.storage import Labels, Recording
from prae.trainer.tasks.pilot import STEPS


def acted_on(model, colours):
    random = np.random.default_rng(5)
    views = [pointing_scene(random, *colours)[0][None] for _ in range(40)]
    return model.refusals(["touch red"] * len(views), views).count(None)


def test_attention_acts_only_on_one_thing_of_the_named_kind(pointer):
    assert min(acted_on(pointer, pair) for pair in [("red", "green"), ("red", "white")]) >= 36
    assert max(acted_on(pointer, each) for each in [("green", "blue"), ("white",), ("red", "red"), ()]) <= 3


def test_a_place_counts_as_usual_near_where_training_looked_more_than_once():
    places = cell_places((120, 160))
    left, right, astray = (
        torch.cdist(places, torch.tensor([at])).argmin() for at in [(-0.6, 0.0), (0.6, 0.0), (0.0, -0.6)]
    )
    prior = _place_prior(torch.tensor([left, right] * 20 + [astray]), places)
    assert (prior[torch.stack([left, left + 1, right])] == 0).all()
    assert (prior[torch.stack([astray, (left + right) // 2])] < 0).all()


def test_every_way_of_acting_refuses_before_any_target_unless_forced(pointer, run):
    frame = pointing_scene(np.random.default_rng(0), "green", "blue")[0]
    pointer.bundle.save(Path("model"))
    model, request = load("model"), {"sentence": "touch red", "start": HOME, "vision": frame[None]}
    for act in [
        lambda **options: model.act(**request, **options),
        lambda **options: model.begin("touch red", HOME, **options).step(HOME, frame),
        lambda **options: Answerer(model.bundle).predict(request | options),
    ]:
        with pytest.raises(ViewError, match="I don't see anything that I know as 'red'"):
            act()
        act(force=True)
    with pytest.raises(ViewError, match="camera covered"):
        model.act("touch red", HOME, 0 * frame[None])
    assert len(model.act("wave", HOME, 0 * frame[None])) == 4

    Image.fromarray(frame).resize((128, 96), Image.Resampling.NEAREST).save("view.png")
    refused = run("act", "model", "touch red", "--image", "view.png", "--out", "red.csv")
    assert ("I don't see" in refused.err, Path("red.csv").exists()) == (True, False)
    assert run("act", "model", "touch red", "--image", "view.png", "--force").code == 0
    assert run("act", "model", "touch green", "--image", "view.png", "--out", "green.png").code == 0


def test_a_refusal_is_a_miss_that_is_counted_apart(pointer, pointing):
    taught = [episode for episode in pointing if episode.sentences == ("touch red",)][-1]
    seen = Recording(pointing.signature, taught.times_s, taught.joints, taught.frames, labels=taught.labels)
    store = store_of("new.zarr", [seen, replace(seen, frames=0 * taught.frames)])
    scores = evaluate(pointer, store)["train"]
    assert (scores.refused_views, scores.unknown_words, tuple(scores.act_still)) == (1, 0, (1, 2))


def test_given_features_are_refused_if_strange_or_if_the_word_never_went_with_them():
    colours, random = ["red", "green", "blue"], np.random.default_rng(0)

    def view(pair):
        return np.array([[colour in pair for colour in colours]]) + random.normal(0, 0.05, (1, 3))

    made = [
        recording(
            signature=replace(SIGNATURE, feature_count=3),
            features=view(pair).repeat(5, 0),
            labels=Labels((f"{verb} {pair[0]}",)),
        )
        for pair in permutations(colours, 2)
        for verb in ["lift", "drop"] * 8
    ]
    model = Translator(trained(store_of("e.zarr", made), small_config()).bundle())
    views = [view(["red", "blue"]), view(["green", "blue"]), 100 + view(["red"])]
    fine, absent, strange = model.refusals(["lift red"] * 3, views)
    assert (fine, "'red'" in absent, "trained on" in strange) == (None, True, True)


def test_uneven_takes_of_a_gesture_are_not_tied_to_the_clutter_behind_them(pointing):
    random = np.random.default_rng(0)

    def frames():
        return np.stack([pointing_scene(random, *random.choice(["red", "green", "blue"], 2))[0]] * 4)

    def take(sentence, path):
        joints = HOME + np.array(path) * random.uniform(0.8, 1.2, 2)
        return Recording(pointing.signature, 0.3 * np.arange(4), joints, frames(), labels=Labels((sentence,)))

    gestures = {"wave": [[0, 0], [2, 0], [-2, 0], [0, 0]], "nod": [[0, 0], [0, 2], [0, -2], [0, 0]]}
    store = store_of("e.zarr", [take(*each) for each in gestures.items() for _ in range(12)])
    model = Translator(trained(store, small_config(steps=STEPS, attention_channels=8)).bundle())
    np.testing.assert_array_equal(model.act("wave", HOME, frames()), model.act("wave", HOME, 0 * frames()))
