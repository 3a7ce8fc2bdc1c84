"""Every program in benchmarks/ is run as a user runs it, at a tiny size. Its figures are not judged."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml
from made_up import pointing_recordings, store_of
from outside_files import mmm_motion, mmm_text

from prae.storage import import_data

ROOT = Path(__file__).resolve().parents[2]
BENCHMARKS = ROOT / "benchmarks"
TINY = "--set steps=2 --set action_width=16 --set sentence_width=16 --set latent_size=16"
TINY_KIT = f"{TINY} --set encoder_width=12 --set action_layers=1"
CANNOT_RUN_HERE = 77

pytestmark = pytest.mark.timeout(1200)  # speed.py starts Ray seven times


class Run(NamedTuple):
    """A run is a command line, in which each {name} is one of `Inputs`, and a pattern for its last output."""

    command: str
    prints: str
    may_end_with: str | None = None  # a complaint about a figure, which a tiny run may well earn


RUNS = [
    Run("bandai.py {bandai_mocap} bandai.zarr 'smoke steps=2'", r"\| smoke steps=2 \|"),
    Run(
        f"closed_loop.py work {{few_cubes}} --seeds 0 --takes 1 --replay --orders 1 {TINY}",
        r"\| the mean recording \| 1 \| 0 \| \d/\d",
    ),
    Run("commands.py work {with_frames} --episodes 5 --factor 2", r"\| evaluate \| [\d.]+ s"),
    Run(f"extensions.py --nao {{nao}} --nico {{nico}} {TINY}", r"NICO \| 20 motions each"),
    Run(f"gestures.py work --seeds 1 --takes 1 {TINY}", r"\| 0 \| CHEER \| \d/2"),
    Run(
        f"guided_takes.py work cubes {{few_cubes}} --seeds 0 --takes 1 {TINY}", r"\| with waits \| 1 \| 0 \|"
    ),
    Run(f"kit.py {{kit_zip}} --seeds 2 {TINY_KIT}", r"\(iv\) one way \| [\d.]+ \[[\d.]+\]"),
    Run("lerobot_check.py {lerobot_python} {made_up}", r'"steps_compared": \d+'),
    Run("new_words.py work --icub {icub_objects} --room {nao_camera} --quick", "A lesson took"),
    *(
        Run(f"nothing_lost.py --quick --only {fault}", "all identical")
        for fault in ("kills", "signals", "robot", "disk", "two")
    ),
    Run(
        f"peer.py work {{lerobot_python}} --plan {{few_cubes}} --takes 1 --times 0.1 {TINY}",
        r"\| ACT, trained backbone, [\d,]+ samples",
    ),
    Run(
        f"photographs.py work {{icub_objects}} --series hook --seeds 0 --scenes 40 --rounds 2 "
        f"--untaught 2 {TINY}",
        r"impossible \d+/\d+",
    ),
    Run(
        "quality.py --data {made_up} --study test --study binding --preset smoke --seeds 1", "one way: acting"
    ),
    Run("score_ranking.py work {few_cubes} --tiny", "The objective: Spearman"),
    Run("semantic_gestures.py {seg_dataset} seg.zarr 'smoke steps=2'", r"\| smoke steps=2 \|"),
    Run(f"search.py {{made_up}} --takes 2 --trials 2 --seeds 1 {TINY}", "The search took"),
    Run("sentences.py {text_encoder}", r"\| Text encoder \| trap \| \d+"),
    Run("sentences.py --kit {kit_text}", r"\| 2344 \|"),
    Run("set_cards.py {set_cards} cards.zarr 'smoke steps=2'", r"\| smoke steps=2 \|"),
    Run("speech.py --count 1 {whisper}", r"has the words \| \d/3"),
    Run("speed.py --quick --data {made_up}", "prae train's memory on 40 episodes"),
    Run("step.py --quick", r"default +[\d.]+ ms"),
    Run(f"teleoperated.py {{with_frames}} --seeds 0 {TINY}", r"seed 0 \| [\d.]+ \|"),
    Run("timing.py --ticks 20", r"memory, by fifths of the run: \d+", may_end_with="A target was missed."),
]
# These have nothing of their own but their options, which are checked with --help.
RUN_BY_ANOTHER = {"ray_overhead.py": "speed.py", "scale.py": "speed.py"}


class Inputs:
    """These are what the commands name. One that is not on this machine skips its run."""

    def __init__(self, request):
        self._fixture = request.getfixturevalue

    def __getitem__(self, name):
        """Give a method's result, or else the public data of that name."""
        made = getattr(self, name)() if hasattr(self, name) else self._public(name.replace("_", "-"))
        return shlex.quote(str(made)) if made else ""

    def made_up(self):
        return shutil.copytree(self._fixture("cubes").path, "made-up.zarr")

    def with_frames(self):
        return store_of("frames.zarr", pointing_recordings(10, ["red", "blue"], ["red", "blue"], 0)).path

    def few_cubes(self):
        plan = yaml.safe_load((ROOT / "collector/plans/built_in/cubes.yaml").read_text())
        plan["scenes"] = {name: plan["scenes"][name] for name in ("red+green", "yellow+red")}
        motions = ("PUSH-L-FAST", "PULL-R-FAST", "SLIDE-L-SLOW")  # which have every word between them
        plan["motions"] = {name: plan["motions"][name] for name in motions}
        plan["held_out"] = [{"scene": "yellow+red", "motion": "PULL-R-FAST"}]
        Path("few.yaml").write_text(yaml.safe_dump(plan, sort_keys=False))
        return "few.yaml"

    def kit_zip(self):
        with zipfile.ZipFile("kit.zip", "w") as archive:
            for number in range(10):
                archive.writestr(f"{number:05}_mmm.xml", mmm_text(mmm_motion(steps=21 + 10 * number)))
                archive.writestr(f"{number:05}_annotations.json", json.dumps(["A person walks forward."]))
        return "kit.zip"

    def nao(self):
        return self._first_day("nao-cubes")

    def nico(self):
        return self._first_day("nico-cubes")

    def text_encoder(self):
        """The programs name it themselves, so this adds nothing to the command."""
        self._fixture("downloaded")("sentence-transformers/all-MiniLM-L6-v2")

    def whisper(self):
        return self._fixture("downloaded")("openai/whisper-tiny")

    def lerobot_python(self):
        return os.environ.get("LEROBOT_PYTHON") or pytest.skip("LEROBOT_PYTHON names no Python with LeRobot")

    def _first_day(self, name):
        source = self._public(name)
        later = sorted(day.name for day in (source / "behavior_train").iterdir())[1:]
        import_data(shutil.copytree(source, Path(name), ignore=lambda *_: later), f"{name}.zarr")
        return f"{name}.zarr"

    def _public(self, name):
        return self._fixture("real_data")(name)


def started(command):
    program, *arguments = shlex.split(command)
    return subprocess.run(
        [sys.executable, BENCHMARKS / program, *arguments],
        capture_output=True,
        text=True,
        env=os.environ | {"HF_HUB_OFFLINE": "1"},
    )


def test_every_program_has_a_run():
    programs = {path.name for path in BENCHMARKS.glob("*.py") if '"__main__"' in path.read_text()}
    commands = {run.command.split()[0] for run in RUNS}
    assert programs == commands | RUN_BY_ANOTHER.keys()
    assert set(RUN_BY_ANOTHER.values()) <= commands


@pytest.mark.parametrize("entry", RUNS, ids=lambda run: run.command.split()[0])
def test_the_benchmark_runs(entry, request):
    try:
        command = entry.command.format_map(Inputs(request))
    except pytest.skip.Exception:
        require_help(entry.command.split()[0])  # which shows at least that its imports are still there
        raise
    result = started(command)
    if result.returncode == CANNOT_RUN_HERE:
        pytest.skip(result.stdout)
    assert result.returncode == 0 or result.stderr.strip() == entry.may_end_with, result.stderr
    assert re.search(entry.prints, result.stdout), result.stdout


@pytest.mark.parametrize("program", RUN_BY_ANOTHER)
def test_a_part_of_another_benchmark_starts_by_itself(program):
    require_help(program)


def require_help(program):
    result = started(f"{program} --help")
    assert (result.returncode, "usage" in result.stdout.lower()) == (0, True), result.stderr
