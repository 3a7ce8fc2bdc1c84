"""`prae tune`, whole: search on validation episodes, then train and register the winner."""

import json
import shutil
import tempfile
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from ..core import PraeError
from ..model import Config, ConfigError, bare_words
from ..registry.publishing import check_ready
from ..storage import hold_out
from ..trainer.cluster import ray_session
from ..trainer.data import DataError, Selection, prepare
from ..trainer.job import Compute, Trained, train
from ..trainer.loop import Progress
from ..trainer.ray_train import check_workers
from ..trainer.scores import Judge
from ..trainer.settings import write_config
from .search import Trial, search
from .space import search_space


@dataclass(frozen=True)
class Tuned:
    trials: list[Trial]  # the winner first
    best_config: Config
    validation_episodes: int
    trained: Trained


def tune(
    selection: Selection,
    base: Config,
    name: str,
    trial_count: int,
    compute: Compute,
    fixed: Collection[str] = (),
    on_trial: Callable[[Trial], None] = lambda trial: None,
    on_progress: Callable[[Progress], None] = lambda progress: None,
) -> Tuned:
    """Search around `base`, leaving the settings named in `fixed` alone. No trial sees the test split."""
    # A weight of 0 switches a loss off, which is a choice and not a starting point.
    space = search_space(
        {*fixed, *(key for key, value in asdict(base).items() if value == 0.0 and isinstance(value, float))}
    )
    if not space:
        raise ConfigError("Every setting that a search varies has been fixed. Use `prae train`.")
    fitting, validation = hold_out(selection.episodes, base.seed, bare_words)
    if not validation:
        raise DataError(
            "No episode can be spared to score trials on: each has a word or motion that no other has. "
            "Record a second take of each, or use `prae train`."
        )
    check_ready(name)
    data = prepare(fitting, selection.signature, selection.vision)

    compute.runs_folder.mkdir(parents=True, exist_ok=True)
    with ray_session(compute.address, compute.verbose):
        check_workers(compute.workers, min(base.batch_size, len(selection.split("train"))))
        folder = Path(tempfile.mkdtemp(prefix=f"{name}-search-", dir=compute.runs_folder.resolve()))
        trials = search((data, validation, Judge(fitting)), base, space, trial_count, folder, on_trial)
        trials.sort(key=lambda trial: (trial.status == "finished", trial.objective), reverse=True)
        if trials[0].status != "finished":
            raise PraeError(f"No trial finished. The best one {trials[0].status}")

        best = replace(base, **trials[0].settings)
        write_config(best, folder / "winner.yaml")
        (folder / "trials.json").write_text(json.dumps([asdict(trial) for trial in trials], indent=1))
        try:
            trained = train(selection, best, name, compute, on_progress, files=[folder / "trials.json"])
        except PraeError as error:
            raise PraeError(
                f"{error} To skip the search, use `prae train --config {folder}/winner.yaml`."
            ) from error
    shutil.rmtree(folder)
    return Tuned(trials, best, len(validation), trained)
