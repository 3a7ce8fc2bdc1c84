"""Expected values are worked out by hand in the comments."""

from math import log

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.distributions import Normal, kl_divergence

from prae.model.translator.losses import (
    binding_loss,
    divergence_loss,
    end_loss,
    joint_loss,
    naming_loss,
    sentence_loss,
)

OTHERS = ~torch.eye(2, dtype=torch.bool)


def test_sentence_loss():
    # The right words have chances 1/2 and 1/4. The third step is padding.
    chances = torch.tensor([[[0.5, 0.25, 0.25]], [[0.5, 0.25, 0.25]], [[0.001, 0.001, 0.998]]])
    loss = sentence_loss(chances.log(), torch.tensor([[0], [2], [0]]), torch.tensor([2]))
    assert loss == pytest.approx(log(2) + log(4))


def test_joint_loss():
    # (1 + 9) / 2 + (4 + 0) / 2. The third step is padding.
    joints = torch.tensor([[[1.0, 3.0]], [[-2.0, 0.0]], [[50.0, 50.0]]])
    assert joint_loss(joints, torch.zeros(3, 1, 2), torch.tensor([2])) == 7


def test_naming_loss():
    # The first thing matches its own key three times as well as the other. The second matches both alike.
    keys, found = torch.eye(2), torch.tensor([[log(3), 0.0], [1.0, 1.0]])
    assert naming_loss(keys, found, torch.tensor([True, True])) == pytest.approx((log(4 / 3) + log(2)) / 2)
    assert naming_loss(keys, found, torch.tensor([True, False])) == 0
    assert naming_loss(keys, found, torch.tensor([False, False])) == 0


def test_end_loss():
    # Going on has chance 3/4 at the first step, and ending 1/2 at the second.
    logits = torch.tensor([[0.25], [0.5], [0.9]]).logit()
    assert end_loss(logits, torch.tensor([2])) == pytest.approx(-log(3 / 4) - log(1 / 2))


def test_euclidean_binding_loss():
    # Distances from action (row) to sentence (column): [[3, 5], [5, 3]]; the paired mean is 3.
    actions, sentences = torch.tensor([[0.0, 0.0], [4.0, 0.0]]), torch.tensor([[0.0, 3.0], [4.0, 3.0]])
    assert binding_loss(actions, sentences, OTHERS, "euclidean", margin=1) == 3
    # Each of 2 unpaired cells has a hinge of 2.5 + 3 - 5 in each of 2 directions, over 4 cells.
    assert binding_loss(actions, sentences, OTHERS, "euclidean", margin=2.5) == 3.5
    assert binding_loss(actions, sentences, OTHERS & False, "euclidean", margin=2.5) == 3


def test_the_hinge_is_taken_in_both_directions():
    # Distances [[1, 2], [4, 3]]. From actions: 0.5 + 1 - 2 and 0.5 + 3 - 4, both under 0.
    # From sentences: 0.5 + 1 - 4, under 0, and 0.5 + 3 - 2 = 1.5.
    loss = binding_loss(torch.tensor([[0.0], [5.0]]), torch.tensor([[1.0], [2.0]]), OTHERS, "euclidean", 0.5)
    assert loss == 2 + 1.5 / 4


def test_cosine_binding_loss():
    # Cosines [[1, 0.6], [0, 0.8]], so distances [[0, 0.4], [1, 0.2]]. Hinges: 0.7 - 0.4 and 0.7 + 0.2 - 0.4.
    actions, sentences = torch.tensor([[2.0, 0.0], [0.0, 7.0]]), torch.tensor([[1.0, 0.0], [3.0, 4.0]])
    assert binding_loss(actions, sentences, OTHERS, "cosine", 0.7) == pytest.approx(0.1 + (0.3 + 0.5) / 4)


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
def test_codes_that_coincide_have_finite_gradients(distance):
    codes = torch.ones(2, 3, requires_grad=True)
    binding_loss(codes, codes.detach(), OTHERS, distance, 1).backward()
    assert codes.grad.isfinite().all()


@given(st.integers(0, 1000), st.integers(1, 9), st.sampled_from(["euclidean", "cosine"]))
def test_binding_is_symmetric_and_ignores_order(seed, rows, distance):
    generator = torch.Generator().manual_seed(seed)
    actions, sentences = torch.randn(2, rows, 4, generator=generator, dtype=torch.float64)
    order, others = torch.randperm(rows, generator=generator), ~torch.eye(rows, dtype=torch.bool)
    loss = binding_loss(actions, sentences, others, distance, 1)
    assert loss >= 0
    torch.testing.assert_close(binding_loss(sentences[order], actions[order], others, distance, 1), loss)


def test_each_term_of_the_binding_loss_can_be_left_out():
    # As in test_euclidean_binding_loss: the paired term is 3, and the margin term 0.5.
    codes = torch.tensor([[0.0, 0.0], [4.0, 0.0]]), torch.tensor([[0.0, 3.0], [4.0, 3.0]])
    assert [binding_loss(*codes, OTHERS, "euclidean", 2.5, term) for term in ("paired", "margin")] == [3, 0.5]


def test_divergence_loss_agrees_with_torch():
    mean, log_variance = torch.randn(2, 3, 4, generator=torch.Generator().manual_seed(0))
    expected = kl_divergence(Normal(mean, (log_variance / 2).exp()), Normal(0, 1)).sum()
    torch.testing.assert_close(divergence_loss(mean, log_variance), expected)
