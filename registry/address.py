"""Where the registry is: MLFLOW_TRACKING_URI, or mlflow.db in the working folder. It imports no MLflow."""

import os
from pathlib import Path
from urllib.parse import quote

DATABASE = "mlflow.db"


def given_uri() -> str:
    """A plain path to an mlflow.db, or to its folder, stands for its URI."""
    given = os.environ.get("MLFLOW_TRACKING_URI") or DATABASE
    if "://" in given:
        return given
    path = Path(given).expanduser()
    if (path / DATABASE).is_file():
        path /= DATABASE
    return f"sqlite:///{quote(str(path))}" if path.suffix == ".db" else given


def is_local() -> bool:
    """Whether it is a file on this machine, and not a server."""
    return given_uri().startswith(("sqlite:", "file:")) or "://" not in given_uri()
