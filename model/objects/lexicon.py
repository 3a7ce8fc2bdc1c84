"""The words that describe objects, and which of them exclude each other, as two colours do."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ...core import did_you_mean
from ..translator.vocabulary import SentenceError, checked_words

ARTICLES = ("a", "an", "the")
USUAL_SHARE = 0.9
MAX_COMBINATIONS = 2000

Words = tuple[str, ...]


def content_words(description: str) -> Words:
    words = checked_words(description)
    return tuple(word for word in words if word not in ARTICLES) or words


@dataclass(frozen=True)
class Lexicon:
    words: Words  # a word and its plural are one, under the spelling that was met first
    groups: tuple[Words, ...]  # in the order in which they are said
    descriptions: tuple[Words, ...]  # that were taught, as they were spelt

    @classmethod
    def fit(cls, descriptions: Iterable[str], first: Sequence[str] = ()) -> "Lexicon":
        """The words in `first` keep their numbers."""
        spelt = tuple(sorted(set(map(content_words, descriptions))))
        words = dict.fromkeys(first)
        for word in sorted({word for each in spelt for word in each}):
            if words.keys().isdisjoint(_forms(word)):
                words[word] = None
        unsorted = cls(tuple(words), (), spelt)
        return cls(unsorted.words, _grouped([unsorted.read(" ".join(each)) for each in spelt]), spelt)

    def known(self, word: str) -> str | None:
        """As it stands in `words`."""
        return next((form for form in _forms(word) if form in self.words), None)

    def read(self, description: str) -> Words:
        for word in (said := content_words(description)):
            if self.known(word) is None:
                raise SentenceError(f"Unknown word {word!r}. {did_you_mean(word, self.words)}")
        return tuple(dict.fromkeys(filter(None, map(self.known, said))))

    def vector(self, words: Iterable[str]) -> list[float]:
        """The paper's: 1 for each word that is there."""
        present = set(words)
        return [float(word in present) for word in self.words]

    def in_order(self, words: Iterable[str]) -> Words:
        """Return known words in the order in which they are said."""
        return tuple(sorted(words, key=self._group_numbers.__getitem__))

    def combinations(self, taught: Sequence[Words]) -> list[Words]:
        """Return the taught descriptions, and then others that follow from them, the nearest first.

        "blue cube" follows from "red cube", "red ball" and "blue ball", as the first less the second plus the
        third. It does not follow from "red cube" and "blue ball", which leave open what either word means.
        None ends in a word that ended no taught one, so "small cup", "orange cup" and "orange" give no
        "small".
        """
        vectors = np.array([[*self.vector(words), 1] for words in taught])
        projection = np.linalg.pinv(vectors) @ vectors
        choices = [group if self.is_usual(group) else (*group, "") for group in self.groups]
        found, tried, endings = list(taught), {(), *taught}, {words[-1] for words in taught}
        for words in found:
            for group in choices:
                for word in group:
                    if len(found) >= MAX_COMBINATIONS:
                        return found
                    changed = self.in_order(filter(None, [word, *(w for w in words if w not in group)]))
                    if changed not in tried:
                        tried.add(changed)
                        vector = np.array([*self.vector(changed), 1])
                        if changed[-1] in endings and np.allclose(vector @ projection, vector, atol=1e-6):
                            found.append(changed)
        return found

    def is_usual(self, group: Words) -> bool:
        """Whether nearly every description has one of these words."""
        return sum(not each.isdisjoint(group) for each in self.meanings) >= USUAL_SHARE * len(self.meanings)

    @cached_property
    def meanings(self) -> list[frozenset[str]]:
        return [frozenset(self.read(" ".join(each))) for each in self.descriptions]

    def spelt(self, words: Sequence[str]) -> Words:
        """Plural, where one was taught, beside a word such as "2" that was only ever said with plurals."""
        place = -1 if self._plural_makers.intersection(words) else 0
        return tuple(self._spellings[word][place] for word in words)

    @cached_property
    def _group_numbers(self) -> dict[str, int]:
        return {word: number for number, group in enumerate(self.groups) for word in group}

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        """The shortest first."""
        taught = {form for each in self.descriptions for form in each}
        return {word: sorted(taught.intersection(_forms(word)), key=len) for word in self.words}

    @cached_property
    def _plural_makers(self) -> set[str]:
        singulars = {forms[0] for forms in self._spellings.values() if len(forms) > 1}
        plurals = {forms[-1] for forms in self._spellings.values() if len(forms) > 1}
        beside: list[set[str]] = [
            {word for each in self.descriptions if not forms.isdisjoint(each) for word in each}
            for forms in (plurals, singulars)
        ]
        return beside[0] - beside[1] - plurals


def _forms(word: str) -> list[str]:
    stems = [word.removesuffix(ending) for ending in ("s", "es")]
    return [word, f"{word}s", f"{word}es", *(stem for stem in stems if len(stem) > 2)]


def _grouped(descriptions: Sequence[Words]) -> tuple[Words, ...]:
    """Words are of a kind if they stand as far from a description's end, and are never said together."""
    places: dict[str, Counter[tuple[float, float]]] = defaultdict(Counter)
    company: dict[str, set[str]] = defaultdict(set)
    first_halves = _first_halves(descriptions)
    for words in descriptions:
        place = 0.0
        for word in reversed(words):
            place = place + 0.5 if word in first_halves else math.floor(place) + 1
            places[word][len(words), place] += 1
            company[word].update(words)
    groups: dict[float, list[list[str]]] = defaultdict(list)
    for word in sorted(places):
        # Its place in its fullest descriptions.
        _, place = max(places[word], key=lambda key: (key[0], places[word][key]))
        if not (fitting := [group for group in groups[place] if company[word].isdisjoint(group)]):
            groups[place] += (fitting := [[]])
        fitting[0].append(word)
    return tuple(tuple(group) for place in sorted(groups, reverse=True) for group in groups[place])


def _first_halves(descriptions: Sequence[Words]) -> set[str]:
    """Such as "rubber", if it and "duck" are only ever said as a pair, in several descriptions."""
    counts = Counter(word for words in descriptions for word in words)
    pairs = Counter(pair for words in descriptions for pair in pairwise(words))
    return {first for (first, second), count in pairs.items() if 1 < count == counts[first] == counts[second]}
