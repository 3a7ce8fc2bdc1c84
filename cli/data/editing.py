"""The `prae data` commands that change labels. Each is one edit, which `undo` takes back."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from ..options import data_option, json_option, tidy_name
from ..terminal.output import print_json, print_table

if TYPE_CHECKING:
    from ...storage import Episode
    from ...storage.edits import Edit

ids_argument = click.argument("ids", nargs=-1, required=True)


@click.command()
@ids_argument
@click.option("--sentence", "sentences", multiple=True, help="Replaces the sentences. Repeat it for more.")
@click.option("--scene", type=tidy_name, metavar="NAME", help='A new name for the scene; "" for none.')
@click.option("--motion", type=tidy_name, metavar="NAME", help='A new name for the motion; "" for none.')
@data_option
@json_option
def relabel(
    ids: tuple[str, ...],
    sentences: tuple[str, ...],
    scene: str | None,
    motion: str | None,
    data: str,
    as_json: bool,
) -> None:
    """Change the sentences, scene or motion of episodes.

    Of IDS, the first digits are enough.

    \b
    Example:
      prae data relabel 3fa9 77c0 --sentence "push red slowly"
    """
    labels: dict[str, Any] = {"sentences": sentences} if sentences else {}
    labels |= {
        name: text or None for name, text in [("scene", scene), ("motion", motion)] if text is not None
    }
    if not labels:
        raise click.UsageError("Give --sentence, --scene or --motion.")
    _edit(data, ids, labels, "relabel {} episode(s)", as_json)


@click.command()
@ids_argument
@data_option
@json_option
def exclude(ids: tuple[str, ...], data: str, as_json: bool) -> None:
    """Leave episodes out of training and coverage. They stay on disk.

    \b
    Example:
      prae data exclude 3fa9 77c0
    """
    _edit(data, ids, {"excluded": True}, "exclude {} episode(s)", as_json)


@click.command()
@ids_argument
@data_option
@json_option
def restore(ids: tuple[str, ...], data: str, as_json: bool) -> None:
    """Bring back excluded episodes. `prae data list --excluded` shows them.

    \b
    Example:
      prae data restore 3fa9
    """
    _edit(data, ids, {"excluded": False}, "restore {} episode(s)", as_json)


@click.command()
@click.argument("name", type=click.Choice(["train", "validation", "test"]))
@click.argument("ids", nargs=-1)
@click.option("--scene", type=tidy_name, metavar="NAME", help="Every episode of this scene.")
@click.option(
    "--motion",
    type=tidy_name,
    metavar="NAME",
    help="Every episode of this motion; with --scene, of that pattern.",
)
@click.option(
    "--share",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="Draw this share of train: whole patterns where they are named, leaving each word in training.",
)
@click.option("--seed", type=int, default=0, help="For --share.")
@data_option
@json_option
def split(
    name: str,
    ids: tuple[str, ...],
    scene: str | None,
    motion: str | None,
    share: float | None,
    seed: int,
    data: str,
    as_json: bool,
) -> None:
    """Move episodes to a split.

    Choose them by IDS, by scene or motion, or as a share that is drawn at random.

    \b
    Example:
      prae data split test --scene red+green --motion PUSH-L-SLOW
    """
    if [bool(ids), (scene, motion) != (None, None), share is not None].count(True) != 1:
        raise click.UsageError("Choose episodes in one way: by ids, by --scene and --motion, or by --share.")
    from ...storage import open_store

    # Excluded takes move too, or restoring one would put a held-out pattern back in training.
    episodes = open_store(data).episodes(include_excluded=True)
    if share is not None:
        ids = _drawn([episode for episode in episodes if episode.split == "train"], share, seed)
    elif not ids:
        ids = tuple(e.id for e in episodes if scene in (None, e.scene) and motion in (None, e.motion))
        if not ids:
            raise click.ClickException("No episode has that scene and motion. `prae data list` shows them.")
    _edit(data, ids, {"split": name}, f"move {{}} episode(s) to {name}", as_json)


@click.command()
@click.argument("number", type=int, required=False)
@data_option
@json_option
def undo(number: int | None, data: str, as_json: bool) -> None:
    """Take back the newest edit, or the one with this NUMBER. Undoing an undo does the edit again.

    \b
    Example:
      prae data undo
    """
    from ...storage import open_store

    store = open_store(data)
    number = store.undo(number)
    if as_json:
        print_json({"undone": number})
    else:
        click.echo(f"Undid edit {number}: {store.history()[number][0].note or 'no note'}.")


@click.command()
@data_option
@json_option
def history(data: str, as_json: bool) -> None:
    """List the edits, with the numbers that `undo` takes.

    \b
    Example:
      prae data history
    """
    from ...storage import open_store

    log = list(enumerate(open_store(data).history()))
    if as_json:
        print_json({"edits": [{"number": n, "undone": undone, **vars(edit)} for n, (edit, undone) in log]})
    else:
        rows = [(number, *_history_cells(edit), "yes" if undone else "") for number, (edit, undone) in log]
        print_table(["Edit", "When", "What", "Episodes", "New sentences", "Undone"], rows)


@click.command()
@data_option
@json_option
def repair(data: str, as_json: bool) -> None:
    """Mend the log of edits after a sync went wrong.

    A conflicted copy of an edit is added to the log, where `undo` can take it back. An edit that is lost
    is given up, so first let the sync finish.

    \b
    Example:
      prae data repair
    """
    from ...storage import open_store

    written = open_store(data).repair()
    if as_json:
        print_json({"edits": [{"number": number, **vars(edit)} for number, edit in written.items()]})
    else:
        lines = [f"Edit {number}: {edit.note}." for number, edit in written.items()]
        click.echo("\n".join(lines) or "The log of edits is whole.")


def _drawn(train: Sequence["Episode"], share: float, seed: int) -> tuple[str, ...]:
    """Draw a share of the takes in use, and add the excluded ones of each pattern that is drawn whole."""
    from ...model.translator.vocabulary import bare_words
    from ...storage import draw_share

    used = [episode for episode in train if not episode.labels.excluded]
    if not (drawn := draw_share(used, share, seed, bare_words)):
        raise click.ClickException("No episode can be spared: each has a word or motion of its own.")
    patterns = {(e.scene, e.motion) for e in used if e.scene and e.motion}
    patterns -= {(e.scene, e.motion) for e in used if e.id not in drawn}
    return tuple(sorted(e.id for e in train if e.id in drawn or (e.scene, e.motion) in patterns))


def _history_cells(edit: "Edit") -> tuple[str, ...]:
    ids = [episode_id[:8] for episode_id in edit.labels]
    sentences = dict.fromkeys(each for labels in edit.labels.values() for each in labels.get("sentences", ()))
    when = f"{datetime.fromtimestamp(edit.added_ns / 1e9):%F %R}"
    return when, edit.note or f"edit {len(ids)} episode(s)", _first_few(ids), _first_few(list(sentences))


def _first_few(items: Sequence[str]) -> str:
    return "; ".join(items[:2]) + (f"; and {len(items) - 2} more" if len(items) > 2 else "")


def _edit(data: str, starts: Sequence[str], labels: dict[str, Any], note: str, as_json: bool) -> None:
    from ...storage import command_for, open_store

    store = open_store(data)
    changes = dict.fromkeys(store.full_ids(starts), labels)
    note = note.format(len(changes))
    number = store.edit(changes, note)
    if as_json:
        print_json({"edit": number, "ids": list(changes)})
    else:
        click.echo(f"Edit {number}: {note}. {command_for(data, 'undo')} takes it back.")
