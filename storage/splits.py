"""Drawing validation episodes from the training split. The test split is never looked at."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

from .episode import Episode

VALIDATION_SHARE = 0.2


def motion_key(checksums: Mapping[str, str]) -> tuple[str | None, ...]:
    """Return what two episodes share if one is a copy of the other, whatever their times and labels."""
    return tuple(checksums.get(name) for name in ("joints", "frames", "features"))


def copies_of_training(episodes: Sequence[Episode]) -> set[str]:
    """Return the ids of held-out episodes that are copies of training ones, and so are not unseen."""
    seen = {motion_key(episode.checksums) for episode in episodes if episode.split == "train"}
    return {e.id for e in episodes if e.split != "train" and motion_key(e.checksums) in seen}


def hold_out(
    episodes: Sequence[Episode], seed: int, words_of: Callable[[str], Iterable[str]]
) -> tuple[list[Episode], list[Episode]]:
    """Return episodes to fit on, and episodes to validate on, which are none if none can be spared.

    A validation split that the store names is used as it is. Otherwise whole patterns are drawn where they
    are named, else episodes, spread over sentences and motions. Each word and motion stays in training.
    """
    train = [episode for episode in episodes if episode.split == "train"]
    if named := [episode for episode in episodes if episode.split == "validation"]:
        return train, named
    drawn = draw_share(train, VALIDATION_SHARE, seed, words_of)
    return [e for e in train if e.id not in drawn], [e for e in train if e.id in drawn]


def draw_share(
    train: Sequence[Episode], share: float, seed: int, words_of: Callable[[str], Iterable[str]]
) -> set[str]:
    """Return the ids of about this share of the episodes, drawn as `hold_out` draws them."""
    patterns: dict[Hashable, list[Episode]] = defaultdict(list)
    for episode in sorted(train, key=lambda episode: episode.id):
        is_named = episode.scene is not None and episode.motion is not None
        patterns[(episode.scene, episode.motion) if is_named else episode.id].append(episode)
    # With a single scene, every pattern is the only one with its motion, and only takes can be spared.
    takes = [[episode] for pattern in patterns.values() for episode in pattern]
    return _draw(list(patterns.values()), share, seed, words_of) or _draw(takes, share, seed, words_of)


def _draw(
    units: list[list[Episode]], share: float, seed: int, words_of: Callable[[str], Iterable[str]]
) -> set[str]:
    def needs(unit: list[Episode]) -> set[Hashable]:
        words = {word for episode in unit for sentence in episode.sentences for word in words_of(sentence)}
        return words | {("motion", episode.motion) for episode in unit}

    wanted = max(1, round(share * sum(map(len, units))))
    left_in_training = Counter(need for unit in units for need in needs(unit))
    times_drawn: Counter[Hashable] = Counter()
    drawn: set[str] = set()
    random.Random(seed).shuffle(units)

    # Round n takes only units whose sentence and motion have been drawn fewer than n times.
    waiting = [(unit, {kind for kind in (unit[0].sentences, unit[0].motion) if kind}) for unit in units]
    for most in range(1, wanted + 1):
        put_off, full = [], set[Hashable]()
        for entry in waiting:
            unit, kinds = entry
            if not full.isdisjoint(kinds):
                put_off.append(entry)
            elif len(drawn) >= wanted:
                return drawn
            elif all(left_in_training[need] > 1 for need in needs(unit)):
                left_in_training.subtract(needs(unit))
                times_drawn.update(kinds)
                full.update(kind for kind in kinds if times_drawn[kind] >= most)
                drawn.update(episode.id for episode in unit)
        waiting = put_off
    return drawn
