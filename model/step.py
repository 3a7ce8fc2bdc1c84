"""The gradients of one training step (Algorithm 1), on one worker or shared between several."""

import torch
from torch import Tensor, distributed

from .batches import Batch
from .config import Config
from .losses import binding_loss, end_loss, joint_loss, sentence_loss
from .network import PairedAutoencoders

LOSS_NAMES = ("total", "sentence", "joints", "end", "binding")


def compute_gradients(network: PairedAutoencoders, batch: Batch, config: Config) -> Tensor:
    """Leave the whole batch's gradients in `network`, and return its losses in the order of LOSS_NAMES.

    In a process group every worker passes the same batch and runs its own share of the rows. Each share's
    gradient is a term of the whole one, so their plain sum is exactly what one worker would get.
    """
    rank, workers = _place_in_group()
    mine = slice(rank, None, workers)
    joints, words = batch.joints[:, mine], batch.words[:, mine]
    action_lengths, sentence_lengths = batch.action_lengths[mine], batch.sentence_lengths[mine]

    sentence_codes = network.sentence.encode(words, sentence_lengths)
    action_codes = network.action.encode(joints, batch.vision[:, mine], action_lengths)
    crossed = batch.crossed[mine, None]
    logits = network.sentence.decode(torch.where(crossed, action_codes, sentence_codes), len(words) - 1)
    motion, ends = network.action.decode(
        torch.where(crossed, sentence_codes, action_codes), joints[0], batch.decoder_vision[:-1, mine]
    )

    # The first word and the first posture are given, not predicted.
    word_count, step_count = (batch.sentence_lengths - 1).sum(), (batch.action_lengths - 1).sum()
    sentence = sentence_loss(logits, words[1:], sentence_lengths - 1) / word_count
    joint = joint_loss(motion, joints[1:], action_lengths - 1) / step_count
    end = end_loss(ends, action_lengths - 1) / step_count
    codes = _with_other_workers_rows(
        torch.stack([action_codes, sentence_codes], 1), mine, len(batch.unpaired)
    )
    binding = binding_loss(codes[:, 0], codes[:, 1], batch.unpaired, config.distance, config.margin)
    reconstruction = config.alpha * sentence + config.beta * (joint + config.end_weight * end)

    network.zero_grad()
    torch.autograd.backward(reconstruction + config.gamma * binding)
    # Every worker holds the whole binding loss, but only its own share of the others.
    binding = binding / workers
    losses = torch.stack([reconstruction + config.gamma * binding, sentence, joint, end, binding]).detach()
    _sum_over_workers([losses, *(p.grad for p in network.parameters() if p.grad is not None)])
    return losses


def _place_in_group() -> tuple[int, int]:
    if distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return 0, 1


def _with_other_workers_rows(local: Tensor, mine: slice, row_count: int) -> Tensor:
    """The whole batch's rows. Gradients flow into this worker's only."""
    whole = local.new_zeros(row_count, *local.shape[1:])
    whole[mine] = local.detach()
    _sum_over_workers([whole])
    whole[mine] = local
    return whole


def _sum_over_workers(tensors: list[Tensor]) -> None:
    """In place, as one message."""
    if _place_in_group()[1] == 1:
        return
    flat = torch.cat([tensor.flatten() for tensor in tensors])
    distributed.all_reduce(flat)
    for tensor, summed in zip(tensors, flat.split_with_sizes([t.numel() for t in tensors]), strict=True):
        tensor.copy_(summed.view_as(tensor))
