"""Every `prae` command and Python example in the docs is run, on the simulator and on made-up files.

Commands are cut down to a few steps and takes. Those that need a cluster, which tests/cluster has, or that
serve until they are stopped, are only parsed. A page's Python examples run as they are written, in turn.
"""

import io
import json
import re
import shlex
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import click
import pytest
from made_up import number_takes, small_config, trained
from nao import clock  # noqa: F401
from outside_files import bvh_text, mmm_motion, mmm_text, walk, write, write_episode, write_recordings
from own_code import forget_plugins
from PIL import Image

from prae.cli import commands
from prae.collector import read_plan
from prae.registry.connection import tracking_uri
from prae.registry.publishing import publish
from prae.registry.record import Record
from prae.registry.versions import promote
from prae.simulator import World, serve
from prae.storage import import_data, open_store
from prae.trainer.cluster.session import ray_session
from prae.workflows.demo import record

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "infra/README.md", *sorted(ROOT.glob("docs/*.md"))]
ONLY_PARSED = re.compile(
    r"s3://|http://|^prae (sim|demo|data view)\b|--page-host|--microphone robot|text_encoder"
)
LOCAL_LINK = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")
NAOQI_PORT = 9559
SAVED_FILE = re.compile(r"Save this as `(\S+)`\.\s+```python\n(.*?)```", re.DOTALL)
TAKES = 8  # of each pattern. With fewer, a model may not know its own cubes in a new layout
ONE_PATTERN = "--scene red+green --motion PUSH-L-SLOW"
CUT_DOWN = {  # what is added to a command that matches; of two equal options, the last counts
    r"--preset paper": "--set frame_steps=2",
    r"^prae (objects )?(train|tune|ablate|curve)": "--steps 4",
    r"^prae (ablate|curve)": "--seeds 1",
    r"^prae (objects )?train.*--seeds": "--seeds 2",
    r"^prae (objects )?tune": "--trials 2 --seeds 1",
    r"^prae collect.*--plan": f"{ONE_PATTERN} --takes {TAKES + 1} --yes",
    r"^prae collect(?!.*--plan)": "--sentence wave --steps 3 --yes --head 0 0.48",
    r"^prae eval.*--plan": ONE_PATTERN,
    r"^prae describe.*--robot-ip": "--motion PUSH-L-SLOW --steps 39",
    r"^prae act.*--robot-ip": "--yes",
    r"^prae objects teach": "--lessons 90",
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands_of(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("prae "))
    return [re.sub(r"\s+#.*| &$", "", line) for line in lines]


def parse(arguments):
    command = commands.prae
    while isinstance(command, click.Group):
        name, *arguments = arguments
        command = command.commands[name]
    command.make_context(name, arguments)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder, plan = tmp_path_factory.mktemp("manual"), read_plan("cubes")
    few = [p for p in plan.patterns if p.key[0] in ("red+green", "green+red") and p.key[1] == "PUSH-L-SLOW"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(folder / "state"))
        patch.chdir(folder)
        number_takes(patch)
        record(
            replace(plan, repeats=TAKES, patterns=tuple(few)), folder / "episodes.zarr", 0, lambda *_: None
        )
        store = open_store("episodes.zarr")
        store.edit({e.id: {"split": "train" if n else "test"} for n, e in enumerate(store.episodes()[::-1])})
        with ray_session():
            yield store, trained(store, small_config(steps=300)).bundle()


@pytest.fixture
def port(page, recorded, registry, clock, monkeypatch):
    """The files, stores and models that the docs speak of, and a robot."""
    store, bundle = recorded
    shutil.copytree(store.path, "episodes.zarr")
    promote(publish(bundle, "cubes", Record("key", "cubes")), "champion")
    source = write_recordings(Path("source"))
    for day in ("day2", "day3"):  # so that a search has takes to validate on
        write_episode(source, "train", 0, [0, 1, 3, 0], day=day)
    for name in ("PRAE", "PVAE-BERT"):
        shutil.copytree(source, name)
    write("clips/walk.bvh", bvh_text(walk()))
    write("benchmarks/paper_space.yaml", (ROOT / "benchmarks/paper_space.yaml").read_text())
    write("mine.yaml", "batch_size: 4")
    with zipfile.ZipFile("kit.zip", "w") as archive:
        archive.writestr("00001_mmm.xml", mmm_text(mmm_motion()))
        archive.writestr("00001_annotations.json", json.dumps(["A person walks."]))
    Image.new("RGB", (99, 99), "blue").save("duck.png")
    monkeypatch.setattr("sys.stdin", io.StringIO())
    wanted_port = NAOQI_PORT if str(NAOQI_PORT) in "".join(blocks(page, "python")) else 0
    with serve(World(clock.now_s, 9, room=0, wait_until=clock.wait_until), wanted_port) as port:
        yield port


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if commands_of(p) or blocks(p, "python")],
    ids=lambda p: str(p.relative_to(ROOT)),
)
def test_the_page_works(page, port, run, monkeypatch):
    lines, first_id = commands_of(page), open_store("episodes.zarr").episodes()[0].id
    saved = {code: write(name, code) for name, code in SAVED_FILE.findall(page.read_text())}
    forget_plugins(monkeypatch)
    if page.name == "objects.md":  # which follows on from teaching
        lines = [commands_of(ROOT / "docs/teaching.md")[1], *lines]
    for line in lines:
        for pattern, more in CUT_DOWN.items():
            line += f" {more}" * bool(re.search(pattern, line))
        line = re.sub(r"--robot-ip \S+", f"--robot-ip 127.0.0.1 --port {port}", line.partition(" > ")[0])
        arguments = shlex.split(line.replace("3fa9", first_id).replace("~/Downloads/", ""))[1:]
        if ONLY_PARSED.search(line):
            parse(arguments)
        else:
            result = run(*arguments)
            assert result.code == 0, f"{line}\n{result.out}{result.err}"

    import_data(Path("clips"), "clips.zarr")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking_uri())
    names = {}
    for code in blocks(page, "python"):
        # benchmarks/lerobot_check.py runs LeRobot's loader, in an environment of its own.
        if code not in saved and "from lerobot" not in code:
            exec(code, names)


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_links_lead_somewhere():
    links = [(page, *link) for page in PAGES for link in LOCAL_LINK.findall(page.read_text())]
    assert links
    for page, path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), f"{page.name}: {path}"
        assert not anchor or anchor in anchors_of(target), f"{page.name}: {path}#{anchor}"


def test_benchmarks_that_are_named_exist():
    named = {name for page in PAGES for name in re.findall(r"benchmarks/\w+\.py", page.read_text())}
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []
