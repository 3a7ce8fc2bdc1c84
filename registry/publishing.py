"""Logging a finished training as an MLflow run, and registering its model."""

import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from importlib import metadata
from pathlib import Path

import mlflow.pyfunc
from mlflow import MlflowClient
from mlflow.entities import Experiment, Metric, Param
from mlflow.exceptions import MlflowException

from ..model import Bundle
from . import pyfunc
from .connection import connect, local_database
from .errors import RegistryError
from .versions import BUNDLE_IN_MODEL


def open_experiment(name: str) -> None:
    """Make the database and the experiment that `publish` will need, or raise as it would."""
    with connect(create=True) as client:
        _experiment_id(client, name)


def publish(
    bundle: Bundle,
    name: str,
    *,
    curves: Mapping[int, Mapping[str, float]],
    metrics: Mapping[str, float],
    tags: Mapping[str, str],
    files: Sequence[Path],
) -> str:
    """Returns the new version's URI. `curves` holds the losses by step."""
    now_ms = int(time.time() * 1000)
    points = [Metric(k, v, now_ms, step) for step, row in curves.items() for k, v in row.items()]
    points += [Metric(key, value, now_ms, bundle.config.steps) for key, value in metrics.items()]
    params = [Param(key, str(value)) for key, value in asdict(bundle.config).items()]

    with connect(create=True) as client, tempfile.TemporaryDirectory() as scratch:
        model_folder = _save_as_mlflow_model(bundle, Path(scratch))
        run = client.create_run(_experiment_id(client, name), tags=dict(tags)).info
        client.log_batch(run.run_id, metrics=points, params=params)
        client.log_artifacts(run.run_id, str(model_folder), "model")
        for path in files:
            client.log_artifact(run.run_id, str(path))
        client.set_terminated(run.run_id)
        try:
            client.create_registered_model(name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
        version = client.create_model_version(name, f"{run.artifact_uri}/model", run.run_id, tags=dict(tags))
    return f"models:/{name}/{version.version}"


def _experiment_id(client: MlflowClient, name: str) -> str:
    # MLflow would put a local database's files in whichever folder the command was run from.
    database = local_database()
    location = None if database is None else (database.parent / "mlruns" / name).as_uri()
    experiment = _experiment(client, name, location)
    if location not in (None, experiment.artifact_location):
        # The database was moved or copied. An experiment's place is fixed, so new files need a new one.
        experiment = _experiment(client, f"{name} in {database}", location)
    if experiment.lifecycle_stage != "active":
        raise RegistryError(f"The MLflow experiment {name!r} was deleted. Restore it, or use another name.")
    return str(experiment.experiment_id)


def _experiment(client: MlflowClient, name: str, location: str | None) -> Experiment:
    try:
        return client.get_experiment(client.create_experiment(name, location))
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS" or not (
            found := client.get_experiment_by_name(name)
        ):
            raise
        return found


def _save_as_mlflow_model(bundle: Bundle, scratch: Path) -> Path:
    """Data only. The installed prae runs it, so two versions in one process cannot mix up their code."""
    bundle_folder = scratch / Path(BUNDLE_IN_MODEL).name
    bundle.save(bundle_folder)
    mlflow.pyfunc.save_model(
        scratch / "model",
        loader_module=pyfunc.__name__,
        data_path=str(bundle_folder),
        # prae is left out on purpose: it is not on PyPI, where pip could find a stranger's package instead.
        pip_requirements=[
            f"{package}=={metadata.version(package).partition('+')[0]}"
            for package in ("numpy", "safetensors", "torch")
        ],
    )
    return scratch / "model"
