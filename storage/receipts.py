"""An empty group for each episode and edit that was saved, by which `verify` knows of one that is gone."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from . import groups

Kind = Literal["episode", "edit"]


def leave(root: Path, kind: Kind, name: str) -> None:
    # What it stands for is on disk already, and must not be reported as failed for want of a receipt.
    with suppress(OSError):
        for folder in (root / "receipts", root / "receipts" / f"{kind}-{name}"):
            if not folder.exists():
                groups.make_empty(folder)


def names(root: Path, kind: Kind) -> set[str]:
    found = groups.members(root / "receipts") if (root / "receipts").exists() else []
    return {name.removeprefix(f"{kind}-") for name in found if name.startswith(f"{kind}-")}
