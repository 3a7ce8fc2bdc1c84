"""The paired recurrent autoencoders of Yamada, Matsunaga and Ogata (2018), section III.

Sequences are time first and padded behind: (T, B, ...), with `lengths` (B,). What is not in the paper is in
`additions.py` and `vision/attention.py`, and docs/model.md says why it is there.
"""

from typing import NamedTuple, cast

import torch
from torch import Tensor, nn

from ..recurrent.layers import Codes, Decoder, Encoder, code_outputs, linear
from ..recurrent.readout import Readout
from ..vision.attention import FeatureMaps, Frames, Glimpse, SpatialAttention
from .additions import Clock, JointStatistics, Mixer, SceneMixer
from .beam import most_probable
from .config import Config
from .mixture import Mixture
from .vocabulary import MARKER

Vision = Tensor | FeatureMaps


class SentenceAutoencoder(nn.Module):
    """This is the paper's dRAE. Given a pretrained text encoder's embeddings, it reads those and no words."""

    def __init__(self, config: Config, word_count: int, embedding_size: int) -> None:
        super().__init__()
        self.config, self.word_count = config, word_count
        shape = (config.sentence_width, config.sentence_layers)
        word_size = config.word_embedding_size or word_count
        self.word_embedding = nn.Embedding(word_count, word_size) if config.word_embedding_size else None
        if embedding_size:
            self.projection = linear(embedding_size, code_outputs(config))
            # Random weights would stay in the directions that no training sentence has, and new wordings do.
            nn.init.zeros_(self.projection.weight)
        else:
            self.encoder = Encoder(config, word_size, *shape)
        self._code_fed = config.latent_size if config.feed_sentence_code else 0
        self.decoder = Decoder(config, word_size + self._code_fed, *shape, word_count)

    def from_words(self, words: Tensor, lengths: Tensor) -> Codes:
        """Word numbers (L, B), both markers included."""
        return Codes.of(self.encoder.to_code(self.encoder.read(self._vectors(words), lengths)), self.config)

    def from_embeddings(self, embeddings: Tensor) -> Codes:
        """(B, E)"""
        return Codes.of(self.projection(embeddings), self.config)

    def decode(self, code: Tensor, words: Tensor, lengths: Tensor) -> Readout:
        """Give the logits (L, B, W) of the word that follows each of `words` (L, B).

        With embeddings it is fed those words. Without, it is fed only the first, and then its own softmax.
        """
        state = self.decoder.from_code(code)
        if self.word_embedding:
            return self.decoder.follow(state, self._fed(words, code), lengths)
        fed = code[:, : self._code_fed].expand(*words.shape, -1)
        return self.decoder.run(state, self._vectors(words[0]), "softmax", fed, lengths)

    def say(self, code: Tensor, max_words: int) -> tuple[Tensor, Tensor]:
        """Return beams of word numbers (B, K, L), which end at their first markers, and scores (B, K)."""
        if self.word_embedding is None:
            markers = torch.full((max_words, len(code)), MARKER)
            words = self.decode(code, markers, torch.full([len(code)], max_words)).outputs().argmax(dim=2)
            return words.T[:, None], code.new_zeros(len(code), 1)
        repeated = code.repeat_interleave(self.config.beam_width, dim=0)
        return most_probable(
            lambda state, words: self.decoder.step(state, self._fed(words, repeated)),
            self.decoder.from_code(code),
            self.config.beam_width,
            max_words,
        )

    def _fed(self, words: Tensor, code: Tensor) -> Tensor:
        return torch.cat([self._vectors(words), code[:, : self._code_fed].expand(*words.shape, -1)], dim=-1)

    def _vectors(self, words: Tensor) -> Tensor:
        if self.word_embedding:
            return cast(Tensor, self.word_embedding(words))
        known = torch.arange(self.word_count, device=words.device)
        return (words[..., None] == known).to(self.decoder.to_output.weight.dtype)


class ActionState(NamedTuple):
    """This is the action decoder's state between two steps."""

    cells: Tensor  # (B, S)
    code: Tensor  # (B, Z), in this scene
    step: int = 0


class ActionAutoencoder(nn.Module):
    """This is the paper's aRAE, with one more output that says where the action ends.

    Its encoder and decoder are each given some features of vision at every step, or none.
    """

    def __init__(
        self, config: Config, joint_count: int, encoder_features: int, decoder_features: int
    ) -> None:
        super().__init__()
        self.config, self.clock = config, Clock(config.clock_size)
        inputs, shape = joint_count + 2 * config.clock_size, (config.action_width, config.action_layers)
        code_size, mix_rank = config.latent_size, config.mix_rank if decoder_features else 0
        self.encoder = Encoder(config, inputs + encoder_features, *shape)
        inputs += decoder_features + mix_rank + config.feed_code * code_size
        outputs = Mixture.output_size(config.mixture_size, joint_count) or joint_count
        self.decoder = Decoder(config, inputs, *shape, outputs + 1)

        self.statistics = None
        if config.joint_statistics:
            self.statistics = JointStatistics(joint_count, code_size, code_outputs(config))
        self.mixer = Mixer(code_size, decoder_features, mix_rank) if mix_rank else None
        self.reading_scene = self.writing_scene = None
        if config.scene_rank and encoder_features:
            state_size = self.encoder.to_code.in_features
            self.reading_scene = SceneMixer(
                state_size, encoder_features, config.scene_rank, code_outputs(config)
            )
        if config.scene_rank and decoder_features:
            self.writing_scene = SceneMixer(code_size, decoder_features, config.scene_rank, code_size)

    def read(self, joints: Tensor, vision: Tensor, lengths: Tensor) -> Tensor:
        """Equation 7: joints (T, B, J) and vision (T, B, F) to the encoder's last state (B, S)."""
        return self.encoder.read(self.clock.beside([joints, vision]), lengths)

    def to_code(self, state: Tensor, first_frame: Tensor) -> Tensor:
        """Equation 8: that state to the outputs that make a code."""
        outputs: Tensor = self.encoder.to_code(state)
        return outputs + self.reading_scene(state, first_frame) if self.reading_scene else outputs

    def begin(self, code: Tensor, first_frame: Tensor) -> ActionState:
        """Equation 9: a code to the decoder's first state."""
        if self.writing_scene:
            code = code + self.writing_scene(code, first_frame)
        return ActionState(self.decoder.from_code(code), code)

    def step(self, joints: Tensor, vision: Tensor, state: ActionState) -> tuple[Tensor, Tensor, ActionState]:
        """Equations 10 and 11: the next joints (B, J), the logit (B,) that they are last, and the state."""
        inputs = torch.cat([joints, self._inputs(state, vision[None])[0]], dim=1)
        output, cells = self.decoder.step(state.cells, inputs)
        size = self.config.mixture_size
        posture = Mixture.of(output, size).likeliest() if size else output[:, :-1].tanh()
        return posture, output[:, -1], ActionState(cells, state.code, state.step + 1)

    def decode(self, code: Tensor, start: Tensor, vision: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Run free from `start` (B, J), one step a row of vision: joints (T, B, J) and end logits (T, B)."""
        state = self.begin(code, vision[0])
        readout = self.decoder.run(state.cells, start, "tanh", self._inputs(state, vision), lengths)
        joints, ends = readout.outputs().split_with_sizes([start.shape[1], 1], dim=2)
        return joints.tanh(), ends.squeeze(2)

    def predict(self, code: Tensor, joints: Tensor, vision: Tensor, lengths: Tensor) -> Readout:
        """Give what follows each of the true joints (T, B, J): a mixture's outputs, and then an end logit."""
        state = self.begin(code, vision[0])
        inputs = torch.cat([joints, self._inputs(state, vision)], dim=2)
        return self.decoder.follow(state.cells, inputs, lengths)

    def _inputs(self, state: ActionState, vision: Tensor) -> Tensor:
        """All that the decoder is fed but its own joints, for vision (T, B, F)."""
        parts = [vision]
        if self.mixer:
            parts.append(self.mixer.products(state.code, vision))
        if self.config.feed_code:
            parts.append(state.code.expand(len(vision), -1, -1))
        return self.clock.beside(parts, state.step)


class PairedAutoencoders(nn.Module):
    """These are both autoencoders and, for a model that looks at frames itself, their attention.

    Vision is features (T, B, F) for a model without attention, and feature maps for one with it.
    """

    def __init__(
        self,
        config: Config,
        word_count: int,
        joint_count: int,
        feature_count: int,
        embedding_size: int = 0,
        has_attention: bool = False,
    ) -> None:
        super().__init__()
        self.config = config
        self.sentence = SentenceAutoencoder(config, word_count, embedding_size)
        decoder_features = 4 * config.attention_heads if has_attention else feature_count
        self.action = ActionAutoencoder(config, joint_count, feature_count, decoder_features)
        self.attention = None
        if has_attention:
            sizes = config.latent_size, self.action.encoder.to_code.in_features, code_outputs(config)
            self.attention = SpatialAttention(config.attention_heads, config.attention_channels, *sizes)

    def see(self, vision: Tensor | Frames) -> list[Vision]:
        """Return the vision of a batch's action encoder, and that of its decoder."""
        if isinstance(vision, Tensor):
            return list(vision)
        assert self.attention
        maps = self.attention.feature_maps(vision.pixels, vision.light)
        return [FeatureMaps(maps, vision.rows, at_step, vision.places) for at_step in vision.at_step]

    def encode_action(self, joints: Tensor, vision: Vision, lengths: Tensor) -> tuple[Codes, Glimpse | None]:
        """Return the codes of joints (T, B, J) and, with attention, what they saw."""
        features = vision if isinstance(vision, Tensor) else joints[..., :0]
        state = self.action.read(joints, features, lengths)
        outputs = self.action.to_code(state, features[0])
        if self.action.statistics:
            outputs = outputs + self.action.statistics(joints, lengths)
        if isinstance(vision, Tensor):
            return Codes.of(outputs, self.config), None
        assert self.attention
        glimpse = self.attention.glimpse(state, vision, lengths)
        return Codes.of(outputs + glimpse.code, self.config), glimpse

    def decoder_features(self, code: Tensor, vision: Vision, first: Tensor | None = None) -> Tensor:
        """Return what the action decoder is told of vision: (T, B, F).

        With attention, that is where the code's keypoints were at first, and how far they have moved.
        If the action has already begun, `first` (B, F) is what its first step was told.
        """
        if isinstance(vision, Tensor):
            return vision
        assert self.attention
        points = self.attention.keypoints(code, vision)
        start = points[0] if first is None else first[:, : points.shape[2]]
        return torch.cat([start.expand_as(points), points - start], dim=2)
