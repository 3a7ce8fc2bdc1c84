"""Reading frames from video files, and writing MP4 and GIF."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core import PraeError
from ..errors import SourceError

SUFFIXES = (".mp4", ".gif")
MAX_EPISODE_BYTES = 2 * 2**30
MAX_GIF_PIXELS = 10**9  # Pillow holds every frame until it has the last

Frame = NDArray[np.uint8]  # (H, W, 3) RGB


class ExportError(PraeError):
    """Episodes or a motion cannot be written as asked."""


def empty_frames(name: object, steps: int, size: tuple[int, int]) -> NDArray[np.uint8]:
    if steps * size[0] * size[1] * 3 > MAX_EPISODE_BYTES:
        raise SourceError(
            f"{name}: {steps} frames of {size[0]} x {size[1]} are over the limit of "
            f"{MAX_EPISODE_BYTES // 2**30} GiB an episode. Give a longer --period or a smaller --image-size."
        )
    return np.empty((steps, *size, 3), np.uint8)


def read_frames(
    path: Path, times_s: NDArray[Any], size: tuple[int, int], period_s: float
) -> NDArray[np.uint8]:
    """Read (T, H, W, 3) at these rising times of a video whose frames are `period_s` apart."""
    import av
    from av.video.reformatter import VideoReformatter

    frames = empty_frames(path, len(times_s), size)
    done, reformatter = 0, VideoReformatter()  # one for all frames, since each would set up its own
    try:
        # The format is named, or a playlist in the file's place could make FFmpeg open other files.
        with path.open("rb") as file, av.open(file, "r", format="mp4") as container:
            if not container.streams.video:
                raise SourceError(f"{path} has no video in it.")
            stream = container.streams.video[0]
            container.seek(int(max(times_s[0] - period_s, 0) / (stream.time_base or 1)), stream=stream)
            for frame in container.decode(stream):
                due = int(np.searchsorted(times_s, frame.time + period_s / 2))
                if due > done:
                    if frame.time - times_s[done] > 1.5 * period_s:
                        break
                    small = reformatter.reformat(frame, size[1], size[0], "rgb24", interpolation="AREA")
                    frames[done:due], done = small.to_ndarray(), due
                if done == len(frames):
                    return frames
    except av.FFmpegError as error:
        raise SourceError(f"{path} cannot be read as video: {error.strerror}.") from error
    raise SourceError(f"{path} has no frame at {times_s[done]:.3f} s. Is it whole?")


def write_video(path: Path, frames: Iterable[Frame], period_s: float) -> None:
    """Write the frames as MP4 or GIF, by the path's ending."""
    if path.suffix.lower() not in SUFFIXES:
        raise ExportError(f"{path} must end in {' or '.join(SUFFIXES)}.")
    rest = iter(frames)
    write = _write_gif if path.suffix.lower() == ".gif" else _write_mp4
    write(path, next(rest), rest, period_s)


def pixel_format(height: int, width: int) -> str:
    """Choose a pixel format. The one that every player knows needs even sides."""
    return "yuv444p" if height % 2 or width % 2 else "yuv420p"


def _write_mp4(path: Path, first: Frame, rest: Iterator[Frame], period_s: float) -> None:
    import av

    rate = 1 / Fraction(period_s).limit_denominator(10_000)
    with path.open("wb") as file, av.open(file, "w", format="mp4") as container:
        # Key frames come often, since training reads frames in any order.
        stream = container.add_stream(
            "libx264", rate, {"crf": "18", "g": "10", "bf": "0", "preset": "veryfast"}
        )
        assert isinstance(stream, av.VideoStream)
        stream.height, stream.width = first.shape[:2]
        stream.pix_fmt = pixel_format(*first.shape[:2])
        for frame in chain([first], rest):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), "rgb24")))
        container.mux(stream.encode(None))


def _write_gif(path: Path, first: Frame, rest: Iterator[Frame], period_s: float) -> None:
    from PIL import Image

    # A GIF counts in hundredths of a second, and browsers slow down a frame of less than two.
    images: list[Image.Image] = []
    starts_cs: list[int] = []
    steps = 0
    for steps, frame in enumerate(chain([first], rest), start=1):
        start_cs = round((steps - 1) * period_s * 100)
        if not images or start_cs - starts_cs[-1] >= 2:
            images.append(Image.fromarray(frame).quantize(method=Image.Quantize.FASTOCTREE))
            starts_cs.append(start_cs)
        if len(images) * frame.size > 3 * MAX_GIF_PIXELS:
            raise ExportError(f"{path.name} is too long for a GIF. Write an MP4.")
    durations_ms = 10 * np.maximum(np.diff([*starts_cs, round(steps * period_s * 100)]), 2)
    images[0].save(
        path, "GIF", save_all=True, append_images=images[1:], duration=durations_ms.tolist(), loop=0
    )
