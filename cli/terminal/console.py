"""Talking with someone at a terminal, or to a log."""

import os
import re
import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from ...core import PraeError
from .output import print_table, remark

if TYPE_CHECKING:
    from ...collector import Prompt
    from ...collector.plans.schedule import Cell

PREVIEW_PIXELS = 32


def has_terminal() -> bool:
    """One that this process may read: a job in the background would be suspended for trying."""
    if sys.stdin is None or not sys.stdin.isatty():
        return False
    try:
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:  # it is not the controlling terminal, so there is no background
        return True


def say(text: str, *, is_result: bool = False, bold: bool = False) -> None:
    # A sentence must not be able to send the terminal commands.
    text = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda control: repr(control[0])[1:-1], text)
    with suppress(OSError):  # a closed terminal or a full log must not cost a take
        click.secho(text, err=not is_result, bold=bold or None)


def show_prompt(prompt: "Prompt", *, has_keys: bool, takes_sentences: bool) -> None:
    from ...collector.operator.keyboard import KEYS, TYPE_KEY

    if prompt.phase == "done" or (prompt.phase == "moving" and prompt.pattern is not None):
        return
    say(("\n" if prompt.phase in ("setup", "ready") else "") + prompt.title, bold=True)
    if prompt.detail:
        width = shutil.get_terminal_size().columns if has_keys else 10_000
        say("\n".join(textwrap.fill(line, width) for line in prompt.detail.splitlines()))
    if has_keys:
        keys = [(KEYS[action][0].replace(" ", "Space"), label) for action, label in prompt.choices.items()]
        if takes_sentences and prompt.phase in ("ready", "review"):
            keys.append((TYPE_KEY, "Type a sentence"))
        say("  Press " + "   ".join(f"[{key}] {label}" for key, label in [*keys, ("q", "Quit")]))


def print_coverage(cells: Sequence["Cell"]) -> None:
    by_pattern = {(cell.scene, cell.motion): cell for cell in cells}
    scenes = list(dict.fromkeys(cell.scene for cell in cells))

    def square(scene: str | None, motion: str | None) -> str:
        cell = by_pattern.get((scene, motion))
        return "" if cell is None else f"{cell.takes}/{cell.wanted}{'*' * cell.held_out}"

    print_table(
        ["Motion", *(scene or "Takes" for scene in scenes)],
        [[m, *(square(scene, m) for scene in scenes)] for m in dict.fromkeys(cell.motion for cell in cells)],
    )
    taken, wanted = sum(min(c.takes, c.wanted or 0) for c in cells), sum(c.wanted or 0 for c in cells)
    click.echo(f"{taken} of {wanted} takes.{' * is held out.' * any(cell.held_out for cell in cells)}")


def read_line(prompt: str) -> str:
    click.echo(prompt, nl=False, err=True)
    try:
        # In some locales, input() lets bytes through that are not text. A file from Windows has a BOM.
        return input().encode().decode("utf-8-sig")
    except UnicodeError as error:
        raise PraeError(f"What was typed or piped in is not {sys.stdin.encoding} text.") from error


def typed_lines() -> Iterator[str]:
    """Those that are not blank, stripped, until Ctrl-D or the end of a pipe."""
    with suppress(EOFError):
        while True:
            if line := read_line("> " if has_terminal() else "").strip():
                yield line


def draw(frame: Any) -> None:
    """In the terminal, two pixels a character, so that a picture is seen at once."""
    stride = max(len(frame) // PREVIEW_PIXELS, 1)
    pixels = frame[::stride, ::stride].tolist()
    for upper, lower in zip(pixels[::2], pixels[1::2], strict=False):
        pairs = zip(upper, lower, strict=True)
        remark("".join(click.style("\N{UPPER HALF BLOCK}", tuple(a), tuple(b)) for a, b in pairs))
