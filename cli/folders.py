"""Where a command puts a folder of results, without overwriting anything."""

import itertools
from pathlib import Path

import click


def new_folder(out: Path | None, default: str) -> Path:
    """`out`, if nothing is in it. With none, the first of `default`, `default`-2 and so on that is free."""
    names = itertools.chain([default], (f"{default}-{number}" for number in itertools.count(2)))
    out = out or next(Path(name) for name in names if not Path(name).exists())
    if out.exists() and any(out.iterdir()):
        raise click.ClickException(f"{out} is not empty. Choose another with --out.")
    return out
