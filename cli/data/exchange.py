"""`prae data import`, `export`, `merge` and `push`: copying episodes into a store, or out of it."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..options import FILE, data_option, json_option
from ..terminal.output import print_json, remark
from ..terminal.progress import progress_bars

if TYPE_CHECKING:
    from ...storage import Additions

MAX_SIDE = 4096


def _image_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+) ?[xX] ?(\d+)", text)
    if not match or not all(1 <= int(side) <= MAX_SIDE for side in match.groups()):
        raise ValueError(f"{text!r} is not HEIGHTxWIDTH, such as 120x160, with sides up to {MAX_SIDE}.")
    return int(match[1]), int(match[2])


@click.command("import")
@click.argument("source", type=click.Path(path_type=Path))
@click.option(
    "--format",
    "format_name",
    help="kit, bvh, lerobot, tables, pictures or prae-text. Recognised if left out.",
)
@click.option(
    "--period",
    "period_s",
    type=float,
    metavar="SECONDS",
    help="Resample to this. Otherwise KIT gets 0.1, and the rest keep their own.",
)
@click.option(
    "--sentences",
    type=FILE,
    help="For BVH and tables: the table of sentences, if it is not in SOURCE.",
)
@click.option(
    "--image-size",
    type=_image_size,
    metavar="HxW",
    help="For LeRobot and pictures: the size to store, such as 120x160.",
)
@click.option("--camera", metavar="NAME", help='For LeRobot: which camera, or "none". Otherwise the first.')
@click.option(
    "--column",
    metavar="NAME",
    help="For LeRobot: the joints' columns, joined by commas. Otherwise the state.",
)
@click.option(
    "--up",
    type=click.Choice(["y", "z"], case_sensitive=False),
    help="For BVH: the axis that points up. Otherwise it is found from the body.",
)
@click.option(
    "--unit",
    type=click.Choice(["m", "cm", "mm", "inch", "cmu"], case_sensitive=False),
    help="For BVH: the unit of its lengths. Otherwise the one that suits the legs.",
)
@click.option(
    "--episode-column", metavar="NAME", help='For tables: the column that tells episodes apart, or "none".'
)
@click.option("--allow-implausible", is_flag=True, help="Take values and times that look like mistakes.")
@click.option("--skip-bad", is_flag=True, help="Skip and list episodes with a bad file, and add the rest.")
@click.option("--relabel", is_flag=True, help="Give episodes that are there already the labels in SOURCE.")
@data_option
@json_option
def import_(
    source: Path,
    format_name: str | None,
    skip_bad: bool,
    relabel: bool,
    data: str,
    as_json: bool,
    **options: Any,
) -> None:
    """Add outside data to the store. What it already has is not added again.

    A file that has changed since it was imported replaces its episode, as an edit that can be undone.

    \b
    Example:
      prae data import my-clips --period 0.1
    """
    from ...storage import ImportOptions, command_for, import_data

    with progress_bars() as bars:
        result = import_data(
            source,
            data,
            format_name,
            bars,
            options=ImportOptions(**options),
            skip_bad=skip_bad,
            relabel=relabel,
        )
    for note in result.notes:
        remark(note)
    if result.unpaired:
        remark(f"{result.unpaired} episode(s) have no sentence, and are kept as unpaired.")
    _remark_skipped(result.skipped)
    if result.relabelled:
        remark(f"Relabelled {result.relabelled} episode(s). {command_for(data, 'undo')} takes that back.")
    _report_added(result, data, as_json, " --relabel takes those in the source.")


@click.command()
@click.argument("out", type=click.Path(path_type=Path))
@click.argument("ids", nargs=-1)
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["lerobot", "csv", "mp4", "gif"], case_sensitive=False),
    help="Not needed if OUT ends in .mp4 or .gif.",
)
@click.option("--split", type=click.Choice(["train", "validation", "test"]), help="Only this split.")
@click.option("--skeleton", is_flag=True, help="Draw the skeleton, even where there are frames.")
@data_option
@json_option
def export(out: Path, format_name: str | None, data: str, as_json: bool, **choices: Any) -> None:
    """Write episodes in another format.

    Those with these IDS, or all, go to the new folder OUT. One alone may go to a video file.

    \b
    Example:
      prae data export cubes-lerobot --format lerobot
      prae data export take.gif 3fa9
    """
    from ...storage import export_data, open_store

    with progress_bars() as bars:
        result = export_data(open_store(data), out, format_name, progress=bars, **choices)
    for note in result.notes:
        remark(note)
    _remark_skipped(result.skipped)
    if as_json:
        print_json(vars(result))
    else:
        click.echo(f"Wrote {result.episodes} episode(s) to {out}.")


@click.command()
@click.argument("sources", nargs=-1, required=True)
@data_option
@json_option
def merge(sources: tuple[str, ...], data: str, as_json: bool) -> None:
    """Copy other stores' episodes here, with their ids and labels.

    \b
    Example:
      prae data merge monday.zarr tuesday.zarr --data week.zarr
    """
    from ... import storage

    with progress_bars() as bars:
        result = storage.merge(sources, data, bars)
    _report_added(result, data, as_json)


@click.command()
@click.argument("destination")
@data_option
@json_option
def push(destination: str, data: str, as_json: bool) -> None:
    """Give another store, local or on S3, what it lacks of this one.

    It can be cut short and repeated. A label that was edited at the DESTINATION is never overwritten.

    \b
    Example:
      prae data push s3://lab/cubes
      prae data push copy.zarr --data s3://lab/cubes
    """
    from ... import storage

    with progress_bars() as bars:
        result = storage.push(data, destination, bars)
    for each in result.conflicts:
        remark(
            f"Conflict in {each.id}: {each.label} is {json.dumps(each.source, ensure_ascii=False)} here, and "
            f"stays {json.dumps(each.destination, ensure_ascii=False)} there."
        )
    if result.conflicts:
        remark("To settle a conflict, give the label the same value in both stores, and push again.")
    if result.unlisted:
        remark(f"Left unlisted there, as its merge was undone or cut short: {', '.join(result.unlisted)}.")
    for problem in result.damaged.values():
        remark(problem)
    if as_json:
        print_json(asdict(result))
    else:
        click.echo(
            f"Added {result.added} episode(s), and relabelled {result.relabelled} of the "
            f"{result.already_present} that were there already. {destination} now has {result.episodes}."
        )
    if result.damaged:
        raise click.exceptions.Exit(1)


def _report_added(result: "Additions", data: str, as_json: bool, advice: str = "") -> None:
    if differing := result.labelled_differently:
        remark(f"{differing} episode(s) have other labels in the store, which were kept.{advice}")
    if as_json:
        print_json(vars(result))
    else:
        click.echo(
            f"Added {result.added} episode(s); {result.already_present} were there already. "
            f"{data} now has {result.episodes}."
        )


def _remark_skipped(skipped: Mapping[str, Sequence[str]]) -> None:
    for reason, names in skipped.items():
        more = f"; and {len(names) - 5} more, which --json lists" if len(names) > 5 else ""
        remark(f"Skipped {len(names)} episode(s) with {reason}: {'; '.join(names[:5])}{more}.")
