"""Training and search on real Ray. Starting it is slow, so these tests share one."""

import os
import signal
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import ray
import torch
from made_up import small_config
from on_ray import offer_an_unusable_gpu, weights_without_ray
from waiting import wait_for

from prae.core import SILENT
from prae.evaluation.selection import select
from prae.model import Config
from prae.registry import load
from prae.registry.versions import version_of
from prae.trainer.cluster import capacity, ray_train
from prae.trainer.cluster.session import ClusterError, ray_session
from prae.trainer.loop import DivergedError, Training
from prae.trainer.runs import checkpoints
from prae.trainer.runs.folder import Folder
from prae.trainer.tasks.translation import Translation
from prae.tuner import tune
from prae.tuner.search import search
from prae.tuner.space import TRANSLATION, built_in_space
from prae.tuner.state import Budget, SearchState
from prae.tuner.trial import Fold, TrialInputs

pytestmark = pytest.mark.ray


def train_workers():
    children = psutil.Process().children(recursive=True)
    return [each for each in children if "RayTrainWorker" in each.as_dict(["name"], "")["name"]]


@pytest.fixture(scope="module", autouse=True)
def connected(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("ray"))
        offer_an_unusable_gpu(patch)
        with ray_session():
            yield


def test_training_outlives_a_killed_worker_and_ctrl_c_and_ends_with_the_same_weights(
    training_set, monkeypatch
):
    monkeypatch.setattr(ray_train, "CHECKPOINT_EVERY_S", 0.5)
    weights_without_ray(training_set, small_config())  # the first step is slow
    timed = Training(training_set, small_config(steps=50))
    list(timed.run())
    config, folder = small_config(steps=round(10 * 50 / timed.seconds)), Folder.at("run")  # 10 s
    handler, killed = signal.getsignal(signal.SIGINT), []

    def kill_the_worker_and_interrupt_the_next(report):
        if report is None or not (last := checkpoints.newest(folder)) or not (workers := train_workers()):
            return
        if not killed:
            workers[0].kill()
            killed.extend([workers[0], last[1].steps])
        elif len(killed) == 2 and killed[0] not in workers:
            killed.append(report.step)
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        ray_train.fit(training_set, config, folder, on_poll=kill_the_worker_and_interrupt_the_next)
    assert killed[1] < killed[2] < config.steps  # the second worker did not start over
    assert signal.getsignal(signal.SIGINT) is handler
    cores = ray.cluster_resources()["CPU"]
    wait_for(lambda: ray.available_resources().get("CPU") == cores, seconds=30, every_s=0.1)

    saved_steps, polls = checkpoints.newest(folder)[1].steps, []
    fitted = ray_train.fit(training_set, config, folder, on_poll=polls.append)
    first, *others, last = filter(None, polls)
    assert len(others) < 2 * fitted.seconds + 5  # a report at every step would hold the steps up
    assert saved_steps < first.step < last.step == fitted.steps == config.steps
    assert last.curves == fitted.curves
    torch.testing.assert_close(
        fitted.bundle.state_dict(), weights_without_ray(training_set, config), atol=0, rtol=0
    )


def test_a_gpu_that_torch_cannot_use_is_refused_if_asked_for():
    with pytest.raises(ClusterError, match="--device cuda needs a GPU that works"):
        capacity.choose_device("cuda", 60, SILENT)
    assert (capacity.max_resource("GPU"), capacity.choose_device("cpu", 60, SILENT)) == (1, "cpu")


def test_workers_have_the_users_home_and_so_their_credentials():
    assert ray.get(ray.remote(lambda: Path.home()).remote()) == Path.home()


@pytest.mark.parametrize("torch_threads", [1, 64])
def test_a_lone_worker_gets_the_cores_that_torch_would_use(monkeypatch, torch_threads):
    monkeypatch.setattr(torch, "get_num_threads", lambda: torch_threads)
    assert ray_train.lone_worker_threads() == min(4, torch_threads, ray.cluster_resources()["CPU"])


def test_divergence_stops_a_run(unlearnable):
    with pytest.raises(DivergedError):
        ray_train.fit(unlearnable, small_config(), Folder.at("run"))


def test_divergence_does_not_end_a_search(training_set, cubes):
    task = Translation(select(cubes))
    base = small_config(learning_rate=1e3, gradient_limit=0, weight_decay=100)
    validator = task.validator(training_set, task.trained_on, task.trained_on)
    space = {"learning_rate": TRANSLATION["learning_rate"]}
    state = SearchState(Folder.at("s"), space, {"learning_rate": 1e3}, 0, Budget(2))
    search(TrialInputs([Fold(training_set, validator)], base), state, lambda: None)
    endings = [(trial.number, trial.status) for trial in state.ranked]
    assert endings == [(1, "finished"), (0, "diverged")]


def test_a_winner_that_diverges_gives_way_to_the_next_finalist(cubes, registry, monkeypatch):
    tried, fit = [], ray_train.fit

    def diverge_once(data, config, *rest):
        tried.append(config)
        if len(tried) == 1:
            raise DivergedError("Training diverged.")
        return fit(data, config, *rest)

    monkeypatch.setattr(ray_train, "fit", diverge_once)
    Path("space.yaml").write_text("kl_weight: {low: 0.1, high: 1}")  # it changes nothing, so both finish
    tuned = tune(cubes, name="cubes", trials=2, seeds=1, steps=4, space="space.yaml", progress=SILENT)
    assert float(version_of(tuned.model_uri).config["kl_weight"]) == tuned.best_config.kl_weight
    assert tried[0] != tried[1] == tuned.best_config == load(tuned.model_uri).config
    assert [finalist.trial for finalist in tuned.finalists] == tuned.trials[1:]


def test_a_time_budget_ends_a_search(training_set):
    state, started_s = (
        SearchState(Folder.at("s"), built_in_space(Config(), ()), {}, 0, Budget(9, seconds=3)),
        time.monotonic(),
    )
    search(TrialInputs([Fold(training_set, None)], small_config(steps=10**7)), state, lambda: None)
    assert state.finalists() == []
    assert time.monotonic() - started_s < 60  # a trial would take hours


def test_the_wait_for_room_is_shown_and_bounded(monkeypatch):
    monkeypatch.setattr(capacity, "REMARK_AFTER_S", 1)
    said = []
    with (
        pytest.raises(ClusterError, match="found no room for 1 worker"),
        capacity.reserved(1, {"CPU": 999}, 2.5, SimpleNamespace(remark=said.append)),
    ):
        pass
    assert said[0].startswith("Waiting for the cluster")


def test_more_workers_than_ray_has_room_for_are_refused(training_set):
    with pytest.raises(ClusterError, match="9999 workers need"):
        ray_train.fit(training_set, small_config(), Folder.at("run"), 9999)
