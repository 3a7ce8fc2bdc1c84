"""What a store holds, in figures."""

from collections import Counter
from typing import Any

from .episode import SPLITS
from .store import Store


def summarise(store: Store) -> dict[str, Any]:
    everything = store.episodes(include_excluded=True)
    episodes = [episode for episode in everything if not episode.labels.excluded]
    splits = Counter(episode.split for episode in episodes)
    takes = Counter((e.scene, e.motion) for e in episodes if e.scene is not None and e.motion is not None)
    lengths = [episode.steps for episode in episodes]

    def figures(name: str) -> list[float]:
        return [episode.timing[name] for episode in episodes if name in episode.timing]

    gaps_s = figures("shortest_gap_s") + figures("longest_gap_s")
    return {
        "episodes": len(episodes),
        "excluded": len(everything) - len(episodes),
        "steps": sum(lengths),
        "steps_an_episode": [min(lengths), max(lengths)] if lengths else None,
        "splits": {split: splits[split] for split in SPLITS if splits[split] or split != "validation"},
        "with": {name: sum(e.has(name) for e in episodes) for name in ("joints", "frames", "features")},
        "without_sentence": sum(not episode.sentences for episode in episodes),
        "sentences": len({sentence for episode in episodes for sentence in episode.sentences}),
        "unpaired_sentences": len(store.unpaired_sentences),
        "scenes": len({scene for scene, _ in takes}),
        "motions": len({motion for _, motion in takes}),
        "patterns": len(takes),
        "takes_a_pattern": [min(takes.values()), max(takes.values())] if takes else None,
        "measured_period_s": [min(gaps_s), max(gaps_s)] if gaps_s else None,
        "worst_lateness_s": max(figures("worst_lateness_s"), default=None),
        "worst_skew_s": max(figures("worst_skew_s"), default=None),
        "signature": store.signature.to_json(),
    }
