"""Reaching MLflow: MLFLOW_TRACKING_URI, or mlflow.db in the working folder."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from sqlalchemy import URL, make_url
from sqlalchemy.exc import SQLAlchemyError

from .errors import RegistryError


def tracking_uri() -> str:
    database = local_database()
    if database is None:
        return os.environ["MLFLOW_TRACKING_URI"]
    # Absolute, because MLflow keeps one connection for each URI, whatever the working folder is by then.
    return URL.create("sqlite", database=str(database)).render_as_string()


def local_database() -> Path | None:
    uri = os.environ.get("MLFLOW_TRACKING_URI") or "sqlite:///mlflow.db"
    return Path(make_url(uri).database or "").resolve() if uri.startswith("sqlite:///") else None


@contextmanager
def connect(*, create: bool = False) -> Iterator[MlflowClient]:
    """A client whose failures come out as `RegistryError`. Only `create` makes a new local database."""
    uri, database = tracking_uri(), local_database()
    try:
        if database is None or (database.exists() and not create):
            client = MlflowClient(uri, uri)
        elif create:
            # Processes that open a new database together collide in its migrations.
            with FileLock(f"{database}.lock"):
                client = MlflowClient(uri, uri)
                client.search_registered_models(max_results=1)
        else:
            raise RegistryError(
                f"There is no registry at {database}. Work in the folder where the model was trained, "
                "or set MLFLOW_TRACKING_URI."
            )
        yield client
    except (MlflowException, SQLAlchemyError) as error:
        message = f"MLflow at {database or uri} failed: {str(error).splitlines()[0]}"
        raise RegistryError(re.sub(r"://\S*@", "://***@", message)) from None
