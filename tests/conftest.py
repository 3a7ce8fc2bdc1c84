import shutil
from pathlib import Path

import hypothesis
import pytest
import torch
from made_up import cube_recordings, small_config, store_of

import prae.registry  # noqa: F401  (turns MLflow's telemetry off before any test imports it)
from prae.model import Translator
from prae.trainer.loop import Training
from prae.trainer.selection import select
from prae.trainer.training_set import prepare

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=30, database=None
)
hypothesis.settings.load_profile("seeded")
torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test works in a folder of its own, whose name has a space, and never in the user's registry."""
    folder = tmp_path / "my lab"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    return folder


@pytest.fixture
def real_data():
    def find(name):
        path = Path(__file__).resolve().parents[2] / "shared" / "data" / name
        if not path.is_dir():
            pytest.skip(f"the {name} recordings may not be redistributed, and are not at {path}")
        return path

    return find


@pytest.fixture(scope="session")
def cubes(tmp_path_factory):
    """A store that no test changes."""
    return store_of(tmp_path_factory.mktemp("cubes") / "episodes.zarr", cube_recordings())


@pytest.fixture(scope="session")
def training_set(cubes):
    return prepare(select(cubes).split("train"), select(cubes), small_config())


@pytest.fixture(scope="session")
def translator(training_set):
    training = Training(training_set, small_config(steps=400))
    list(training.run())
    return Translator(training.bundle())


@pytest.fixture(scope="session")
def database_template(tmp_path_factory):
    from prae.registry.connection import connect

    folder = tmp_path_factory.mktemp("registry")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")
        with connect(create=True):
            return folder / "mlflow.db"


@pytest.fixture
def registry(database_template, own_folder):
    """An empty registry in the working folder, copied because making one takes seconds."""
    shutil.copy(database_template, own_folder)
