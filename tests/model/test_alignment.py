"""Learning from takes that wait before and after, and keep no fixed tempo."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from made_up import SIGNATURE, recording, small_config, store_of, trained

from prae.model.translator.alignment import in_step_with
from prae.model.translator.waits import are_timed_alike, steps_without_waits
from prae.registry import load
from prae.storage import Labels


def wave(share):
    """It goes up, swings twice and comes down, as `share` goes from 0 to 1."""
    share = np.clip(share, 0, 1)
    return np.stack([np.sin(np.pi * share), 0.5 * np.sin(4 * np.pi * share)], axis=1).astype(np.float32)


def guided(random, steps):
    """A wave of about so many steps, which hurries or lingers in the middle, between two waits."""
    steps, (before, after) = round(steps * random.uniform(0.85, 1.15)), random.integers(10, size=2)
    share = np.clip(np.arange(-before, steps + after + 1) / steps, 0, 1)
    return wave(share + random.uniform(-0.06, 0.06) * np.sin(np.pi * share))


def ending_at(steps, total):
    return torch.where(torch.arange(total)[:, None] >= steps - 1, 9.0, -9.0)


@given(st.integers(17, 30), st.floats(-0.06, 0.06))
def test_a_take_in_another_tempo_is_brought_into_step_whatever_its_padding(moves, bend):
    share = np.arange(31) / moves
    take = torch.tensor(wave(share + bend * np.sin(np.pi * share)))[:, None]
    take[moves + 1 :] = 99
    motion = torch.tensor(wave(np.arange(1, 31) / 24))[:, None]
    targets, lengths = in_step_with(motion, ending_at(24, 30), take, torch.tensor([moves]))
    assert lengths.tolist() == [24]
    assert (targets - motion)[:24].abs().max() < 0.2
    assert torch.allclose(targets[23], take[moves], atol=1e-6)


@pytest.mark.parametrize("size", [0, 0.5])
def test_aligning_does_not_forgive_a_small_motion(size):
    take = torch.tensor(wave(np.arange(25) / 24))[:, None]
    targets, _ = in_step_with(size * take[1:], ending_at(24, 24), take, torch.tensor([24]))
    assert targets.diff(dim=0).abs().sum() > 0.9 * take[1:].diff(dim=0).abs().sum()


@given(st.integers(0, 999))
def test_only_the_waits_are_cut_out(seed):
    random = np.random.default_rng(seed)
    take = guided(random, 24)
    take = np.insert(take, len(take) // 2, np.repeat(take[len(take) // 2, None], 8, axis=0), axis=0)
    kept = steps_without_waits(take + random.normal(0, 0.002, take.shape), 0.3)
    assert (kept[0], kept[-1]) == (0, len(take) - 1)
    assert np.abs(take[kept[2]]).max() > 0.02
    assert set(np.flatnonzero(np.abs(take).max(axis=1) > 0.05)) <= set(kept)
    assert len(steps_without_waits(np.zeros((9, 2)), 0.3)) == 9


def test_a_wait_that_every_take_has_is_meant():
    random, late = np.random.default_rng(0), wave(np.arange(-10, 25) / 24)
    assert are_timed_alike([late] * 4, [["wait and wave"]] * 4, 0.3)
    assert not are_timed_alike([guided(random, 24) for _ in range(4)], [["wave"]] * 4, 0.3)
    assert not are_timed_alike([late] * 3, [["wave"], ["wave"], ["greet"]], 0.3)


def test_guided_takes_give_a_whole_wave_at_once_and_keep_slow_and_fast_apart():
    random, signature = np.random.default_rng(0), replace(SIGNATURE, feature_count=None)
    steps = {"wave fast": 18, "give a slow wave": 30}
    takes = [(sentence, guided(random, steps[sentence])) for sentence in [*steps] * 8]
    store = store_of(
        "episodes.zarr",
        (
            recording(len(x), signature=signature, joints=x, features=None, labels=Labels((s,)))
            for s, x in takes
        ),
    )
    trained(store, small_config(steps=400)).bundle().save(Path("model"))
    model = load("model")
    for sentence, usual in steps.items():
        motion = model.act(sentence, [0, 0])
        assert len(motion) == pytest.approx(usual + 2, rel=0.16)  # as the takes themselves vary
        assert np.abs(motion[3]).max() > 0.1
        assert np.abs(np.diff(motion[:, 1])).sum() == pytest.approx(4, rel=0.12)
        assert model.describe(np.pad(guided(random, usual), [(40, 40), (0, 0)], "edge")) == sentence
