"""All that talks to MLflow. Loading a bundle's folder does not import it."""

import os

# MLflow reads these when it is imported, so they are set before any module of this package runs.
# The first two keep it from contacting its makers. The rest turn a four-minute wait for a dead server into
# seconds.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "15")
os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "ERROR")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")

from .errors import RegistryError
from .loading import load

__all__ = ["RegistryError", "load"]
