"""A conversation about objects, in a few forms of English: asking, imagining, correcting and teaching."""

import os
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ImageColor

from ...core import PraeError
from ...model import SentenceError
from ...model.objects import Naming
from ...model.objects.lexicon import Words, content_words
from ...storage import Episode, Labels, Recording, open_store
from .learning import Learner
from .teaching import Album, Description, PictureSource
from .teaching.description import without_place

EXAMPLES_A_WORD = 3
SURE = 0.8
UNKNOWN = "I don't know this. What is it?"
HELP = """Ask: what is this? / what colour is it? / how many are there? / is it red?
Imagine: show me a small blue duck
Correct: no, it is green
Teach: this is a small teal duck (a new word takes three examples; "learn" makes do with fewer)
When it asks what something is, answer with a whole description, or say "never mind".
"look at FILE" shows it a picture. With a camera, end with a place, such as "top left". "quit" ends."""

# Which of a model's groups of words a question is about follows from these.
KINDS = {
    "colour": set(ImageColor.colormap),
    "size": {"big", "large", "huge", "medium", "small", "little", "tiny"},
    "number": {*"123456789", "one", "two", "three", "four", "five"},
    "fill": {"solid", "empty", "striped", "hollow", "filled", "open"},
}
ASKED_AS = {"color": "colour", "big": "size", "many": "number", "shading": "fill", "pattern": "fill"}
THING = r"(?:this|that|it|these|those|they)"
IT_IS = rf"{THING}(?: is| are|'s|'re)"
NO_ANSWER = r"never ?mind|forget it|skip|no(?: idea)?|yes|ok(?:ay)?|thanks|thank you|i do(?:n't| not) know.*"


class ChatError(PraeError):
    """What was said cannot be acted on. The conversation goes on."""


@dataclass(frozen=True)
class Reply:
    """A reply is what the model says, with any picture that it imagined."""

    text: str
    picture: NDArray[np.uint8] | None = None


class Chat:
    """A chat answers one line at a time. It saves what it is taught, and decides when to learn."""

    def __init__(self, learner: Learner, camera: PictureSource | None, ask: Callable[[str], str]) -> None:
        """`ask` puts a question back to the user."""
        self._learner, self._camera, self._ask = learner, camera, ask
        self._album = Album(learner.store_path)
        self._seen: Recording | None = None
        self._is_from_file = self._has_just_drawn = self._has_asked = False
        self.waiting: dict[str, Words] = {}  # by episode: what is saved, and not yet learnt

    def reply(self, said: str) -> Reply:
        if found := re.fullmatch(r"\s*look at\s+(.+?)\s*", said, re.IGNORECASE):
            # Path's own expanduser raises for an unknown user, where this leaves the name to be refused.
            return self.look_at(Path(os.path.expanduser(found[1].strip("'\""))))  # noqa: PTH111
        text, place = without_place(said)
        text = re.sub(r"^(?:please|can you|could you) | please$", "", text)
        follows_a_drawing, self._has_just_drawn = self._has_just_drawn, False
        if found := re.fullmatch(r"(?:show(?: me)?|imagine|draw(?: me)?) (.+)", text):
            self._has_just_drawn, self._has_asked = True, False
            return Reply(f"This is how I imagine {found[1]}.", self._learner.model.imagine(found[1]))
        if re.fullmatch(rf"what(?:(?: is| are|'s) {THING}| (?:do|can) you see)", text):
            return self._answer(place, _whole_name)
        if found := re.fullmatch(r"(?:what|which|how)(?: is its| is the|'s its|'s the)? (\w+).*", text):
            kind = ASKED_AS.get(found[1], found[1])
            return self._answer(place, partial(self._attribute, kind, self._words_for(kind)))
        if found := re.fullmatch(rf"(?:is|are) {THING} (.+)", text):
            return self._answer(place, partial(self._yes_or_no, self._learner.model.lexicon.read(found[1])))
        if self._has_asked and re.fullmatch(NO_ANSWER, text):
            self._has_asked = False
            return Reply("All right.")
        if found := re.fullmatch(rf"(?:no|wrong)(?: {IT_IS})? (.+)", text):
            if follows_a_drawing:
                self._has_just_drawn = True
                raise ChatError("I cannot correct what I imagine. Show me a real one, and say what it is.")
            return self._taught(found[1], is_correction=True)
        if found := re.fullmatch(rf"{IT_IS} (.+)", text):
            if place or not self._has_asked:  # an answer is about the picture that was asked about
                self._look(place)
            return self._taught(found[1], is_correction=False)
        if text == "learn":
            return self._learn() if self.waiting else Reply("There is nothing new to learn.")
        if text == "help":
            return Reply(HELP)
        if self._has_asked and text:
            return self._taught(text, is_correction=False)
        raise ChatError(f"I do not understand that.\n{HELP}")

    def look_at(self, path: Path) -> Reply:
        self._seen, self._is_from_file = self._album.recording_of_file(path), True
        self._has_just_drawn = self._has_asked = False
        return Reply(f"I am looking at {path.name}.")

    def _look(self, place: str | None) -> None:
        """A file is looked at until a place is named, or for good if there is no camera."""
        if self._camera is not None and (place or not self._is_from_file):
            description = Description("unnamed", place or "centre")
            self._seen = self._album.recording(description, self._camera.take(), self._camera.name)
            self._is_from_file = False

    def _answer(self, place: str | None, wording: Callable[[Naming], str]) -> Reply:
        """Look, and answer a question about what is there, or else ask what that is."""
        self._look(place)
        naming = self._naming()
        self._has_asked = naming.text is None
        return Reply(UNKNOWN if self._has_asked else wording(naming))

    def _naming(self) -> Naming:
        if self._seen is None:
            raise ChatError('I have seen nothing yet. Say "look at FILE", or start me with a camera.')
        frames = np.asarray(self._seen.frames)
        return self._learner.model.name(frames[len(frames) // 2])

    def _words_for(self, kind: str) -> Words:
        groups = self._learner.model.lexicon.groups
        if kind in ("shape", "object", "name", "kind", "thing"):
            return groups[-1]
        group = max(groups, key=lambda words: len(KINDS.get(kind, set()).intersection(words)))
        if KINDS.get(kind, set()).isdisjoint(group):
            raise ChatError(f'I know no words for {kind!r}. Ask "what is this?".')
        return group

    def _attribute(self, kind: str, group: Words, naming: Naming) -> str:
        for word, confidence in naming.confidences.items():
            if self._learner.model.lexicon.known(word) in group:
                return f"{_how_sure(confidence)} {word}."
        return f"I cannot tell its {kind}."

    def _yes_or_no(self, asked: Words, naming: Naming) -> str:
        is_so = set(asked) <= set(map(self._learner.model.lexicon.known, naming.confidences))
        return f"{'Yes' if is_so else 'No'}: {naming.text}."

    def _taught(self, said: str, is_correction: bool) -> Reply:
        if re.search(r"\b(?:not|isn't|and|or)\b", said):
            raise ChatError('Tell me only what it is, as in "no, it is green".')
        stored = self._stored()
        if stored and stored.split != "train":
            raise ChatError(f"That picture is in the {stored.split} split, and must not be learnt from.")
        own_words = tuple(self._naming().confidences)
        so_far = content_words(stored.sentences[0]) if stored and stored.sentences else own_words
        words = self._completed(content_words(said), so_far)
        assert self._seen is not None
        sentence = " ".join(words)
        if stored:
            episode_id, change = stored.id, {"sentences": [sentence], "excluded": False}
            open_store(self._learner.store_path).edit({episode_id: change}, "correct in a chat")
        else:
            episode_id, _ = self._album.add(replace(self._seen, labels=Labels((sentence,))))
        self.waiting[episode_id] = words
        is_answer, self._has_asked = self._has_asked, False
        return Reply(f"Saved: {sentence}. {self._after_saving(words, own_words, is_answer, is_correction)}")

    def _after_saving(self, words: Words, own_words: Words, is_answer: bool, is_correction: bool) -> str:
        """Learn now, unless a new word needs more examples or this one would change nothing."""
        lexicon, prototypes = self._learner.model.lexicon, self._learner.model.bundle.prototypes

        def stems(description: Words) -> list[str]:
            return [lexicon.known(word) or word for word in description]

        learnt = Counter(
            word for each in (prototypes.examples.elements() if prototypes else ()) for word in each
        )
        counts = learnt + Counter(word for each in self.waiting.values() for word in stems(each))
        rare = [
            word for word in stems(words) if lexicon.known(word) is None or 0 < learnt[word] < EXAMPLES_A_WORD
        ]
        wanting = [word for word in rare if counts[word] < EXAMPLES_A_WORD]
        request = "".join(
            f"Show me {EXAMPLES_A_WORD - counts[w]} more example(s) of {w!r}." for w in wanting[:1]
        )
        if wanting and not is_answer and not all(map(lexicon.known, wanting)):
            return request
        has_enough = rare and not wanting
        if is_answer or is_correction or has_enough or set(stems(words)) != set(stems(own_words)):
            return f"{self._learn().text} {request}".strip()
        return request or "That is what I would have said."

    def _stored(self) -> Episode | None:
        """The store's copy of what was seen last, however it got there."""
        checksum = self._seen and self._seen.checked().checksums["frames"]
        episodes = open_store(self._learner.store_path).episodes(include_excluded=True)
        copies = [episode for episode in episodes if episode.checksums.get("frames") == checksum]
        return max(copies, key=lambda episode: episode.split != "train", default=None)

    def _completed(self, said: Words, so_far: Words) -> Words:
        """What was said, with the description so far for whatever that leaves out."""
        lexicon = self._learner.model.lexicon
        kinds = {word: number for number, group in enumerate(lexicon.groups) for word in group}
        told = {kinds[known]: word for word in said if (known := lexicon.known(word))}
        unknown = [word for word in said if lexicon.known(word) is None]
        usual = [group for group in lexicon.groups if lexicon.is_usual(group)]
        is_whole = len(said) >= min(len(so_far or usual), len(usual))
        # Two nouns can make one name, as in "orange cup".
        extra_nouns = max(0, sum(lexicon.known(word) in lexicon.groups[-1] for word in set(said)) - 1)
        if len(told) + len(unknown) + extra_nouns * is_whole < len(set(said)):
            raise SentenceError(f"{' '.join(said)!r} has two words of one kind.")
        for word in set(unknown).difference(*self.waiting.values()):
            if self._ask(f"{word!r} is a new word. Is it spelt right? (yes/no)") not in ("y", "yes"):
                raise ChatError("Nothing was saved. Say it again.")
        if is_whole:
            return said
        if not so_far:
            raise ChatError(
                f'Please give the whole description, as in "{" ".join(lexicon.descriptions[0])}".'
            )
        kinds_so_far = [kinds.get(lexicon.known(word) or "", -1) for word in so_far]
        if unknown or not told.keys() <= set(kinds_so_far):
            raise ChatError(f'For that, give the whole description. So far it is "{" ".join(so_far)}".')
        return tuple(told.get(kind, word) for kind, word in zip(kinds_so_far, so_far, strict=True))

    def _learn(self) -> Reply:
        old_words = self._learner.model.words
        self._learner.learn(self.waiting.keys())
        self.waiting.clear()
        new_words = "".join(
            f"I have learnt {word!r}. " for word in self._learner.model.words[len(old_words) :]
        )
        name = self._naming().text
        return Reply(new_words + (f"Now I would say: {name}." if name else "I cannot name this picture yet."))


def _whole_name(naming: Naming) -> str:
    return f"{_how_sure(min(naming.confidences.values()))} {naming.text}."


def _how_sure(confidence: float) -> str:
    return "It is" if confidence >= SURE else f"I am only {confidence:.0%} sure, but I would say"
