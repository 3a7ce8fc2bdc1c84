"""`prae models`: the registry."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from .options import json_option
from .terminal.output import print_json, print_table, remark

if TYPE_CHECKING:
    from ..registry.versions import Version

# The scores that tell two versions apart, and how each is written.
SHARES = ("describe", "act_still", "act_recorded", "act_swapped", "named", "words")
FIGURES = ("episodes", "rmse_still", "bleu", "imagined_rmse")


@click.group()
def models() -> None:
    """List, compare, promote and fetch registered models.

    \b
    Example:
      prae models list
    """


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
    headlines = ("test/describe", "test/act_still", "test/named")
    names = [name for name in headlines if any(name in version.metrics for version in versions)]
    print_table(
        ["Model", "Aliases", "Registered", *names],
        [[v.uri, ", ".join(v.aliases), _when(v), *map(_scores(v).get, names)] for v in versions],
    )


@models.command()
@click.argument("model")
@click.option(
    "--config", "only_config", is_flag=True, help="Print only its settings, for `prae train --config`."
)
@json_option
def show(model: str, only_config: bool, as_json: bool) -> None:
    """Show a version's data, code, settings and scores.

    Of a model's folder, only the settings are known.

    \b
    Examples:
      prae models show models:/cubes/1
      prae models show models:/cubes/1 --config > winner.yaml
    """
    if only_config or Path(model).is_dir():
        from ..registry.loading import load_bundle
        from ..trainer.settings import as_yaml

        config = load_bundle(model).config
        if as_json:
            print_json({"config": vars(config)})
        else:
            click.echo(as_yaml(config), nl=False)
        return
    from ..registry.versions import version_of

    version = version_of(model)
    if as_json:
        print_json(vars(version))
        return
    facts = {
        "Model": version.uri,
        "Aliases": ", ".join(version.aliases) or None,
        "Registered": _when(version),
        "Code": version.tags.get("prae.version"),
        "Seed": version.config.get("seed"),
        "Training episodes": version.tags.get("prae.data_fingerprint"),
        "Test episodes": version.tags.get("prae.test_fingerprint"),
    }
    print_table(None, (facts | _scores(version)).items())
    click.echo("\n" + " ".join(f"{name}={value}" for name, value in sorted(version.config.items())))


@models.command()
@click.argument("model")
@click.argument("alias", default="champion")
@click.option("--dry-run", is_flag=True, help="Only compare.")
@json_option
def promote(model: str, alias: str, dry_run: bool, as_json: bool) -> None:
    """Give a version an ALIAS, by default champion.

    Its scores are shown against those of the last holder.

    \b
    Example:
      prae models promote models:/cubes/1
    """
    from ..registry import versions

    new, old = versions.version_of(model), versions.holder_of(alias, model)
    held_out = ("prae.test_fingerprint", "prae.validation_fingerprint")
    if old and any(old.tags.get(tag) != new.tags.get(tag) for tag in held_out):
        remark("Warning: the two were scored on different episodes. `prae eval` scores each on one store.")
    if not dry_run:
        versions.promote(new.uri, alias)
    if as_json:
        print_json(
            {"alias": alias, "model": vars(new), "previous": old and vars(old), "promoted": not dry_run}
        )
        return
    columns = {version.uri: _scores(version) for version in (new, old) if version}
    names = dict.fromkeys(name for scores in columns.values() for name in scores)
    print_table(
        ["Score", *columns], [[name, *(scores.get(name) for scores in columns.values())] for name in names]
    )
    if not dry_run:
        click.echo(f"{new.uri} is now @{alias}.")
        if old and old.uri != new.uri:
            click.echo(f"To undo that: prae models promote {old.uri} {alias}")


@models.command()
@click.argument("model")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@json_option
def pull(model: str, folder: Path, as_json: bool) -> None:
    """Copy a model into a new folder, to run without MLflow or Ray.

    \b
    Example:
      prae models pull models:/cubes@champion cubes-model
    """
    if folder.exists() and any(folder.iterdir()):
        raise click.ClickException(f"{folder} is not empty. Choose another folder.")
    from ..registry.loading import load_bundle

    load_bundle(model).save(folder)
    if as_json:
        print_json({"folder": str(folder)})
    else:
        click.echo(f"Pulled {model} into {folder}.")


@models.command()
@click.option("--runs", metavar="FOLDER", default="prae-runs", help="The --runs that the training had.")
@click.option(
    "--redirect", is_flag=True, help="Register them even if they were trained for another registry."
)
@json_option
def publish(runs: str, redirect: bool, as_json: bool) -> None:
    """Register the models that were finished while MLflow was down. None is registered twice.

    \b
    Example:
      prae models publish
    """
    from ..trainer.runs import outbox
    from ..trainer.runs.folder import Folder

    uris = [outbox.send(entry, redirect) for entry in outbox.waiting(Folder.at(runs))]
    if as_json:
        print_json({"published": uris})
    else:
        click.echo("\n".join(f"Registered {uri}." for uri in uris) or f"No model is waiting in {runs}.")


def _scores(version: "Version") -> dict[str, str]:
    shown = {}
    for key, value in sorted(version.metrics.items()):
        split, _, name = key.partition("/")
        if name in SHARES or (split == "trials" and not name.endswith("_tried")):
            shown[key] = f"{value:.1%}"
        elif name in FIGURES:
            shown[key] = f"{value:.0f}" if name == "episodes" else f"{value:.3f}"
    return shown


def _when(version: "Version") -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(version.created_ms / 1000))
