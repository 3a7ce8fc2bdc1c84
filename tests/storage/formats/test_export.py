"""Export, and LeRobot in both directions."""

import csv
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import SIGNATURE, recording, store_of
from outside_files import bvh_text, read, walk, write
from PIL import Image

from prae.core import Progress, as_typed, no_formula
from prae.storage import DamageError, ExportError, Labels, SourceError, export_data, import_data, open_store
from prae.storage.formats import video
from prae.storage.formats.lerobot import writer as lerobot_export

CAMERA = replace(SIGNATURE, camera="bottom", image_size=(24, 32))
LABELS = [
    Labels(("=1+1", '-raise "it", café;@now'), "train", "+red", "LIFT"),
    Labels(()),
    Labels(("wave",), "test"),
]
DATA = "set/data/chunk-000/file-000.parquet"
VIDEO = "set/videos/observation.images.bottom/chunk-000/file-000.mp4"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Each frame's brightness tells its episode and step."""
    levels = 6 * np.arange(39, dtype=np.uint8).reshape(3, 13, 1, 1, 1)
    recordings = [
        recording(13, seed, signature=CAMERA, labels=labels, frames=np.tile(levels[seed], (1, 24, 32, 3)))
        for seed, labels in enumerate(LABELS)
    ]
    return store_of(tmp_path_factory.mktemp("export") / "episodes.zarr", recordings)


@pytest.fixture(scope="module")
def exported(store):
    export_data(store, store.path.with_name("set"), "lerobot")
    return store.path.with_name("set")


@pytest.fixture
def foreign(exported):
    """As LeRobot would have written it."""
    return shutil.copytree(exported, Path("set"), ignore=shutil.ignore_patterns("prae.json"))


def edit_info(**changes):
    path = Path("set/meta/info.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def edit_column(name, values):
    table = pq.read_table(DATA)
    table = table.drop_columns([name] if name in table.column_names else [])
    pq.write_table(table.append_column(name, pa.array(values)), DATA)


def test_lerobot_comes_back_as_it_left_across_several_files(store, monkeypatch):
    monkeypatch.setattr(lerobot_export, "VIDEO_S", 8)
    export_data(store, Path("set"), "lerobot")
    assert len(list(Path("set").rglob("*.mp4"))) == 2
    for before, after in zip(store, read("set"), strict=True):
        assert (after.signature, after.labels) == (CAMERA, before.labels)
        np.testing.assert_array_equal([after.joints, after.features], [before.joints, before.features])
        np.testing.assert_allclose(after.frames, before.frames, atol=2)
    stats = json.loads(Path("set/meta/stats.json").read_text())["observation.state"]
    np.testing.assert_allclose(stats["std"], np.concatenate([e.joints for e in store]).std(axis=0), rtol=1e-5)


def test_lerobot_frames_stay_with_their_joints_when_resampled(store, foreign):
    edit_column("observation.state", [[step / 10] * 2 for step in range(13)] * 3)
    recordings = read(foreign, period_s=0.9, image_size=(12, 16))
    assert [(r.labels.sentences, r.labels.split) for r in recordings] == [
        (("=1+1",), "train"),
        ((), "train"),
        (("wave",), "test"),
    ]
    for before, after in zip(store, recordings, strict=True):
        np.testing.assert_allclose(after.joints, np.column_stack([np.arange(0, 13, 3)] * 2) / 10, atol=1e-6)
        np.testing.assert_allclose(after.frames, before.frames[::3, ::2, ::2], atol=2)


def test_lerobot_v2_has_a_video_for_each_episode_and_may_lack_some_episodes(store, foreign):
    table = pq.read_table(DATA)
    shutil.rmtree("set/data")
    for number, episode in enumerate(store.episodes()[:2]):
        data, film = (write(f"set/{name}/episode_{number:06d}", "") for name in ("data", "videos/chunk-000"))
        pq.write_table(table.slice(13 * number, 13), data.with_suffix(".parquet"))
        video.write_video(film.with_suffix(".mp4"), episode.frames, 0.3)
    write("set/meta/tasks.jsonl", "\n".join(json.dumps({"task_index": n, "task": f"t{n}"}) for n in range(3)))
    write("set/meta/episodes.jsonl", "\n".join(json.dumps({"episode_index": n}) for n in range(3)))
    template = "videos/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.mp4"
    edit_info(codebase_version="v2.1", video_path=template)
    result = import_data(foreign, "episodes.zarr")
    assert (list(result.skipped.values()), "states 3 episodes" in result.notes[0]) == ([["episode 2"]], True)
    for before, after in zip(store.episodes()[:2], open_store("episodes.zarr"), strict=True):
        np.testing.assert_allclose(after.frames, before.frames, atol=2)


def test_lerobot_without_its_video_gives_joints_alone(foreign):
    write(VIDEO, "version https://git-lfs.github.com/spec/v1\n")
    assert import_data(foreign, "episodes.zarr").notes == [
        "The videos are absent, so the episodes have no frames."
    ]
    assert open_store("episodes.zarr").signature.image_size is None


def test_lerobot_with_other_column_names_and_pictures_in_its_tables(foreign):
    Image.new("RGB", (320, 240), "red").save("red.png")
    edit_column("image", [{"bytes": Path("red.png").read_bytes(), "path": None}] * 39)
    edit_column("state", [[n, -n] for n in range(39)])
    edit_column("task_index", [7] * 5 + [3] * 34)
    pq.write_table(
        pa.table({"task_index": [3, 7], "__index_level_0__": ["b", "a"]}), "set/meta/tasks.parquet"
    )
    state = {"dtype": "float32", "shape": [2], "names": {"motors": ["x", "y"]}}
    edit_info(features={"state": state, "image": {"dtype": "image", "shape": [3, 240, 320]}})
    first, second, _ = read(foreign, period_s=1.8)
    assert (first.signature.joint_names, first.labels.sentences) == (("x", "y"), ("a", "b"))
    assert (second.joints[1].tolist(), second.frames.shape) == ([19, -19], (3, 120, 160, 3))
    assert second.frames[0, 0, 0].tolist() == [255, 0, 0]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda: edit_info(codebase_version="v1.6"), "prae reads v2 and v3"),
        (lambda: edit_info(fps="fast"), r"info\.json, fps"),
        (lambda: edit_info(video_path="../{video_key}.mp4"), "outside the data set"),
        (lambda: write("set/meta/info.json", "[" * 10**5), "nested too deeply"),
        (lambda: write(DATA, "junk"), "cannot be read as Parquet"),
        (lambda: Path(DATA).unlink(), "lacks 3 episode"),
        (lambda: edit_column("task_index", [9] * 39), "episode 0 has task_index 9"),
        (lambda: edit_column("observation.state", [[0, 0]] * 38 + [[0, None]]), "episode 2, frame 12"),
        (lambda: write(VIDEO, "junk"), "cannot be read as video"),
        (
            lambda: video.write_video(Path(VIDEO), np.zeros((30, 24, 32, 3), np.uint8), 0.3),
            "no frame at 9.000",
        ),
    ],
)
def test_a_bad_lerobot_file_is_named_and_no_store_is_made(foreign, damage, message):
    damage()
    with pytest.raises(SourceError, match=message):
        import_data(foreign, "episodes.zarr")
    assert not Path("episodes.zarr").exists()


def test_the_real_lerobot_set(real_data):
    recordings = read(real_data("lerobot-record-test"))
    assert (len(recordings), sum(len(each.joints) for each in recordings)) == (4, 1492)
    assert {each.labels.sentences for each in recordings} == {
        ("Pick the orange cube and place it in the box",)
    }
    signature = recordings[0].signature
    assert (signature.joint_names[-1], signature.period_s) == ("gripper.pos", 1 / 30)


def test_csv_holds_no_formula_and_comes_back_as_it_left(store):
    assert export_data(store, "tables", "csv").notes == [
        "Tables hold no frames. --format lerobot keeps them."
    ]
    for separator in ",;":
        with Path("tables/sentences.csv").open(encoding="utf-8-sig", newline="") as file:
            cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
        assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]
    for before, after in zip(store, read("tables"), strict=True):
        assert (after.signature, after.labels) == (SIGNATURE, before.labels)
        arrays = after.checked().arrays
        np.testing.assert_array_equal(
            [arrays["joints"], arrays["features"]], [before.joints, before.features]
        )


@given(text=st.text("=+-@'\"; \t\r\na", max_size=8))
def test_guarding_a_cell_is_safe_and_can_be_undone(text):
    assert not re.search(r"""(^|[;\t\r\n])[" ]*[=+\-@]""", no_formula(text))
    assert as_typed(no_formula(text)) == text


def test_the_command_writes_frames_as_gif_and_mp4(store, run):
    first = store.episodes()[0]
    assert run("data", "export", "take.gif", first.id, "--data", store.path).code == 0
    with Image.open("take.gif") as gif:
        assert (gif.size, gif.info["duration"], gif.n_frames) == ((32, 24), 300, 13)
    result = run(
        "data", "export", "films", "--format", "mp4", "--split", "test", "--data", store.path, "--json"
    )
    [path] = Path("films").iterdir()
    with av.open(path) as film:
        assert (result.json["episodes"], film.streams.video[0].frames, film.duration) == (1, 13, 3_900_000)


def test_a_skeleton_is_drawn_moving_and_survives_export():
    import_data(write("walk.bvh", bvh_text(walk())), "episodes.zarr")
    body = open_store("episodes.zarr")
    export_data(body, Path("walk.mp4"))
    with av.open("walk.mp4") as film:
        frames = [frame.to_ndarray(format="rgb24").astype(int) for frame in film.decode(video=0)]
    left_legs = [np.argwhere(frame[..., 2] - frame[..., 0] > 100).mean(axis=0) for frame in frames]
    assert (np.diff(left_legs, axis=0)[:, 1] < -1).all()  # blue, and swinging back
    export_data(body, Path("tables"), "csv")
    import_data(Path("tables"), "back.zarr")
    back = open_store("back.zarr")
    assert (back.skeleton, back.signature) == (body.skeleton, body.signature)


@pytest.mark.parametrize(
    ("out", "options", "message"),
    [
        ("mine", {"format_name": "csv"}, "replaces nothing"),
        ("all.gif", {}, "one episode, not 3"),
        ("new", {}, "Give --format"),
        ("new", {"format_name": "gif", "skeleton": True}, "no skeleton"),
        ("new", {"format_name": "csv", "split": "validation"}, "no such episodes"),
    ],
)
def test_an_export_that_cannot_be_made_writes_nothing(store, out, options, message):
    write("mine/notes.txt", "kept")
    with pytest.raises(ExportError, match=message):
        export_data(store, Path(out), **options)
    assert sorted(map(str, Path().rglob("*"))) == ["mine", "mine/notes.txt"]


def test_an_export_that_fails_midway_leaves_nothing(store):
    class FailAfterOne(Progress):
        def show(self, title, done, total, note=""):
            if done:
                raise DamageError("damaged")

    with pytest.raises(DamageError):
        export_data(store, Path("tables"), "csv", progress=FailAfterOne())
    assert not list(Path().iterdir())
