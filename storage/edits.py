"""The append-only log through which labels change: one numbered group for each command."""

import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import groups
from .errors import DamageError


@dataclass(frozen=True)
class Edits:
    """What the log comes to, when played in order."""

    labels: dict[str, dict[str, Any]]  # changed labels, by episode id
    sentences: tuple[str, ...]  # sentences with no episode


def append(root: Path, labels: dict[str, dict[str, Any]], sentences: tuple[str, ...]) -> None:
    record = {"added_ns": time.time_ns(), "labels": labels, "sentences": sentences}
    while True:
        try:
            with groups.staged(root / "staging", root / "edits" / _name(len(_entries(root)))) as folder:
                groups.write(folder, record)
        except groups.NameTakenError:
            continue  # another writer took this number
        return


def replay(root: Path) -> Edits:
    labels: dict[str, dict[str, Any]] = defaultdict(dict)
    sentences: list[str] = []
    for record in map(groups.read_record, _entries(root)):
        for episode_id, changes in record["labels"].items():
            labels[episode_id].update(changes)
        sentences += record["sentences"]
    return Edits(dict(labels), tuple(dict.fromkeys(sentences)))


def _entries(root: Path) -> list[Path]:
    entries = groups.members(root / "edits")
    for number, entry in enumerate(entries):
        if entry.name != _name(number):
            raise DamageError(f"{root} is damaged: edit {_name(number)} is missing before {entry.name}.")
    return entries


def _name(number: int) -> str:
    return f"{number:08d}"
