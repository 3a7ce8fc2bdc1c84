"""Commands that need no Ray, run in this process through the real entry point."""

import io
import json
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import pytest
from commands import imported_by, prae
from made_up import SIGNATURE, recording, small_config, store_of, trained

from prae.cli import commands
from prae.cli.terminal.console import typed_lines
from prae.model import Translator
from prae.storage import Labels


@pytest.fixture
def lab(cubes, translator):
    shutil.copytree(cubes.path, "episodes.zarr")
    translator.bundle.save(Path("model"))


def test_help_imports_nothing_heavy(monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    imported = imported_by(prae("--help"))
    assert "click" in imported
    assert imported.isdisjoint({"numpy", "torch", "ray", "mlflow", "zarr", "rich", "pydantic"})


def test_lines_may_be_piped_from_a_file_that_windows_saved(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("\ufeff1:05 red duck\r\n\r\nquit\r\n"))
    assert list(typed_lines()) == ["1:05 red duck", "quit"]


def test_a_pulled_model_runs_with_neither_ray_nor_mlflow(lab, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    result = prae("act", "model", "lift red fast")
    assert (result.returncode, imported_by(result) & {"torch", "ray", "mlflow"}) == (0, {"torch"})


@pytest.mark.parametrize(
    ("absent", "command", "advice"),
    [
        ("qi", "sim", "pip install qi"),
        (
            "qi",
            "collect --robot-ip 127.0.0.1 --port 1 --sentence wave --steps 3 --data new.zarr",
            "pip install qi",
        ),
        ("qi", "data info", None),
        ("qi", "describe model", None),
        ("boto3", "data push s3://lab/cubes", "pip install '.[s3]'"),
    ],
)
def test_without_a_package_a_command_works_or_says_what_to_install(lab, absent, command, advice):
    program = f"import sys; sys.modules[{absent!r}] = None; from prae.cli.main import main; main()"
    result = subprocess.run([sys.executable, "-c", program, *command.split()], capture_output=True, text=True)
    if advice:
        [line] = result.stderr.splitlines()
        assert advice in line
    assert result.returncode == bool(advice), result.stderr


def test_every_command_has_an_example():
    groups = [commands.prae, *(c for c in commands.prae.commands.values() if isinstance(c, click.Group))]
    every = [command for group in groups for command in [group, *group.commands.values()]]
    assert [command.name for command in every if "Example" not in command.help] == []


@pytest.mark.parametrize("group", ["", "data", "models", "objects", "plan"])
def test_no_summary_of_a_command_is_cut_short(run, group, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    summaries = run(*group.split(), "--help").out.partition("Commands:")[2]
    assert summaries
    assert "..." not in summaries


def test_info_and_verify(run, lab):
    info = json.loads(run("data", "info", "--json").out)
    assert (info["episodes"], info["steps"], info["splits"]) == (32, 208, {"train": 30, "test": 2})
    assert "train 30, test 2" in run("data", "info").out
    assert run("data", "verify").code == 0

    Path("episodes.zarr/episodes/0000000000000003/features/c/0/0").unlink()
    result = run("data", "verify", "--json")
    assert (result.code, list(json.loads(result.out)["damaged"])) == (1, ["0000000000000003"])


def test_sentences_are_listed_as_text(run):
    store_of("episodes.zarr", [recording(labels=Labels(("[red]push[/blue] :smile:",)))])
    assert "[red]push[/blue] :smile:" in run("data", "list").out


def test_a_hint_can_be_pasted_and_acts_on_its_own_store(run, lab):
    store = store_of("day one.zarr", [recording()])
    said = run("data", "relabel", "0", "--sentence", "bow", "--data", "day one.zarr").out
    history = run("data", "history", "--data", "day one.zarr").out
    assert history.splitlines()[-1].split()[-2:] == ["00000000", "bow"]
    assert run(*shlex.split(said.split("`")[1])[1:]).code == 0
    assert [episode.sentences for episode in store] == [("wave",)]


def test_a_pulled_model_without_vision_needs_no_store_or_registry(run):
    signature = replace(SIGNATURE, feature_count=None)
    store = store_of("elsewhere.zarr", [recording(features=None, signature=signature)])
    trained(store, small_config()).bundle().save(Path("model"))
    assert run("act", "model", "wave", "--json").json["joints"][0] == store.episodes()[0].joints[0].tolist()
    assert "latent_size: 16" in run("models", "show", "model").out


def test_eval_describe_and_act(run, lab, translator, cubes):
    assert json.loads(run("eval", "model", "--json").out)["scores"]["train"]["describe"] == [30, 30]
    episode = cubes.episodes()[2]
    assert json.loads(run("describe", "model", episode.id, "--json").out) == {
        "sentences": {episode.id: "drop red slowly"}
    }

    assert run("act", "model", "Lift green slowly", "--episode", episode.id, "--out", "motion.csv").code == 0
    table = np.genfromtxt("motion.csv", delimiter=",", names=True, dtype=np.float32)
    assert table.dtype.names == ("time_s", "left", "right")
    expected = translator.act("lift green slowly", episode.joints[0], episode.features[:1])
    np.testing.assert_array_equal(table["right"], expected[:, 1])
    assert "scene green+red" in run("act", "model", "lift red fast", "--scene", "green+red").err


def test_acting_like_an_episode_changes_arms_when_the_cube_has_moved(run, lab, cubes):
    shown = next(e for e in cubes if (e.sentences[0], e.scene) == ("lift red slowly", "red+green"))
    same = run("act", "model", "--like", shown.id, "--json").json
    moved = run("act", "model", "--like", shown.id, "--scene", "green+red", "--json").json
    np.testing.assert_allclose([same["joints"][-1], moved["joints"][-1]], [[1, 0], [0, 1]], atol=0.25)


def test_a_sample_follows_from_its_seed(run, lab, cubes):
    model = Translator(trained(cubes, small_config(variational=True)).bundle())
    model.bundle.save(Path("varied"))
    one, again, other = (run("act", "varied", "lift red fast", "--sample", seed).out for seed in (1, 1, 2))
    assert one == again != other
    e = cubes.episodes()[0]
    said = run("describe", "varied", e.id, "--sample", 3, "--json").json
    assert said == {"sentences": {e.id: model.describe(e.joints, e.features, seed=3)}}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["data", "info", "--data", "nowhere"], "no store at"),
        (["data", "import", "nowhere"], "does not exist"),
        (["data", "import", "model"], "no format that prae reads"),
        (["train", "--name", "x", "--preset", "papre"], "Nearest known: paper"),
        (["train", "--name", "x", "--set", "margin"], "KEY=VALUE"),
        (["train", "--name", "a/b"], "cannot name a model"),
        (["eval", "models:/cubes/1"], "no registry"),
        (["describe", "model", "ffff"], "No episode's id"),
        (["describe", "model", "0"], "More than one"),
        (["describe", "model", "wave.csv"], "`prae data list` shows the ids."),
        (["data", "info", "--data", "episode.zarr"], "Give --data episodes.zarr."),
        (["act", "model", "lift rde fast"], "Nearest known: red"),
        (["act", "model", "lift red fast", "--scene", "red+gren"], "Nearest known: red+green"),
        (["act", "model", "lift red fast", "--out", "model/bundle.json"], "exists"),
        (["act", "model", "lift red fast", "--out", "motion.jpg"], "must end in one of .csv, .png"),
        (["act", "model", "--like", "ffff"], "No episode's id"),
        (["act", "model", "lift red fast", "--sample", "1"], "variational=true"),
        (["train", "--name", "x", "--init-from", "nowhere"], "nowhere"),
        (["train", "--name", "x", "--init-from", "model", "--set", "latent_size=3"], "model to start from"),
        (["models", "pull", "model", "episodes.zarr"], "not empty"),
        (["demo", "--out", "episodes.zarr"], "not empty"),
    ],
)
def test_a_mistake_ends_in_one_line_that_explains_it(run, lab, arguments, message):
    result = run(*arguments)
    assert (result.code, result.out) == (1, "")
    assert message in result.err.splitlines()[-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train"], "Missing option '--name'. See `prae train --help`."),
        (["train", "--name", "x", "--config", "nowhere.yaml"], "'nowhere.yaml' does not exist."),
        (["data", "inf"], "No such command 'inf'."),
    ],
)
def test_a_mistake_in_the_options_is_one_line_too(run, arguments, message):
    result = run(*arguments)
    [line] = result.err.splitlines()
    assert (result.code, message in line) == (2, True)


@pytest.mark.parametrize(("before", "code"), [("signal.raise_signal(signal.SIGINT)", 130), ("pass", 1)])
def test_an_error_that_ctrl_c_causes_in_a_library_is_no_traceback(before, code):
    program = f"""
import signal
from prae.cli import commands, main
def load_a_library():
    try:
        {before}
    finally:
        raise ImportError
commands.run = load_a_library
main.main()
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (result.returncode, "Traceback" in result.stderr) == (code, code == 1)
