"""The check for a model with attention: is there just one thing in view like those that it looked at?

A softmax always finds a best place. So that place must also match the query about as well as places did in
training, and look as they did. The network has only learnt to tell taught things apart, and may take a blue
cube for a green one, so the look includes the plain colours there. The numbers were chosen on validation
scenes.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional

from ...vision.attention import (
    OBJECT_RADIUS,
    SHARPNESS,
    TEMPERATURE,
    SpatialAttention,
    cell_places,
    distances_from,
)
from .base import UNFAMILIAR, ViewCheck, not_seen

MIN_GATE = 0.05  # of a head that is checked
LOW_QUANTILE, MATCH_SHARE = 0.05, 0.72  # a match must reach this share of that quantile in training
HIGH_QUANTILE, DISTANCE_FACTOR = 0.95, 2.1  # and its look must be within this factor of that one
OTHER_KEY_SHARE = 0.9  # it must also reach this share of the best that any training order gets at that place
RIVAL_SHARE = 0.75  # of the best match, from which a second thing that passes makes the order ambiguous
RIVAL_SLACK = 0.5  # nor may its look be further off than the best's by this share of the limit
MAX_USUAL_RIVALS = 0.2  # as a share of training views; with more, the order says which is meant
MIN_CONTRAST_SHARE = 0.3  # of the flattest training view's
PEAK_RADIUS = 0.15  # where the frame's longer side is 2
PLACE_RADIUS, SPACING_FACTOR, NEIGHBOURS = 0.22, 2.0, 2  # a usual place is so near to so many of training's
UNUSUAL_PLACE = -SHARPNESS / 2  # the logit of any other, which a thing still overcomes if it is alone
RINGS_PX = ((0, 2), (5, 1.5), (9, 1.5))  # the radius and width of each, in which the colour is taken
PATCH_PX, DARK_LEVELS, SHRINKAGE = 24, 12, 0.1


class _Peaks(NamedTuple):
    """These are the best and the second best place of each head, in each of B frames."""

    keys: Tensor  # (B, K, C)
    is_open: Tensor  # (B, K)
    cells: Tensor  # (B, K, 2)
    matches: Tensor  # (B, K, 2)
    looks: Tensor  # (B, K, 2, D), the map's C channels there and then the colours
    contrasts: Tensor  # (B,), of the whole frame


class AttentionCheck(ViewCheck):
    """This check refuses an order if what it names is not in view, or is there twice."""

    keys: Tensor  # (K, N, C), of each training episode's query
    looks: Tensor  # (K, N, D), of each training episode's best place
    is_open: Tensor  # (K, N)
    had_rival: Tensor  # (K, N)
    whitening: Tensor  # (K, D, D)
    place_prior: (
        Tensor  # (K, P), logits. A note of the same colour is no rival where nothing was ever acted on
    )
    min_match: Tensor  # (K,)
    max_distance: Tensor  # (K,)
    min_contrast: Tensor  # ()

    @classmethod
    def calibrated(
        cls,
        attention: SpatialAttention,
        batches: Callable[[bool], Iterable[tuple[Tensor, Tensor]]],
        places: Tensor,
        has_word: Tensor,
        words: Sequence[str],
    ) -> Self:
        """Measure training episodes, which come as batches of codes (B, Z) and first frames (B, H, W, 3).

        `batches(True)` gives them in changed lights, which set how far a thing's look may stray.
        """

        def measured_with(place_prior: Tensor, is_relit: bool = False) -> _Peaks:
            parts = [_peaks(attention, codes, frames, place_prior) for codes, frames in batches(is_relit)]
            return _Peaks(*map(torch.cat, zip(*parts, strict=True)))

        peaks = measured_with(torch.zeros(()))
        by_head = zip(peaks.cells[..., 0].T, peaks.is_open.T, strict=True)
        place_prior = torch.stack([_place_prior(cells[is_open], places) for cells, is_open in by_head])
        peaks, relit = measured_with(place_prior), measured_with(place_prior, is_relit=True)
        peaks, relit = (
            each._replace(is_open=each.is_open & _adds_a_place(peaks, places)) for each in (peaks, relit)
        )
        heads, size = attention.heads, peaks.looks.shape[3]
        measured = {
            "has_word": has_word,
            "keys": (peaks.keys * peaks.is_open[..., None]).transpose(0, 1),
            "looks": peaks.looks[:, :, 0].transpose(0, 1),
            "is_open": peaks.is_open.T,
            "had_rival": torch.zeros_like(peaks.is_open.T),
            "whitening": torch.eye(size).repeat(heads, 1, 1),
            "place_prior": place_prior,
            "min_match": torch.zeros(heads),
            "max_distance": torch.zeros(heads),
            "min_contrast": MIN_CONTRAST_SHARE * peaks.contrasts.min(),
        }
        check = cls(measured, words)
        for head in range(heads):
            if (rows := peaks.is_open[:, head]).any():
                check._calibrate(head, _Peaks(*(each[relit.is_open[:, head]] for each in relit)))
                check.had_rival[head] = rows & check._verdicts(head, peaks)[1]
        return check

    def refusals(
        self, attention: SpatialAttention, codes: Tensor, frames: Tensor, words: Sequence[Sequence[str]]
    ) -> list[str | None]:
        """Return why each order is refused, or None, from codes (B, Z), frames (B, H, W, 3) and words."""
        peaks = _peaks(attention, codes, frames, self.place_prior)
        refusals: list[str | None] = [None] * len(codes)
        for head in reversed(range(attention.heads)):
            alike, (is_found, has_rival) = self._alike(head, peaks), self._verdicts(head, peaks)
            has_rival &= (alike & self.had_rival[head]).sum(dim=1) <= MAX_USUAL_RIVALS * alike.sum(dim=1)
            is_checked = peaks.is_open[:, head] & self.is_open[head].any()
            is_astray = self.place_prior[head, peaks.cells[:, head, 0]] < 0
            for row in (is_checked & (~is_found | is_astray | has_rival)).nonzero()[:, 0].tolist():
                name = self._name(alike[row], words[row])
                thing = f"that I know as {name!r}" if name else "that this order could be about"
                if peaks.contrasts[row] < self.min_contrast:
                    refusals[row] = UNFAMILIAR
                elif not is_found[row]:
                    refusals[row] = not_seen(name)
                elif is_astray[row]:
                    refusals[row] = f"I see something {thing}, but not where I have been shown what to do."
                else:
                    refusals[row] = f"I see more than one thing {thing}, and cannot tell which is meant."
        return refusals

    def _calibrate(self, head: int, peaks: _Peaks) -> None:
        low = peaks.matches[:, head, 0].quantile(LOW_QUANTILE)
        self.min_match[head] = low - (1 - MATCH_SHARE) * low.abs()
        misses = self._misses(head, peaks)[:, 0]
        spreads = misses.square().mean(dim=0).sqrt() + 1e-3
        variances, directions = torch.linalg.eigh((misses / spreads).T @ (misses / spreads) / len(misses))
        # With fewer episodes than dimensions, the directions that they lack would look far rarer than they
        # are.
        shrinkage = SHRINKAGE + (misses.shape[1] / len(misses)) ** 2
        self.whitening[head] = directions * (variances + shrinkage).rsqrt() / spreads[:, None]
        usual = (misses @ self.whitening[head]).norm(dim=1).quantile(HIGH_QUANTILE)
        self.max_distance[head] = DISTANCE_FACTOR * usual.clamp(min=1)

    def _alike(self, head: int, peaks: _Peaks) -> Tensor:
        """Return (B, N): true where a query would have found what that training episode looked at."""
        matches = peaks.keys[:, head] @ self.looks[head, :, : peaks.keys.shape[2]].T
        matches = matches.masked_fill(~self.is_open[head], -torch.inf)
        return matches >= matches.amax(dim=1, keepdim=True).minimum(self.min_match[head])

    def _misses(self, head: int, peaks: _Peaks) -> Tensor:
        """Return (B, 2, D): how both places' looks differ from the mean of those that the query finds."""
        usual = functional.normalize(self._alike(head, peaks).float(), p=1, dim=1) @ self.looks[head]
        return peaks.looks[:, head] - usual[:, None]

    def _verdicts(self, head: int, peaks: _Peaks) -> tuple[Tensor, Tensor]:
        """Return whether the best place passes (B,), and whether the second does about as well."""
        matches, distances = (
            peaks.matches[:, head],
            (self._misses(head, peaks) @ self.whitening[head]).norm(dim=2),
        )
        passes = (matches >= self.min_match[head]) & (distances <= self.max_distance[head])
        is_usual = self.place_prior[head, peaks.cells[:, head, 1]] == 0
        best_key = (peaks.looks[:, head, 0, : self.keys.shape[2]] @ self.keys[head].T).amax(dim=1)
        is_found = passes[:, 0] & (matches[:, 0] >= OTHER_KEY_SHARE * best_key)
        looks_as_like = distances[:, 1] <= distances[:, 0] + RIVAL_SLACK * self.max_distance[head]
        return is_found, passes[:, 1] & is_usual & looks_as_like & (
            matches[:, 1] >= RIVAL_SHARE * matches[:, 0]
        )

    def _name(self, alike: Tensor, said: Sequence[str]) -> str:
        """Return the order's words that nearly all these training episodes have, and most others lack."""
        among, others = (self.has_word[rows].float().mean(dim=0).nan_to_num() for rows in (alike, ~alike))
        named = {self.words[number] for number in ((among > 0.9) & (others < 0.5)).nonzero()[:, 0]}
        return " ".join(word for word in said if word in named)


def _adds_a_place(peaks: _Peaks, places: Tensor) -> Tensor:
    """Return (K,): false for a head that mostly looks where the first does, and so need not be checked."""
    best = places[peaks.cells[..., 0]]
    repeats: Tensor = (
        ((best - best[:, :1]).norm(dim=2) < OBJECT_RADIUS) & peaks.is_open & peaks.is_open[:, :1]
    )
    repeats[:, 0] = False
    return 2 * repeats.sum(dim=0) <= peaks.is_open.sum(dim=0)


def _place_prior(cells: Tensor, places: Tensor) -> Tensor:
    """Return a logit (P,) for each place, from the cells (N,) at which a head looked in training."""
    if len(cells) <= NEIGHBOURS:
        return torch.zeros(len(places))
    apart = distances_from(cells, places)
    spacing = apart[:, cells].kthvalue(NEIGHBOURS + 1, dim=0).values.quantile(HIGH_QUANTILE)
    cell_width = (places[1] - places[0]).norm()
    radius = max(PLACE_RADIUS, SPACING_FACTOR * float(spacing.maximum(cell_width)))
    return UNUSUAL_PLACE * (apart.kthvalue(NEIGHBOURS, dim=0).values > radius)


def _peaks(attention: SpatialAttention, codes: Tensor, frames: Tensor, place_prior: Tensor) -> _Peaks:
    places, maps = cell_places(frames.shape[1:3]), attention.feature_maps(frames)
    keys, prior = attention.query(codes, places)
    logits, cells, looks = keys @ maps.mT + prior + place_prior, [], []
    for _ in range(2):
        cells.append(logits.argmax(dim=2))
        apart = distances_from(cells[-1], places)
        weights = (logits / TEMPERATURE).masked_fill(apart > PEAK_RADIUS, -1e4).softmax(dim=2)
        looks.append(torch.cat([weights @ maps, _colours(frames, weights @ places)], dim=2))
        logits = logits.masked_fill(apart < OBJECT_RADIUS, -1e3)
    both = torch.stack(looks, dim=2)
    matches = (both[..., : keys.shape[2]] @ keys[..., None]).squeeze(3)
    contrasts = frames[:, ::4, ::4].float().std(dim=(1, 2)).mean(dim=1)
    return _Peaks(
        keys, attention.gates(codes) > MIN_GATE, torch.stack(cells, dim=2), matches, both, contrasts
    )


def _colours(frames: Tensor, points: Tensor) -> Tensor:
    """Return the hue in rings about points (B, K, 2), and their brightness against the middle's."""
    size = torch.tensor([frames.shape[2], frames.shape[1]])
    offsets = torch.arange(PATCH_PX) - (PATCH_PX - 1) / 2
    patch_px = torch.cartesian_prod(offsets, offsets)
    grid = (points[:, :, None] * size.max() + 2 * patch_px) / size
    pixels = functional.grid_sample(
        frames.permute(0, 3, 1, 2).float(), grid, padding_mode="border", align_corners=False
    )
    rings = torch.stack(
        [-((patch_px.norm(dim=1) - at) / width).square() / 2 for at, width in RINGS_PX], dim=1
    )
    logs = ((pixels + DARK_LEVELS).log() @ rings.softmax(dim=0)).transpose(1, 2)  # (B, K, 3, rings)
    brightness = logs.mean(dim=2)
    return torch.cat(
        [(logs - brightness[:, :, None]).flatten(2), brightness[..., 1:] - brightness[..., :1]], dim=2
    )
