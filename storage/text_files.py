"""Plain text files of names and of numbers, with errors that name the line."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .errors import SourceError

MAX_BYTES = 64 * 2**20
LARGEST_NUMBER = 1e12


def read_lines(path: Path) -> list[str]:
    """Stripped lines, less the blank ones at the end."""
    if path.stat().st_size > MAX_BYTES:
        raise SourceError(f"{path} is over the limit of {MAX_BYTES // 2**20} MiB a file.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise SourceError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    return [line.strip() for line in text.rstrip().splitlines()]


def read_numbers(path: Path) -> NDArray[np.float32]:
    """(rows, columns) of numbers separated by spaces. Blank lines and # comments are passed over."""
    rows: list[list[float]] = []
    for number, line in enumerate(read_lines(path), start=1):
        if cells := line.partition("#")[0].split():
            rows.append([_number(cell, f"{path}, line {number}") for cell in cells])
            if len(cells) != len(rows[0]):
                raise SourceError(
                    f"{path}, line {number}: {len(cells)} numbers, where earlier lines have {len(rows[0])}."
                )
    if not rows:
        raise SourceError(f"{path} is empty.")
    return np.array(rows, np.float32)


def _number(cell: str, place: str) -> float:
    try:
        value = float(cell)
    except ValueError:
        raise SourceError(
            f"{place}: {cell[:40]!r} is not a number. Use decimal points, and spaces between numbers."
        ) from None
    if not abs(value) <= LARGEST_NUMBER:
        raise SourceError(f"{place}: {cell[:40]!r} is not a finite number within +-{LARGEST_NUMBER:g}.")
    return value
