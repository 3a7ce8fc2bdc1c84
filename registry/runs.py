"""The MLflow run behind a registered model: its learning curves, and reports added to it later."""

import time
from collections import defaultdict
from pathlib import Path

from .connection import connect
from .errors import RegistryError
from .versions import find

LOSS_PREFIX = "loss/"


def pinned(uri: str) -> str:
    """The URI by version number, which goes on naming this model when an alias moves."""
    with connect() as client:
        version = find(client, uri)
    return f"models:/{version.name}/{version.version}"


def learning_curves(uri: str) -> dict[int, dict[str, float]]:
    """Losses by step and name. Empty for a version that was registered with no run."""
    curves: dict[int, dict[str, float]] = defaultdict(dict)
    with connect() as client:
        if not (run_id := find(client, uri).run_id):
            return {}
        for key in client.get_run(run_id).data.metrics:
            if key.startswith(LOSS_PREFIX):
                for point in client.get_metric_history(run_id, key):
                    curves[point.step][key.removeprefix(LOSS_PREFIX)] = point.value
    return dict(curves)


def log_report(uri: str, folder: Path) -> str:
    """Copy a report into the model's run, beside any earlier ones. Returns its path there."""
    path = f"reports/{time.strftime('%Y-%m-%d-%H%M%S')}"
    with connect() as client:
        if not (run_id := find(client, uri).run_id):
            raise RegistryError(f"{uri} has no MLflow run to log a report to.")
        client.log_artifacts(run_id, str(folder), path)
    return path
