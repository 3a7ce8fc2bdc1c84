"""`prae tune`, whole: search on validation episodes, confirm the best, then train and register the winner."""

import json
import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from optuna.distributions import distribution_to_json, json_to_distribution

from ..core import DEFAULT_STORE, PRINTED, PraeError, Progress
from ..evaluation.scores import sample
from ..model import ConfigError
from ..model.config import TrainingConfig, settings_that
from ..registry.record import Record, Status
from ..trainer.cluster import capacity
from ..trainer.job import Job, Trained, running
from ..trainer.loop import DivergedError
from ..trainer.request import Data, Request, make_request
from ..trainer.runs import lock
from ..trainer.tasks.task import validation_split
from . import tables
from .search import search
from .space import built_in_space, read_space
from .state import Budget, Finalist, SearchState
from .trial import Fold, Trial, TrialInputs, seed_of_repeat

MAX_VALIDATED = 512  # episodes; a trial is scored on them up to four times
ENOUGH_VALIDATED = 128  # episodes; a winner on fewer may suit only those, so it is confirmed on others
CLOSED = "closed"  # a file among the trials, once the winner is chosen
RUN_STATUS: dict[str, Status] = {"finished": "FINISHED", "stopped early": "KILLED"}  # by a trial's


@dataclass(frozen=True)
class Tuned:
    """This is the outcome of a search, and of training its winner."""

    trials: list[Trial]  # the best first
    finalists: list[Finalist]  # the winner first
    importances: dict[str, float]
    best_config: TrainingConfig
    report: str
    trained: Trained

    @property
    def model_uri(self) -> str:
        """This is the winner's URI in the registry."""
        return self.trained.model_uri

    def search_json(self) -> dict[str, Any]:
        """Return what `--json` prints of the search."""
        return {
            "trials": len(self.trials),
            "best_config": asdict(self.best_config),
            "results": [vars(trial) | {"objective": trial.objective} for trial in self.trials],
            "finalists": [{"number": f.trial.number, "objectives": f.objectives} for f in self.finalists],
            "importances": self.importances,
        }


def tune(
    data: Data = DEFAULT_STORE,
    *,
    name: str,
    trials: int = 16,
    seeds: int = 3,
    minutes: float | None = None,
    space: str | os.PathLike[str] | None = None,
    progress: Progress = PRINTED,
    **options: Any,
) -> Tuned:
    """Search for settings and register the best model, as `prae tune` does. No trial sees the test split.

    `space` is a YAML file of what to vary. `options` are those of `prae.trainer.train`, and a setting among
    them is held fixed.
    """
    if min(trials, seeds) < 1 or (minutes is not None and minutes <= 0):
        raise ConfigError("trials and seeds must be 1 or more, and minutes above 0.")
    request = make_request(data, name=name, progress=progress, **options)
    budget = Budget(trials, seeds, minutes and 60 * minutes)
    return _tune(request, budget, progress, Path(space) if space else None)


def _tune(request: Request, budget: Budget, progress: Progress, space_file: Path | None) -> Tuned:
    fixed = {
        *request.fixed,
        *(settings_that(request.config, "shapes_network") if request.task.parent else ()),
    }
    base = request.config
    if space_file:
        space = read_space(space_file, base, fixed)
    else:
        space = built_in_space(base, {*fixed, *request.task.unused_settings(base)})
    if not space:
        raise ConfigError("Every setting that a search varies has been fixed. Use `prae train`.")
    validation_split(request.task, request.config.seed)  # to be refused before Ray starts
    domains = {name: distribution_to_json(domain) for name, domain in space.items()}
    with running(
        request, progress, {"space": domains, "trials": budget.trials, "seeds": budget.seeds}
    ) as job:
        space = {name: json_to_distribution(domain) for name, domain in job.plan["space"].items()}
        budget = replace(budget, trials=job.plan["trials"], seeds=job.plan["seeds"])
        folder, start = job.folder / lock.SEARCH, {name: getattr(job.config, name) for name in space}
        state = SearchState(folder, space, start, job.config.seed, budget)
        if state.ended:
            progress.remark(f"Carrying on after {len(state.ended)} trial(s).")
        if folder.read(CLOSED) is None:
            _search(job, state)
        if not (finalists := state.finalists()):
            if state.is_over and state.ranked:
                lock.clear(job.folder)
                raise PraeError(f"No trial finished. The best one {state.ranked[0].status}.")
            raise PraeError("No trial finished in time. Give more --minutes, or fewer --steps.")
        folder.write(CLOSED, "")

        return _finish(job, state, finalists, start)


def _finish(job: Job, state: SearchState, finalists: list[Finalist], start: dict[str, Any]) -> Tuned:
    """Train and register the best finalist that does not diverge on the whole training split."""
    folder, importances = job.folder / lock.SEARCH, state.importances()
    job.tracker.note(
        children=_as_runs(job, state), metrics={f"importance/{k}": v for k, v in importances.items()}
    )
    for place, finalist in enumerate(finalists):
        if folder.read(diverged := f"diverged-{finalist.trial.number}") is not None:
            continue
        best, left = replace(job.config, **finalist.trial.settings), finalists[place:]
        report = tables.report(state, left, importances, start)
        files = {"search.txt": report, "trials.json": json.dumps([vars(t) for t in state.ended], indent=1)}
        try:
            return Tuned(state.ranked, left, importances, best, report, job.finish(best, files))
        except DivergedError:
            job.progress.remark(f"Trial {finalist.trial.number} diverged on the whole split, and is dropped.")
            (job.folder / lock.TRAINING).remove()
            folder.write(diverged, "")
    lock.clear(job.folder)
    raise DivergedError("Every finalist diverged on the whole training split. Try a lower learning_rate.")


def _search(job: Job, state: SearchState) -> None:
    inputs = TrialInputs(_folds(job, state.budget.seeds), job.config, job.device)
    told = len(state.ended)

    def on_change() -> None:
        nonlocal told
        job.tracker.start()
        job.tracker.note(children=_as_runs(job, state))
        job.progress.show("Trials", len(state.ranked), state.budget.trials)
        job.progress.show_table(*tables.live(state))
        for trial in state.ended[told:]:
            job.progress.remark(tables.line(trial))
        told = len(state.ended)

    job.wait_for_resources(1, capacity.share_of_a_node(job.device))
    search(inputs, state, on_change, job.request.max_wait_s)
    job.progress.show_table([], [])


def _folds(job: Job, most: int) -> list[Fold]:
    """Hold back other episodes for each seed, until there are enough. A named split is the only fold."""
    folds, validated = [], set[str]()
    for repeat in range(most):
        fitting, validation = validation_split(job.task, seed_of_repeat(job.config, repeat))
        if ids := {episode.id for episode in validation} - validated:
            data = job.prepare(fitting, job.config)
            folds.append(Fold(data, job.task.validator(data, fitting, sample(validation, MAX_VALIDATED))))
            validated |= ids
        if len(validated) >= ENOUGH_VALIDATED:
            break
    return folds


def _as_runs(job: Job, state: SearchState) -> tuple[Record, ...]:
    return tuple(
        Record(
            f"{job.tracker.record.key}/{trial.name}",
            f"trial {trial.name}",
            RUN_STATUS.get(trial.status, "FAILED"),
            params={name: str(value) for name, value in trial.settings.items()},
            tags={"prae.status": trial.status},
            curves={rung: {"objective": value} for rung, value in enumerate(trial.objectives, start=1)},
            metrics={f"validation/{name}": value for name, value in trial.validation.items()},
        )
        for trial in state.ended
    )
