"""Which of a store's episodes a model can train on, or be scored on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ..core import PraeError, Progress, Signature, SignatureError
from ..model import Translator
from ..model.translator.codec import VisionKind
from ..storage import Episode, Store, copies_of_training
from ..storage.splits import motion_key
from .outliers import outliers

NO_SENTENCE = "no sentence"
COPY = "the very numbers of a training episode"


class DataError(PraeError):
    """A store has too little to train, tune or score on."""


@dataclass(frozen=True)
class Selection:
    """The episodes of a store that pair an action with a sentence, and what is unpaired."""

    signature: Signature
    vision: VisionKind
    episodes: list[Episode]  # by id, so that the order of import or recording changes nothing
    left_out: Counter[str]  # how many others, by reason
    lone_actions: Sequence[Episode] = ()  # training episodes with no sentence
    lone_sentences: Sequence[str] = ()  # sentences with no episode

    def vision_with(self, frame_encoder: str) -> VisionKind:
        """Return what a model with this frame encoder sees. With `none`, given features go unused too."""
        return "none" if frame_encoder == "none" else self.vision

    def split(self, name: str) -> list[Episode]:
        return [episode for episode in self.episodes if episode.split == name]


def select(store: Store, vision: VisionKind | None = None) -> Selection:
    """To train on. Unless it is given, `vision` is what most training episodes have."""
    episodes = sorted(store, key=lambda episode: episode.id)
    if vision is None:
        train = [e for e in episodes if e.split == "train" and _lack(e, "none") is None]
        kinds: list[VisionKind] = ["features", "frames"]
        usual = [kind for kind in kinds if 2 * sum(e.has(kind) for e in train) >= len(train) > 0]
        vision = usual[0] if usual else "none"
    episodes, odd = _without_outliers(episodes, vision)
    selection = _paired(store, episodes, vision, "train", odd)
    lone = [e for e in episodes if e.split == "train" and _lack(e, vision) == NO_SENTENCE]
    left_out = selection.left_out - Counter({NO_SENTENCE: len(lone)})
    return replace(selection, left_out=left_out, lone_actions=lone, lone_sentences=store.unpaired_sentences)


def select_to_score(store: Store, translator: Translator) -> Selection:
    require_match(translator, store)
    episodes, odd = _without_outliers(sorted(store, key=lambda episode: episode.id), translator.vision)
    # The model has seen these numbers, even if their episode has since been excluded or moved.
    ids = set(translator.bundle.training_ids)
    learnt = {motion_key(e.checksums) for e in store.episodes(include_excluded=True) if e.id in ids}
    copies = {e.id for e in episodes if e.split != "train" and motion_key(e.checksums) in learnt} - ids
    episodes = [episode for episode in episodes if episode.id not in copies]
    return _paired(store, episodes, translator.vision, None, odd + Counter({COPY: len(copies)}))


def select_pictures(store: Store) -> tuple[list[Episode], Counter[str]]:
    """Return the described pictures of objects, by id, and a count of the other episodes by reason."""
    lacks = {episode: _picture_lack(episode) for episode in store}
    episodes = sorted((episode for episode, lack in lacks.items() if not lack), key=lambda each: each.id)
    if not episodes:
        raise DataError(
            f"{store.path} has no described pictures of objects. `prae objects teach` and "
            "`prae data import` add some."
        )
    return episodes, Counter(filter(None, lacks.values()))


def remark_left_out(left_out: Mapping[str, int], progress: Progress) -> None:
    """Report how many episodes go unused, for each reason."""
    for reason, count in left_out.items():
        progress.remark(f"Leaving out {count} episode(s) with {reason}.")


def _without_outliers(episodes: list[Episode], vision: VisionKind) -> tuple[list[Episode], Counter[str]]:
    """Return the other episodes, and a reason that names each outlier."""
    actions = [episode for episode in episodes if _lack(episode, vision) in (None, NO_SENTENCE)]
    faults = outliers(actions, ["joints", "features"] if vision == "features" else ["joints"])
    return [episode for episode in episodes if episode.id not in faults], Counter(faults.values())


def _paired(
    store: Store, episodes: list[Episode], vision: VisionKind, needed_split: str | None, odd: Counter[str]
) -> Selection:
    copies = copies_of_training(episodes)
    episodes = [episode for episode in episodes if episode.id not in copies]
    left_out = odd + Counter(filter(None, (_lack(episode, vision) for episode in episodes)))
    left_out += Counter({COPY: len(copies)})
    usable = [episode for episode in episodes if _lack(episode, vision) is None]
    if not any(needed_split in (None, episode.split) for episode in usable):
        reasons = "".join(f" {count} episode(s) have {reason}." for reason, count in left_out.items())
        kind = "training episode" if needed_split else "episode"
        raise DataError(
            f"{store.path} has no {kind} with both an action and a sentence.{reasons} "
            "`prae collect` and `prae data import` add some; for pictures of objects, use `prae objects`."
        )
    return Selection(store.signature, vision, usable, left_out)


def require_match(translator: Translator, store: Store) -> None:
    try:
        translator.signature.require(store.signature, mine="the model", theirs=f"The store {store.path}")
    except SignatureError as error:
        raise SignatureError(f"{error} Name a store like the model's own with --data.") from None


def joints_of(episode: Episode) -> NDArray[np.float32]:
    """Of an episode that `select` chose."""
    return cast(NDArray[np.float32], episode.joints)


def vision_of(episode: Episode, kind: VisionKind) -> NDArray[Any] | None:
    return None if kind == "none" else episode.frames if kind == "frames" else episode.features


def _lack(episode: Episode, vision: VisionKind) -> str | None:
    if not episode.has("joints") or episode.steps < 2:
        return "no action"
    if vision != "none" and not episode.has(vision):
        return f"no {vision}"
    return None if episode.sentences else NO_SENTENCE


def _picture_lack(episode: Episode) -> str | None:
    if episode.has("joints"):
        return "an action"
    if not episode.has("frames"):
        return "no frames"
    return None if episode.sentences else "no description"
