"""A search's choices, apart from Ray."""

import copy
import itertools
import math
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from made_up import small_config
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import create_trial

from prae.evaluation.selection import DataError, select
from prae.model import Config, ConfigError
from prae.model.translator.presets import PRESETS
from prae.trainer.runs.folder import Folder
from prae.trainer.tasks.features import Workspace
from prae.trainer.tasks.task import validation_split
from prae.trainer.tasks.translation import Translation
from prae.tuner import tables
from prae.tuner.job import _folds
from prae.tuner.search import _ResumableASHA
from prae.tuner.space import built_in_space, read_space
from prae.tuner.state import Budget, SearchState
from prae.tuner.trial import Fold, TrialInputs, run_trial

SPACE = {"margin": FloatDistribution(0.1, 4, log=True), "alpha": FloatDistribution(0.1, 10)}
START = {"margin": 9.0, "alpha": 1.0}  # outside the space


def state_of(budget, name="search"):
    return SearchState(Folder.at(name), SPACE, START, 0, budget)


def finished(trial, luck=0.0):
    objective = 1 - abs(math.log(trial.settings["margin"] / 0.5)) / 4 + luck
    return replace(trial, status="finished", objectives=[objective] * 4, validation={"episodes": 6})


def play(state, count=999):
    while count and (trial := state.begin()):
        state.end(finished(trial))
        count -= 1
    return state


def test_a_killed_search_goes_on_as_an_unbroken_one_and_finds_what_matters():
    killed = play(state_of(Budget(20)), 9)
    killed.begin()  # and never ended
    resumed, unbroken = play(state_of(Budget(20))), play(state_of(Budget(20), "other"))
    assert resumed.ended == unbroken.ended
    assert (len(resumed.ranked), len(resumed.ended), resumed.ended[0].settings) == (20, 28, START)
    assert resumed.finalists()[-1].trial.number == 0  # the start is confirmed too, however it ranks
    assert resumed.finalists()[0].trial.settings["margin"] == pytest.approx(0.5, rel=0.3)
    assert resumed.importances()["margin"] > 0.7
    report = tables.report(resumed, resumed.finalists(), resumed.importances(), START)
    assert report.index("\nmargin ") < report.index("\nalpha ")


def test_a_lucky_seed_does_not_win():
    state = state_of(Budget(2))
    lucky, sound = state.begin(), state.begin()
    state.end(finished(lucky, luck=0.8))
    assert (state.begin(), state.is_over) == (None, False)  # finalists wait for every trial
    state.end(finished(sound))
    assert state.finalists()[0].trial.number == 0
    [winner, _] = play(state).finalists()
    assert (winner.trial.number, len(winner.objectives), state.is_over) == (1, 3, True)


def test_late_in_the_time_budget_only_confirmations_start(monkeypatch):
    state = play(state_of(Budget(50, seconds=90)), 3)
    monkeypatch.setattr(SearchState, "spent_s", 61)
    assert [trial.repeat for trial in state.pending()] == [1, 1, 1, 2, 2, 2]
    assert {len(each.objectives) for each in play(state, 4).finalists()} == {2}  # seeds that all have run


def test_halving_remembers_earlier_trials_and_spares_the_first():
    scheduler = _ResumableASHA(play(state_of(Budget(4, seeds=1))))
    verdicts = []
    for number in (7, 0):
        trial = SimpleNamespace(trial_id=str(number), config={"number": number, "repeat": 0})
        scheduler.on_trial_add(None, trial)
        verdicts.append(scheduler.on_trial_result(None, trial, {"rung": 1, "objective": 0.01}))
    assert verdicts == ["STOP", "CONTINUE"]


@pytest.mark.parametrize("preset", PRESETS)
def test_the_built_in_ranges_hold_each_presets_start(preset):
    start = Config(**PRESETS[preset])
    space = built_in_space(start, {"alpha"})
    create_trial(params={name: getattr(start, name) for name in space}, distributions=space, value=0)
    assert "alpha" not in space
    assert ("vision_noise" in space) == (start.vision_noise > 0)


def test_a_built_in_range_stays_within_its_settings_bounds():
    space = built_in_space(Config(action_width=4000, latent_size=1), ())
    assert (space["action_width"].high, space["latent_size"].low) == (4096, 1)


def space_of(text):
    Path("space.yaml").write_text(text)
    return read_space(Path("space.yaml"), Config(), {"gamma"})


def test_a_space_is_read_as_people_type_it():
    text = (
        "\ufeffLearning-Rate: {min: 1e-4, max: 1e-2, log: Yes}\nlatent size:\n  low: 16\n  high: 64\n"
        "cell: [LSTM, gru]\nbidirectional: [true, false]\nalpha: {choices: [1, 2]}  # two\n"
    )
    assert space_of(text) == {
        "learning_rate": FloatDistribution(1e-4, 1e-2, log=True),
        "latent_size": IntDistribution(16, 64),
        "cell": CategoricalDistribution(["lstm", "gru"]),
        "bidirectional": CategoricalDistribution([True, False]),
        "alpha": CategoricalDistribution([1.0, 2.0]),
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("margin: [0.1, 4]", "could be a range or two choices"),
        ("margn: [1, 2, 3]", "Nearest known: margin"),
        ("margin: 1", "--set fixes"),
        ("margin: {low: 4, high: 1}", "the lower first"),
        ("margin: {low: 0, high: 1, log: true}", "above 0"),
        ("margin: {low: 0,1, high: 1}", "needs a list of choices or a range"),
        ("latent_size: {low: 1, high: 99999}", "from 1 to 4,096"),
        ("cell: [lstm, rnn]", "cell is 'rnn'"),
        ("seed: [1, 2, 3]", "same in every trial"),
        ("gamma: [1, 2, 3]", "has fixed it"),
    ],
)
def test_a_bad_space_is_refused_with_its_line(text, message):
    with pytest.raises(ConfigError, match=f"space.yaml, line 2: .*{message}"):
        space_of(f"alpha: [1, 2, 3]\n{text}")


def test_a_fine_tuning_search_validates_on_what_its_parent_never_saw(cubes, translator):
    parent, task = copy.copy(translator.bundle), Translation(select(cubes))
    with pytest.raises(DataError, match="No new episode"):
        validation_split(replace(task, parent=parent), 0)
    parent.training_ids = parent.training_ids[:15]
    fitting, validation = validation_split(replace(task, parent=parent), 0)
    assert {episode.id for episode in validation}.isdisjoint(parent.training_ids)
    assert len(fitting) + len(validation) == 30


def folds_of(episodes_by_split, cubes, most):
    task = Translation(select(cubes))
    task = task.with_episodes(episodes_by_split(task.episodes))
    config = small_config()
    job = SimpleNamespace(task=task, config=config, prepare=lambda e, c: task.prepare(e, c, Workspace()))
    return [set(fold.data.ids) for fold in _folds(job, most)]


def test_few_validation_episodes_are_drawn_afresh_for_each_seed(cubes, monkeypatch):
    folds = folds_of(list, cubes, 3)
    assert len({frozenset(each) for each in folds}) == 3
    assert set().union(*folds) <= {episode.id for episode in select(cubes).split("train")}
    monkeypatch.setattr("prae.tuner.job.ENOUGH_VALIDATED", 2)
    assert folds_of(list, cubes, 3) == folds[:1]


def test_a_named_validation_split_is_the_only_fold(cubes):
    def with_validation(episodes):
        named = copy.copy(next(episode for episode in episodes if episode.split == "train"))
        named.split = "validation"
        return [named if episode.id == named.id else episode for episode in episodes]

    assert len(folds_of(with_validation, cubes, 3)) == 1


@pytest.mark.parametrize(
    ("given", "steps_scored", "objectives"),
    [
        ({"settings": {"steps": 3}}, [2, 3], [1, 2, 2, 2]),
        ({"settings": {"steps": 11}}, [2, 4, 6, 11], [1, 2, 3, 4]),
        ({"settings": {"steps": 3}, "repeat": 1}, [3], [-1]),
    ],
)
def test_trials_of_any_length_are_compared_at_the_starts_quarters(
    training_set, monkeypatch, given, steps_scored, objectives
):
    reports, calls = [], itertools.count(1)
    monkeypatch.setattr("ray.tune.report", reports.append)
    monkeypatch.setattr("torch.set_num_threads", lambda count: None)
    folds = [Fold(training_set, lambda _, sign=sign: (sign * next(calls), {})) for sign in (1, -1)]
    run_trial({"number": 1, **given}, TrialInputs(folds, small_config(steps=8)))
    assert sorted({report["trial"]["steps"] for report in reports}) == steps_scored
    assert [report["objective"] for report in reports] == objectives == reports[-1]["trial"]["objectives"]
    assert reports[-1]["trial"]["status"] == "finished"


def test_no_searched_length_is_too_short_for_the_pilot():
    assert [built_in_space(Config(steps=n), ())["steps"].low for n in (20, 1500, 3000)] == [20, 500, 600]


def test_settings_that_would_change_nothing_are_not_searched(cubes):
    selection, seeing = select(cubes), {"attention_heads", "place_weight", "change_weight", "vision_noise"}

    def searched(vision, **settings):
        unused = Translation(replace(selection, vision=vision)).unused_settings(Config(**settings))
        return seeing & built_in_space(Config(**settings), unused).keys()

    assert searched("frames") == seeing
    assert searched("features") == searched("frames", frame_encoder="regions") == {"vision_noise"}
    assert searched("none") == searched("frames", frame_encoder="none") == set()
