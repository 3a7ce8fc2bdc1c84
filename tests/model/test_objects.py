"""The multimodal autoencoder, on drawn shapes."""

import shutil
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import torch
from commands import prae_json
from made_up import store_of
from PIL import Image

from prae.core import Signature
from prae.evaluation.object_scores import Verdict, calibration_error
from prae.evaluation.selection import DataError
from prae.model import ConfigError, InputError, SentenceError
from prae.model.objects import ObjectConfig, ObjectModel
from prae.model.objects.examples import Examples
from prae.model.objects.lexicon import Lexicon
from prae.registry import RegistryError, load, load_objects
from prae.registry.connection import tracking_uri
from prae.registry.publishing import publish
from prae.registry.record import Record
from prae.storage import Labels, Recording, open_store
from prae.trainer.loop import Training
from prae.trainer.tasks.features import Workspace
from prae.trainer.tasks.objects import Objects
from prae.workflows.objects import learning
from prae.workflows.objects.chat import HELP, Chat

COLOURS = {"red": (220, 30, 30), "green": (30, 180, 30), "blue": (30, 30, 220), "yellow": (230, 220, 20)}
WITHHELD = "big blue ball"
BLANK = np.full((64, 64, 3), 128, np.uint8)
SMALL = {"width": 8, "embedding_size": 32, "batch_size": 16, "steps": 300}


def drawn(description, seed=0):
    (size, colour, shape), random = description.split(), np.random.default_rng(seed)
    down, across = np.mgrid[:64, :64] - 32 + random.integers(-2, 3, (2, 1, 1))
    radius = {"big": 26, "small": 13}[size]
    inside = {
        "ball": np.hypot(down, across) < radius,
        "bar": (abs(down) < radius / 3) & (abs(across) < radius),
        "diamond": abs(down) + abs(across) < radius,
    }[shape]
    picture = np.where(inside[..., None], COLOURS[colour], 150) + random.integers(-9, 9, (64, 64, 3))
    return picture.astype(np.uint8)


def saved(description, seed=99):
    Image.fromarray(drawn(description, seed)).save(path := f"picture {seed}.png")
    return path


def fitted(store, parent=None, **settings):
    task, config = Objects.of(store, parent), ObjectConfig(**SMALL | settings)
    return Training(task.prepare(task.trained_on, config, Workspace()), config)


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    descriptions = map(" ".join, product(("big", "small"), ("red", "green", "blue"), ("ball", "bar")))
    recordings = (
        Recording(
            Signature(image_size=(64, 64)),
            np.zeros(1),
            frames=drawn(text, seed)[None],
            labels=Labels((text,), "test" if text == WITHHELD or seed % 5 == 0 else "train"),
        )
        for seed, text in enumerate(text for text in descriptions for _ in range(5))
    )
    return store_of(tmp_path_factory.mktemp("shapes") / "episodes.zarr", recordings)


@pytest.fixture(scope="module")
def model(shapes):
    list((training := fitted(shapes)).run())
    return ObjectModel(training.bundle())


@pytest.fixture
def lab(shapes, model):
    shutil.copytree(shapes.path, "episodes.zarr")
    model.bundle.save(Path("model"))


def test_words_fall_into_kinds_and_plurals_agree():
    lexicon = Lexicon.fit(
        ["1 red Oval", "2 red ovals", "a 2 green boxes", "1 green box", "3 green boxes", "red box"]
    )
    assert lexicon.groups == (("1", "2", "3"), ("green", "red"), ("box", "oval"))
    assert lexicon.read("The red OVALS!") == ("red", "oval")
    assert lexicon.spelt(["3", "red", "oval"]) == ("3", "red", "ovals")
    assert lexicon.spelt(["1", "green", "oval"]) == ("1", "green", "oval")
    pairs = Lexicon.fit(["red rubber duck", "yellow rubber duck", "red ball", "blue ball"])
    assert pairs.groups == (("blue", "red", "yellow"), ("rubber",), ("ball", "duck"))
    names = Lexicon.fit(["teddy bear", "ball", "glass", "coffee mug"])
    assert [names.is_usual(group) for group in names.groups] == [False, True]
    assert Lexicon.fit(["big ovals", "big oval", "an ant"], first=["ovals"]).words == ("ovals", "ant", "big")


def test_the_exemplar_is_nearest_to_its_descriptions_mean():
    pictures = torch.tensor([0, 90, 200, 7], dtype=torch.uint8)[:, None, None, None].expand(-1, 64, 64, 3)
    examples = Examples(pictures, torch.eye(2)[[0, 0, 0, 1]], np.zeros(4, bool))
    batch = examples.gather(examples.draw(ObjectConfig(batch_size=400), 0))
    assert torch.equal(batch.exemplars[:, 0, 0, 0], torch.where(batch.words[:, 0] == 1, 90, 7) / 255)
    assert 0.4 < batch.words[:, 1].mean() < 0.6  # the description with one picture is drawn as often


def test_it_names_what_it_never_saw_and_imagines(model, shapes):
    scores = Objects.of(shapes).score(model.bundle, ["test"])["test"]
    assert (scores.named, scores.named_unseen) == ((16, 16), (5, 5))
    assert scores.imagined_rmse < scores.mean_picture_rmse
    assert model.name(np.repeat(drawn("small red bar"), 3, axis=1)).text == "small red bar"
    assert np.abs(model.imagine("big red ball") - drawn("big red ball").astype(int)).mean() < 25
    assert model.imagine(WITHHELD)[32, 32].argmax() == 2  # eleven descriptions are too few for its shape
    assert [model.imagine(colour)[32, 32].argmax() for colour in ("red", "green", "blue")] == [0, 1, 2]
    for words, message in [
        ("big bleu ball", "Nearest known: blue"),
        ("red blue ball", "both 'red' and 'blue'"),
    ]:
        with pytest.raises(SentenceError, match=message):
            model.imagine(words)
    with pytest.raises(InputError, match="whole numbers"):
        model.name(drawn(WITHHELD) / 255)


def test_only_what_follows_from_the_taught_descriptions_can_be_said():
    def untaught(*descriptions):
        lexicon = Lexicon.fit(descriptions)
        return lexicon.combinations(lexicon.descriptions)[len(descriptions) :]

    assert untaught("red cube", "red ball", "blue ball") == [("blue", "cube")]
    assert untaught("red cube", "blue ball", "lemon") == []
    assert ("small",) not in untaught("small cup", "orange cup", "orange", "big cup")


def test_a_picture_like_nothing_taught_gets_no_name(model):
    noise = np.random.default_rng(0).integers(256, size=BLANK.shape)
    strangers = [BLANK, 0 * BLANK, noise, drawn("small yellow ball"), drawn("big red diamond")]
    assert [(each.text, each.confidences) for each in model.name_all(strangers)] == [(None, {})] * 5
    assert model.name((0.7 * drawn("small red ball", 77)).astype(np.uint8)).text == "small red ball"


def test_a_bundle_of_format_1_names_no_blank_picture():
    assert load_objects(Path(__file__).parents[1] / "released/objects-1").name(BLANK).text is None


def test_three_examples_teach_a_shape_in_other_colours_and_sizes(lab, model, monkeypatch):
    monkeypatch.setattr(learning, "STEPS", 20)
    learner = learning.Learner(model, "episodes.zarr")
    chat = Chat(learner, None, lambda question: "yes")
    for seed, text in enumerate(["big red diamond", "big green diamond", "small red diamond"]):
        chat.look_at(Path(saved(text, 70 + seed)))
        chat.reply(f"this is a {text}")
    unseen = [
        "small blue diamond",
        "big blue diamond",
        "small green diamond",
        "big red ball",
        "small blue bar",
    ]
    assert [learner.model.name(drawn(text, 80)).text for text in unseen] == unseen


def test_two_nouns_may_make_a_name_but_two_colours_may_not(lab, model, monkeypatch):
    monkeypatch.setattr(learning, "STEPS", 2)
    chat = Chat(learning.Learner(model, "episodes.zarr"), None, lambda question: "yes")
    chat.look_at(Path(saved("big red diamond")))
    for said in ("big red green ball", "bar ball"):
        with pytest.raises(SentenceError, match="two words of one kind"):
            chat.reply(f"this is a {said}")
    assert chat.reply("this is a big red bar ball").text.startswith("Saved: big red bar ball.")


def test_one_picture_is_enough_to_train_on_and_may_be_blank(shapes):
    only = Recording(shapes.signature, np.zeros(1), frames=BLANK[None], labels=Labels(("nothing",)))
    list((training := fitted(store_of("one.zarr", [only]), steps=1)).run())
    namings = ObjectModel(training.bundle()).name_all([BLANK, drawn(WITHHELD)])
    assert [each.text for each in namings] == ["nothing", None]


def test_held_out_pictures_that_it_or_its_parent_trained_on_are_warned_of(shapes, run):
    parent = fitted(shapes).bundle()
    shutil.copytree(shapes.path, "episodes.zarr")
    run("data", "split", "test", *parent.training_ids[:2])
    fitted(open_store("episodes.zarr"), parent).bundle().save(Path("model"))
    assert "trained on 2 of the test episodes" in run("eval", "model").err


def test_the_calibration_error_is_the_gap_between_confidence_and_accuracy():
    honest = [Verdict(0.75, number > 0) for number in range(4)]
    assert calibration_error(honest) == 0
    assert calibration_error([*honest, Verdict(1.0, False)]) == pytest.approx(0.2)


def test_a_model_that_would_see_no_picture_is_refused():
    with pytest.raises(ConfigError, match="no picture is ever seen"):
        ObjectConfig(both=False, image_only=False)


def test_a_resumed_run_ends_where_an_unbroken_one_does(shapes):
    first, resumed, unbroken = (fitted(shapes, steps=8) for _ in range(3))
    list(first.run(until_step=4))
    first.save(Path("checkpoint"))
    resumed.restore(Path("checkpoint"))
    list(resumed.run())
    list(unbroken.run())
    assert resumed.bundle().digest() == unbroken.bundle().digest() != first.bundle().digest()


def test_fine_tuning_refuses_a_store_that_would_make_it_forget(model, shapes):
    few = [Recording(shapes.signature, np.zeros(1), frames=drawn(WITHHELD)[None], labels=Labels((WITHHELD,)))]
    with pytest.raises(DataError, match="'bar', which the model would forget"):
        fitted(store_of("few.zarr", few), model.bundle)


def test_the_commands_name_imagine_score_and_report(lab, run, translator):
    pictures = saved("big red bar"), saved("big yellow bar", 98)
    named = run("objects", "name", "model", *pictures, "--json").json
    assert (named["names"], named["confidences"][1]) == (["big red bar", None], {})
    assert "I don't know this" in run("objects", "name", "model", pictures[1]).out
    assert run("objects", "imagine", "model", "small", "green ball").out == "Wrote imagined.png.\n"
    assert np.array_equal(Image.open("imagined.png"), load_objects("model").imagine("small green ball"))
    assert run("eval", "model", "--json").json["scores"]["test"]["named"] == [16, 16]
    report = run("report", "model", "--json").json
    assert WITHHELD in Path("report/figures/unseen.svg").read_text()
    assert Path(report["page"]).read_text().count("data:image/svg") == 3

    translator.bundle.save(Path("actions"))
    assert "needs one that names and imagines objects" in run("objects", "imagine", "actions", "red").err
    with pytest.raises(RegistryError, match="prae objects"):
        load("model")


def test_mlflow_answers_both_ways(registry, model, monkeypatch):
    import mlflow

    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking_uri())
    served = mlflow.pyfunc.load_model(publish(model.bundle, "shapes", Record("key", "shapes")))
    assert served.predict({"words": "big red bar"})["picture"] == model.imagine("big red bar").tolist()
    assert served.predict({"picture": drawn("big red bar", 99)})["words"] == "big red bar"
    assert served.predict({"picture": BLANK})["words"] is None


def test_a_chat_answers_takes_corrections_and_learns_a_word(lab, registry, model, run, monkeypatch):
    monkeypatch.setattr(learning, "STEPS", 20)
    uri = publish(model.bundle, "shapes", Record("key", "shapes"))
    script = [
        ("what is this?", "I have seen nothing yet"),
        (f"look at {saved('small green bar', 1)}", "looking at"),
        ("What's this?", "small green bar"),
        ("what color is it?", " green."),
        ("how big is it", " small."),
        ("how many are there?", "no words for 'number'"),
        ("is it red?", "No: small green bar"),
        ("Show me a small blue ball", "how I imagine"),
        ("show me a yellow ball", "Unknown word 'yellow'"),
        ("no, it is red", "cannot correct what I imagine"),
        (f"look at {saved('big red ball', 0)}", "looking at"),
        ("no, it is blue", "in the test split"),
        ("no, it is not green", "only what it is"),
        (f"look at {saved('big yellow ball', 2)}", "looking at"),
        ("this is a bgi red ball\nno", "Nothing was saved"),
        ("no, yellow\nyes", "give the whole description"),
        ("no, it's a big yellow ball\nyes", "2 more"),
        (f"look at {saved('small yellow bar', 3)}", "looking at"),
        ("this is a big yellow bar", "1 more"),
        ("no, it is small", "Saved: small yellow bar. Show me 1 more"),  # the same picture again
        (f"look at {saved('big yellow bar', 4)}", "looking at"),
        ("this is a big yellow bar", "I have learnt 'yellow'"),
        ("quit", "is in models:/shapes/2"),
    ]
    lines = iter("\n".join(said for said, _ in script).splitlines())
    monkeypatch.setattr("builtins.input", lambda: next(lines))
    result = run("objects", "chat", uri)
    for answer, (_, wanted) in zip(result.out.splitlines(), script, strict=True):
        assert wanted in answer
    added = sorted(episode.sentences[0] for episode in open_store("episodes.zarr").episodes()[60:])
    assert added == ["big yellow ball", "big yellow bar", "small yellow bar"]
    taught = load_objects("models:/shapes/2")
    assert taught.config == model.config
    assert taught.name(drawn("small yellow ball", 5)).text == "small yellow ball"  # never shown
    assert run("models", "show", "models:/shapes/2", "--json").json["metrics"]["test/named"] == 1


def test_a_chat_asks_what_a_stranger_is_and_the_answer_teaches_it(lab, run, monkeypatch):
    monkeypatch.setattr(learning, "STEPS", 2)
    script = [
        ("is it red?", "I don't know this. What is it?"),
        ("never mind", "All right."),
        ("a big yellow ball", "I do not understand"),
        ("what is this?", "I don't know this. What is it?"),
        (
            "A big yellow ball.\nyes",
            "I have learnt 'yellow'. Now I would say: big yellow ball. Show me 2 more",
        ),
        (f"look at {saved('big yellow ball', 3)}", "looking at"),
        ("what colour is it?", "It is yellow."),
        ("this is a big yellow ball", "Saved: big yellow ball. Show me 1 more"),
    ]
    lines = iter("\n".join([*(said for said, _ in script), "quit"]).splitlines())
    monkeypatch.setattr("builtins.input", lambda: next(lines))
    answers = (
        run("objects", "chat", "model", saved("big yellow ball")).out.replace(HELP, "").replace("\n\n", "\n")
    )
    for answer, (_, wanted) in zip(answers.splitlines()[:-1], script, strict=True):
        assert wanted in answer
    assert load_objects("model-taught").name(drawn("big yellow ball", 4)).text == "big yellow ball"


def test_a_correction_replaces_only_its_own_kind_of_word(lab, run, monkeypatch):
    monkeypatch.setattr(learning, "STEPS", 2)
    lines = iter(["no, it is blue", "bye"])
    monkeypatch.setattr("builtins.input", lambda: next(lines))
    result = run("objects", "chat", "model", saved("big green bar", 16))  # one of the store's
    episodes = open_store("episodes.zarr").episodes()
    assert (len(episodes), episodes[16].sentences) == (60, ("big blue bar",))
    assert result.out.startswith("Saved: big blue bar.")
    assert load_objects("model-taught").bundle.digest() != load_objects("model").bundle.digest()


@pytest.mark.ray
def test_a_search_and_two_workers_make_the_model_that_one_process_does(lab, registry, shapes):
    Path("space.yaml").write_text("picture_weight: {low: 5, high: 50}")
    options = ["--preset", "smoke", "--steps", 8, "--space", "space.yaml", "--trials", 2, "--seeds", 1]
    result = prae_json("objects", "tune", "--name", "shapes", "--workers", 2, *options)
    list((alone := fitted(shapes, **result["best_config"])).run())
    weights = load_objects(result["model_uri"]).bundle.state_dict()
    torch.testing.assert_close(weights, alone.bundle().state_dict(), atol=1e-3, rtol=0)
