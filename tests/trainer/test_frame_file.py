"""The file of training frames, in a cache that workers of another user may share."""

from pathlib import Path

import numpy as np
import pytest
from made_up import pointing_recordings, store_of

from prae.trainer.tasks.features import Workspace
from prae.trainer.tasks.frame_file import FrameFile


@pytest.fixture
def first_frame():
    episodes = list(store_of("episodes.zarr", pointing_recordings(1, ["red"], ["red", "blue"], 0)))
    return lambda cache: FrameFile(episodes, [[0, 1]], (48, 64), Workspace(cache))(np.array([0]))


def test_whoever_may_read_the_users_files_may_read_it(first_frame):
    first_frame(Path("cache"))
    [file] = Path("cache").iterdir()
    Path("plain").touch()
    assert file.stat().st_mode == Path("plain").stat().st_mode


def test_a_cache_that_cannot_be_read_or_written_is_done_without(first_frame):
    expected = first_frame(Path("cache"))
    [file] = Path("cache").iterdir()
    file.unlink()
    file.mkdir()  # which not even root can read as a file, or replace with one
    np.testing.assert_array_equal(first_frame(Path("cache")), expected)
    Path("plain").touch()
    np.testing.assert_array_equal(first_frame(Path("plain")), expected)
