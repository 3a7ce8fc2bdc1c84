"""The calls behind `prae train`, `prae ablate` and `prae curve`, for a script or a notebook too."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..core import DEFAULT_STORE, PRINTED, Progress
from ..evaluation.scorers import scorer_of
from ..model.kinds import kind_of
from .cluster.session import ray_session
from .job import Trained, running
from .request import Data, make_request
from .study import Study, run_study
from .variants import Settings, Variant, ablations, takes_curve

__all__ = ["ablate", "curve", "ray_session", "train"]


def train(
    data: Data = DEFAULT_STORE,
    *,
    name: str,
    seeds: int = 1,
    validate: bool = False,
    progress: Progress = PRINTED,
    **options: Any,
) -> Trained:
    """Train a model on a store and register it, as `prae train` does. An unfinished run is carried on.

    Several `seeds` are trained side by side, and the result is the first one's, with `model_uris` and a
    `comparison` of them all. With `validate`, scores are on episodes held back from the training split.

    `options` are settings, such as `margin=0.5`, and the command's options: `preset`, `config`, `init_from`,
    `workers`, `device`, `address`, `wait_minutes`, `runs`, `resume`, `restart` and `verbose`.
    `kind="objects"` trains a model of objects.
    """
    request = make_request(data, name=name, progress=progress, **options)
    if seeds == 1 and not validate:
        with running(request, progress) as job:
            return job.finish(job.config)
    study = run_study(request, [Variant(name)], seeds, validate, progress)
    for each in study.trained:
        for warning in scorer_of(kind_of(request.config)).warnings(each.scores):
            progress.remark(f"Warning, of {each.model_uri}: {warning}")
    uris = [each.model_uri for each in study.trained]
    are_registered = all(each.is_registered for each in study.trained)
    return replace(
        study.trained[0], is_registered=are_registered, model_uris=uris, comparison=study.comparison
    )


def ablate(
    data: Data = DEFAULT_STORE,
    *,
    name: str,
    variants: Sequence[Settings] | Mapping[str, Settings],
    seeds: int = 3,
    validate: bool = False,
    progress: Progress = PRINTED,
    **options: Any,
) -> Study:
    """Train a model as it is and with each variant's settings, on the same seeds, as `prae ablate` does.

    `variants` is a list such as `[{"pooled": False}]`, or a dict that names them. The rest is as for `train`.
    """
    request = make_request(data, name=name, progress=progress, **options)
    return run_study(request, ablations(request, variants), seeds, validate, progress)


def curve(
    data: Data = DEFAULT_STORE,
    *,
    name: str,
    takes: Sequence[int] | None = None,
    seeds: int = 3,
    validate: bool = False,
    progress: Progress = PRINTED,
    **options: Any,
) -> Study:
    """Train on each number of `takes` of every pattern, as `prae curve` does. The rest is as for `train`."""
    request = make_request(data, name=name, progress=progress, **options)
    return run_study(request, takes_curve(request, takes), seeds, validate, progress)
