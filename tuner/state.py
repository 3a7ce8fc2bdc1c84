"""A search's state, and what it tries next. Each trial is written down as it ends, so a kill costs only those
that were running. Tune's own snapshots come seconds apart, leave out ASHA's state, and are pickles.
"""

import json
import time
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import optuna
from optuna.trial import TrialState, create_trial
from pydantic import TypeAdapter

from ..trainer.runs.folder import Folder
from .space import Space
from .trial import Trial

EXPLORING_SHARE = 2 / 3  # of a time budget; the rest is for confirming
MIN_TRIALS_FOR_IMPORTANCE = 6
_TRIAL = TypeAdapter(Trial)

optuna.logging.set_verbosity(optuna.logging.ERROR)


@dataclass(frozen=True)
class Budget:
    """A budget limits a search's trials, seeds and time."""

    trials: int
    seeds: int = 3  # for each finalist, its first included
    seconds: float | None = None


@dataclass(frozen=True)
class Finalist:
    """A finalist is one of the best trials, which is run again on other seeds."""

    trial: Trial
    objectives: list[float]  # on the seeds that all finalists have run


class SearchState:
    """A search's state keeps its trials in a folder, and chooses the next."""

    def __init__(
        self, folder: Folder, space: Space, start: dict[str, Any], seed: int, budget: Budget
    ) -> None:
        """`start` is the settings of the first trial."""
        self.space, self.budget, self._folder, self._start, self._seed = space, budget, folder, start, seed
        written = [
            json.loads(folder.read(name) or "") for name in folder.names() if name.startswith("trial-")
        ]
        written.sort(key=lambda each: each["spent_s"])
        self.ended = [_TRIAL.validate_python(each["trial"]) for each in written]  # in order of ending
        self.running: dict[str, Trial] = {}
        self._earlier_s: float = written[-1]["spent_s"] if written else 0
        self._started_s: float | None = None  # when the first trial of this command begins

    @property
    def spent_s(self) -> float:
        return self._earlier_s + (0 if self._started_s is None else time.monotonic() - self._started_s)

    @property
    def ranked(self) -> list[Trial]:
        """The trials that have ended, without repeats, with the best first."""
        return sorted(
            (t for t in self.ended if not t.repeat), key=lambda t: (t.sort_key, -t.number), reverse=True
        )

    @property
    def is_over(self) -> bool:
        return not self.running and not self.pending()

    def pending(self) -> list[Trial]:
        """List the trials that could start now. A new trial has no settings yet."""
        taken = {trial.name for trial in [*self.ended, *self.running.values()]}
        is_late = self.budget.seconds is not None and self.spent_s > EXPLORING_SHARE * self.budget.seconds
        numbers = [n for n in range(1 if is_late else self.budget.trials) if str(n) not in taken]
        if numbers or any(not trial.repeat for trial in self.running.values()):
            return [Trial(number, {}) for number in numbers]
        best = self._shortlist() if len(self._shortlist()) > 1 else []
        repeats = (
            Trial(t.number, t.settings, repeat) for repeat in range(1, self.budget.seeds) for t in best
        )
        return [trial for trial in repeats if trial.name not in taken]

    def begin(self) -> Trial | None:
        """Choose the next trial and count it as running. Return None if none can start now."""
        if not (pending := self.pending()):
            return None
        trial, self._started_s = pending[0], self._started_s or time.monotonic()
        if not trial.repeat:
            trial = replace(trial, settings=self._suggestion(trial.number) if trial.number else self._start)
        self.running[trial.name] = trial
        return trial

    def end(self, trial: Trial) -> None:
        """Write a trial down as ended."""
        self._folder.write(
            f"trial-{trial.name}.json", json.dumps({"trial": vars(trial), "spent_s": self.spent_s})
        )
        del self.running[trial.name]
        self.ended.append(trial)

    def finalists(self) -> list[Finalist]:
        """List the finalists, with the winner first."""
        best, values = self._shortlist(), {(t.number, t.repeat): t.objective for t in self.ended}
        repeats = [r for r in range(self.budget.seeds) if all((t.number, r) in values for t in best)]
        finalists = [Finalist(trial, [values[trial.number, r] for r in repeats]) for trial in best]
        return sorted(finalists, key=lambda finalist: -fmean(finalist.objectives))

    def importances(self) -> dict[str, float]:
        """How much of the trials' order each setting explains, by fANOVA. Empty with too few to tell."""
        trials = [trial for trial in self.ranked if self._is_in_space(trial)]
        if len(trials) < MIN_TRIALS_FOR_IMPORTANCE or len({trial.sort_key for trial in trials}) < 2:
            return {}
        study = optuna.create_study()
        for place, trial in enumerate(trials):
            study.add_trial(create_trial(params=trial.settings, distributions=self.space, value=place))
        evaluator = optuna.importance.FanovaImportanceEvaluator(seed=0)
        shares = optuna.importance.get_param_importances(study, evaluator=evaluator)
        return {name: float(share) for name, share in shares.items()}

    def _shortlist(self) -> list[Trial]:
        """The start is always on it, since the best of many trials is partly the luckiest."""
        finished = [trial for trial in self.ranked if trial.status == "finished"]
        places = 3 if len(self.ranked) > 7 else 2
        return [trial for place, trial in enumerate(finished) if place < places or trial.number == 0]

    def _suggestion(self, number: int) -> dict[str, Any]:
        """Ask a study made afresh, so that a resumed search knows all that an unbroken one would."""
        sampler = optuna.samplers.TPESampler(
            n_startup_trials=min(10, max(4, self.budget.trials // 3)),
            seed=(self._seed * 10_007 + number) % 2**32,
        )
        study = optuna.create_study(direction="maximize", sampler=sampler)
        for trial in filter(self._is_in_space, self.ranked):
            rungs, objective = trial.sort_key
            has_finished = trial.status == "finished"
            study.add_trial(
                create_trial(
                    state=TrialState.COMPLETE if has_finished else TrialState.PRUNED,
                    value=objective,
                    intermediate_values={rungs: objective},
                    params=trial.settings,
                    distributions=self.space,
                )
            )
        return study.ask(self.space).params

    def _is_in_space(self, trial: Trial) -> bool:
        """Say whether its settings are in the space, which the first trial's need not be."""
        try:
            create_trial(params=trial.settings, distributions=self.space, value=0)
        except ValueError:
            return False
        return True
