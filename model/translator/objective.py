"""The loss of one batch (Algorithm 1)."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from .. import plugins
from ..parallel import Shard
from ..recurrent.layers import Codes
from ..step import Objective
from ..vision.attention import Frames, Glimpse, SpatialAttention
from .alignment import in_step_with, steps_to_decode
from .batches import Batch
from .config import Config
from .losses import (
    binding_loss,
    change_loss,
    divergence_loss,
    end_loss,
    joint_loss,
    mixture_loss,
    naming_loss,
    place_loss,
    place_scores,
    presence_loss,
    sentence_loss,
)
from .mixture import Mixture
from .network import ActionAutoencoder, PairedAutoencoders

MOVE_WEIGHT = 3.0  # of the error in each step's move, beside that in its posture


class Outputs(NamedTuple):
    """These are what a plugin's loss term is given: one worker's rows, and what the network made of them."""

    network: PairedAutoencoders
    batch: Batch
    sentence_code: Tensor  # (B, Z)
    action_code: Tensor  # (B, Z)
    logits: Tensor  # (L - 1, B, W), of `batch.words[1:]`
    motion: Tensor  # (T - 1, B, J), scaled, which is to match `batch.targets[1:]`

    @property
    def mask(self) -> Tensor:
        """Return (T - 1, B), which is true at the steps of `motion` that are not padding."""
        steps = torch.arange(len(self.motion), device=self.motion.device)
        return steps[:, None] < self.batch.action_lengths - 1


def batch_losses(network: PairedAutoencoders, whole: Batch, config: Config, shard: Shard) -> Tensor:
    """Return this shard's part of the total loss, and then of the sentence, joint, end and binding losses."""
    batch, row_count, pair_count = whole.rows(shard), len(whole.crossed), len(whole.negative_mask)
    # The first word and the first posture are given, not predicted.
    word_count, step_count = (whole.sentence_lengths - 1).sum(), (whole.action_lengths - 1).sum()

    def of_pairs(local: Tensor) -> Tensor:
        return shard.all_gather(local, row_count)[:pair_count]

    encoder_vision, decoder_vision = network.see(batch.vision)
    actions, glimpse = network.encode_action(batch.joints, encoder_vision, batch.action_lengths)
    sentences = encode_sentences(network, batch)
    action_code, sentence_code = actions.sample(batch.code_noise[0]), sentences.sample(batch.code_noise[1])
    crossed = batch.crossed[:, None]

    lengths = batch.sentence_lengths - 1
    code = torch.where(crossed, action_code, sentence_code)
    if config.code_noise:  # a new take's code will not be just where any training take's is
        code = code + config.code_noise * batch.code_noise[0]
    said = network.sentence.decode(code, batch.words[:-1], lengths)
    sentence = sum(sentence_loss(*part) for part in said.real_steps(batch.words[1:], lengths)) / word_count

    code = torch.where(crossed, sentence_code, action_code)
    features = network.decoder_features(code, decoder_vision) + batch.vision_offsets
    motion, action_losses = _action_losses(network.action, code, features[:-1], batch, config)
    joint, end = action_losses / step_count

    binding = shard.counted_once(
        binding_loss(
            of_pairs(actions.mean),
            of_pairs(sentences.mean),
            whole.negative_mask,
            config.distance,
            config.margin,
            config.binding_terms,
        )
    )
    total = config.alpha * sentence + config.beta * (joint + config.end_weight * end) + config.gamma * binding

    for mean, log_variance in (actions, sentences):
        if log_variance is not None:
            total = total + config.kl_weight * divergence_loss(mean, log_variance) / row_count
    if network.attention and glimpse:
        between_rows, of_rows = _attention_losses(
            network.attention, glimpse, sentences.mean, code, batch, config, of_pairs
        )
        total = total + shard.counted_once(between_rows) + of_rows / row_count
    if config.extra_loss == "none":
        return torch.stack([total, sentence, joint, end, binding])
    outputs = Outputs(network, batch, sentence_code, action_code, said.outputs(), motion())
    extra = plugins.find(config, "extra_loss").code(outputs).mean() * len(code) / row_count
    return torch.stack([total + config.extra_loss_weight * extra, sentence, joint, end, binding, extra])


def encode_sentences(network: PairedAutoencoders, batch: Batch) -> Codes:
    if batch.embeddings.numel():
        return network.sentence.from_embeddings(batch.embeddings)
    return network.sentence.from_words(batch.words, batch.sentence_lengths)


def _attention_losses(
    attention: SpatialAttention,
    glimpse: Glimpse,
    sentence_code: Tensor,
    acting_code: Tensor,
    batch: Batch,
    config: Config,
    of_pairs: Callable[[Tensor], Tensor],
) -> tuple[Tensor, Tensor]:
    """Return the loss that compares all workers' rows with each other, and the sum of this one's own."""
    assert isinstance(batch.vision, Frames)
    keys, prior = attention.query(sentence_code, glimpse.places)
    matches = keys @ glimpse.first_maps.mT
    logits = matches + prior
    place = place_loss(place_scores(*map(of_pairs, (keys, prior, glimpse.first_maps, glimpse.prior))))

    # Only the first head is drawn to what is named or has changed, so that the others can find other things.
    found = (logits + glimpse.prior)[:, :1].detach().softmax(dim=2) @ glimpse.first_maps
    naming = naming_loss(of_pairs(keys[:, 0]), of_pairs(found[:, 0]), batch.is_common)
    change = sum(change_loss(each[:, 0], batch.vision.changes) for each in (logits, glimpse.prior))

    is_looking = attention.gates(sentence_code.detach()) > 0
    presence = (presence_loss(matches, logits.argmax(dim=2), glimpse.places) * is_looking).sum()
    gate_costs = functional.softplus(attention.gate_logits(acting_code)).sum(dim=1)
    gates = gate_costs.sum() + functional.softplus(glimpse.gate_logits).sum()
    late = batch.has_settled * (config.gate_weight * gates + config.presence_weight * presence)
    of_rows = config.change_weight * change + late + (gate_costs * batch.is_blind).sum()
    return config.place_weight * place + config.naming_weight * naming, of_rows


def _action_losses(
    action: ActionAutoencoder, code: Tensor, features: Tensor, batch: Batch, config: Config
) -> tuple[Callable[[], Tensor], Tensor]:
    """Return what gives the decoder's motion, and its joint and end losses, each summed over real steps."""
    lengths, wanted = batch.action_lengths - 1, batch.targets[1:]
    if size := config.mixture_size:
        readout = action.predict(code, batch.targets[:-1], features, lengths)
        parts = readout.real_steps(wanted, lengths)
        joint = torch.stack(
            [mixture_loss(Mixture.of(outputs, size), *rest) for outputs, *rest in parts]
        ).sum()
        losses = torch.stack([joint, end_loss(readout.last_output(), lengths)])
        return lambda: Mixture.of(readout.outputs(), size).likeliest(), losses
    if batch.needs_aligning:
        motion, ends = action.decode(code, batch.targets[0], features, steps_to_decode(lengths, len(wanted)))
        wanted, own_lengths = in_step_with(motion, ends, batch.targets, lengths)
        joint = joint_loss(motion, wanted, own_lengths)
        # Once its timing is free, a decoder would otherwise drift through a hold.
        made, meant = (each.diff(dim=0, prepend=batch.targets[:1]) for each in (motion, wanted))
        joint = joint + MOVE_WEIGHT * joint_loss(made, meant, own_lengths)
    else:
        motion, ends = action.decode(code, batch.targets[0], features, lengths)
        joint = joint_loss(motion, wanted, lengths)
    return lambda: motion, torch.stack([joint, end_loss(ends, lengths)])


TRANSLATION = Objective(("total", "sentence", "joints", "end", "binding"), batch_losses, is_fused=True)
WITH_EXTRA_LOSS = TRANSLATION._replace(loss_names=(*TRANSLATION.loss_names, "extra"))
