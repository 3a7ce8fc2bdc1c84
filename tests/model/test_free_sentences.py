"""Experiment II: word embeddings, beam search and the mixture decoder."""

import json
from dataclasses import replace
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from made_up import SIGNATURE, cube_recordings, recording, store_of, trained
from torch import distributions

from prae.evaluation.bleu import bleu
from prae.evaluation.selection import select
from prae.model import bare_words
from prae.model.translator.additions import JointStatistics
from prae.model.translator.beam import most_probable
from prae.model.translator.losses import mixture_loss
from prae.model.translator.mixture import Mixture
from prae.model.translator.vocabulary import Vocabulary
from prae.registry import load
from prae.storage import Labels
from prae.trainer.settings import make_config
from prae.trainer.tasks.translation import usual_preset

TINY = {"encoder_width": 12, "sentence_width": 24, "action_layers": 1, "action_width": 24, "latent_size": 16}


@given(st.integers(0, 999))
def test_a_wide_beam_finds_the_most_probable_sentence(seed):
    """Each word's chance depends on the two before it. Word 0 ends a sentence."""
    table = 2 * torch.randn(2, 3, 3, 3, generator=torch.Generator().manual_seed(seed))

    def step(state, words):
        return table[state[:, 0], state[:, 1], words], torch.stack([state[:, 0], words], dim=1)

    def chance(row, words):
        padded = [0, 0, *words, 0]
        return sum(
            table[row, a, b].log_softmax(0)[c]
            for a, b, c in zip(padded, padded[1:], padded[2:], strict=False)
        )

    sentences = [words for length in range(4) for words in product((1, 2), repeat=length)]
    for row, found in enumerate(most_probable(step, torch.tensor([[0, 0], [1, 0]]), 15, 3)[0][:, 0].tolist()):
        assert tuple(found[: found.index(0)]) == max(sentences, key=lambda words: chance(row, words))


@given(st.integers(0, 999))
def test_the_mixture_loss_is_torchs_density_over_real_steps(seed):
    noise = torch.Generator().manual_seed(seed)
    mixture = Mixture.of(torch.randn(4, 2, Mixture.output_size(3, 5) + 1, generator=noise), 3)
    joints = torch.randn(4, 2, 5, generator=noise)
    parts = distributions.Independent(distributions.Normal(mixture.means, mixture.deviations), 1)
    each = distributions.MixtureSameFamily(
        distributions.Categorical(logits=mixture.log_weights), parts
    ).log_prob(joints)
    loss = mixture_loss(mixture, joints, torch.tensor([4, 2]))
    assert loss == pytest.approx(-float(each[:, 0].sum() + each[:2, 1].sum()) / 5, rel=1e-4)


def test_the_shared_space_chooses_between_beams(translator, cubes, monkeypatch):
    episode, encode = next(iter(cubes)), translator.bundle.codec.vocabulary.encode
    beams = torch.tensor([[encode(each)[1:] for each in ("drop green fast", episode.sentences[0])]])
    monkeypatch.setattr(
        translator.bundle.network.sentence, "say", lambda *_: (beams, torch.tensor([[-0.5, -1.0]]))
    )
    assert translator.describe(episode.joints, episode.features) == episode.sentences[0] != "drop green fast"
    monkeypatch.setattr(translator.bundle, "config", replace(translator.config, rank_weight=0))
    assert translator.describe(episode.joints, episode.features) == "drop green fast"


def test_joint_statistics_overlook_what_differs_between_takes_of_one_sentence():
    random, groups = torch.Generator().manual_seed(0), torch.arange(24) % 8
    meanings, postures = torch.randn(8, 1, 6, generator=random), 3 * torch.randn(24, 1, 1, generator=random)
    motions = (meanings[groups] + postures).expand(-1, 5, -1)
    layer = JointStatistics(6, 8, 8)
    layer.fit(list(motions[:16]), groups[:16])

    def nearest(points):
        return torch.cdist(points[16:], points[:16]).argmin(dim=1) % 8

    codes = layer(motions.transpose(0, 1), torch.full([24], 5))
    assert (nearest(codes) == groups[16:]).sum() >= 6 > (nearest(motions[:, 0]) == groups[16:]).sum()


def test_the_kit_preset_translates_both_ways_and_survives_saving():
    def reworded(made):
        verb, _, adverb = made.labels.sentences[0].split()
        side = "left" if "-0-" in made.labels.motion else "right"
        sentences = (f"{verb} the {side} arm {adverb}", f"please {verb} your {side} arm and do it {adverb}")
        signature = replace(SIGNATURE, feature_count=None)
        return replace(made, signature=signature, features=None, labels=Labels(sentences))

    store = store_of("episodes.zarr", map(reworded, cube_recordings()))
    small = TINY | {
        "mixture_size": 2,
        "steps": 400,
        "learning_rate": 0.01,
        "schedule": "cosine",
        "crossed_share": 0.5,
    }
    trained(store, make_config("kit", overrides=small)).bundle().save(Path("model"))
    model = load("model")
    for episode in store.episodes()[:8]:
        assert model.describe(episode.joints) in episode.sentences
        motion = model.act(episode.sentences[1], episode.joints[0])
        assert abs(len(motion) - episode.steps) <= 1
        np.testing.assert_allclose(motion[-1], episode.joints[-1], atol=0.3)


def test_a_whole_body_and_frames_get_their_own_presets(cubes, pointing):
    body = replace(SIGNATURE, joint_names=tuple(map(str, range(44))), feature_count=None)
    store = store_of("body.zarr", [recording(signature=body, features=None, joints=np.zeros((5, 44)))])
    assert [usual_preset(select(each)) for each in (cubes, store, pointing)] == ["default", "body", "camera"]


def test_kits_real_sentences_are_read_and_written_back(real_data):
    by_id = json.loads((real_data("kit-text") / "annotations.json").read_bytes())
    unmirrored = (each["annotations"] for name, each in by_id.items() if not name.startswith("M"))
    motions = [tuple(note["text"] for note in notes) for notes in unmirrored]
    sentences = [sentence for each in motions for sentence in each]
    vocabulary = Vocabulary.fit(sentences)
    assert len(sentences) == 6082
    for sentence in sentences:
        assert bare_words(vocabulary.decode(vocabulary.encode(sentence)[1:])) == bare_words(sentence)
    episodes = [SimpleNamespace(sentences=each) for each in motions]
    assert bleu(["A person walks forward."] * len(motions), episodes) == pytest.approx(0.12, abs=0.015)
