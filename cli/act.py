"""`prae act`. MODEL is a registry URI or a bundle's folder."""

from pathlib import Path
from typing import Any

import click

from ..core import DEFAULT_STORE
from . import on_robot
from .folders import new_file
from .options import FILE, data_option, json_option, sample_option, tidy_name
from .robot_options import model_link_options, refuse_unless
from .terminal.output import print_json, remark


@click.command()
@click.argument("model")
@click.argument("sentence", required=False)
@model_link_options
@click.option("--dry-run", is_flag=True, help="Move nothing, and plot the motion and where it looks.")
@click.option("--yes", is_flag=True, help="Skip prompts. What would have needed an answer is refused.")
@click.option("--force", is_flag=True, help="Act even where the model refuses the sentence or the view.")
@click.option("--microphone", type=click.Choice(["robot", "computer"]), help="Take spoken sentences too.")
@click.option(
    "--speech-model", metavar="NAME", help="A Whisper model's name or folder. [default: openai/whisper-base]"
)
@click.option("--image", type=FILE, help="Act on this picture, from the usual first posture, with no store.")
@click.option("--like", metavar="EPISODE", help="Do what this episode shows, in place of a sentence.")
@click.option("--episode", help="Start from this episode's first posture and frame.")
@click.option("--scene", type=tidy_name, metavar="NAME", help="Start from an episode of this scene.")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A new file: angles (.csv), a plot (.png, .pdf, .svg) or an animation (.gif, .mp4).",
)
@sample_option
@data_option
@json_option
def act(
    model: str,
    sentence: str | None,
    dry_run: bool,
    yes: bool,
    force: bool,
    microphone: str | None,
    speech_model: str | None,
    image: Path | None,
    like: str | None,
    episode: str | None,
    scene: str | None,
    out: Path | None,
    seed: int | None,
    data: str,
    as_json: bool,
    **link: Any,
) -> None:
    """Have a robot do what a sentence says. With no sentence, it asks for one after another.

    Without --robot-ip it prints the joint angles, as CSV. The first posture and frame then come from the
    store: by default, from an episode with this sentence. With --image, or no vision, it needs no store.

    \b
    Examples:
      prae act models:/cubes/1 "push red slowly" --robot-ip 127.0.0.1
      prae act models:/cubes/1 "push red slowly" --scene red+green --out push.csv
      prae act models:/cubes/1 --like 3fa9 --scene green+red
    """
    has_robot = link["robot_ip"] is not None
    refuse_unless(
        not has_robot, "without --robot-ip", like=like, episode=episode, scene=scene, sample=seed, image=image
    )
    refuse_unless(
        has_robot and not dry_run and sentence is None,
        "with --robot-ip and no sentence",
        microphone=microphone,
    )
    if speech_model and not microphone:
        raise click.UsageError("--speech-model is for use with --microphone.")
    refuse_unless(image is None, "without --image", like=like, episode=episode, scene=scene)
    refuse_unless(dry_run or not has_robot, "with --dry-run, or without --robot-ip", out=out)
    if (sentence is None) == (like is None) and (dry_run or not has_robot):
        raise click.UsageError("Give either a sentence, in quotes, or --like EPISODE.")
    if episode is not None and scene is not None:
        raise click.UsageError("Give --episode or --scene, not both.")
    if dry_run or out is not None:
        out = new_file(out, Path("motion.png"))
    from ..registry import load

    if has_robot and not dry_run:
        on_robot.act_on_robot(
            load(model), sentence, link, on_robot.ActOptions(yes, force, microphone, speech_model), as_json
        )
        return
    from ..storage import find_store, open_store
    from ..workflows.motion_files import motion_as_csv, write_motion
    from ..workflows.offline import act_in_scene, act_like_in_scene, act_on_picture, where_it_looks

    translator, store, start_id, frame = load(model), None, None, None
    needs_store = translator.vision != "none" or like or episode or scene or data != DEFAULT_STORE
    if has_robot:
        motion, frame = on_robot.foresee_on_robot(translator, sentence or "", link, force)
    elif image is not None:
        motion, frame = act_on_picture(translator, sentence or "", image, seed, force)
    elif translator.usual_start and not needs_store and find_store(data) is None:
        motion = translator.act(sentence or "", translator.usual_start, seed=seed, force=force)
        remark(f"{len(motion)} steps, from the usual first posture of its training.")
    else:
        store = open_store(data)
        act_out = act_in_scene if like is None else act_like_in_scene
        start, motion = act_out(translator, store, like or sentence or "", episode, scene, seed, force)
        start_id = start.id
        if out is not None and translator.vision == "frames":
            frame = start.read("frames")[0]
        remark(
            f"{len(motion)} steps, from the start of episode {start.id} (scene {start.scene or 'unnamed'})."
        )
    if out is not None:
        looked = where_it_looks(translator, sentence, frame)
        write_motion(motion, translator.signature, sentence or f"like {like}", store, out, looked)
    if as_json:
        print_json({"episode": start_id, "steps": len(motion), "joints": motion.tolist()})
    else:
        click.echo(f"Wrote {out}.\n" if out else motion_as_csv(motion, translator.signature), nl=False)
