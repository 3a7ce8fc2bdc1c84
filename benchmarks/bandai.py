"""Experiment II on the Bandai Namco motion capture, with sentences made from its action and style labels.

    python benchmarks/bandai.py SOURCE STORE [--validate] [RUN...]

SOURCE has bvh/ and all_10hz.npz. STORE is made from it, once. A RUN is a preset and settings, such as
"kit binding_terms=paired seed=1", or a model that was trained on STORE. --validate scores on clips and pairs
drawn from the training split.

The archive has `frames`, which times `scale` are the BVH files' rows, one clip after another. `columns` names
their channels, and `lengths`, `names`, `content` and `style` have a value for each clip.
"""

import argparse
import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from fitting import fit, print_row, selection_of
from numpy.typing import NDArray
from sklearn.ensemble import ExtraTreesClassifier

from prae.evaluation.bleu import bleu
from prae.evaluation.outcomes import movement
from prae.evaluation.selection import joints_of
from prae.model import Translator, bare_words
from prae.model.translator.presets import PRESETS
from prae.registry import load
from prae.storage import Episode, Labels, bvh, open_or_create_store
from prae.trainer.settings import make_config, parse_settings

ACTIONS = {
    "walk": "walks",
    "walk-turn-left": "walks and turns left",
    "walk-turn-right": "walks and turns right",
    "run": "runs",
    "wave-both-hands": "waves both hands",
    "wave-left-hand": "waves the left hand",
    "wave-right-hand": "waves the right hand",
    "raise-up-both-hands": "raises both hands",
    "raise-up-left-hand": "raises the left hand",
    "raise-up-right-hand": "raises the right hand",
}
STYLES = ("active", "elderly", "exhausted", "feminine", "masculine", "normal", "youthful")
WORDINGS = ("the {style} person {action}", "a person {action} and looks {style}", "someone {style} {action}")
# Each style once, with seven different actions.
HELD_OUT = {(list(ACTIONS)[3 * number % 10], style) for number, style in enumerate(STYLES)}
HELD_OUT_TO_VALIDATE = {(list(ACTIONS)[(3 * number + 5) % 10], style) for number, style in enumerate(STYLES)}
UNSEEN_SHARE = 0.15


def make_store(source: Path, path: Path) -> None:
    clips, bones = dict(np.load(source / "all_10hz.npz")), bvh.read_bvh(min(source.glob("bvh/*.bvh"))).bones
    rows, lots = np.split(clips["frames"], clips["lengths"].cumsum()[:-1]), random.Random(0)
    for number, (action, style) in enumerate(zip(clips["content"], clips["style"], strict=True)):
        is_test = lots.random() < UNSEEN_SHARE or (action, style) in HELD_OUT
        sentences = tuple(wording.format(style=style, action=ACTIONS[action]) for wording in WORDINGS)
        recording = bvh.to_recording(
            bones,
            rows[number] * clips["scale"],
            0.1,
            columns=clips["columns"],
            labels=Labels(sentences, "test" if is_test else "train"),
            source=str(clips["names"][number]),
        )
        if number == 0:
            store = open_or_create_store(path, recording.signature, bvh.to_skeleton(bones))
        store.add(recording, f"{number:016x}")


def pair_of(episode: Episode) -> tuple[str, str]:
    _, action, style, _ = episode.source.split("_")
    return action, style


def pair_in(sentence: str) -> tuple[str | None, str | None]:
    """The action, if its words are there and no other's; likewise the style."""
    words = set(bare_words(sentence))
    telling = {action: set(phrase.split()) - {"and", "the"} for action, phrase in ACTIONS.items()}
    said = words & set().union(*telling.values())
    styles = words.intersection(STYLES)
    return next((a for a in ACTIONS if telling[a] == said), None), styles.pop() if len(styles) == 1 else None


class Recogniser:
    """Trees on statistics of real clips. It shares nothing with the model."""

    def __init__(self, episodes: Sequence[Episode]) -> None:
        self._trees = ExtraTreesClassifier(200, random_state=0)
        self._trees.fit([self._statistics(joints_of(e)) for e in episodes], [pair_of(e) for e in episodes])

    def __call__(self, motions: Sequence[NDArray]) -> list[tuple[str, str]]:
        return list(map(tuple, self._trees.predict([self._statistics(motion) for motion in motions])))

    @staticmethod
    def _statistics(motion: NDArray) -> NDArray:
        return np.concatenate([motion.mean(0), motion.std(0), np.abs(np.diff(motion, axis=0)).mean(0)])


def shares(answers: Sequence[tuple], episodes: Sequence[Episode]) -> list[str]:
    """Of right actions, and of right styles."""
    right = np.array(answers, object) == np.array([pair_of(episode) for episode in episodes], object)
    return [f"{share:.1%}" for share in right.mean(axis=0)]


def retrieval(model: Translator, episodes: Sequence[Episode], among: Sequence[Episode]) -> list[str]:
    """How often a clip's nearest sentence, of one for each pair, is its own; and the other way round."""
    sentences = {pair_of(episode): episode.sentences[0] for episode in among}
    said = model.sentence_codes(list(sentences.values()))
    done = model.action_codes([joints_of(episode) for episode in among], [None] * len(among))
    if model.config.distance == "cosine":
        said, done = (codes / np.linalg.norm(codes, axis=1, keepdims=True) for codes in (said, done))
    distances, pairs = np.square(done[:, None] - said).sum(axis=2), list(sentences)
    by_clip = [pairs[distances[among.index(e)].argmin()] == pair_of(e) for e in episodes]
    by_sentence = [
        pair_of(among[distances[:, pairs.index(p)].argmin()]) == p for p in {*map(pair_of, episodes)}
    ]
    return [f"{np.mean(each):.1%}" for each in (by_clip, by_sentence)]


def lenders(episodes: Sequence[Episode], training: Sequence[Episode]) -> list[Episode]:
    return random.Random(0).choices(training, k=len(episodes))


def starts_for(episodes: Sequence[Episode], training: Sequence[Episode]) -> list[NDArray]:
    """First postures of training clips drawn at random, so that only the sentence tells what to do."""
    return [joints_of(episode)[0] for episode in lenders(episodes, training)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("store", type=Path)
    parser.add_argument("runs", nargs="*", default=["body"])
    parser.add_argument("--validate", action="store_true")
    options = parser.parse_intermixed_args()
    if not options.store.exists():
        make_store(options.source, options.store)
    selection, held_out = selection_of(str(options.store)), HELD_OUT
    training, tried = selection.split("train"), selection.split("test")
    if options.validate:
        lots, held_out = random.Random(1), HELD_OUT_TO_VALIDATE
        tried = [e for e in training if lots.random() < UNSEEN_SHARE or pair_of(e) in held_out]
        training = [episode for episode in training if episode not in tried]
    sets = {
        "unseen clips": [episode for episode in tried if pair_of(episode) not in held_out],
        "held-out pairs": [episode for episode in tried if pair_of(episode) in held_out],
    }
    # It must know the held-out pairs to judge them, so it learns from half, and is checked on the rest.
    recognise = Recogniser([*training, *(episode for each in sets.values() for episode in each[::2])])

    print_row(
        "Run",
        "On",
        "Said action",
        "Said style",
        "BLEU",
        "Clip finds sentence",
        "Sentence finds clip",
        "Made action",
        "Made style",
        "Movement",
        "Seconds",
    )
    commonest = tuple(
        Counter(names).most_common(1)[0][0] for names in zip(*map(pair_of, training), strict=True)
    )
    constant = WORDINGS[1].format(style=commonest[1], action=ACTIONS[commonest[0]])
    for title, episodes in sets.items():
        said, chance = shares([commonest] * len(episodes), episodes), f"{1 / len({*map(pair_of, tried)}):.1%}"
        still = shares(
            recognise([np.tile(start, (40, 1)) for start in starts_for(episodes, training)]), episodes
        )
        print_row(
            "trivial",
            f"{len(episodes)} {title}",
            *said,
            f"{bleu([constant] * len(episodes), episodes):.3f}",
            chance,
            chance,
            *still,
            0,
            "",
        )
        print_row(
            "real clips",
            title,
            *[""] * 5,
            *shares(recognise([joints_of(e) for e in episodes[1::2]]), episodes[1::2]),
            1,
            "",
        )
    for run in options.runs:
        preset, *settings = run.split()
        if preset in PRESETS:
            model, seconds = fit(training, selection, make_config(preset, overrides=parse_settings(settings)))
        else:
            model, seconds = load(run), 0
        for title, episodes in sets.items():
            real, nothing = [joints_of(episode) for episode in episodes], [None] * len(episodes)
            said = model.describe_all(real, nothing)
            asked = [episode.sentences[number % len(WORDINGS)] for number, episode in enumerate(episodes)]
            made = model.act_all(asked, starts_for(episodes, training), nothing)
            print_row(
                run,
                title,
                *shares([pair_in(sentence) for sentence in said], episodes),
                f"{bleu(said, episodes):.3f}",
                *retrieval(model, episodes, tried),
                *shares(recognise(made), episodes),
                f"{sum(map(movement, made)) / sum(map(movement, real)):.2f}",
                f"{seconds:.0f}",
            )
            # A decoder that heeds its posture more than its code scores highly in both of these rows.
            own = recognise(model.act_all(asked, [joints[0] for joints in real], nothing))
            lent = shares(recognise(made), lenders(episodes, training))
            print_row("", "from the clip's own first posture", *[""] * 5, *shares(own, episodes), "", "")
            print_row("", "as the clip that lent the posture", *[""] * 5, *lent, "", "")


if __name__ == "__main__":
    main()
