"""`prae describe` and `prae act`. MODEL is a registry URI or a bundle's folder."""

from pathlib import Path

import click

from .options import data_option, json_option, tidy_name
from .output import print_json, print_table, remark

sample_option = click.option(
    "--sample",
    "seed",
    type=click.IntRange(0, 2**31 - 1),
    metavar="SEED",
    help="Draw one of a variational model's answers, and not its likeliest.",
)


@click.command()
@click.argument("model")
@click.argument("episodes", nargs=-1)
@sample_option
@data_option
@json_option
def describe(model: str, episodes: tuple[str, ...], seed: int | None, data: str, as_json: bool) -> None:
    """Say what the robot did in EPISODES (ids, or their first digits), or in all of them.

    \b
    Example:
      prae describe models:/cubes/1 3fa9
    """
    from ..registry import load
    from ..storage import open_store
    from ..workflows.offline import describe_episodes

    store = open_store(data)
    described = describe_episodes(load(model), store, episodes, seed)
    if as_json:
        print_json({"sentences": {episode.id: sentence for episode, sentence in described}})
    else:
        print_table(
            ["Episode", "Split", "The model says", "Recorded as"],
            [(e.id, e.split, sentence, next(iter(e.sentences), None)) for e, sentence in described],
        )


@click.command()
@click.argument("model")
@click.argument("sentence", required=False)
@click.option("--like", metavar="EPISODE", help="Do what this episode shows, in place of a sentence.")
@click.option("--episode", help="Start from this episode's first posture and frame.")
@click.option("--scene", type=tidy_name, metavar="NAME", help="Start from an episode of this scene.")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A new CSV file. Without it, the motion is printed.",
)
@sample_option
@data_option
@json_option
def act(
    model: str,
    sentence: str | None,
    like: str | None,
    episode: str | None,
    scene: str | None,
    out: Path | None,
    seed: int | None,
    data: str,
    as_json: bool,
) -> None:
    """Turn a sentence, or an episode to imitate, into joint angles, as CSV. No robot moves.

    The first posture and frame come from the store: by default, from an episode with this sentence.

    \b
    Examples:
      prae act models:/cubes/1 "push red slowly" --scene red+green --out push.csv
      prae act models:/cubes/1 --like 3fa9 --scene green+red
    """
    if (sentence is None) == (like is None):
        raise click.UsageError("Give either a sentence, in quotes, or --like EPISODE.")
    if episode is not None and scene is not None:
        raise click.UsageError("Give --episode or --scene, not both.")
    if out is not None and out.exists():
        raise click.ClickException(f"{out} exists. Remove it, or choose another name.")
    from ..registry import load
    from ..storage import open_store
    from ..workflows.offline import act_in_scene, act_like_in_scene, motion_as_csv

    store, translator = open_store(data), load(model)
    if like is None:
        start, motion = act_in_scene(translator, store, sentence or "", episode, scene, seed)
    else:
        start, motion = act_like_in_scene(translator, store, like, episode, scene, seed)
    remark(f"{len(motion)} steps, from the start of episode {start.id} (scene {start.scene or 'unnamed'}).")
    if out is not None:
        out.write_text(motion_as_csv(motion, translator.signature), encoding="utf-8")
    if as_json:
        print_json({"episode": start.id, "steps": len(motion), "joints": motion.tolist()})
    else:
        click.echo(f"Wrote {out}.\n" if out else motion_as_csv(motion, translator.signature), nl=False)
