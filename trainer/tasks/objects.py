"""Pictures and their descriptions, as a task to train and tune."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch

from ...evaluation.object_scores import ObjectScores, Shown, score_objects, score_splits, shown
from ...evaluation.selection import DataError, select_pictures
from ...model.objects import ObjectBundle, ObjectConfig, ObjectModel
from ...model.objects.examples import Examples
from ...model.objects.inference import fitted
from ...model.objects.lexicon import Lexicon
from ...model.objects.objective import NAMING_AND_IMAGINING
from ...model.objects.prototypes import Example, Prototypes
from ...model.step import Stepper
from ...model.warm_start import inherited_weights, require_same_shape
from ...storage import Episode, Store
from .features import Workspace
from .task import Validator, fingerprint

MAX_PICTURES = 250_000  # 3 GB, for all are held in memory


@dataclass(frozen=True)
class PictureSet:
    """A picture set holds the training pictures in memory, and the prototypes that were fitted to them."""

    lexicon: Lexicon
    examples: Examples
    prototypes: Prototypes
    ids: tuple[str, ...]
    parent: ObjectBundle | None

    def __len__(self) -> int:
        return len(self.examples)

    def begin(self, config: ObjectConfig, device: torch.device) -> tuple[ObjectBundle, Stepper]:
        bundle = ObjectBundle(config, self.lexicon, self.ids)
        if self.parent:
            bundle.network.load_state_dict(inherited_weights(self.parent, bundle))
        return bundle, Stepper(bundle.network, self.examples, config, device, NAMING_AND_IMAGINING)

    def finish(self, bundle: ObjectBundle) -> None:
        bundle.keep(self.prototypes)


@dataclass(frozen=True)
class Objects:
    """This is the task of learning to name and imagine the pictures of a store."""

    episodes: list[Episode]  # by id, so that the order of import or teaching changes nothing
    left_out: Mapping[str, int]  # how many others, by reason
    parent: ObjectBundle | None = None
    usual_preset = "default"

    @classmethod
    def of(cls, store: Store, parent: ObjectBundle | None = None) -> "Objects":
        return cls(*select_pictures(store), parent)

    @property
    def trained_on(self) -> list[Episode]:
        return [episode for episode in self.episodes if episode.split == "train"]

    def unused_settings(self, config: ObjectConfig) -> Sequence[str]:
        return ()

    def summary(self, config: ObjectConfig) -> str:
        return f"{len(self.trained_on)} training episode(s)"

    def with_episodes(self, episodes: Sequence[Episode]) -> "Objects":
        return replace(self, episodes=list(episodes))

    def fingerprint(self) -> str:
        return fingerprint(self.trained_on)

    def only(self, ids: Set[str]) -> "Objects":
        return replace(self, episodes=[e for e in self.episodes if e.id in ids or e.split == "test"])

    def prepare(self, episodes: Sequence[Episode], config: ObjectConfig, workspace: Workspace) -> PictureSet:
        rows = [(e, sentence) for e in episodes for sentence in e.sentences]
        if not 0 < (count := sum(episode.steps for episode, _ in rows)) <= MAX_PICTURES:
            raise DataError(
                f"The training split has {count:,} pictures, and needs from 1 to {MAX_PICTURES:,}."
            )
        old_words = self.parent.lexicon.words if self.parent else ()
        lexicon = Lexicon.fit((sentence for _, sentence in rows), old_words)
        if self.parent:
            require_same_shape(config, self.parent.config)
        if lost := set(old_words).difference(*lexicon.meanings):
            raise DataError(
                f"No training picture here shows {min(lost)!r}, which the model would forget. "
                "Use the store that it was trained on, or merge that in."
            )
        pictures, done = torch.empty((count, 64, 64, 3), dtype=torch.uint8), 0
        for episode, _ in rows:
            for frame in episode.read("frames"):
                pictures[done], done = fitted(frame), done + 1
            workspace.progress.show("Reading pictures", done, count)
        steps = [episode.steps for episode, _ in rows]
        old_ids = set(self.parent.training_ids if self.parent else ())
        words = torch.tensor([lexicon.vector(lexicon.read(sentence)) for _, sentence in rows])
        is_new = [self.parent is not None and episode.id not in old_ids for episode, _ in rows]
        examples = Examples(
            pictures, words.repeat_interleave(torch.tensor(steps), dim=0), np.repeat(is_new, steps)
        )
        showings = [
            Example(frames, episode.checksums["frames"], sentence, new)
            for frames, (episode, sentence), new in zip(pictures.split(steps), rows, is_new, strict=True)
        ]
        prototypes = Prototypes.fit(lexicon, showings, self.parent.prototypes if self.parent else None)
        ids = dict.fromkeys([*(self.parent.training_ids if self.parent else ()), *(e.id for e in episodes)])
        return PictureSet(lexicon, examples, prototypes, tuple(ids), self.parent)

    def validator(
        self, data: PictureSet, fitting: Sequence[Episode], validation: Sequence[Episode]
    ) -> Validator:
        return partial(_validate, shown(validation))

    def score(self, bundle: ObjectBundle, splits: Sequence[str]) -> dict[str, ObjectScores]:
        return score_splits(ObjectModel(bundle), self.episodes, splits)


def _validate(pictures: Sequence[Shown], bundle: ObjectBundle) -> tuple[float, dict[str, float]]:
    """Both directions: naming, and how much nearer than the mean picture an imagined one is to a real one."""
    scores = score_objects(ObjectModel(bundle), pictures)
    blur = min(1.0, scores.imagined_rmse / max(scores.mean_picture_rmse, 1e-9))
    return (scores.named.share + scores.words.share) / 2 - blur / 4, scores.metrics()
