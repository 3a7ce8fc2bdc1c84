"""Scoring a model of any kind, and putting its scores into words."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Generic, TypeVar

from ..core import DEFAULT_STORE, PRINTED, Progress
from ..model import BaseBundle, Bundle, Translator
from ..model.kinds import Kind, kind_of
from ..model.objects import ObjectBundle, ObjectModel
from ..registry.loading import AnyModel, bundle_of
from ..registry.record import Curves
from ..storage import SPLITS, Location, Store, open_store
from . import bleu, object_scores, score_text
from .object_scores import ObjectScores
from .scores import Scores, score_splits
from .selection import remark_left_out, select_pictures, select_to_score

AnyBundle = TypeVar("AnyBundle", bound=BaseBundle)
AnyScores = TypeVar("AnyScores")


def evaluate(
    model: AnyModel, data: Location | Store = DEFAULT_STORE, progress: Progress = PRINTED
) -> dict[str, Any]:
    """Score a model on each split of a store, as `prae eval` does. Each split's scores have `metrics()`.

    `model` is a registry URI, a bundle's folder or a loaded model.
    """
    store = data if isinstance(data, Store) else open_store(data)
    bundle = bundle_of(model)
    scorer = scorer_of(kind_of(bundle))
    scores = scorer.score(bundle, store, progress)
    scorer.warn(scores, progress)
    return scores


def scorer_of(kind: Kind) -> "Scorer[Any, Any]":
    """Return the scorer that the table of kinds names."""
    scorer: Scorer[Any, Any] = resolve_name(kind.scorer)()
    return scorer


class Scorer(ABC, Generic[AnyBundle, AnyScores]):
    """A scorer scores one kind of model, and words the result. Scores come by the name of their split."""

    # The metrics by which models are compared, each with its title and its format.
    headlines: Mapping[str, tuple[str, str]]

    @abstractmethod
    def score(self, bundle: AnyBundle, store: Store, progress: Progress) -> dict[str, AnyScores]:
        """Score each split that the store has."""

    @abstractmethod
    def report(
        self, bundle: AnyBundle, name: str, store: Store, curves: Curves | None, out: Path, progress: Progress
    ) -> Mapping[str, AnyScores]:
        """Write the report into the folder `out`, and return its scores."""

    @abstractmethod
    def table(self, scores: Mapping[str, AnyScores]) -> tuple[list[str], list[list[str]]]:
        """Return a header and rows."""

    def notes(self, scores: Mapping[str, AnyScores]) -> list[str]:
        """Say how the figures were reached, where that depends on the data."""
        return []

    @abstractmethod
    def warnings(self, scores: Mapping[str, AnyScores]) -> list[str]:
        """Say what makes the figures mean less than they seem to."""

    def warn(self, scores: Mapping[str, AnyScores], progress: Progress) -> None:
        """Report each of the warnings."""
        for warning in self.warnings(scores):
            progress.remark(f"Warning: {warning}")

    def as_json(self, scores: Mapping[str, AnyScores]) -> dict[str, Any]:
        """Return what `--json` prints."""
        return {split: vars(each) for split, each in scores.items()}


class TranslatorScorer(Scorer[Bundle, Scores]):
    """This scores a translator."""

    headlines = {  # noqa: RUF012
        name: (score_text.ROWS[name][0].removesuffix(" (headline)"), style)
        for name, style in {"act_still": ".1%", "describe": ".1%", "rmse_still": ".3f", "bleu": ".3f"}.items()
    }

    def score(self, bundle: Bundle, store: Store, progress: Progress) -> dict[str, Scores]:
        selection = select_to_score(store, translator := Translator(bundle))
        remark_left_out(selection.left_out, progress)
        return score_splits(translator, selection, SPLITS)

    def report(
        self, bundle: Bundle, name: str, store: Store, curves: Curves | None, out: Path, progress: Progress
    ) -> Mapping[str, Scores]:
        from .report import write_report  # here, because matplotlib is slow to import

        written = write_report(Translator(bundle), name, store, curves, out)
        remark_left_out(written.selection.left_out, progress)
        return written.scores

    def table(self, scores: Mapping[str, Scores]) -> tuple[list[str], list[list[str]]]:
        return score_text.table(scores)

    def notes(self, scores: Mapping[str, Scores]) -> list[str]:
        return score_text.notes(scores)

    def warnings(self, scores: Mapping[str, Scores]) -> list[str]:
        return score_text.warnings(scores)

    def as_json(self, scores: Mapping[str, Scores]) -> dict[str, Any]:
        return {
            split: vars(each)
            | {"collapsed": each.collapsed, "bleu_rules": None if each.bleu is None else bleu.RULES}
            for split, each in scores.items()
        }


class ObjectScorer(Scorer[ObjectBundle, ObjectScores]):
    """This scores a model of objects."""

    headlines = {  # noqa: RUF012
        "named": ("Every word right", ".1%"),
        "words": ("Words right", ".1%"),
        "imagined_rmse": ("Imagined, RMSE", ".3f"),
    }

    def score(self, bundle: ObjectBundle, store: Store, progress: Progress) -> dict[str, ObjectScores]:
        episodes, left_out = select_pictures(store)
        remark_left_out(left_out, progress)
        return object_scores.score_splits(ObjectModel(bundle), episodes, SPLITS)

    def report(
        self,
        bundle: ObjectBundle,
        name: str,
        store: Store,
        curves: Curves | None,
        out: Path,
        progress: Progress,
    ) -> Mapping[str, ObjectScores]:
        from .report import write_object_report

        return write_object_report(ObjectModel(bundle), name, store, curves, out)

    def table(self, scores: Mapping[str, ObjectScores]) -> tuple[list[str], list[list[str]]]:
        return object_scores.table(scores)

    def warnings(self, scores: Mapping[str, ObjectScores]) -> list[str]:
        return object_scores.warnings(scores)
