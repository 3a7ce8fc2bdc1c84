"""`prae data relabel, exclude, restore, split, merge, undo`, and what `verify` and `info` make of a store."""

import errno
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import SIGNATURE, cube_recordings, file_hashes, recording, store_of

from prae.evaluation.selection import select
from prae.storage import DamageError, Labels, groups, merge, open_or_create_store, open_store, summarise
from prae.storage.sync import merge as merging

A, B, C, D = (digit * 16 for digit in "abcd")


def store_with(path, *ids):
    store = open_or_create_store(path, SIGNATURE)
    for episode_id in ids:
        store.add(recording(seed=int(episode_id[0], 16)), episode_id)
    return store


def labels(store):
    return {episode.id: episode.labels for episode in store.episodes(include_excluded=True)}


@pytest.fixture
def store():
    return store_with("episodes.zarr", A, B)


@pytest.mark.parametrize(
    ("command", "change"),
    [
        (["relabel", "--sentence", "bow", "--scene", "{x}"], {"sentences": ("bow",), "scene": "{x}"}),
        (["exclude"], {"excluded": True}),
        (["split", "test"], {"split": "test"}),
    ],
)
def test_a_command_changes_only_what_it_names_and_can_be_undone_and_redone(run, store, command, change):
    before, files = labels(store), file_hashes(store.path)
    after = before | {A: replace(before[A], **change)}
    assert run("data", *command, "aa", "--json").json == {"edit": 0, "ids": [A]}
    assert labels(store) == after
    assert (run("data", "undo").code, labels(store)) == (0, before)
    assert "no edit to undo" in run("data", "undo").err
    assert (run("data", "undo", 1).code, labels(store)) == (0, after)
    assert [edit["undone"] for edit in run("data", "history", "--json").json["edits"]] == [False, True, False]
    assert files.items() <= file_hashes(store.path).items()


@pytest.mark.parametrize("wrong", ["14", "", "../edits", "f" * 16])
@pytest.mark.parametrize(
    "command", [["relabel", "--sentence", "bow"], ["exclude"], ["restore"], ["split", "test"]]
)
def test_one_wrong_id_changes_nothing(run, store, command, wrong):
    before = file_hashes(store.path)
    result = run("data", *command, A, wrong)
    assert (result.code, file_hashes(store.path)) == (1, before)
    assert repr(wrong) in result.err


def test_excluded_episodes_are_listed_apart_and_restored(run, store):
    run("data", "exclude", A)
    assert [e["id"] for e in run("data", "list", "--excluded", "--json").json["episodes"]] == [A]
    run("data", "restore", A)
    assert [episode.id for episode in store] == [A, B]


def test_a_split_takes_whole_patterns_by_name_or_by_lot(run):
    store = store_of("episodes.zarr", cube_recordings())
    moved = run("data", "split", "validation", "--scene", "red+green", "--motion", "drop-1-fast", "--json")
    patterns = [(e.scene, e.motion) for e in map(store.get, moved.json["ids"])]
    assert patterns == [("red+green", "drop-1-fast")] * 2
    refused = run("data", "split", "test", "--scene", "blue")
    assert (refused.code, "No episode has that scene" in refused.err) == (1, True)

    assert len(run("data", "split", "test", "--share", 0.2, "--json").json["ids"]) == 6
    assert len({(e.scene, e.motion, e.split) for e in store}) == 16


def test_a_drawn_pattern_takes_its_excluded_takes_along(run):
    store = store_of("episodes.zarr", cube_recordings(3))
    one_of_each = {(e.scene, e.motion): e.id for e in store}.values()
    run("data", "exclude", *one_of_each)
    assert len(run("data", "split", "validation", "--share", 0.2, "--json").json["ids"]) == 9
    run("data", "restore", *one_of_each)
    assert len({(e.scene, e.motion, e.split) for e in store}) == 16


def test_a_drawn_share_leaves_each_of_the_models_words_in_training(run):
    # These two Hindi words differ only in their vowels, which are marks and not letters.
    store_of("episodes.zarr", [recording(labels=Labels((word,))) for word in ("बिल", "बाल")])
    assert "No episode can be spared" in run("data", "split", "test", "--share", 0.5).err


def test_a_merge_keeps_ids_arrays_and_edits_and_can_be_undone(run, store):
    other = store_with("other.zarr", B, C, D)
    other.edit({B: {"scene": "theirs"}, C: {"split": "test"}, D: {"excluded": True}})
    other.add_sentences(["a bow"])
    before = labels(store)

    result = run("data", "merge", "other.zarr", "--json").json
    assert (result["added"], result["already_present"], result["labelled_differently"]) == (2, 1, 1)
    assert (labels(store), store.unpaired_sentences) == (labels(other) | before, ("a bow",))
    np.testing.assert_array_equal(store.get(C).joints, other.get(C).joints)
    assert run("data", "merge", "other.zarr", "--json").json["edit"] is None

    run("data", "undo")
    assert (labels(store), store.unpaired_sentences, store.verify()) == (before, (), (2, {}))
    assert run("data", "exclude", C).code == 1
    store.add(recording(seed=12), C)  # as importing it would
    assert (store.get(C).split, store.verify()) == ("train", (3, {}))


def test_merging_again_keeps_the_edits_made_here(run, store):
    store_with("other.zarr", C)
    run("data", "merge", "other.zarr")
    run("data", "relabel", C, "--scene", " red+green ")
    run("data", "undo", 0)
    run("data", "merge", "other.zarr")
    assert store.get(C).scene == "red+green"


def test_a_merge_that_is_cut_short_shows_nothing_and_carries_on(store, monkeypatch):
    store_with("other.zarr", C, D)
    copy = merging.copy_episode

    def copy_until_the_disk_fills(episode, *rest):
        if episode.id == D:
            raise OSError(errno.ENOSPC, "No space left on device")
        copy(episode, *rest)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(merging, "copy_episode", copy_until_the_disk_fills)
        merge(["other.zarr"], store.path)
    assert (list(labels(store)), store.verify()) == ([A, B], (2, {}))
    assert (merge(["other.zarr"], store.path).added, store.verify()) == (2, (4, {}))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: None, "no store at"),
        (lambda: open_or_create_store("bad.zarr", replace(SIGNATURE, robot="real")), "robot is 'real'"),
        (lambda: store_with("bad.zarr").add(recording(seed=99), A), "different arrays"),
        (lambda: (store_with("bad.zarr", D).get(D).folder / "joints/c/0/0").unlink(), "damaged"),
    ],
)
def test_one_bad_source_merges_nothing(run, store, make, message):
    store_with("good.zarr", C)
    make()
    before = file_hashes(store.path)
    result = run("data", "merge", "good.zarr", "bad.zarr")
    assert (result.code, file_hashes(store.path)) == (1, before)
    assert message in result.err


@given(st.lists(st.none() | st.tuples(st.sampled_from([A, B]), st.sampled_from("xyz")), max_size=6))
def test_undo_walks_back_through_the_edits(steps):
    with tempfile.TemporaryDirectory() as folder:
        store = store_with(folder, A, B)
        states = [{A: None, B: None}]
        for step in steps:
            if step is not None:
                store.edit({step[0]: {"scene": step[1]}})
                states.append(states[-1] | dict([step]))
            elif len(states) > 1:
                store.undo()
                states.pop()
            assert {episode.id: episode.scene for episode in store} == states[-1]


def test_verify_names_a_deleted_episode_until_its_loss_is_accepted(run, store):
    shutil.rmtree(store.get(A).folder)
    result = run("data", "verify", "--json")
    assert (result.code, list(result.json["damaged"])) == (1, [A])
    assert run("data", "relabel", A, "--sentence", "bow").code == 1
    assert (run("data", "exclude", "aa").code, store.verify()) == (0, (1, {}))


def test_verify_sees_that_the_newest_edit_is_gone(store):
    store.edit({A: {"split": "test"}})
    shutil.rmtree(store.path / "edits" / "00000000")
    assert list(store.verify()[1]) == ["edits"]


def test_a_lost_episode_stops_whatever_lists_the_store(run, store):
    shutil.rmtree(store.get(A).folder)
    for command in ("list", "info"):
        result = run("data", command)
        assert (result.code, f"episode {A} is gone" in result.err) == (1, True)
    with pytest.raises(DamageError, match=A):
        select(store)
    run("data", "exclude", A)
    assert [episode.id for episode in store] == [B]


def test_no_edit_takes_the_number_of_a_lost_one(run, store):
    store.edit({A: {"split": "test"}})
    shutil.rmtree(store.path / "edits" / "00000000")
    assert "edit 00000000 is missing" in run("data", "exclude", B).err
    assert (run("data", "list").code, list(store.verify()[1])) == (1, ["edits"])
    assert "Edit 0: stands in for an edit that was lost" in run("data", "repair").out
    assert (run("data", "exclude", B, "--json").json["edit"], store.verify()) == (1, (2, {}))


@pytest.mark.parametrize(
    "name",
    [
        "00000000 (Ann's conflicted copy 2026-05-04)/zarr.json",
        "00000000/zarr (conflicted copy).json",
        "00000000/zarr.sync-conflict-20260504-101500-ABCDEFG.json",
    ],
)
def test_a_conflicted_copy_of_an_edit_is_damage_until_it_is_added_to_the_log(run, store, name):
    laptop = open_store(shutil.copytree(store.path, "laptop.zarr"))
    laptop.edit({B: {"split": "test"}}, "hold out B")
    store.edit({A: {"scene": "desk"}})
    (store.path / "edits" / name).parent.mkdir(exist_ok=True)
    shutil.copy(laptop.path / "edits/00000000/zarr.json", store.path / "edits" / name)
    assert "conflicted copy of an edit (hold out B)" in store.verify()[1]["edits"]
    assert run("data", "list").code == 1
    assert [len(run("data", "repair", "--json").json["edits"]) for _ in range(2)] == [1, 0]
    assert (store.get(A).scene, store.get(B).split, store.verify()) == ("desk", "test", (2, {}))


def test_what_a_file_server_leaves_in_a_store_is_passed_over(store):
    store.edit({A: {"scene": "desk"}})
    for folder in [path for path in store.path.rglob("*") if path.is_dir()]:
        (folder / "@eaDir").mkdir()
        (folder / "@eaDir/zarr.json@SynoEAStream").write_bytes(b"\0")
        (folder / "desktop.ini").write_bytes(b"\xff\xfe")
    shutil.copytree(store.path / "edits/00000000", store.path / "edits/00000000 copy")
    shutil.copytree(store.path / "receipts/edit-00000000", store.path / "receipts/edit-00000000 copy")
    assert (store.edit({B: {"split": "test"}}), len(store), store.verify()) == (1, 2, (2, {}))


@pytest.mark.parametrize("code", [errno.EROFS, errno.EACCES])
def test_a_read_only_store_says_so(run, store, monkeypatch, code):
    def refuse(*_, **__):  # permissions would not stop a test that runs as root
        raise OSError(code, "No")

    monkeypatch.setattr("os.mkdir", refuse)
    assert "is read-only for you" in run("data", "exclude", A).err


def test_excluding_a_damaged_episode_lets_work_go_on(run, store):
    (store.get(A).folder / "zarr.json").write_text("{")
    assert (run("data", "info").code, run("data", "exclude", A).code) == (1, 0)
    assert run("data", "info", "--json").json["episodes"] == 1


def test_info_reads_no_array(store):
    store.add(recording(3, times_s=np.array([0, 0.25, 0.6]), timing={"worst_lateness_s": 0.004}))
    for episode in store:
        shutil.rmtree(episode.folder / "times_s")
    summary = summarise(store)
    assert (summary["measured_period_s"], summary["worst_lateness_s"]) == ([0.25, 0.35], 0.004)


def test_a_store_with_only_the_required_parts_of_the_format_opens_whole(store):
    store.add(recording(3, times_s=np.array([0, 0.25, 0.6])), C)
    store.edit({A: {"split": "test"}})
    shutil.rmtree(store.path / "receipts")
    optional = {"timing", "conditions", "note", "merged", "undoes"}
    for folder in store.path.glob("e*/*/"):
        record = {name: value for name, value in groups.read_record(folder).items() if name not in optional}
        (folder / "zarr.json").write_bytes(groups.sealed(record))

    store = open_store("episodes.zarr")
    summary = summarise(store)
    assert (summary["splits"], summary["measured_period_s"]) == ({"train": 2, "test": 1}, [0.25, 0.35])
    store.add(recording(labels=Labels()), D)
    assert (store.undo(), store.get(A).split, store.verify()) == (0, "train", (4, {}))
    assert Path("episodes.zarr/receipts/zarr.json").exists()
