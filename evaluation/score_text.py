"""Scores in words, for the terminal and the report alike."""

from collections.abc import Mapping

from . import bleu
from .judge import RANK_PARTS
from .scores import Count, Scores
from .takes import Fault

# By field: the title, and what the baseline is.
ROWS = {
    "act_still": ("Act, still (headline)", "best fixed motion"),
    "act_well": ("Act, still, well done", "best fixed motion"),
    "act_recorded": ("Act, recorded", "best fixed motion"),
    "act_swapped": ("Act, swapped", "best fixed motion"),
    "act_dtw": ("Act, still, by DTW", "best fixed motion"),
    "rmse_still": ("RMSE, still", "mean motion"),
    "rmse_aligned": ("RMSE, aligned", "a typical take"),
    "size": ("Size", "-"),
    "delay_s": ("Delay, s", "the recordings"),
    "length": ("Length right", "median length"),
    "describe": ("Describe", "commonest sentence"),
    "describe_exact": ("Describe, word for word", "commonest sentence"),
    "bleu": ("BLEU", "commonest sentence"),
    "retrieve_action": ("Retrieve action", "chance"),
    "retrieve_sentence": ("Retrieve sentence", "chance"),
    "median_rank": ("Median rank of action", "chance"),
}
UNLABELLED_RULES = {
    "sentence": "Motions are not named, so one is right when it matches a take of what was asked.",
    "rank": (
        "Motions are not named and few sentences recur, so a motion is right when its own recording ranks "
        f"first, or in the first 1/{RANK_PARTS}, among the training episodes, and it has that "
        "recording's size and tempo."
    ),
}
RECOGNISED_ENOUGH = 0.95
WORTH_A_WARNING = 0.1  # the share of episodes that have one fault
STYLES = {"median_rank": ".1f", "size": ".0%", "delay_s": ".1f"}


def table(scores: Mapping[str, Scores]) -> tuple[list[str], list[list[str]]]:
    """A header, and a row for each score that any split has: its value and baseline for each split."""
    header = ["Score", *(title for split in scores for title in (split, "baseline")), "The baseline is"]
    rows = [
        [title, *(cell for each in scores.values() for cell in _cells(each, name)), baseline]
        for name, (title, baseline) in ROWS.items()
        if any(getattr(each, name) is not None for each in scores.values())
    ]
    return header, rows


def warnings(scores: Mapping[str, Scores]) -> list[str]:
    """Signs that the model has failed, or that its figures mean less than they seem to."""
    found = held_out_warnings({split: each.seen_in_training for split, each in scores.items()})
    for split, s in scores.items():
        if s.collapsed:
            found.append(
                f"Generated motion has collapsed to a pose: on {split} episodes it moves {s.movement:.0%} as "
                "much as the recordings. Train for longer, or raise beta."
            )
        elif flawed := [
            f"{count} {fault}"
            for fault, count in s.faults.items()
            if fault != Fault.MOTION.value and count >= WORTH_A_WARNING * s.episodes
        ]:
            found.append(f"Motions for {s.episodes} {split} episodes are badly done: {', '.join(flawed)}.")
        # Free text is seldom matched exactly, even by a good model.
        for name in ("act_still", "bleu" if s.judged_by == "rank" and s.bleu is not None else "describe"):
            if name in s.baselines and s.metrics()[name] <= s.baselines[name]:
                title, baseline = ROWS[name]
                found.append(f"{title} on {split} episodes is no better than the {baseline}.")
        if s.unknown_words:
            found.append(
                f"{s.unknown_words} {split} episode(s) have a sentence that the model refuses, such as one "
                "with a word that it lacks: counted as wrong."
            )
        if s.refused_views:
            found.append(
                f"The model refuses the view of {s.refused_views} {split} episode(s), which count as wrong."
            )
    return found


def held_out_warnings(seen_in_training: Mapping[str, int]) -> list[str]:
    """Warn of scores that are not held out, given how many of each split's episodes the model trained on."""
    found = [
        f"The model was trained on {count} of the {split} episodes, which flatters it."
        for split, count in seen_in_training.items()
        if split != "train" and count
    ]
    if "test" not in seen_in_training:
        found.insert(0, f"There is no test split: these scores are on {' and '.join(seen_in_training)} data.")
    return found


def notes(scores: Mapping[str, Scores]) -> list[str]:
    """How the figures were reached, where that depends on the data."""
    found = [
        text for rule, text in UNLABELLED_RULES.items() if any(s.judged_by == rule for s in scores.values())
    ]
    for split, s in scores.items():
        if s.faults:
            counts = ", ".join(f"{fault} ({count})" for fault, count in s.faults.items())
            found.append(f"What is wrong with the {split} motions: {counts}.")
        if s.recognised and s.recognised.share < RECOGNISED_ENOUGH:
            found.append(
                f"Only {s.recognised.share:.0%} of the {split} recordings are nearest to another take of the "
                "same motion, so even a good model may score less than fully at acting. See the aligned RMSE."
            )
        if s.not_scored:
            found.append(
                f"The {split} scores are of {s.episodes} of its {s.episodes + s.not_scored} episodes."
            )
    if any(s.describe is None for s in scores.values()):
        found.append("Describing is not scored, since one sentence is right for every episode.")
    if any(s.describe_exact for s in scores.values()):
        found.append("Describe also accepts another wording, if other takes show that it means the same.")
    if any(s.bleu is not None for s in scores.values()):
        found.append(bleu.RULES)
    return found


def _cells(scores: Scores, name: str) -> tuple[str, str]:
    value, baseline = getattr(scores, name), scores.baselines.get(name)
    if value is None:
        return "-", "-"
    style = ".0%" if isinstance(value, Count) else STYLES.get(name, ".3f")
    text = f"{value.right}/{value.of}" if isinstance(value, Count) else format(value, style)
    return text, "-" if baseline is None else format(baseline, style)
