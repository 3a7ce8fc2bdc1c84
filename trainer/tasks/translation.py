"""Sentences and actions, as a task to train and tune."""

import copy
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from ...evaluation.judge import Judge
from ...evaluation.scores import Scores, score, score_splits
from ...evaluation.selection import DataError, Selection, joints_of, require_match, select, vision_of
from ...model import Bundle, Config, Translator, plugins
from ...storage import Episode, Store
from .features import Workspace, features
from .task import Validator, fingerprint
from .training_set import TrainingSet, prepare

MIN_BODY_JOINTS = 30  # more than a NAO has


@dataclass(frozen=True)
class Translation:
    """This is the `Task` of a translator."""

    selection: Selection
    parent: Bundle | None = None

    @classmethod
    def of(cls, data: Store | Selection, parent: Bundle | None = None) -> "Translation":
        if isinstance(data, Selection):
            if parent:
                parent.codec.signature.require(data.signature, mine="the model", theirs="The selection")
            return cls(data, parent)
        if parent:
            require_match(Translator(parent), data)
        return cls(select(data, parent.codec.vision if parent else None), parent)

    @property
    def usual_preset(self) -> str:
        return usual_preset(self.selection)

    @property
    def left_out(self) -> Mapping[str, int]:
        return self.selection.left_out

    @property
    def episodes(self) -> list[Episode]:
        return self.selection.episodes

    @property
    def trained_on(self) -> list[Episode]:
        return [*self.selection.split("train"), *self.selection.lone_actions]

    def unused_settings(self, config: Config) -> Sequence[str]:
        vision = self.selection.vision_with(config.frame_encoder)
        if vision == "frames" and config.frame_encoder == "attention":
            return ()
        return ("attention_heads", "place_weight", "change_weight", *["vision_noise"] * (vision == "none"))

    def summary(self, config: Config) -> str:
        selection, unpaired = self.selection, ""
        if selection.lone_actions or selection.lone_sentences:
            lone = f"{len(selection.lone_actions)} episode(s) and {len(selection.lone_sentences)} sentence(s)"
            fate = "train one autoencoder" if config.unpaired_rows else "left out"
            unpaired = f"{lone} are unpaired, and {fate}.\n"
        vision = selection.vision_with(config.frame_encoder)
        seeing = "no vision" if vision == "none" else vision
        return f"{unpaired}{len(selection.split('train'))} training episode(s), with {seeing}"

    def with_episodes(self, episodes: Sequence[Episode]) -> "Translation":
        return replace(self, selection=replace(self.selection, episodes=list(episodes)))

    def fingerprint(self) -> str:
        return fingerprint(self.trained_on, self.selection.signature.to_json(), self.selection.lone_sentences)

    def only(self, ids: Set[str]) -> "Translation":
        episodes = [e for e in self.episodes if e.id in ids or e.split == "test"]
        lone = [e for e in self.selection.lone_actions if e.id in ids]
        return replace(self, selection=replace(self.selection, episodes=episodes, lone_actions=lone))

    def prepare(self, episodes: Sequence[Episode], config: Config, workspace: Workspace) -> TrainingSet:
        if "frame_encoder" in plugins.named_by(config) and self.selection.vision != "frames":
            raise DataError(
                f"The frame encoder {config.frame_encoder} would go unused, because these episodes are seen "
                "through given features, or not at all."
            )
        return prepare(episodes, self.selection, config, self.parent, workspace)

    def validator(
        self, data: TrainingSet, fitting: Sequence[Episode], validation: Sequence[Episode]
    ) -> Validator:
        """An episode keeps its joints and vision once read, so no trial reads the store to be scored."""
        validation = [copy.copy(episode) for episode in validation]
        for number, episode in enumerate(validation):
            joints_of(episode)
            if data.codec.has_attention:
                validation[number] = _FirstFrameOnly(episode)
            elif data.codec.vision == "frames":
                episode.features = features(data.codec, [episode]).numpy()
            else:
                vision_of(episode, data.codec.vision)
        return partial(_validate, validation, Judge(fitting))

    def score(self, bundle: Bundle, splits: Sequence[str]) -> dict[str, Scores]:
        return score_splits(Translator(bundle), self.selection, splits)


class _FirstFrameOnly(Episode):
    """This episode holds its first frame in memory, and gives that as all its frames."""

    def __init__(self, episode: Episode) -> None:
        vars(self).update(vars(episode))
        self._first_frame = episode.read("frames")[:1].copy()

    @property
    def frames(self) -> NDArray[np.uint8]:
        return self._first_frame


def usual_preset(selection: Selection) -> str:
    is_a_body = selection.vision == "none" and len(selection.signature.joint_names) >= MIN_BODY_JOINTS
    return "body" if is_a_body else "camera" if selection.vision == "frames" else "default"


def objective(scores: Scores) -> float:
    """Translation quality from a still frame. Precision breaks the ties that a small validation set gives.

    Never the loss: a search over the loss's own weights would drive them to zero.
    """
    # Aligned, since the unaligned error is least for a blur.
    imprecision = min(1.0, scores.rmse_aligned / max(scores.rmse_standing, 1e-9))
    # With free text few answers count as right, and precision has to say more.
    weight = 0.5 if scores.judged_by == "rank" else 0.1
    acting = fmean(count.share for count in (scores.act_still, scores.act_well) if count)
    describing = scores.describe.share if scores.describe else acting
    # At equal weights, a model that only describes would beat one that obeys a third of the time.
    return 0.75 * acting + 0.25 * describing - weight * imprecision


def _validate(episodes: Sequence[Episode], judge: Judge, bundle: Bundle) -> tuple[float, dict[str, float]]:
    bundle.codec = bundle.codec.without_encoder()
    scores = score(Translator(bundle), episodes, judge, still_only=True)
    return objective(scores), scores.metrics()
