"""Calibrating a trained translator's check of the view, on its training episodes."""

import math
import random
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from ...model import Bundle, Translator
from ...model.translator.batches import Examples
from ...model.translator.bundle import Wordings
from ...model.translator.view_checks import AttentionCheck, FeatureCheck
from ...model.vision.attention import cell_places
from ...model.vision.light import in_light, random_lights

MAX_EPISODES, FRAMES_AT_ONCE = 1024, 64
MIN_RELIT_FRAMES = 400


@torch.no_grad()
def calibrate_view_check(bundle: Bundle, examples: Examples, sentences: Sequence[Wordings]) -> None:
    """`sentences` are each example's, and none for one that is unpaired."""
    codec, attention = bundle.codec, bundle.network.attention
    if codec.vision == "none":
        return
    paired = [row for row, wordings in enumerate(sentences) if wordings]
    rows = np.sort(random.Random(0).sample(paired, min(MAX_EPISODES, len(paired))))
    has_word = torch.zeros(len(rows), len(codec.vocabulary), dtype=torch.bool)
    for flags, row in zip(has_word, rows, strict=True):
        flags[[number for sentence in sentences[row] for number in codec.vocabulary.encode(sentence)]] = True
    has_word = has_word[:, 1:]  # without the marker
    if attention is None:
        measured = {"has_word": has_word, "views": examples.first_views(rows)}
        codec.view_check = FeatureCheck(measured, codec.vocabulary.words)
        return
    codes = torch.tensor(Translator(bundle).sentence_codes([sentences[row][0] for row in rows], force=True))
    parts = [slice(first, first + FRAMES_AT_ONCE) for first in range(0, len(rows), FRAMES_AT_ONCE)]

    def batches(is_relit: bool) -> Iterator[tuple[Tensor, Tensor]]:
        chance = np.random.default_rng(0)
        for part in parts * (math.ceil(MIN_RELIT_FRAMES / len(rows)) if is_relit else 1):
            frames = examples.first_views(rows[part])
            lights = random_lights(len(frames), is_relit * bundle.config.light_change, chance)
            yield codes[part], in_light(frames, lights, torch.float32)

    places = cell_places(examples.first_views(rows[:1]).shape[1:3])
    codec.view_check = AttentionCheck.calibrated(attention, batches, places, has_word, codec.vocabulary.words)
