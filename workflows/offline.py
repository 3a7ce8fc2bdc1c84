"""The two translations, on recorded episodes."""

import csv
import io
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..core import Signature, did_you_mean
from ..model import Translator, bare_words
from ..storage import Episode, Store
from ..trainer.data import DataError, joints_of, require_match, vision_of


def describe_episodes(translator: Translator, store: Store, ids: Sequence[str]) -> list[tuple[Episode, str]]:
    """With no ids, every episode that has an action."""
    require_match(translator, store)
    episodes = [_named(translator, store, each) for each in ids] or _usable(translator, store)
    return [(e, translator.describe(joints_of(e), vision_of(e, translator.vision))) for e in episodes]


def act_in_scene(
    translator: Translator, store: Store, sentence: str, episode_id: str | None, scene: str | None
) -> tuple[Episode, NDArray[np.float32]]:
    """Act from an episode's first posture and frame, and say which episode that was.

    With no id, it is one from `scene`, or from any, that was recorded for this sentence if one was.
    """
    require_match(translator, store)
    if episode_id is not None:
        episode = _named(translator, store, episode_id)
    else:
        episodes = _usable(translator, store)
        candidates = [episode for episode in episodes if scene in (None, episode.scene)]
        if not candidates:
            scenes = {episode.scene for episode in episodes if episode.scene}
            raise DataError(f"No episode has the scene {scene!r}. {did_you_mean(scene or '', scenes)}")
        asked = bare_words(sentence)
        episode = next((e for e in candidates if asked in map(bare_words, e.sentences)), candidates[0])
    vision = vision_of(episode, translator.vision)
    return episode, translator.act(sentence, joints_of(episode)[0], None if vision is None else vision[:1])


def motion_as_csv(motion: NDArray[np.float32], signature: Signature) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    # A spreadsheet would run a name such as "=x" as a formula.
    writer.writerow(
        ["time_s", *(name if name[:1].isalnum() else f"'{name}" for name in signature.joint_names)]
    )
    for step, joints in enumerate(motion):
        writer.writerow([round(step * (signature.period_s or 1), 6), *map(str, joints)])
    return text.getvalue()


def _usable(translator: Translator, store: Store) -> list[Episode]:
    episodes = [episode for episode in store if all(map(episode.has, _needs(translator)))]
    if not episodes:
        raise DataError(f"{store.path} has no episode with {' and '.join(_needs(translator))}.")
    return episodes


def _named(translator: Translator, store: Store, episode_id: str) -> Episode:
    episode = store.get(episode_id)
    for name in _needs(translator):
        if not episode.has(name):
            raise DataError(f"Episode {episode.id} has no {name}, which this model needs.")
    return episode


def _needs(translator: Translator) -> list[str]:
    return ["joints"] if translator.vision == "none" else ["joints", translator.vision]
