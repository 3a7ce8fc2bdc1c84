"""What a study trains, and what is refused before Ray starts."""

from collections import Counter
from dataclasses import replace
from pkgutil import resolve_name

import pytest
from made_up import cube_recordings, store_of

from prae.core import PraeError
from prae.evaluation.scorers import scorer_of
from prae.model.config import TrainingConfig
from prae.model.kinds import KINDS, kind_of, kind_saved_as
from prae.trainer import ablate, curve, train
from prae.trainer.request import make_request
from prae.trainer.tasks.task import task_class
from prae.trainer.variants import ablations, for_validation, takes_curve, with_takes
from prae.tuner import tune


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_every_part_of_a_kind_is_there(kind):
    assert kind_of(kind.config()) is kind_saved_as(kind.bundle.FORMAT) is kind
    assert task_class(kind).of and scorer_of(kind).headlines
    assert resolve_name(kind.space).keys() < vars(kind.config()).keys()


def test_a_third_kind_is_not_taken_for_another():
    with pytest.raises(PraeError, match="no kind of model"):
        kind_of(TrainingConfig())
    with pytest.raises(PraeError, match="no kind of model"):
        kind_saved_as("prae-speech")


def test_a_variant_is_named_after_its_settings_and_its_preset_keeps_what_was_set(cubes):
    request = make_request(cubes, name="m", steps=7)
    base, unpooled, paper = ablations(request, [{"Pooled": "No", "gamma": 0}, {"preset": "paper"}])
    assert (base.name, base.settings) == ("m-base", {})
    assert (unpooled.name, unpooled.settings) == ("m-pooled-no-gamma-0", {"pooled": False, "gamma": 0})
    config = replace(request.config, **paper.settings)
    assert (config.cell, config.steps) == ("peephole_lstm", 7)


def test_takes_are_nested_drawn_by_seed_and_spare_the_test_split():
    request = make_request(store_of("e.zarr", cube_recordings(3)), name="m")
    assert [variant.takes for variant in takes_curve(request, None)] == [1, 2, 3]
    one, two, other = (with_takes(request.task, *each) for each in [(1, 0), (2, 0), (1, 1)])
    assert set(Counter((e.scene, e.motion) for e in two.trained_on).values()) == {2}
    assert set(other.trained_on) != set(one.trained_on) < set(two.trained_on)
    assert Counter(e.split for e in one.episodes) == {"train": 15, "test": 3}


def test_validating_leaves_the_test_split_out(cubes):
    task = make_request(cubes, name="m").task
    assert Counter(e.split for e in for_validation(task, 0).episodes) == {"train": 24, "validation": 6}
    assert len(task.trained_on) == 30


@pytest.mark.parametrize(
    ("call", "options", "message"),
    [
        (train, {"margn": 1}, "Nearest known: margin"),
        (train, {"settings": {"workers": 2}}, "Unknown setting 'workers'"),
        (train, {"kind": "object"}, "Nearest known: objects"),
        (train, {"device": "gpu"}, "auto, cpu, cuda"),
        (train, {"address": "http://127.0.0.1:8265"}, "Only a command"),
        (train, {"resume": True, "restart": True}, "not both"),
        (train, {"seeds": 0}, "1 or more"),
        (train, {"seeds": 2, "workers": 2}, "side by side"),
        (tune, {"trials": 0}, "1 or more"),
        (ablate, {"variants": [{"margin": 1}]}, "the settings of m-base"),
        (ablate, {"variants": [{"seed": 1}]}, "cannot set the seed"),
        (ablate, {"variants": []}, "at least one"),
        (curve, {"takes": [1, 3]}, "from 1 to 2"),
    ],
)
def test_a_mistake_is_named(cubes, call, options, message):
    with pytest.raises(PraeError, match=message):
        call(cubes, name="m", **options)
