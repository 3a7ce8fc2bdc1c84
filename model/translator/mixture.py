"""A mixture of Gaussians over the next posture, as Experiment II's action decoder gives."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

MIN_DEVIATION = 0.005  # in scaled joints. A joint that never moves would otherwise have no least loss


class Mixture(NamedTuple):
    log_weights: Tensor  # (..., M)
    means: Tensor  # (..., M, J)
    deviations: Tensor  # (..., M, J)

    @staticmethod
    def output_size(components: int, joint_count: int) -> int:
        return components * (1 + 2 * joint_count)

    @classmethod
    def of(cls, outputs: Tensor, components: int) -> "Mixture":
        """Read the action decoder's outputs, of which the last is not the mixture's."""
        each = outputs[..., :-1].unflatten(-1, (components, -1))
        logits, means, spreads = each.split([1, *2 * [each.shape[-1] // 2]], dim=-1)
        return cls(
            logits.squeeze(-1).log_softmax(dim=-1), means, MIN_DEVIATION + functional.softplus(spreads - 1)
        )

    def log_density(self, joints: Tensor) -> Tensor:
        """(...) at joints (..., J)."""
        misses = (joints[..., None, :] - self.means) / self.deviations
        each = -torch.linalg.vector_norm(misses, dim=-1).square() / 2 - self.deviations.log().sum(dim=-1)
        return torch.logsumexp(self.log_weights + each, dim=-1) - joints.shape[-1] * math.log(2 * math.pi) / 2

    def likeliest(self) -> Tensor:
        """(..., J), the mean of the weightiest component."""
        return self.means.take_along_dim(self.log_weights.argmax(dim=-1)[..., None, None], dim=-2).squeeze(-2)
