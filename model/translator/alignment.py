"""Bringing takes into step with the decoder's own motion, before the two are compared.

No two takes of a wave keep one tempo, and squared error against them as they are is least for a blur. So each
take is first stretched to the length that the decoder itself gives the action, and then warped a little, by
dynamic time warping. That length is learnt from the takes' real ones, which keeps slow and fast apart.

Steps are counted from the first posture, which is given: a take of N moves has the postures 0 to N.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional

MAX_STRETCH = 1.6  # of a whole take, either way
BAND_SHARE = 0.15  # of the batch's longest action, by which a posture may come earlier or later than that
WARP_COST = 1.0  # of going half a step out of step, in squares of the take's usual move


def steps_to_decode(moves: Tensor, most: int) -> Tensor:
    """Return for how many steps (B,) the decoder must run, for takes of so many moves to be stretched."""
    return (moves * MAX_STRETCH).ceil().long().clamp(max=most)


@torch.no_grad()
def in_step_with(motion: Tensor, end_logits: Tensor, takes: Tensor, moves: Tensor) -> tuple[Tensor, Tensor]:
    """Return the takes (T + 1, B, J) as targets (T, B, J) for this motion, and their lengths (B,)."""
    steps, device = len(motion), motion.device
    # Inference ends an action where it is as likely as not to have ended.
    own = 1 + (functional.logsigmoid(-end_logits).cumsum(dim=0) > math.log(0.5)).sum(dim=0)
    own = own.maximum((moves / MAX_STRETCH).ceil().long()).minimum(steps_to_decode(moves, steps))
    half_steps = torch.arange(2 * steps + 1, device=device)[:, None]
    stretched = _postures_at(takes, (half_steps * moves / (2 * own)).minimum(moves), moves)

    reach = 2 * math.ceil(BAND_SHARE * steps)
    times, shifts = torch.arange(1, steps + 1, device=device), torch.arange(-reach, reach + 1, device=device)
    places = (2 * times[:, None] + shifts).clamp(0, 2 * steps)  # (T, S), in half steps
    apart = torch.cdist(motion.transpose(0, 1), stretched.transpose(0, 1)).square()
    errors = apart.gather(2, places.expand(len(moves), -1, -1)).transpose(0, 1)  # (T, B, S)
    # Both must end together, or the decoder could leave the end of a take out.
    errors = errors.masked_fill((times[:, None] >= own)[..., None] & (shifts != 0), torch.inf)
    usual_move = (stretched[2::2] - stretched[:-2:2]).square().sum(dim=(0, 2)) / own
    chosen = _cheapest_path(errors, WARP_COST * usual_move)
    return stretched[places.gather(1, chosen), torch.arange(len(moves), device=device)], own


def _postures_at(takes: Tensor, times: Tensor, moves: Tensor) -> Tensor:
    """Return postures (N, B, J) at fractional times (N, B). Straight lines would cut the tops off a wave."""
    whole = times.floor()
    part = (times - whole).to(takes.dtype)[..., None]
    rows = (whole.long()[..., None] + torch.arange(-1, 3, device=times.device)).clamp(min=0)
    # These are the weights of a Catmull-Rom spline, which passes through every recorded posture.
    rest = 1 - part
    weights = [-part * rest**2, 2 + part**2 * (3 * part - 5), 2 + rest**2 * (3 * rest - 5), -rest * part**2]
    mixing = takes.new_zeros(*times.shape, len(takes))
    mixing.scatter_add_(2, rows.minimum(moves[:, None]), torch.cat(weights, dim=2) / 2)
    return (mixing.transpose(0, 1) @ takes.transpose(0, 1)).transpose(0, 1)


def _cheapest_path(errors: Tensor, warp_costs: Tensor) -> Tensor:
    """Return each step's shift (T, B). It starts and ends in the middle one, and changes by 1 at most."""
    _, batch, count = errors.shape
    # A step that covers more of the take counts for more, so that nothing is gained by hurrying past a peak.
    weights = torch.linspace(1.25, 0.75, 3, dtype=errors.dtype, device=errors.device)
    changes = torch.arange(-1, 2, device=errors.device)
    costs = errors[..., None] * weights + warp_costs[:, None, None] * changes.abs()
    totals = errors.new_full((batch, count + 2), torch.inf)
    totals[:, 1 + count // 2] = 0
    inner, before, choices = totals[:, 1:-1], totals.unfold(1, 3, 1), []
    for cost in costs:
        best, choice = (before + cost).min(dim=2)
        inner.copy_(best)
        choices.append(choice)
    sources = torch.stack(choices) + torch.arange(-1, count - 1, device=errors.device)
    path = [torch.full((batch, 1), count // 2, device=errors.device)]
    for source in sources[1:].flip(0):
        path.append(source.gather(1, path[-1]))
    return torch.cat(path[::-1], dim=1).T
