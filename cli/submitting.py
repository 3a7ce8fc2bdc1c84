"""Turning a training command whose --address is Ray's Jobs API into the command that the head runs."""

from pathlib import Path
from typing import Any

import click

from .terminal.progress import progress_bars


def is_for_jobs_api(options: dict[str, Any]) -> bool:
    """Say whether the command is to be run on a cluster's head."""
    return (options["address"] or "").startswith(("http://", "https://"))


def submit(options: dict[str, Any]) -> str:
    """Run the current command on the cluster with these options, and return what it printed."""
    from ..trainer.cluster.submission import absolute_location, run_on_cluster
    from ..trainer.runs.folder import default_runs
    from ..trainer.runs.resuming import if_changed_by

    if_changed_by(options["resume"], options["restart"])  # to be refused here, and not on the head
    runs = options["runs"] or default_runs(options["data"], is_on_a_cluster=True)
    values = options | {"address": "auto", "data": absolute_location(options["data"])}
    values["runs"] = absolute_location(runs)
    if options["init_from"] and not options["init_from"].startswith("models:"):
        values["init_from"] = absolute_location(options["init_from"])
    arguments, files = _spelled_out(values)
    with progress_bars() as bars:
        return run_on_cluster(options["address"], options["name"], arguments, files, bars)


def _spelled_out(values: dict[str, Any]) -> tuple[list[str], dict[str, Path]]:
    """Return the current command with these values, and its files by their names in the job's folder."""
    context = click.get_current_context()
    arguments, files = context.command_path.split()[1:], {}
    for parameter in context.command.params:
        value = values.get(str(parameter.name))
        flag = f"{parameter.opts[0]}=" if isinstance(parameter, click.Option) else ""
        if isinstance(value, bool):
            arguments += [parameter.opts[0]] * value
            continue
        for number, each in enumerate(value if isinstance(value, tuple) else [value]):
            if isinstance(each, Path):
                files[name := f"{parameter.name}-{number}{each.suffix}"] = each
                arguments.append(f"{flag}{name}")
            elif each is not None:
                arguments.append(f"{flag}{each}")
    return arguments, files
