import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from made_up import small_config

from prae.model import Bundle, InputError
from prae.registry import RegistryError, load
from prae.registry.connection import connect, tracking_uri
from prae.registry.publishing import publish
from prae.registry.readiness import check_name, getting_ready
from prae.registry.versions import list_versions

REQUEST = {"sentence": "lift red slowly", "start": [0.0, 0.0], "vision": [[1.0, 0.0]]}


def register(bundle, name="cubes"):
    return publish(
        bundle, name, curves={5: {"loss": 2.0}, 9: {"loss": 1.0}}, metrics={"m": 0.5}, tags={}, files=[]
    )


def test_versions_and_aliases_load_side_by_side(registry, translator, training_set):
    assert register(translator.bundle) == "models:/cubes/1"
    assert register(Bundle(small_config(seed=7), training_set.codec, ())) == "models:/cubes/2"
    with connect() as client:
        client.set_registered_model_alias("cubes", "champion", "1")
        run_id = client.get_model_version("cubes", "2").run_id
        assert client.get_run(run_id).data.params["seed"] == "7"
        assert [(m.step, m.value) for m in client.get_metric_history(run_id, "loss")] == [(5, 2.0), (9, 1.0)]

    assert [load(f"models:/cubes{end}").config.seed for end in ("/1", "/2", "@champion", "/latest")] == [
        0,
        7,
        0,
        7,
    ]
    np.testing.assert_array_equal(load("models:/cubes/1").act(**REQUEST), translator.act(**REQUEST))
    assert [(v.uri, v.aliases) for v in list_versions()] == [
        ("models:/cubes/1", ["champion"]),
        ("models:/cubes/2", []),
    ]


def test_mlflow_pyfunc_gives_the_same_answers_with_no_pickle(registry, translator, cubes, monkeypatch):
    import mlflow
    import pandas

    monkeypatch.setenv("MLFLOW_ALLOW_PICKLE_DESERIALIZATION", "false")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking_uri())
    model, episode = mlflow.pyfunc.load_model(register(translator.bundle)), cubes.episodes()[0]
    requests = [REQUEST, {"joints": episode.joints, "vision": episode.features}]
    answers = [{"joints": translator.act(**REQUEST).tolist()}, {"sentence": episode.sentences[0]}]
    assert model.predict(requests) == model.predict(pandas.DataFrame(requests)) == answers
    assert model.predict(REQUEST) == answers[0]
    with pytest.raises(InputError, match="keys"):
        model.predict({"text": "lift red slowly"})
    assert "prae" not in next(Path("mlruns").rglob("requirements.txt")).read_text()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("models:/cubse/1", "Nearest known: cubes"),
        ("models:/cubes/3", "Its newest is 1"),
        ("models:/cubes@champion", "no alias 'champion'"),
        ("models:/cubes", "NAME/VERSION"),
        ("cubes", "neither a model's folder nor a registry URI"),
    ],
)
def test_a_wrong_name_is_explained(registry, translator, model, message):
    register(translator.bundle)
    with pytest.raises(RegistryError, match=message):
        load(model)


def test_lost_files_are_explained(registry, translator):
    uri = register(translator.bundle)
    shutil.rmtree("mlruns")
    with pytest.raises(RegistryError, match="is registered, but its files"):
        load(uri)


def test_a_copied_registry_keeps_new_models_to_itself(registry, translator, own_folder, monkeypatch):
    register(translator.bundle)
    monkeypatch.chdir(shutil.copytree(own_folder, own_folder.with_name("copy")))
    uri = register(translator.bundle)
    shutil.rmtree(own_folder)
    assert (uri, load(uri).words) == ("models:/cubes/2", translator.words)


def test_loading_in_the_wrong_folder_makes_no_registry_there():
    with pytest.raises(RegistryError, match="no registry at"):
        load("models:/cubes/1")
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("name", ["a/b", "a@b", "..", "it's", ""])
def test_a_name_that_no_uri_could_hold_is_refused(name):
    with pytest.raises(RegistryError, match="cannot name a model"):
        check_name(name)


def test_a_dead_server_is_reported_in_seconds_without_its_password(monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:hunter2@127.0.0.1:{unused.getsockname()[1]}")
        started_s = time.monotonic()
        with pytest.raises(RegistryError, match=r"127\.0\.0\.1") as caught, getting_ready("cubes"):
            pass
    assert time.monotonic() - started_s < 30
    assert "hunter2" not in str(caught.value)


def test_a_folder_loads_with_neither_mlflow_nor_ray(translator):
    translator.bundle.save(Path("model"))
    code = "import sys, prae.registry as r; r.load('model'); assert not {'mlflow', 'ray'} & {*sys.modules}"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
