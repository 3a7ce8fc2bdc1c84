"""A study that loses MLflow for a while. Its trainings run in this process, and MLflow is a stand-in."""

from contextlib import contextmanager
from pathlib import Path

import pytest

from prae.registry import RegistryError
from prae.registry.tracking import Tracker
from prae.trainer import job, train
from prae.trainer.cluster import capacity, parallel, ray_train


@pytest.fixture
def refusals(monkeypatch):
    """The numbers of the attempts to publish that are to fail."""
    refusals, attempts, versions = set(), [], {}

    @contextmanager
    def no_ray(*arguments):
        yield

    def fit_all(fits, device, on_steps):
        for fit in fits:
            parallel._work([], fit.prepare(), fit.config, fit.folder, device, 20)
            yield ray_train.fitted_in(fit.folder, fit.config)

    def publish(bundle, name, record, files):
        attempts.append(record.key)
        if len(attempts) in refusals:
            raise RegistryError("MLflow does not answer.")
        return versions.setdefault(record.key, f"models:/{name}/{len(versions) + 1}")

    monkeypatch.setattr(job, "ray_session", no_ray)
    for name in ("check_workers", "require_shared"):
        monkeypatch.setattr(capacity, name, lambda *arguments: None)
    monkeypatch.setattr(parallel, "fit_all", fit_all)
    monkeypatch.setattr(Tracker, "start", lambda tracker: None)
    monkeypatch.setattr("prae.registry.publishing.publish", publish)
    return refusals


def two_seeds(store):
    return train(store, name="m", seeds=2, device="cpu", preset="smoke", steps=2)


def test_a_seed_that_met_an_outage_gets_its_uri_once_mlflow_is_back(cubes, refusals):
    refusals.add(1)
    trained = two_seeds(cubes)
    assert (trained.is_registered, trained.model_uris) == (True, ["models:/m/1", "models:/m/2"])
    assert trained.comparison.rows[0].model_uris == trained.model_uris


def test_seeds_are_not_called_registered_while_one_waits(cubes, refusals):
    refusals.add(2)
    trained = two_seeds(cubes)
    assert (trained.is_registered, Path(trained.model_uris[1]).is_dir()) == (False, True)
