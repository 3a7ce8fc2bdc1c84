"""The paper's three losses.

The reconstruction losses are sums over real steps. The caller divides by the count in the whole batch, so
that neither padding nor the division of a batch between workers changes the result.
"""

import torch
from torch import Tensor
from torch.nn import functional

from ..vision.attention import OBJECT_RADIUS, SHARPNESS, distances_from
from .mixture import Mixture

MIN_OVERLAP, MIN_CHANGE = 1e-4, 0.02
PRESENT_MATCH, ABSENT_MATCH = 0.85 * SHARPNESS, 0.35 * SHARPNESS


def sentence_loss(logits: Tensor, targets: Tensor, lengths: Tensor) -> Tensor:
    """Equation 6: cross entropy of logits (L, B, W) against word numbers (L, B)."""
    each = functional.cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="none")
    return _sum_real_steps(each.view_as(targets), lengths)


def joint_loss(joints: Tensor, targets: Tensor, lengths: Tensor) -> Tensor:
    """Equation 12: squared error of (T, B, J), as a mean over joints."""
    return _sum_real_steps((joints - targets).square().mean(dim=2), lengths)


def mixture_loss(mixtures: Mixture, targets: Tensor, lengths: Tensor) -> Tensor:
    """In place of equation 12, in Experiment II: the negative log likelihood of (T, B, J), per joint."""
    return _sum_real_steps(-mixtures.log_density(targets), lengths) / targets.shape[2]


def end_loss(logits: Tensor, lengths: Tensor) -> Tensor:
    """Negative log likelihood of the lengths. Logit (t, b) is for ending at step t, having got that far."""
    is_last = _times(logits) == lengths - 1
    each = functional.binary_cross_entropy_with_logits(logits, is_last.to(logits.dtype), reduction="none")
    return _sum_real_steps(each, lengths)


def binding_loss(
    actions: Tensor,
    sentences: Tensor,
    negative_mask: Tensor,
    distance: str,
    margin: float,
    terms: str = "both",
) -> Tensor:
    """Equation 13 for codes (B, Z), as means, with the hinge taken in both directions.

    `negative_mask` (B, B) is true where action i is to be kept away from sentence j. The paper prints its
    hinge the wrong way round; this is the one that its prose and its authors' program describe.
    """
    apart = distances(actions, sentences, distance)
    paired = apart.diagonal()
    if terms == "paired":
        return paired.mean()
    hinges = (margin + paired[:, None] - apart).relu() + (margin + paired[None, :] - apart).relu()
    return (hinges * negative_mask).mean() + (0 if terms == "margin" else paired.mean())


def distances(actions: Tensor, sentences: Tensor, distance: str) -> Tensor:
    """Return the distances (A, S) in the shared space between codes (A, Z) and (S, Z)."""
    if distance == "cosine":
        return 1 - functional.normalize(actions, dim=1) @ functional.normalize(sentences, dim=1).T
    # The faster matrix-product form loses the small distances, which are the ones that matter.
    return torch.cdist(actions, sentences, compute_mode="donot_use_mm_for_euclid_dist")


def place_scores(keys: Tensor, key_prior: Tensor, maps: Tensor, motion_prior: Tensor) -> Tensor:
    """Return (B, B): how well sentence i and its motion agree on where to look, on the map of row j.

    A sentence looks for `keys` (B, K, C), with `key_prior` (B, K, P), on maps (B, P, C). Its motion looks
    where `motion_prior` (B, K, P) says.
    """
    logits = (keys.flatten(0, 1) @ maps.flatten(0, 1).T).view(*keys.shape[:2], *maps.shape[:2])
    looks = (logits + key_prior[:, :, None]).softmax(dim=3)  # (sentences, K, maps, P)
    overlaps = (looks @ motion_prior.softmax(dim=2)[..., None]).squeeze(3)
    return (overlaps + MIN_OVERLAP).log().sum(dim=1)


def place_loss(scores: Tensor) -> Tensor:
    """This is the binding loss in the picture: they are to agree better on their own map than on others.

    A fixed landmark scores alike on all, so only something that the motion depends on can lower this loss.
    """
    return -scores.log_softmax(dim=1).diagonal().mean()


def naming_loss(keys: Tensor, found: Tensor, is_counted: Tensor) -> Tensor:
    """What each row's motion was about (B, C) is to match its own sentence's key (B, C) best of all.

    Two things that look alike seldom lie in one scene, but they meet in nearly every batch. Sentences that
    name the same thing cannot be told apart by it, and so stay level. Only counted rows (B,) take part.
    """
    logits = (found @ keys.T).masked_fill(~is_counted, -1e4)
    return -(logits.log_softmax(dim=1).diagonal() * is_counted).mean()


def change_loss(logits: Tensor, changes: Tensor) -> Tensor:
    """A hint to look, with logits (B, P), where the action has changed the picture (B, P), summed over rows.

    Without it a few dozen takes are as well explained by the object that was left alone, or by the clutter.
    Where nothing has changed, it has no gradient.
    """
    return -((logits.softmax(dim=1) * changes).sum(dim=1) + MIN_CHANGE).log().sum()


def presence_loss(matches: Tensor, best: Tensor, places: Tensor) -> Tensor:
    """Draw each head's match (B, K, P) up at its `best` cell (B, K), and down away from it. It gives (B, K).

    A softmax is content once the best cell leads. Telling whether a thing is there at all needs a scale.
    """
    is_near = distances_from(best, places) < OBJECT_RADIUS
    found = matches.gather(2, best[..., None]).squeeze(2)
    rival = matches.masked_fill(is_near, -SHARPNESS).logsumexp(dim=2)
    return functional.softplus(PRESENT_MATCH - found) + functional.softplus(rival - ABSENT_MATCH)


def divergence_loss(mean: Tensor, log_variance: Tensor) -> Tensor:
    """The Kullback-Leibler divergence of Gaussians (B, Z) from the standard one, summed."""
    return (mean.square() + log_variance.exp() - log_variance - 1).sum() / 2


def _times(sequences: Tensor) -> Tensor:
    return torch.arange(len(sequences), device=sequences.device)[:, None]


def _sum_real_steps(each: Tensor, lengths: Tensor) -> Tensor:
    return torch.where(_times(each) < lengths, each, 0).sum()
