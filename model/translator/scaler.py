"""Scaling between the store's units and the network's. It is saved with the weights."""

import torch
from torch import Tensor, nn

# Training joints reach this far either way into tanh's range, about as far as the authors' data do. It sets
# the size of the action loss, and so what their beta of 1 means.
JOINT_REACH = 0.5
MAX_JOINT_REACH = 0.8

# Features are kept smaller than joints, because a decoder given large ones reads the action off the camera.
FEATURE_DEVIATION = 0.25

# A column that barely varies holds only noise, which scaling must not blow up into a signal. So none is
# treated as varying less than this share of the liveliest column, nor an angle less than 0.25 rad each way.
MIN_SHARE = 0.2
MIN_HALF_RANGE = {"rad": 0.25, "deg": 15.0, "6d": 0.25}

MIN_EPISODES_A_FEATURE, LATER_STEPS_WEIGHT, MIN_DEVIATION_SHARE = 2, 0.02, 0.001  # for whitening


class Scaler(nn.Module):
    """A scaler shifts and scales each column."""

    centre: Tensor
    spread: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(size))
        self.register_buffer("spread", torch.ones(size))

    def fit_joints(self, joints: Tensor, unit: str | None) -> None:
        """Map each column of (N, J) from its range to +-JOINT_REACH."""
        low, high = joints.aminmax(dim=0)
        # Whole-body motion has speeds among its rotations, and these cannot be compared.
        half_range = (high - low) / 2 if unit == "6d" else _floored((high - low) / 2)
        half_range = half_range.clamp(min=MIN_HALF_RANGE.get(unit or "", 0))
        self.centre, self.spread = (low + high) / 2, half_range / JOINT_REACH

    def widen_for_joints(self, joints: Tensor) -> None:
        """Keep the fitted scale, except for columns of (N, J) that tanh would struggle to reach."""
        self.spread = self.spread.maximum((joints - self.centre).abs().amax(dim=0) / MAX_JOINT_REACH)

    def fit_features(self, features: Tensor) -> None:
        """Give each column of (N, F) a mean of 0 and a standard deviation of FEATURE_DEVIATION."""
        deviation = _floored(features.std(dim=0, correction=0))
        self.centre, self.spread = features.mean(dim=0), deviation / FEATURE_DEVIATION

    def scale(self, values: Tensor) -> Tensor:
        return (values - self.centre) / self.spread

    def unscale(self, values: Tensor) -> Tensor:
        return values * self.spread + self.centre


class Whitener(nn.Module):
    """A whitener shrinks the directions in which scaled features vary within a scene.

    An autoencoder's features are mostly about the arm and the light. Which objects are where can lie in
    directions so faint that a network would sooner learn the training patterns by heart than find them.
    """

    matrix: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("matrix", torch.eye(size))

    def fit(self, features: Tensor, lengths: Tensor, scenes: Tensor) -> None:
        """Fit it on (N, F), which has one episode after another. Each has a length and a scene's number."""
        if (
            len(scenes) - len(scenes.unique()) < MIN_EPISODES_A_FEATURE * features.shape[1]
            or not features.any()
        ):
            return  # what looked faint in so few would be chance
        features, firsts = features.double(), lengths.cumsum(0) - lengths
        at_first = covariance_within(features[firsts], scenes)
        throughout = covariance_within(features, scenes.repeat_interleave(lengths))
        variances, directions = torch.linalg.eigh(at_first.lerp(throughout, LATER_STEPS_WEIGHT))
        floor = MIN_DEVIATION_SHARE**2 * variances.max().clamp(min=1e-3 * FEATURE_DEVIATION**2)
        matrix = directions * (variances + floor).rsqrt() @ directions.T
        self.matrix = (matrix * FEATURE_DEVIATION / (features @ matrix).square().mean().sqrt()).float()

    def forward(self, features: Tensor) -> Tensor:
        return features @ self.matrix


def covariance_within(values: Tensor, groups: Tensor) -> Tensor:
    """Return the covariance (D, D) of values (N, D) about the mean of each one's group, numbered from 0."""
    apart = values - group_means(values, groups)[groups]
    return apart.T @ apart / len(values)


def group_means(values: Tensor, groups: Tensor) -> Tensor:
    sums = values.new_zeros(int(groups.max()) + 1, values.shape[1]).index_add_(0, groups, values)
    return sums / groups.bincount()[:, None]


def _floored(spreads: Tensor) -> Tensor:
    liveliest = float(spreads.max())
    return spreads.clamp(min=MIN_SHARE * liveliest if liveliest > 1e-6 else 1.0)
