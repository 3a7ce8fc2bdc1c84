"""Where the registry is: MLFLOW_TRACKING_URI, or mlflow.db in the working folder. It imports no MLflow."""

import os


def given_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or "sqlite:///mlflow.db"


def is_local() -> bool:
    """Whether it is a file on this machine, and not a server."""
    return given_uri().startswith(("sqlite:", "file:")) or "://" not in given_uri()
