"""From selected episodes to what the training loop needs."""

import copy
import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
import torch
from torch import Tensor

from ...evaluation.selection import Selection, joints_of
from ...model import Bundle, Config
from ...model.step import Stepper
from ...model.translator.batches import Example, Examples
from ...model.translator.bundle import Wordings
from ...model.translator.codec import Codec, Longest
from ...model.translator.objective import TRANSLATION, WITH_EXTRA_LOSS
from ...model.translator.reader import PretrainedReader
from ...model.translator.waits import are_timed_alike
from ...model.vision.sampling import FrameSampler
from ...model.warm_start import inherited_weights, require_same_shape
from ...storage import Episode, preload
from .calibration import calibrate_view_check
from .features import Workspace, features, fitted_features
from .frame_file import FrameFile
from .pilot import blind_episodes
from .reader_fitting import fit_reader
from .replay import Replayed, replay

MAX_WORDINGS_KEPT = 2048


@dataclass(frozen=True)
class TrainingSet:
    """A training set is a translator's fitted codec, and the examples that it has scaled."""

    codec: Codec
    examples: Examples
    ids: tuple[str, ...]
    wordings: list[Wordings]
    sentences: list[Wordings]  # of each example
    parent: Bundle | None = None  # a model to start from

    def __len__(self) -> int:
        return len(self.examples)

    def begin(self, config: Config, device: torch.device) -> tuple[Bundle, Stepper]:
        bundle = Bundle(config, self.codec, self.ids, self.wordings)
        if self.parent:
            bundle.network.load_state_dict(inherited_weights(self.parent, bundle))
        elif statistics := bundle.network.action.statistics:
            statistics.fit(*self.examples.paired_motions())
        objective = TRANSLATION if config.extra_loss == "none" else WITH_EXTRA_LOSS
        return bundle, Stepper(bundle.network, self.examples, config, device, objective)

    def finish(self, bundle: Bundle) -> None:
        calibrate_view_check(bundle, self.examples, self.sentences)


def prepare(
    paired: Sequence[Episode],
    selection: Selection,
    config: Config,
    parent: Bundle | None = None,
    workspace: Workspace | None = None,
) -> TrainingSet:
    """Fit the vocabulary, scalers and frame encoder on these episodes and the unpaired ones, and apply them.

    With a `parent` to start from, its own are kept, and extended as far as the episodes need.
    """
    workspace = workspace or Workspace()
    if parent:
        require_same_shape(config, parent.config)
    episodes = [*paired, *(selection.lone_actions if config.unpaired_rows else ())]
    preload(episodes)
    lone_sentences = selection.lone_sentences if config.unpaired_rows else ()
    replayed = replay(parent, paired) if parent else []
    taught = [episode.sentences for episode in paired] + [each.sentences for each in replayed]
    sentences = sorted({sentence for wordings in taught for sentence in wordings})
    reader = fit_reader(taught, lone_sentences, config, parent.codec.reader if parent else None)
    words = {each: tuple(reader.vocabulary.encode(each)) for each in (*sentences, *lone_sentences)}

    vision_kind = selection.vision_with(config.frame_encoder)
    codec = Codec(selection.signature, reader, vision_kind, Longest(0, 0), config)
    old = parent.codec if parent else None
    joints, vision = _fitted_and_scaled(codec, episodes, config, old, workspace)
    kept = _steps_to_keep(codec, episodes, joints, config, old)
    ends = np.cumsum([episode.steps for episode in episodes])
    places = torch.cat(
        [steps + int(end) - e.steps for e, steps, end in zip(episodes, kept, ends, strict=True)]
    )
    joints, vision = joints[places], vision[places]
    longest = Longest(max(map(len, kept)), max(map(len, words.values())) - 2)
    codec.longest = Longest(*map(max, astuple(longest), astuple(old.longest))) if old else longest
    starts = np.array([joints_of(episode)[0] for episode in paired])
    # One that was really recorded, since the mean of two safe postures need not be safe.
    codec.usual_start = starts[np.abs(starts - np.median(starts, axis=0)).sum(axis=1).argmin()].tolist()
    rows = [
        Example(len(steps), tuple(words[s] for s in e.sentences), e.scene, e.motion)
        for e, steps in zip(episodes, kept, strict=True)
    ]
    if replayed:
        joints = torch.cat([joints, *(codec.joint_scaler.scale(each.joints) for each in replayed)])
        vision = torch.cat([vision, *(codec.scale_features(each.features) for each in replayed)])
        rows += [Example(len(each.joints), tuple(words[s] for s in each.sentences)) for each in replayed]
    lone_words = [words[sentence] for sentence in lone_sentences]
    frames = None
    if codec.has_attention:
        shown = [*episodes, *(each.scene for each in replayed)]
        steps = [each.tolist() for each in kept] + [range(each.scene.steps) for each in replayed]
        file = FrameFile(shown, steps, codec.signature.image_size or (1, 1), workspace)
        frames = FrameSampler(file, file.kept_steps)
    examples = Examples(joints, vision, rows, lone_words, codec.vision == "frames", frames)
    examples.needs_aligning = codec.trims_waits and config.align_takes
    if isinstance(reader, PretrainedReader):
        texts = [reader.vocabulary.decode(numbers[1:]) for numbers in examples.sentences]
        examples.embeddings = reader.for_training(texts)

    every: list[Episode | Replayed] = [*episodes, *replayed]
    ids = dict.fromkeys([*(parent.training_ids if parent else ()), *(episode.id for episode in episodes)])
    wordings = sorted(set(taught))
    wordings = wordings[:: math.ceil(len(wordings) / MAX_WORDINGS_KEPT)]
    data = TrainingSet(codec, examples, tuple(ids), wordings, [each.sentences for each in every], parent)
    if codec.has_attention:
        motions = [each.numpy() for each in joints.split_with_sizes([row.steps for row in rows])]
        examples.is_blind = blind_episodes(data, motions, config, workspace)
    return data


def _steps_to_keep(
    codec: Codec, episodes: Sequence[Episode], joints: Tensor, config: Config, old: Codec | None
) -> list[Tensor]:
    """Decide whether the codec is to cut waits out, and return the steps that it keeps of each episode."""
    motions = joints.split_with_sizes([episode.steps for episode in episodes])
    takes = [each.numpy() for each in motions], [episode.sentences for episode in episodes]
    differ = config.align_takes and not are_timed_alike(*takes, codec.signature.period_s)
    codec.trims_waits = differ or bool(old and old.trims_waits)
    return [codec.steps_to_keep(each) for each in motions]


def _fitted_and_scaled(
    codec: Codec, episodes: Sequence[Episode], config: Config, old: Codec | None, workspace: Workspace
) -> tuple[Tensor, Tensor]:
    """The joints (N, J) and features (N, F) of all steps, one episode after another."""
    joints = torch.from_numpy(np.concatenate([joints_of(episode) for episode in episodes]))
    if old:
        for name in ("joint_scaler", "feature_scaler", "whitener", "frame_encoder"):
            setattr(codec, name, copy.deepcopy(getattr(old, name)))
        codec.joint_scaler.widen_for_joints(joints)
    else:
        codec.joint_scaler.fit_joints(joints, codec.signature.joint_unit)
    if not codec.feature_count:
        return codec.joint_scaler.scale(joints), joints[:, :0].clone()

    if old:
        seen = features(codec, episodes)
    else:
        seen = fitted_features(codec, episodes, config, workspace)
        codec.feature_scaler.fit_features(seen)
        if codec.whitener:
            scenes = np.unique([episode.scene or "" for episode in episodes], return_inverse=True)[1]
            lengths = torch.tensor([episode.steps for episode in episodes])
            codec.whitener.fit(codec.feature_scaler.scale(seen), lengths, torch.from_numpy(scenes))
    return codec.joint_scaler.scale(joints), codec.scale_features(seen)
