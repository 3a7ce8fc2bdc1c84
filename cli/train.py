"""`prae train` and `prae tune`, and what `prae objects` shares of them."""

from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from .options import FILE, Command, data_option, json_option, plugin_option, together
from .submitting import is_for_jobs_api, submit
from .terminal.output import print_json
from .terminal.progress import progress_bars
from .terminal.scores import print_comparison, print_scores

if TYPE_CHECKING:
    from ..trainer.job import Trained

Options = dict[str, Any]  # a command's, by name


common_options = together(
    click.option("--name", required=True, help="The model's name in the registry."),
    click.option(
        "--preset", help="Settings to start from, such as paper or smoke. [default: to suit the data]"
    ),
    click.option("--config", type=FILE, help="A YAML file of settings."),
    click.option(
        "--set", "settings", multiple=True, metavar="KEY=VALUE", help="One setting. May be repeated."
    ),
    click.option(
        "--init-from",
        metavar="MODEL",
        help="Fine-tune this model, keeping the settings that you do not change.",
    ),
    click.option("--seed", type=int, help="Short for --set seed=N."),
    click.option("--steps", type=int, help="Short for --set steps=N."),
    click.option(
        "--device",
        type=click.Choice(["auto", "cpu", "cuda"], case_sensitive=False),
        default="auto",
        help="What to train on. auto takes a GPU if PyTorch can use one.",
    ),
    click.option(
        "--address",
        help="A Ray cluster: http://HEAD:8265 submits a job, and HOST:PORT or auto joins from a node. "
        "Without it, a private Ray is started.",
    ),
    click.option(
        "--wait-minutes",
        type=click.FloatRange(0, 10_000),
        default=10,
        help="The longest to wait for room on the cluster.",
    ),
    click.option(
        "--runs",
        metavar="FOLDER",
        help="Where checkpoints go; may be s3://. [default: prae-runs; on a cluster, in the store's bucket]",
    ),
    click.option(
        "--resume", is_flag=True, help="Carry on with an unfinished run's own settings and episodes."
    ),
    click.option(
        "--restart",
        is_flag=True,
        help="Discard an unfinished run of this name whose settings or episodes differ.",
    ),
    click.option("--verbose", is_flag=True, help="Show Ray's logs."),
    data_option,
    json_option,
)


def seed_options(default: int) -> Callable[[Command], Command]:
    """Make the options of a command that trains on several seeds."""
    return together(
        click.option(
            "--seeds",
            type=click.IntRange(1, 100),
            default=default,
            help="How many seeds to train on, from --seed up. They run side by side.",
        ),
        click.option(
            "--validate",
            is_flag=True,
            help="Score on episodes held back from training, and leave the test split alone.",
        ),
    )


workers_option = click.option(
    "--workers", type=click.IntRange(min=1), default=1, help="Processes that share each batch."
)
training_options = together(common_options, workers_option, seed_options(1))
search_options = together(
    common_options,
    workers_option,
    click.option("--trials", type=click.IntRange(1, 10_000), default=16, help="How many settings to try."),
    click.option("--space", type=FILE, help="A YAML file of what to vary, in place of the built-in ranges."),
    click.option(
        "--seeds", type=click.IntRange(1, 100), default=3, help="How many seeds and folds the best few get."
    ),
    click.option(
        "--minutes",
        type=click.FloatRange(0, 10**6, min_open=True),
        help="A limit on the time spent in trials.",
    ),
)


@click.command()
@training_options
@plugin_option(is_passed_on=True)
def train(**options: Any) -> None:
    """Train a model under Ray Train, and register it. If it is interrupted, the same command carries on.

    \b
    Examples:
      prae train --name cubes --set margin=0.5
      prae train --name cubes --seeds 5
    """
    run_training("translator", options)


@click.command()
@search_options
@plugin_option(is_passed_on=True)
def tune(**options: Any) -> None:
    """Search for settings with Ray Tune, and register the best model.

    Trials are scored on episodes held back from the training split. What --set names is not searched.
    If it is interrupted, the same command carries on.

    \b
    Example:
      prae tune --name cubes-tuned --trials 16 --set cell=gru
    """
    run_search("translator", options)


def run_training(kind: str, options: Options) -> None:
    """Carry out a `train` command for this kind of model."""
    if is_for_jobs_api(options):
        click.echo(submit(options), nl=False)
        return
    arguments = as_arguments(options)
    from .. import trainer

    with progress_bars() as bars:
        trained = trainer.train(kind=kind, progress=bars, **arguments)
    _print_trained(kind, trained, options["as_json"])


def run_search(kind: str, options: Options) -> None:
    """Carry out a `tune` command for this kind of model."""
    if is_for_jobs_api(options):
        click.echo(submit(options), nl=False)
        return
    arguments = as_arguments(options)
    from .. import tuner

    with progress_bars() as bars:
        tuned = tuner.tune(kind=kind, progress=bars, **arguments)
    if not options["as_json"]:
        click.echo(f"{tuned.report}\n\nThe winner, trained again on the whole training split:")
    _print_trained(kind, tuned.trained, options["as_json"], **tuned.search_json())


def as_arguments(options: Options) -> Options:
    """Turn a command's options into the arguments of the call that does its work."""
    from ..storage import open_store

    store = open_store(options["data"])  # before the slow imports, so that a wrong path is told at once
    from ..trainer.settings import parse_settings

    settings = parse_settings(options["settings"])
    settings |= {key: options[key] for key in ("seed", "steps") if options[key] is not None}
    others = {key: options[key] for key in options.keys() - {"seed", "steps", "as_json", "plugins"}}
    return others | {"data": store, "settings": settings}


def _print_trained(kind: str, trained: "Trained", as_json: bool, **more_json: Any) -> None:
    from ..evaluation.scorers import scorer_of
    from ..model.kinds import kind_named

    scorer = scorer_of(kind_named(kind))
    if as_json:
        rows = {"rows": asdict(trained.comparison)["rows"]} if trained.comparison else {}
        own = {key: value for key, value in vars(trained).items() if key != "comparison"}
        print_json(own | {"scores": scorer.as_json(trained.scores)} | rows | more_json)
        return
    if trained.comparison and len(trained.model_uris) > 1:
        print_comparison(trained.comparison)
    else:
        print_scores(scorer, trained.scores)
    outcome = "Registered" if trained.is_registered else "Not registered yet, but kept in"
    cost = f"{trained.steps} steps in {trained.train_seconds:.0f} s"
    click.echo(
        f"{outcome} {', '.join(trained.model_uris)} ({cost}{' each' * (len(trained.model_uris) > 1)})."
    )
