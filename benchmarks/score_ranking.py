"""Whether the offline scores rank models as closed-loop trials on the simulator do.

    python benchmarks/score_ranking.py FOLDER cubes
    python benchmarks/score_ranking.py FOLDER cubes-anywhere
    python benchmarks/score_ranking.py FOLDER PLAN_OF_GESTURES
    python benchmarks/score_ranking.py FOLDER cubes --tiny

The plan is recorded, and the takes lose their scene and motion names. Takes of the cube plans are each given
one of several wordings. In a plan of gestures, whose motions are named GESTURE.TAKE, the last takes are held
out. Good and spoilt models are then scored on the held-out takes, and tried on the held-out patterns.

FOLDER keeps the recordings, the models and their trials. A bundle that is put among its models is tried too.
"""

import argparse
import json
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from closed_loop import simulated
from fitting import fit, print_row, selection_of
from scipy.ndimage import uniform_filter1d
from scipy.stats import spearmanr

from prae.collector import OperatorConsole, Pattern, Plan, Trajectory, collect, read_plan
from prae.collector.motion.joints import Angles
from prae.evaluation.judge import Judge
from prae.evaluation.scores import score
from prae.evaluation.selection import Selection
from prae.model import SentenceError, Translator
from prae.registry import load
from prae.storage import Episode, Labels
from prae.trainer.settings import make_config
from prae.trainer.tasks.translation import objective
from prae.workflows.robot.acting import Actor
from prae.workflows.robot.judges import CUBE_MOTION, MotionJudge, judge_for
from prae.workflows.robot.trials import Verdict, run_trials

CUBE_WORDINGS = ("{0} {1} {2}", "{0} the {1} cube {2}", "please {0} the {1} one {2}", "{2} {0} the {1} block")
HELD_OUT_TAKES = 3  # of each gesture
MOVED_RAD, STARTS_WITHIN_S = 0.05, 1.5  # a gesture that starts at once has moved this far in about 0.5 s

Spoiler = Callable[[Angles], Angles]


def _at_tempo(factor: float) -> Spoiler:
    def spoil(motion: Angles) -> Angles:
        steps = np.arange(len(motion))
        times = np.linspace(0, steps[-1], round(len(motion) / factor))
        return np.stack([np.interp(times, steps, joint) for joint in motion.T], axis=1)

    return spoil


SPOILERS: dict[str, Spoiler] = {
    "at 95% size": lambda motion: motion[0] + 0.95 * (motion - motion[0]),
    "at half size": lambda motion: (motion[0] + motion) / 2,
    "blurred over 2 s": lambda motion: uniform_filter1d(motion, 7, axis=0, mode="nearest"),
    "after a wait of 4 s": lambda motion: np.concatenate([motion[:1].repeat(13, axis=0), motion]),
    "at two thirds of the tempo": _at_tempo(2 / 3),
}


class Spoilt(Translator):
    """This model plans its motion from the first frame, spoils it, and plays that."""

    def __init__(self, model: Translator, spoil: Spoiler) -> None:
        super().__init__(model.bundle)
        self._spoil = spoil

    def act_all(self, *orders: Any, **options: Any) -> Any:
        return [self._spoil(motion).astype(np.float32) for motion in super().act_all(*orders, **options)]

    def begin(self, sentence: str, start: Any, *others: Any, **options: Any) -> Any:
        targets: list[Angles] = []
        run = SimpleNamespace(done=False)

        def step(joints: Any, frame: Any) -> tuple[Any, bool]:
            if not targets:
                targets.extend(self.act(sentence, start, None if frame is None else frame[None])[1:])
            run.done = len(targets) == 1
            return targets.pop(0), run.done

        run.step = step
        return run


class GestureJudge(MotionJudge):
    """This judge passes the plan's motion at full size, if it starts promptly. It may rest at its end."""

    def judge(self, pattern: Pattern, joints_rad: Angles) -> Verdict:
        has_moved = np.abs(joints_rad - joints_rad[0]).max(axis=1) > MOVED_RAD
        if not has_moved[: round(STARTS_WITHIN_S / self._plan.period_s) + 1].any():
            return Verdict("It was late.")
        resting_steps = (np.abs(joints_rad - joints_rad[-1]).max(axis=1) > MOVED_RAD)[::-1].argmax()
        return super().judge(pattern, joints_rad[: len(joints_rad) - max(0, resting_steps - 2)])


def is_of_cubes(plan: Plan) -> bool:
    return all(CUBE_MOTION.fullmatch(pattern.labels.motion or "") for pattern in plan.patterns)


def with_last_takes_held_out(plan: Plan) -> Plan:
    """Return a plan of gestures to record, whose held-out patterns are the last takes of each."""
    patterns = []
    for takes in _by_gesture(plan).values():
        patterns += takes[:-HELD_OUT_TAKES]
        patterns += [
            replace(each, labels=replace(each.labels, split="test")) for each in takes[-HELD_OUT_TAKES:]
        ]
    return replace(plan, patterns=tuple(patterns))


def trial_plan(plan: Plan) -> Plan:
    """Return the held-out patterns. A gesture is to be its take of median tempo, without the waits."""
    tried = [pattern for pattern in plan.patterns if pattern.labels.split == "test"]
    if not is_of_cubes(plan):
        paths = {
            name: sorted(map(_without_waits, takes), key=lambda path: path.duration_s)
            for name, takes in _by_gesture(plan).items()
        }
        tried = [replace(each, trajectory=(own := paths[_gesture(each)])[len(own) // 2]) for each in tried]
    return replace(plan, patterns=tuple(tried))


def _gesture(pattern: Pattern) -> str:
    return str(pattern.labels.motion).split(".")[0]


def _by_gesture(plan: Plan) -> dict[str, list[Pattern]]:
    takes = defaultdict(list)
    for pattern in plan.patterns:
        takes[_gesture(pattern)].append(pattern)
    return takes


def _without_waits(pattern: Pattern) -> Trajectory:
    path = pattern.trajectory
    assert path is not None
    return Trajectory(path.times_s[1:-1] - path.times_s[1], path.poses_rad[1:-1], path.joints)


def unnamed_takes(plan: Plan, store: Path, scene: str) -> Selection:
    with simulated(0, 0, scene) as robot:
        list(collect(robot, plan, store, OperatorConsole(is_attended=False)))
    selection, splits = selection_of(str(store)), {each.key: each.labels.split for each in plan.patterns}
    chance, episodes = random.Random(0), []
    for episode in sorted(selection.episodes, key=lambda each: each.added_ns):
        sentence = episode.sentences[0]
        if is_of_cubes(plan):
            sentence = chance.choice(CUBE_WORDINGS).format(*sentence.split())
        episodes.append(_said(episode, Labels((sentence,), splits[episode.scene, episode.motion])))
    return replace(selection, episodes=episodes)


def _said(episode: Episode, labels: Labels) -> Episode:
    return Episode(episode.folder, episode.record, labels)


def _shuffled(episodes: Sequence[Episode], share: float) -> list[Episode]:
    chance = random.Random(0)
    rows = chance.sample(range(len(episodes)), round(share * len(episodes)))
    swaps = dict(zip(rows, rows[1:] + rows[:1], strict=True))
    return [_said(each, episodes[swaps.get(row, row)].labels) for row, each in enumerate(episodes)]


def models(selection: Selection, folder: Path, sees: bool, steps: int) -> Iterator[tuple[str, Translator]]:
    train = selection.split("train")
    blind = {"frame_encoder": "none"}
    recipes: dict[str, tuple[list[Episode], dict[str, Any]]] = {
        "default": (train, {"steps": steps}),
        "a fifth of the steps": (train, {"steps": steps // 5}),
        "a twentieth of the steps": (train, {"steps": steps // 20}),
        "half the labels shuffled": (_shuffled(train, 0.5), {"steps": steps // 3}),
        "all labels shuffled": (_shuffled(train, 1), {"steps": steps // 5}),
    }
    if sees:
        recipes["blind"] = (train, {"steps": steps // 3} | blind)
    for name, (episodes, settings) in recipes.items():
        if not (folder / name).exists():
            config = make_config(overrides=settings if sees else settings | blind)
            fit(episodes, selection, config)[0].bundle.save(folder / name)
    for path in sorted(each for each in folder.iterdir() if each.is_dir()):
        yield path.name, load(path)
    for name, spoil in SPOILERS.items():
        yield f"default, {name}", Spoilt(load(folder / "default"), spoil)


def passed_trials(model: Translator, plan: Plan, scene: str) -> int:
    passed = 0
    with simulated(1, 0, scene) as robot:
        actor = Actor(robot, model, OperatorConsole(is_attended=False))
        assert robot.simulator is not None
        judge = judge_for(actor, plan) if is_of_cubes(plan) else GestureJudge(robot.simulator, plan)
        for pattern in plan.patterns:
            try:
                [trial] = run_trials(actor, replace(plan, patterns=(pattern,)), judge)
            except SentenceError:
                continue
            passed += not trial.failure
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("plan")
    parser.add_argument("--takes", type=int, default=2, help="of each pattern of a cube plan")
    parser.add_argument("--tiny", action="store_true", help="a few takes and steps, to see that it runs")
    options = parser.parse_args()

    plan = read_plan(options.plan)
    sees, scene = is_of_cubes(plan), "red+green" if is_of_cubes(plan) else "none"
    plan = replace(plan, repeats=options.takes) if sees else with_last_takes_held_out(plan)
    if options.tiny:
        few = [[each for each in plan.patterns if each.labels.split == split] for split in ("train", "test")]
        plan = replace(plan, patterns=(*few[0][:4], few[1][0]), repeats=1)
    folder = options.folder / (Path(options.plan).stem + "-tiny" * options.tiny)
    folder.mkdir(parents=True, exist_ok=True)
    selection, tried = unnamed_takes(plan, folder / "episodes.zarr", scene), trial_plan(plan)
    judge, kept = Judge(selection.split("train")), folder / "trials.json"
    passed = json.loads(kept.read_text()) if kept.exists() else {}

    print_row("Model", "Closed loop", "Act, still", "Describe", "Objective", "Size", "Delay", "Faults")
    rows = []
    for name, model in models(
        selection, folder / "models", sees, 20 if options.tiny else make_config().steps
    ):
        if name not in passed:
            passed[name] = passed_trials(model, tried, scene)
            kept.write_text(json.dumps(passed))
        s = score(model, selection.split("test"), judge, still_only=True)
        rows.append((passed[name], s.act_still.share, objective(s)))
        counts = [f"{each.right}/{each.of}" if each else "-" for each in (s.act_still, s.describe)]
        form = ["-", "-"] if s.size is None else [f"{s.size:.0%}", f"{s.delay_s:.1f} s"]
        faults = ", ".join(f"{count} {fault}" for fault, count in s.faults.items())
        print_row(
            name, f"{passed[name]}/{len(tried.patterns)}", *counts, f"{objective(s):.2f}", *form, faults
        )
    trials, headline, objectives = zip(*rows, strict=True)
    for title, values in (("Act, still", headline), ("The objective", objectives)):
        correlation = spearmanr(trials, values).statistic
        print(f"{title}: Spearman's rank correlation with the trials is {correlation:.2f}.")


if __name__ == "__main__":
    main()
