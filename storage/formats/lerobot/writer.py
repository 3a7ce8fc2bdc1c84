"""Writing a LeRobot v3 data set."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...backends.threads import in_threads
from ...episode import SPLITS, Episode
from ...store import Store
from .. import sidecar, video
from .reader import FEATURES

DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
VIDEO_PATH = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
FILES_A_CHUNK = 1000
FILE_STEPS = 20_000
# LeRobot looks a frame up by a float32 time, to 0.1 ms, which fails late in a long video.
VIDEO_S = 300
QUANTILES = (1, 10, 50, 90, 99)
COUNTERS = ("frame_index", "episode_index", "index", "task_index")

Stats = dict[str, NDArray[Any]]


def write(folder: Path, store: Store, episodes: Iterable[Episode]) -> None:
    """The episodes must all have the same arrays, and come split by split, since a split is a range."""
    writer = _Writer(folder, store)
    batch: list[Episode] = []
    steps = 0
    for episode in episodes:
        limit = min(FILE_STEPS, VIDEO_S / writer.period_s) if episode.has("frames") else FILE_STEPS
        if batch and steps + episode.steps > limit:
            writer.write_file(batch)
            batch, steps = [], 0
        batch.append(episode)
        steps += episode.steps
    writer.write_file(batch)
    writer.write_meta()


class _Writer:
    def __init__(self, folder: Path, store: Store) -> None:
        self.folder, self.store = folder, store
        self.period_s = store.signature.period_s or 1.0  # pictures have none
        name = store.signature.camera or ""
        self.camera = f"observation.images.{name if name.isidentifier() else 'camera'}"
        self.episodes: list[Episode] = []
        self.records: list[dict[str, Any]] = []
        self.stats: list[dict[str, Stats]] = []
        self.tasks: dict[str, int] = {}
        self.files = self.steps = 0

    def write_file(self, batch: Sequence[Episode]) -> None:
        import pyarrow as pa

        chunk, file = divmod(self.files, FILES_A_CHUNK)
        self.files += 1
        first, first_step = len(self.episodes), self.steps
        columns = [self._add(episode, chunk, file, first_step) for episode in batch]
        arrays = {}
        for name in columns[0]:
            values = np.concatenate([each[name] for each in columns])
            # LeRobot reads a row of one number as a plain number.
            width = values.size // len(values)
            arrays[name] = (
                pa.FixedSizeListArray.from_arrays(values.ravel(), width) if width > 1 else values.ravel()
            )
        _write_parquet(self.folder / DATA_PATH.format(chunk_index=chunk, file_index=file), pa.table(arrays))
        if batch[0].has("frames"):
            path = self.folder / VIDEO_PATH.format(video_key=self.camera, chunk_index=chunk, file_index=file)
            path.parent.mkdir(parents=True, exist_ok=True)
            video.write_video(path, self._frames(first), self.period_s)

    def write_meta(self) -> None:
        import pandas as pd
        import pyarrow as pa

        meta = self.folder / "meta"
        records = [
            record
            | {f"stats/{name}/{k}": v.tolist() for name, each in stats.items() for k, v in each.items()}
            for record, stats in zip(self.records, self.stats, strict=True)
        ]
        _write_parquet(meta / "episodes/chunk-000/file-000.parquet", pa.Table.from_pylist(records))
        # LeRobot finds the sentence in the index of a pandas table.
        tasks = pd.DataFrame({"task_index": range(len(self.tasks))}, pd.Index(list(self.tasks), name="task"))
        tasks.to_parquet(meta / "tasks.parquet")
        pooled = {name: _pool([stats[name] for stats in self.stats]) for name in self.stats[0]}
        for name, content in (("stats.json", pooled), ("info.json", self._info())):
            (meta / name).write_text(json.dumps(content, indent=1), encoding="utf-8")
        labels = [episode.labels for episode in self.episodes]
        sidecar.write(meta, sidecar.Sidecar(self.store.signature, self.store.skeleton, labels))

    def _add(self, episode: Episode, chunk: int, file: int, first_step: int) -> dict[str, NDArray[Any]]:
        """Note the episode in the metadata, and return its columns."""
        number, steps = len(self.episodes), np.arange(episode.steps)
        sentences = list(episode.sentences or [""])
        for sentence in sentences:
            self.tasks.setdefault(sentence, len(self.tasks))
        columns = {}
        if episode.has("joints"):
            joints = episode.read("joints")
            columns = {"observation.state": joints, "action": np.concatenate([joints[1:], joints[-1:]])}
        if episode.has("features"):
            columns[FEATURES] = episode.read("features")
        columns |= {
            "timestamp": (steps * self.period_s).astype(np.float32),
            "frame_index": steps,
            "episode_index": np.full(len(steps), number),
            "index": self.steps + steps,
            "task_index": np.full(len(steps), self.tasks[sentences[0]]),
        }
        record = {
            "episode_index": number,
            "tasks": sentences,
            "length": len(steps),
            "data/chunk_index": chunk,
            "data/file_index": file,
            "dataset_from_index": self.steps,
            "dataset_to_index": self.steps + len(steps),
            "meta/episodes/chunk_index": 0,
            "meta/episodes/file_index": 0,
        }
        if episode.has("frames"):
            record |= {
                f"videos/{self.camera}/chunk_index": chunk,
                f"videos/{self.camera}/file_index": file,
                f"videos/{self.camera}/from_timestamp": (self.steps - first_step) * self.period_s,
                f"videos/{self.camera}/to_timestamp": (self.steps + len(steps) - first_step) * self.period_s,
            }
        self.episodes.append(episode)
        self.records.append(record)
        self.stats.append({name: _stats(v.reshape(len(v), -1), len(v)) for name, v in columns.items()})
        self.steps += len(steps)
        return columns

    def _frames(self, first: int) -> Iterator[video.Frame]:
        """Yield frames from this episode on. Their statistics are taken on the way, to read each once."""

        def read(number: int) -> NDArray[np.uint8]:
            frames = self.episodes[number].read("frames")
            sample = frames[:: 1 + len(frames) // 100, ::4, ::4].reshape(-1, 3) / 255
            of_pixels = _stats(sample, len(frames))
            self.stats[number][self.camera] = {
                k: v if k == "count" else v.reshape(3, 1, 1) for k, v in of_pixels.items()
            }
            return frames

        # The next episode is read while this one is encoded.
        for frames in in_threads(read, range(first, len(self.episodes)), 2):
            yield from frames

    def _info(self) -> dict[str, Any]:
        signature, first = self.store.signature, self.episodes[0]
        rate = 1 / self.period_s
        fps = round(rate) if abs(rate - round(rate)) < 1e-9 else rate
        features = {}
        if first.has("joints"):
            joints = _feature("float32", [len(signature.joint_names)], signature.joint_names)
            features = {"observation.state": joints, "action": joints}
        if first.has("features"):
            features[FEATURES] = _feature("float32", [signature.feature_count or 0])
        if first.has("frames") and signature.image_size:
            height, width = signature.image_size
            facts = {"height": height, "width": width, "channels": 3, "codec": "h264", "fps": fps}
            facts |= {"pix_fmt": video.pixel_format(height, width), "is_depth_map": False}
            features[self.camera] = _feature("video", [height, width, 3], ["height", "width", "channels"])
            features[self.camera]["info"] = {f"video.{k}": v for k, v in facts.items()} | {"has_audio": False}
        features["timestamp"] = _feature("float32", [1])
        features |= {name: _feature("int64", [1]) for name in COUNTERS}
        splits = [episode.split for episode in self.episodes]
        return {
            "codebase_version": "v3.0",
            "robot_type": None,
            "total_episodes": len(self.episodes),
            "total_frames": self.steps,
            "total_tasks": len(self.tasks),
            "chunks_size": FILES_A_CHUNK,
            "data_files_size_in_mb": 100,
            "video_files_size_in_mb": 200,
            "fps": fps,
            "splits": {
                s: f"{splits.index(s)}:{splits.index(s) + splits.count(s)}" for s in SPLITS if s in splits
            },
            "data_path": DATA_PATH,
            "video_path": VIDEO_PATH if first.has("frames") else None,
            "features": features,
        }


def _feature(dtype: str, shape: list[int], names: Sequence[str] | None = None) -> dict[str, Any]:
    return {"dtype": dtype, "shape": shape, "names": names}


def _write_parquet(path: Path, table: Any) -> None:
    import pyarrow.parquet as pq

    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path)


def _stats(rows: NDArray[Any], count: int) -> Stats:
    """Return the statistics of each column of (N, n)."""
    rows = rows.astype(np.float64)
    quantiles = zip(QUANTILES, np.percentile(rows, QUANTILES, axis=0), strict=True)
    stats = {"min": rows.min(0), "max": rows.max(0), "mean": rows.mean(0), "std": rows.std(0)}
    return stats | {"count": np.array([count])} | {f"q{percent:02d}": values for percent, values in quantiles}


def _pool(episodes: Sequence[Stats]) -> dict[str, Any]:
    """Quantiles are the episodes' weighted mean, as LeRobot's own are. The rest are exact."""
    stacked = {name: np.stack([stats[name] for stats in episodes]) for name in episodes[0]}
    counts = stacked["count"][:, 0]
    pooled = {name: np.average(values, axis=0, weights=counts) for name, values in stacked.items()}
    squares = stacked["std"] ** 2 + (stacked["mean"] - pooled["mean"]) ** 2
    pooled |= {
        "min": stacked["min"].min(0),
        "max": stacked["max"].max(0),
        "std": np.sqrt(np.average(squares, axis=0, weights=counts)),
        "count": counts.sum(keepdims=True),
    }
    return {name: values.tolist() for name, values in pooled.items()}
