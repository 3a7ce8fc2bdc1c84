"""From a user's sentence to what the sentence encoder takes, or to a refusal."""

from collections.abc import Collection, Sequence

import torch
from torch import Tensor, nn

from .text import TextEncoder
from .vocabulary import MARKER, SentenceError, Vocabulary, bare_words, checked_words

# The cosine between embeddings. docs/results.md has what this lets through, and what it does not.
LEAST_LIKENESS = 0.6

EMBEDDING_GAIN = 2.0

# A text encoder puts "do not push red" right beside "push red".
NEGATIONS = {
    "no",
    "not",
    "dont",
    "never",
    "stop",
    "without",
    "cannot",
    "cant",
    "mustnt",
    "shouldnt",
    "except",
}


class Reader(nn.Module):
    known: Tensor | None  # (N, E), the embeddings of the sentences that were paired with an action

    def __init__(
        self,
        vocabulary: Vocabulary,
        unpaired_words: Collection[str] = (),
        text_encoder: TextEncoder | None = None,
        known: Tensor | None = None,
    ) -> None:
        """`unpaired_words` were only in sentences with no episode, and so stand for no motion."""
        super().__init__()
        self.vocabulary, self.unpaired_words, self.text_encoder = (
            vocabulary,
            sorted(unpaired_words),
            text_encoder,
        )
        self.embedding_size = 0 if known is None else known.shape[1]
        self.register_buffer("known", known)

    def read(self, sentences: Sequence[str]) -> tuple[list[Tensor], Tensor]:
        """The word numbers of each sentence or, with a text encoder, their embeddings (N, E)."""
        if self.text_encoder is None or self.known is None:
            return [torch.tensor(self._numbers(each)) for each in sentences], torch.zeros(len(sentences), 0)
        trained = {
            part for word in set(self.vocabulary.words) - {*self.unpaired_words} for part in bare_words(word)
        }
        novel = [set(checked_words(sentence)) - trained for sentence in sentences]
        embeddings = self.text_encoder.embed(sentences)
        for sentence, words, likeness in zip(
            sentences, novel, (embeddings @ self.known.T).amax(dim=1), strict=True
        ):
            if words & NEGATIONS:
                raise SentenceError(
                    f"The model was never taught {min(words & NEGATIONS)!r}, and might do the opposite."
                )
            if words and likeness < LEAST_LIKENESS:
                raise SentenceError(f"{sentence!r} is too far from anything that the model was trained on.")
        return [torch.tensor([MARKER])] * len(sentences), self.scale(embeddings)

    def scale(self, embeddings: Tensor) -> Tensor:
        """About their mean, so that what all the sentences have in common counts for nothing."""
        assert self.known is not None
        return (embeddings - self.known.mean(dim=0)) * EMBEDDING_GAIN

    def _numbers(self, sentence: str) -> list[int]:
        numbers = self.vocabulary.encode(sentence)
        for word in self.vocabulary.decode(numbers[1:]).split():
            if word in self.unpaired_words:
                raise SentenceError(f"The model has seen {word!r} only in sentences with no episode.")
        return numbers
