"""`prae ablate` and `prae curve`."""

import re
from pathlib import Path
from typing import Any

import click

from .compare import FOLDER, out_option, show_comparison
from .folders import new_folder
from .options import plugin_option, together
from .submitting import is_for_jobs_api, submit
from .terminal.progress import progress_bars
from .train import Options, as_arguments, common_options, seed_options

study_options = together(
    common_options,
    plugin_option(is_passed_on=True),
    seed_options(3),
    click.option("--kind", default="translator", help="The kind of model: translator or objects."),
    out_option,
)


@click.command()
@click.argument("variants", nargs=-1, required=True)
@study_options
def ablate(**options: Any) -> None:
    """Train variants of a model on the same seeds, and compare them.

    Each of the VARIANTS is KEY=VALUE, or several of those in quotes. The model as it is is registered as
    NAME-base, and each variant under NAME and its settings. If it is interrupted, the same command carries
    on.

    \b
    Example:
      prae ablate --name cubes pooled=false "crossed_share=0 gamma=0" preset=paper
    """
    from ..trainer.settings import parse_settings

    texts = (re.sub(r"\s*=\s*", "=", text.strip(" ,;")) for text in options["variants"])
    variants = [parse_settings(re.split(r"[\s,;]+(?=[\w-]+=)", text)) for text in texts]
    _run_study("ablate", options, variants=variants)


@click.command()
@click.option("--takes", metavar="N,N,...", help="Takes of each pattern. [default: 1, 2, 4 and so on to all]")
@study_options
def curve(**options: Any) -> None:
    """Draw scores against the number of training takes.

    Each point is registered as NAME-takes-N. If it is interrupted, the same command carries on.

    \b
    Example:
      prae curve --name cubes --takes 1,2,4
    """
    counts = (options["takes"] or "").replace(",", " ").split()
    if not all(count.isdecimal() for count in counts):
        raise click.UsageError(f"--takes is whole numbers, as in 1,2,4, and not {options['takes']!r}.")
    _run_study("curve", options, takes=[int(count) for count in counts] or None)


def _run_study(call: str, options: Options, **parsed: Any) -> None:
    out: Path | None = options.pop("out")
    new_folder(out, FOLDER)  # to be refused before the work
    if is_for_jobs_api(options):
        from pydantic import TypeAdapter

        from ..evaluation import Comparison

        # The head's folder is out of reach, so its figures come back as JSON and the files are made here.
        comparison = TypeAdapter(Comparison).validate_json(submit(options | {"as_json": True}))
    else:
        arguments = as_arguments(options) | parsed
        from .. import trainer

        with progress_bars() as bars:
            comparison = getattr(trainer, call)(progress=bars, **arguments).comparison
    show_comparison(comparison, out or new_folder(None, FOLDER), options["as_json"])
