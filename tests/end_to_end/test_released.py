"""Stores, bundles and registries that releases wrote, from made-up data. They are never written again."""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from prae.registry import load, load_objects
from prae.registry.connection import tracking_uri
from prae.registry.publishing import publish
from prae.registry.record import Record
from prae.registry.runs import learning_curves
from prae.storage import open_store

RELEASED = Path(__file__).parents[1] / "released"


def answers(name):
    return json.loads((RELEASED / f"{name}.json").read_text())


@pytest.fixture
def store():
    return open_store(shutil.copytree(RELEASED / "store-1", "episodes.zarr"))


def test_a_store_of_format_1_opens_whole_and_takes_edits(store):
    assert store.verify() == (2, {})
    assert (store.unpaired_sentences, store.signature.robot) == (("wave",), "simulated")
    for episode, then in zip(store, answers("store-1"), strict=True):
        arrays = {
            name: hashlib.sha256(episode.read(name).tobytes()).hexdigest() for name in episode.checksums
        }
        labels = {"sentences": list(episode.sentences), "split": episode.split, "motion": episode.motion}
        assert {"id": episode.id, "arrays": arrays, **labels} == then
    store.undo(0)
    assert store.episodes()[1].sentences == ("open the left arm",)


def test_a_bundle_of_format_3_sees_through_its_regions(store):
    model, then, episode = load(RELEASED / "bundle-3"), answers("bundle-3"), store.episodes()[0]
    np.testing.assert_allclose(
        model.act("raise it", episode.joints[0], episode.frames[:1]), then["motion"], atol=1e-4
    )
    assert model.describe(episode.joints, episode.frames) == then["description"]


def test_a_bundle_of_objects_of_format_1_names_and_imagines_as_it_did(store):
    model, then = load_objects(RELEASED / "objects-1"), answers("objects-1")
    np.testing.assert_allclose(
        model.imagine("big blue ball")[::16, ::16].astype(int), then["imagined"], atol=1
    )
    assert model.name(store.episodes()[0].frames[0]).confidences == pytest.approx(then["named"], abs=1e-4)


def test_a_bundle_of_format_4_looks_and_refuses_as_it_did():
    model, then = load(RELEASED / "bundle-4"), answers("bundle-4")
    frames = np.full((1, 48, 64, 3), 90, np.uint8)
    frames[:, 10:20, 10:20], frames[:, 25:35, 40:50] = (200, 40, 40), (40, 170, 70)
    np.testing.assert_allclose(model.act("touch red", then["motion"][0], frames), then["motion"], atol=1e-3)
    assert model.describe(then["motion"], frames) == then["description"]
    assert model.refusals(["touch red"], [0 * frames]) == [then["refusal"]]


def test_a_bundle_of_objects_of_format_2_names_and_imagines_as_it_did():
    model, then = load_objects(RELEASED / "objects-2"), answers("objects-2")
    np.testing.assert_allclose(model.imagine("red bar")[::16, ::16].astype(int), then["imagined"], atol=1)
    green, blue = np.full((2, 64, 64, 3), 120, np.uint8)
    green[24:40, 10:54], blue[24:40, 10:54] = (40, 170, 70), (45, 80, 205)
    assert model.name(green).confidences == pytest.approx(then["named"], abs=1e-3)
    assert model.name(blue).text is None


def test_a_local_registry_of_0_1_0_opens_in_another_folder(store, run, monkeypatch):
    """It holds bundle-3, and was written in `/tmp/my lab`."""
    import mlflow

    shutil.unpack_archive(RELEASED / "registry-0.1.0.zip")
    [version] = run("models", "list", "--json").json["models"]
    assert (version["uri"], version["aliases"]) == ("models:/arms/1", ["champion"])
    assert version["metrics"]["test/describe"] == 0.5
    assert learning_curves("models:/arms/1") == {5: {"total": 2.0}, 9: {"total": 1.0}}
    bundle, episode = load("models:/arms@champion").bundle, store.episodes()[0]
    assert bundle.digest() == load(RELEASED / "bundle-3").bundle.digest()

    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking_uri())
    served = mlflow.pyfunc.load_model("models:/arms/1")
    said = served.predict({"joints": episode.joints, "vision": episode.frames})
    assert said == {"sentence": answers("bundle-3")["description"]}
    assert publish(bundle, "arms", Record("later", "arms")) == "models:/arms/2"
    assert len(list(Path("mlruns/arms").rglob("weights.safetensors"))) == 2
