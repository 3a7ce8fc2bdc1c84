"""Finding the episodes whose motion the sentence alone decides, by a short pilot training.

No two takes of a wave are alike, and attention can learn by heart which goes with which clutter. It would
then refuse to wave in any other room. Training's own losses cannot tell that from a real use of the view, but
episodes that were kept back can.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import NDArray

from ...model import Bundle, Config
from ...model.translator.batches import Examples
from ...model.translator.bundle import Wordings
from ...model.translator.losses import place_scores
from ...model.translator.objective import encode_sentences
from .features import Workspace

if TYPE_CHECKING:
    from .training_set import TrainingSet

# How much a sentence's takes differ in where they reach, as a share of how far they go.
IDENTICAL_BELOW, ALIKE_BELOW = 0.01, 0.25
STEPS = 500
HELD_OUT_SHARE, MIN_HELD_OUT, MAX_HELD_OUT = 1 / 3, 4, 64
DEVIATIONS, MAX_MARGIN = 2.3, 0.25  # by which the mean rank must beat chance


def blind_episodes(
    data: "TrainingSet", motions: Sequence[NDArray[np.float32]], config: Config, workspace: Workspace
) -> NDArray[np.bool_]:
    """Return, for each example and its scaled motion (T, J), whether it is to be acted out blind."""
    is_paired = np.array([bool(each) for each in data.sentences])
    variations = _variations(motions, data.sentences)
    is_blind: NDArray[np.bool_] = is_paired & (variations < IDENTICAL_BELOW)
    # A sentence that was used once has no variation, and is in doubt too.
    in_doubt = np.flatnonzero(is_paired & ~is_blind & ~(variations >= ALIKE_BELOW))
    count = min(MAX_HELD_OUT, math.ceil(HELD_OUT_SHARE * len(in_doubt)))
    if count < MIN_HELD_OUT or config.steps < STEPS:
        return is_blind

    held_out = np.random.default_rng(config.seed).choice(in_doubt, count, replace=False)
    examples = data.examples.only(np.setdiff1d(np.flatnonzero(is_paired), held_out))
    pilot = replace(config, steps=STEPS, later_frames=0, unpaired_rows=0, gate_weight=0, presence_weight=0)
    bundle, stepper = replace(data, examples=examples).begin(pilot, torch.device(workspace.device))
    for step in workspace.progress.track("Testing whether the view matters", range(STEPS)):
        stepper.step(step)
    margin = min(MAX_MARGIN, DEVIATIONS / math.sqrt(12 * count))  # a rank by chance has a variance of 1/12
    is_blind[in_doubt] = _mean_rank(bundle.cpu().eval(), data.examples.only(held_out)) > 0.5 - margin
    return is_blind


def _variations(motions: Sequence[NDArray[np.float32]], sentences: Sequence[Wordings]) -> NDArray[np.float64]:
    """Each joint's extremes are compared, since those do not depend on a take's waits and tempo."""
    takes, variations = defaultdict(list), np.full(len(motions), np.nan)
    for row, wordings in enumerate(sentences):
        takes[frozenset(wordings)].append(row)
    for rows in takes.values():
        if len(rows) > 1:
            extremes = np.array([[motions[row].min(axis=0), motions[row].max(axis=0)] for row in rows])
            size = float(np.linalg.norm(np.diff(extremes, axis=1).mean(axis=0)))
            variations[rows] = np.linalg.norm(extremes.std(axis=0, ddof=1)) / max(size, 1e-6)
    return variations


@torch.no_grad()
def _mean_rank(bundle: Bundle, examples: Examples) -> float:
    """Return where each episode's own frame ranks among the others', from 0 if it fits best to 1 if worst."""
    network, count = bundle.network, len(examples)
    batch = examples.gather(examples.draw(replace(bundle.config, batch_size=count, light_change=0), 0))
    glimpse = network.encode_action(batch.joints, network.see(batch.vision)[0], batch.action_lengths)[1]
    assert network.attention and glimpse
    query = network.attention.query(encode_sentences(network, batch).mean, glimpse.places)
    scores = place_scores(*query, glimpse.first_maps, glimpse.prior)
    return 0.5 + float((scores - scores.diagonal()[:, None]).sign().sum()) / (2 * count * (count - 1))
