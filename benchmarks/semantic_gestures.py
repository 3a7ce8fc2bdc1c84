"""Real motion capture with real descriptions: the Semantic Gesture clips of Zhang et al. (2024).

    python benchmarks/semantic_gestures.py SEG_DATASET STORE [--validate] [RUN...]

SEG_DATASET has bvh/ and SeG_list.xlsx. STORE is imported from it, once, with each gesture's last take as the
test split. A RUN is a preset and settings, such as "body seed=1". --validate holds out the last take of the
training split instead.
"""

import argparse
import csv
import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from bandai import starts_for
from fitting import fit, print_row, selection_of
from numpy.typing import NDArray
from programs import PRAE
from sklearn.linear_model import RidgeClassifierCV

from prae.evaluation.outcomes import movement
from prae.evaluation.selection import joints_of
from prae.model import bare_words
from prae.storage import Episode
from prae.trainer.settings import make_config, parse_settings

PERIOD_S, COMPARED_STEPS = 0.1, 16


def letters(label: str) -> str:
    """Return what a file's name and the workbook's label have in common."""
    return re.sub(r"\[\d+\]|[^A-Z]", "", label.upper())


def gesture_of(file_name: str) -> str:
    return letters(Path(file_name).stem.rpartition("-")[0])


def make_store(source: Path, store: Path) -> None:
    rows = pd.read_excel(source / "SeG_list.xlsx", header=2, engine="calamine").dropna(subset="Label")
    described = dict(zip(map(letters, rows["Label"]), rows["Description"], strict=True))
    takes = defaultdict(list)
    for path in sorted(source.glob("bvh/*.bvh")):
        takes[gesture_of(path.name)].append(path.name)
    with tempfile.NamedTemporaryFile("w", suffix=".csv", newline="") as table:
        writer = csv.writer(table)
        writer.writerow(["file", "sentence", "split"])
        for gesture, names in takes.items():
            sentence = re.sub(r"\s*\[\d+\]", "", described.get(gesture, ""))
            for name in names:
                writer.writerow([name, sentence, "test" if name == names[-1] != names[0] else "train"])
        table.flush()
        options = ["--period", str(PERIOD_S), "--sentences", table.name, "--data", store]
        subprocess.run([PRAE, "data", "import", source / "bvh", *options], check=True)


def recogniser(episodes: Sequence[Episode]) -> Callable[[Sequence[NDArray]], list[str]]:
    """Return a classifier of motions into sentences, by each joint's extremes and speed."""

    def features(motions: Sequence[NDArray]) -> NDArray:
        return np.array([[*x.min(0), *x.max(0), *8 * np.abs(np.diff(x, axis=0)).mean(0)] for x in motions])

    ridge = RidgeClassifierCV().fit(features([*map(joints_of, episodes)]), [e.sentences[0] for e in episodes])
    return lambda motions: list(ridge.predict(features(motions)))


def nearest_clips(episodes: Sequence[Episode], training: Sequence[Episode]) -> list[Episode]:
    def points(some: Sequence[Episode]) -> NDArray:
        steps = (np.linspace(0, e.steps - 1, COMPARED_STEPS).astype(int) for e in some)
        return np.array([joints_of(e)[each].ravel() for e, each in zip(some, steps, strict=True)])

    known = points(training)
    return [training[np.square(known - point).sum(axis=1).argmin()] for point in points(episodes)]


def right(sentences: Sequence[str], episodes: Sequence[Episode]) -> str:
    count = sum(bare_words(s) == bare_words(e.sentences[0]) for s, e in zip(sentences, episodes, strict=True))
    return f"{count}/{len(episodes)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("store", type=Path)
    parser.add_argument("runs", nargs="*", default=["body"])
    parser.add_argument("--validate", action="store_true")
    options = parser.parse_intermixed_args()
    if not options.store.exists():
        make_store(options.source, options.store)
    selection = selection_of(str(options.store))
    training, tried = selection.split("train"), selection.split("test")
    if options.validate:
        takes = defaultdict(list)
        for episode in sorted(training, key=lambda each: each.source):
            takes[gesture_of(episode.source)].append(episode)
        tried = [each[-1] for each in takes.values() if len(each) > 1]
        training = [episode for episode in training if episode not in tried]
    real, nothing = [joints_of(episode) for episode in tried], [None] * len(tried)
    asked = [episode.sentences[0] for episode in tried]
    # The classifier has seen no clip that the model has, so it gives no credit for copying one.
    recognise, a_take = recogniser(tried), {episode.sentences[0]: joints_of(episode) for episode in training}

    def print_run(name: str, said: Sequence[str], made: Sequence[NDArray], seconds: float) -> None:
        size = sum(map(movement, made)) / sum(map(movement, real))
        print_row(name, right(said, tried), right(recognise(made), tried), f"{size:.2f}", f"{seconds:.0f}")

    print_row("Run", "Described", "Made and recognised", "Movement", "Seconds")
    nearest = [episode.sentences[0] for episode in nearest_clips(tried, training)]
    print_run("the nearest clip; a training take", nearest, [a_take[sentence] for sentence in asked], 0)
    for run in options.runs:
        preset, *settings = run.split()
        model, seconds = fit(training, selection, make_config(preset, overrides=parse_settings(settings)))
        made = model.act_all(asked, starts_for(tried, training), nothing, force=True)
        print_run(run, model.describe_all(real, nothing), made, seconds)


if __name__ == "__main__":
    main()
