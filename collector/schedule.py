"""Which takes a store has of a plan, and which comes next."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..storage import Episode, find_store
from .plan import Pattern, Plan


@dataclass(frozen=True)
class Cell:
    scene: str | None
    motion: str | None
    takes: int
    wanted: int | None
    held_out: bool


def coverage(episodes: Sequence[Episode], plan: Plan | None = None) -> list[Cell]:
    """For each of the plan's patterns, or with no plan for each that has been recorded."""
    takes = Counter((episode.scene, episode.motion) for episode in episodes)
    if plan is not None:
        return [Cell(*p.key, takes[p.key], plan.repeats, p.labels.split == "test") for p in plan.patterns]
    held_out = {(episode.scene, episode.motion) for episode in episodes if episode.split == "test"}
    return [Cell(*key, count, None, key in held_out) for key, count in takes.items()]


def coverage_of_store(store_path: str | os.PathLike[str], plan: Plan) -> list[Cell]:
    store = find_store(store_path)
    return coverage([] if store is None else store.episodes(), plan)


class Schedule:
    """It counts afresh before each take, so an exclusion, or another collector's work, is seen at once."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._takes: Counter[tuple[str | None, str | None]] = Counter()
        self._skipped: Counter[tuple[str | None, str | None]] = Counter()

    def count(self, episodes: Sequence[Episode]) -> None:
        self._takes = Counter((episode.scene, episode.motion) for episode in episodes)

    def missing(self) -> list[Pattern]:
        repeats = self._plan.repeats
        return [p for p in self._plan.patterns if repeats is None or self._dealt_with(p) < repeats]

    def next(self, scene_on_table: str | None) -> Pattern | None:
        """A scene is finished before the next is set. Its motions take turns, so a short day covers all."""
        missing = self.missing()
        if not missing:
            return None
        scenes = [pattern.labels.scene for pattern in missing]
        scene = scene_on_table if scene_on_table in scenes else scenes[0]
        return min((pattern for pattern in missing if pattern.labels.scene == scene), key=self._dealt_with)

    def skip(self, pattern: Pattern) -> None:
        """One take, for this run."""
        self._skipped[pattern.key] += 1

    def skip_all(self, patterns: Sequence[Pattern]) -> None:
        for pattern in patterns:
            self._skipped[pattern.key] += self._plan.repeats or 0

    def progress(self) -> str:
        patterns, repeats = self._plan.patterns, self._plan.repeats
        if repeats is None:
            return f"Take {self._takes.total() + 1}"
        done = sum(min(self._takes[pattern.key], repeats) for pattern in patterns)
        return f"Take {done + 1} of {len(patterns) * repeats}"

    def _dealt_with(self, pattern: Pattern) -> int:
        return self._takes[pattern.key] + self._skipped[pattern.key]
