"""Stores on a real S3 server. These need SeaweedFS, but not root."""

import pickle
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
import services
from commands import PRAE
from made_up import SIGNATURE, recording, store_of

from prae.storage import (
    AlreadyStoredError,
    BucketError,
    StoreError,
    find_store,
    open_or_create_store,
    open_store,
    preload,
    push,
)
from prae.storage.backends.s3_client import connected

A, B, C = (f"{number:016x}" for number in range(3))
CAMERA = replace(SIGNATURE, camera="bottom", image_size=(24, 32))


@pytest.fixture(scope="module")
def server():
    with services.s3() as running:
        yield running


@pytest.fixture
def url(server, tmp_path, monkeypatch):
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    return server.url(f"{tmp_path.name}/my cubes")


def filmed(seed):
    frames = np.random.default_rng(seed).integers(0, 255, (20, 24, 32, 3), np.uint8)
    return recording(20, seed, signature=CAMERA, frames=frames)


def local_store(count):
    return store_of("episodes.zarr", map(filmed, range(count)))


def contents(store):
    return [(e.id, e.labels, e.checksums) for e in store.episodes(include_excluded=True)]


def where(server, url, name):
    return {"Bucket": server.bucket, "Key": f"{url.split('/', 3)[3]}/{name}"}


def test_the_commands_work_on_a_pushed_store_and_it_can_be_pushed_back(run, url):
    here = local_store(3)
    assert run("data", "push", url, "--json").json["added"] == 3
    assert run("data", "info", "--data", url, "--json").json == run("data", "info", "--json").json
    for command in [
        ["relabel", A, "--sentence", "bow"],
        ["exclude", B, C],
        ["restore", B],
        ["split", "test", A],
        ["undo"],
        ["history"],
        ["list"],
        ["verify"],
        ["export", "tables", "--format", "csv"],
        ["push", "episodes.zarr"],
        ["push", "copy.zarr"],
    ]:
        result = run("data", *command, "--data", url)
        assert result.code == 0, result.err
    assert [(e.sentences, e.split) for e in here] == [(("bow",), "train"), (("wave",), "train")]
    assert contents(here) == contents(open_store(url)) == contents(open_store("copy.zarr"))
    np.testing.assert_array_equal(open_store(url).get(A).frames, filmed(0).frames)
    assert run("data", "import", "tables", "--data", f"{url}2", "--json").json["episodes"] == 2
    assert run("data", "merge", url, "--data", f"{url}3", "--json").json["episodes"] == 2


def test_stores_and_episodes_travel_without_a_secret(server, url):
    store = store_of(url, [recording()])
    [episode] = store
    sent = pickle.dumps((store, episode))
    assert not any(text.encode() in sent for text in (server.secret, server.key_id, server.endpoint))
    store, episode = pickle.loads(sent)
    np.testing.assert_array_equal(episode.joints, store.get(A).joints)


@pytest.mark.parametrize(
    ("setting", "bucket", "message"),
    [
        ({}, "nowhere", "has no such bucket"),
        ({}, "lab", "There is no store at s3://lab/nothing"),
        ({"AWS_ACCESS_KEY_ID": "stranger"}, "lab", "does not know the access key"),
        ({"AWS_SECRET_ACCESS_KEY": "hunter2"}, "lab", "refuses the secret key"),
    ],
)
def test_a_wrong_bucket_or_key_is_one_line(run, server, url, monkeypatch, setting, bucket, message):
    for name, value in setting.items():
        monkeypatch.setenv(name, value)
    result = run("data", "info", "--data", f"s3://{bucket}/nothing")
    assert (result.code, result.err.count("\n")) == (1, 1)
    assert message in result.err
    assert not any(secret in result.err for secret in (server.secret, "hunter2"))


def test_a_prefix_that_holds_something_else_is_left_alone(server, url):
    server.client().put_object(**where(server, url, "thesis.txt"), Body=b"words")
    with pytest.raises(StoreError, match="not a prae store"):
        push(local_store(1).path, url)


def test_a_killed_push_lists_only_whole_episodes_and_carries_on(run, url):
    here = local_store(100)
    here.edit({episode.id: {"split": "test"} for episode in here.episodes()[::2]})
    count = 0
    for _ in range(3):
        with services.LOOPBACK.started([PRAE, "data", "push", url], "log") as process:
            while (there := find_store(url)) is None or len(there) <= count:
                assert process.poll() is None, Path("log").read_text()
                time.sleep(0.02)
        assert process.returncode == -signal.SIGKILL
        assert all(episode in contents(here) for episode in contents(there))
        count, damaged = there.verify()
        assert damaged == {}
        if count > 50:  # the next could finish before it is killed
            break
    assert count < 100
    assert run("data", "push", url).code == 0
    assert (contents(there), there.verify()) == (contents(here), (100, {}))


def test_a_link_cut_between_headers_and_body_leaves_no_empty_object(server, url):
    store = open_or_create_store(url, SIGNATURE)

    def cut_off(request, **_):
        if request.url.endswith(f"{A}/zarr.json"):
            address = urlsplit(request.url)
            with closing(HTTPConnection(address.netloc)) as connection:
                connection.request("PUT", address.path, headers=dict(request.headers))
                assert b"100 Continue" in connection.sock.recv(1000)
                connection.sock.shutdown(socket.SHUT_WR)
                connection.sock.recv(1000)  # the server has now dealt with it
            raise KeyboardInterrupt

    with connected(url) as client:
        client.meta.events.register("before-send.s3.PutObject", cut_off)
        with pytest.raises(KeyboardInterrupt):
            store.add(recording(), A)
        client.meta.events.unregister("before-send.s3.PutObject", cut_off)
    assert store.verify() == (0, {})
    store.add(recording(), A)
    assert store.verify() == (1, {})


def test_two_pushes_at_once_make_one_store(url):
    here = local_store(30)
    here.edit({A: {"split": "test"}})
    pushes = [subprocess.Popen([PRAE, "data", "push", url]) for _ in range(2)]
    assert [each.wait(120) for each in pushes] == [0, 0]
    there = open_store(url)
    assert (contents(there), there.verify(), len(there.history())) == (contents(here), (30, {}), 1)


def test_writers_that_race_lose_no_edit(url):
    store = store_of(url, [recording()])
    with ThreadPoolExecutor(6) as pool:
        numbers = list(pool.map(lambda n: store.edit({A: {"scene": str(n)}}), range(24)))
    log = store.history()
    assert [log[number][0].labels[A]["scene"] for number in numbers] == list(map(str, range(24)))


def test_an_id_that_is_taken_keeps_its_arrays(url):
    store = store_of(url, [recording()])
    for seed in (0, 1):
        with pytest.raises(AlreadyStoredError):
            store.add(recording(seed=seed), A)
    assert store.verify() == (1, {})


def test_an_unfinished_upload_is_not_listed_and_is_never_mixed_with_other_data(server, url):
    store = open_or_create_store(url, SIGNATURE)
    server.client().put_object(**where(server, url, f"episodes/{A}/joints/c/0/0"), Body=b"other")
    with pytest.raises(StoreError, match="unfinished upload"):
        store.add(recording(), A)
    assert (len(store), store.verify()) == (0, (0, {}))


@pytest.mark.parametrize(
    ("name", "body", "blamed"),
    [
        (f"episodes/{B}/frames/c/1/0/0/0", None, B),
        (f"episodes/{B}/joints/c/0/0", b"noise", B),
        (f"episodes/{B}/zarr.json", None, B),
        ("edits/00000000/zarr.json", None, "edits"),
    ],
)
def test_verify_finds_damage(run, server, url, name, body, blamed):
    push(local_store(3).path, url)
    open_store(url).edit({A: {"split": "test"}})
    if body is None:
        server.client().delete_object(**where(server, url, name))
    else:
        server.client().put_object(**where(server, url, name), Body=body)
    result = run("data", "verify", "--data", url, "--json")
    assert (result.code, list(result.json["damaged"])) == (1, [blamed])


def test_a_server_that_dies_is_not_taken_for_damage_and_preloaded_arrays_outlive_it(monkeypatch):
    with services.s3() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        loaded, other = store_of(server.url("cubes"), [recording(), recording(seed=1)])
        preload([loaded])
    np.testing.assert_array_equal(loaded.joints, recording().joints.astype(np.float32))
    with pytest.raises(BucketError, match="does not answer"):
        other.read("joints")
