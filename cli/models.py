"""`prae models`: the registry."""

import time
from pathlib import Path

import click

from .options import json_option
from .output import print_json, print_table


@click.group()
def models() -> None:
    """List and fetch registered models."""


@models.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List every version, with its scores on the test split.

    \b
    Example:
      prae models list
    """
    from ..registry.versions import list_versions

    versions = list_versions()
    if as_json:
        print_json({"models": [vars(version) for version in versions]})
        return
    print_table(
        ["Model", "Aliases", "Registered", "Describe", "Act, still"],
        [
            [
                v.uri,
                ", ".join(v.aliases),
                time.strftime("%Y-%m-%d %H:%M", time.localtime(v.created_ms / 1000)),
                *(
                    f"{v.metrics[k]:.0%}" if k in v.metrics else None
                    for k in ("test/describe", "test/act_still")
                ),
            ]
            for v in versions
        ],
    )


@models.command()
@click.argument("model")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@json_option
def pull(model: str, folder: Path, as_json: bool) -> None:
    """Copy a model into a new folder, from which it runs without MLflow.

    \b
    Example:
      prae models pull models:/cubes/1 cubes-model
    """
    if folder.exists() and any(folder.iterdir()):
        raise click.ClickException(f"{folder} is not empty. Choose another folder.")
    from ..registry import load

    load(model).bundle.save(folder)
    if as_json:
        print_json({"folder": str(folder)})
    else:
        click.echo(f"Pulled {model} into {folder}.")
