"""Where a command puts its results, without overwriting anything."""

import itertools
from pathlib import Path

import click


def new_folder(out: Path | None, default: str) -> Path:
    """`out`, if nothing is in it. With none, the first of `default`, `default`-2 and so on that is free."""
    if out is not None and out.suffix == ".html":
        raise click.UsageError(f"--out names a folder, and {out} looks like a file.")
    out = out or _first_free(default, "")
    if out.exists() and any(out.iterdir()):
        raise click.ClickException(f"{out} is not empty. Choose another with --out.")
    return out


def new_file(out: Path | None, default: Path) -> Path:
    """As `new_folder`."""
    out = out or _first_free(default.stem, default.suffix)
    if out.exists():
        raise click.ClickException(f"{out} exists. Remove it, or choose another name.")
    return out


def _first_free(stem: str, suffix: str) -> Path:
    paths = (Path(f"{stem}-{n}{suffix}" if n > 1 else stem + suffix) for n in itertools.count(1))
    return next(path for path in paths if not path.exists())
