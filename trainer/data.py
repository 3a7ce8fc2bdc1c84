"""From a store's episodes to what the training loop needs."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray

from ..core import PraeError, Signature
from ..model import Translator
from ..model.batches import Example
from ..model.codec import Codec, Longest, VisionKind
from ..model.vocabulary import Vocabulary
from ..storage import Episode, Store


class DataError(PraeError):
    """A store has too little to train, tune or score on."""


@dataclass(frozen=True)
class Selection:
    """The episodes of a store that pair an action with a sentence."""

    signature: Signature
    vision: VisionKind
    episodes: list[Episode]  # by id, so that the order of import or recording changes nothing
    left_out: Counter[str]  # how many others, by reason

    def split(self, name: str) -> list[Episode]:
        return [episode for episode in self.episodes if episode.split == name]


@dataclass(frozen=True)
class TrainingSet:
    codec: Codec
    examples: list[Example]
    ids: tuple[str, ...]
    fingerprint: str  # of the exact arrays and sentences


def select(store: Store, vision: VisionKind | None = None) -> Selection:
    """To score a model, give the `vision` that it needs. To train, it is what most training episodes have."""
    to_train = vision is None
    episodes = sorted(store, key=lambda episode: episode.id)
    if vision is None:
        train = [e for e in episodes if e.split == "train" and _lack(e, "none") is None]
        kinds: list[VisionKind] = ["features", "frames"]
        vision = next(
            (kind for kind in kinds if 2 * sum(e.has(kind) for e in train) >= len(train) > 0), "none"
        )
    left_out = Counter(filter(None, (_lack(episode, vision) for episode in episodes)))
    usable = [episode for episode in episodes if _lack(episode, vision) is None]
    if not any(episode.split == "train" or not to_train for episode in usable):
        reasons = "".join(f" {count} episode(s) have {reason}." for reason, count in left_out.items())
        kind = "training episode" if to_train else "episode"
        raise DataError(f"{store.path} has no {kind} with both an action and a sentence.{reasons}")
    return Selection(store.signature, vision, usable, left_out)


def require_match(translator: Translator, store: Store) -> None:
    translator.signature.require(store.signature, mine="the model", theirs=f"The store {store.path}")


def prepare(episodes: Sequence[Episode], signature: Signature, vision: VisionKind) -> TrainingSet:
    """Fit the vocabulary, scalers and frame encoder on these episodes and no others, and apply them."""
    vocabulary = Vocabulary.fit(sentence for episode in episodes for sentence in episode.sentences)
    wordings = [tuple(tuple(vocabulary.encode(s)) for s in episode.sentences) for episode in episodes]
    longest = Longest(
        action_steps=max(episode.steps for episode in episodes),
        sentence_words=max(len(words) - 2 for sentences in wordings for words in sentences),
    )
    codec = Codec(signature, vocabulary, vision, longest)
    all_joints = np.concatenate([joints_of(episode) for episode in episodes])
    codec.joint_scaler.fit_joints(torch.from_numpy(all_joints), signature.joint_unit)
    if codec.frame_encoder is not None:
        codec.frame_encoder.fit(torch.from_numpy(episode.read("frames")) for episode in episodes)
    if vision == "none":
        features = [torch.zeros(episode.steps, 0) for episode in episodes]
    else:
        features = [codec.features(vision_of(episode, vision)) for episode in episodes]
        codec.feature_scaler.fit_features(torch.cat(features))

    examples = [
        Example(codec.scale_joints(joints_of(episode)), codec.feature_scaler.scale(seen), words)
        for episode, seen, words in zip(episodes, features, wordings, strict=True)
    ]
    contents = json.dumps([signature.to_json(), [(e.id, e.checksums, e.sentences) for e in episodes]])
    fingerprint = hashlib.sha256(contents.encode()).hexdigest()
    return TrainingSet(codec, examples, tuple(episode.id for episode in episodes), fingerprint)


def joints_of(episode: Episode) -> NDArray[np.float32]:
    """Of an episode that `select` chose."""
    return cast(NDArray[np.float32], episode.joints)


def vision_of(episode: Episode, kind: VisionKind) -> NDArray[Any] | None:
    return None if kind == "none" else episode.frames if kind == "frames" else episode.features


def _lack(episode: Episode, vision: VisionKind) -> str | None:
    if not episode.has("joints") or episode.steps < 2:
        return "no action"
    if not episode.sentences:
        return "no sentence"
    if vision != "none" and not episode.has(vision):
        return f"no {vision}"
    return None
