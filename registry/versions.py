"""Finding and fetching registered models."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from ..core import did_you_mean
from ..model import Bundle
from .connection import connect, tracking_uri
from .errors import RegistryError

BUNDLE_IN_MODEL = "data/bundle"


@dataclass(frozen=True)
class Version:
    uri: str
    aliases: list[str]
    created_ms: int
    metrics: dict[str, float]


def list_versions() -> list[Version]:
    with connect() as client:
        aliases = {model.name: model.aliases for model in client.search_registered_models(max_results=1000)}
        return [
            Version(
                uri=f"models:/{version.name}/{version.version}",
                aliases=[a for a, held in aliases[version.name].items() if str(held) == str(version.version)],
                created_ms=version.creation_timestamp,
                metrics=client.get_run(version.run_id).data.metrics if version.run_id else {},
            )
            for version in client.search_model_versions(order_by=["name", "version_number"])
        ]


def fetch(uri: str) -> Bundle:
    with connect() as client, tempfile.TemporaryDirectory() as scratch:
        source = f"{find(client, uri).source}/{BUNDLE_IN_MODEL}"
        try:
            folder = download_artifacts(source, dst_path=scratch, tracking_uri=tracking_uri())
        except (OSError, MlflowException) as error:
            raise MlflowException(
                f"{uri} is registered, but its files at {source} cannot be read."
            ) from error
        return Bundle.load(Path(folder))


def find(client: MlflowClient, uri: str) -> ModelVersion:
    parts = re.fullmatch(r"models:/([^/@]+)(?:/(\d+|latest)|@([^/@]+))/?", uri)
    if parts is None:
        raise RegistryError(f"{uri} is not of the form models:/NAME/VERSION or models:/NAME@ALIAS.")
    name, number, alias = parts.groups()
    try:
        model = client.get_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        names = [model.name for model in client.search_registered_models(max_results=1000)]
        raise RegistryError(f"No model is named {name!r}. {did_you_mean(name, names)}") from None

    newest = max((int(version.version) for version in model.latest_versions), default=0)
    if "latest" in (number, alias):
        number = newest
    elif alias is not None:
        if alias not in model.aliases:
            raise RegistryError(f"{name} has no alias {alias!r}. {did_you_mean(alias, model.aliases)}")
        number = model.aliases[alias]
    if not 1 <= int(number) <= newest:
        raise RegistryError(f"{name} has no version {number}. Its newest is {newest}.")
    return client.get_model_version(name, str(number))
