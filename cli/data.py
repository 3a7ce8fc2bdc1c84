"""`prae data`: the store."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from .options import data_option, json_option
from .output import print_json, print_table, progress_bars, remark


@click.group()
def data() -> None:
    """Import, look at and check episodes."""


@data.command("import")
@click.argument("source", type=click.Path(path_type=Path))
@click.option("--format", "format_name", help="The source's format: prae-text. Recognised if left out.")
@data_option
@json_option
def import_(source: Path, format_name: str | None, data: str, as_json: bool) -> None:
    """Add outside data to the store. What it already has is not added again.

    \b
    Example:
      git clone https://github.com/ogata-lab/PRAE
      prae data import PRAE
    """
    from ..storage import import_data

    with progress_bars() as bars:

        def track(recordings: Sequence[Any]) -> Iterator[Any]:
            for done, recording in enumerate(recordings, start=1):
                bars.show("Importing", done, len(recordings))
                yield recording

        result = import_data(source, data, format_name, track)
    if result.labelled_differently:
        remark(f"{result.labelled_differently} episode(s) have other labels in the store, which were kept.")
    if as_json:
        print_json(vars(result))
    else:
        click.echo(
            f"Added {result.added} episodes; {result.already_present} were there already. "
            f"{data} now has {result.episodes}."
        )


@data.command()
@data_option
@json_option
def info(data: str, as_json: bool) -> None:
    """Show counts, coverage and timing.

    \b
    Example:
      prae data info --data lab.zarr
    """
    from ..storage import open_store, summarise

    summary = summarise(open_store(data))
    if as_json:
        print_json(summary)
        return
    signature = summary.pop("signature")
    facts = [(name, value) for name, value in (summary | signature).items() if value or name == "episodes"]
    print_table(None, [(name.replace("_", " "), _readable(value)) for name, value in facts])


@data.command("list")
@data_option
@json_option
def list_(data: str, as_json: bool) -> None:
    """List the episodes, with their ids.

    \b
    Example:
      prae data list
    """
    from ..storage import open_store

    episodes = open_store(data).episodes()
    if as_json:
        print_json({"episodes": [{"id": e.id, "steps": e.steps, **vars(e.labels)} for e in episodes]})
    else:
        print_table(
            ["Id", "Split", "Steps", "Scene", "Motion", "Sentences"],
            [(e.id, e.split, e.steps, e.scene, e.motion, "; ".join(e.sentences)) for e in episodes],
        )


@data.command()
@data_option
@json_option
def verify(data: str, as_json: bool) -> None:
    """Read every byte. Exit with 1, naming the episodes, if any is damaged.

    \b
    Example:
      prae data verify --data /media/backup/episodes.zarr
    """
    from ..storage import open_store

    count, damaged = open_store(data).verify()
    if as_json:
        print_json({"episodes": count, "damaged": damaged})
    elif damaged:
        click.echo("\n".join(f"{name}: {problem}" for name, problem in damaged.items()))
    else:
        click.echo(f"All {count} episodes are whole.")
    if damaged:
        raise click.exceptions.Exit(1)


def _readable(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {count}" for name, count in value.items())
    if isinstance(value, list):
        return " to ".join(dict.fromkeys(f"{end:.4g}" for end in value))
    return ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)
