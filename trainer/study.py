"""A study, whole: train each variant on each seed side by side, register every model, and compare them."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from functools import partial

from ..core import Progress
from ..evaluation.comparison import Comparison, Result
from ..model import ConfigError
from ..model.config import TrainingConfig
from ..registry.record import GROUP_TAG, SEEDS_TAG, TAKES_TAG, check_name
from .cluster import capacity, parallel
from .job import Job, Trained, running
from .loop import DivergedError, Fitted
from .request import Request
from .runs import lock, outbox, provenance
from .tasks.task import Task
from .variants import Variant, for_validation, with_takes


@dataclass(frozen=True)
class Study:
    """This is the outcome of a study."""

    comparison: Comparison  # with a row for each variant
    trained: list[Trained]  # each variant's seeds in turn, without any that diverged


@dataclass(frozen=True)
class _Member:
    """This is one variant on one seed."""

    variant: Variant
    config: TrainingConfig
    task: Task  # that it learns
    scored_by: Task  # which has every take, so that all points of a curve have the same judge


def run_study(
    request: Request, variants: Sequence[Variant], seeds: int, validate: bool, progress: Progress
) -> Study:
    """Train on `seeds` seeds from the config's own. With `validate`, the test split is never looked at."""
    if seeds < 1:
        raise ConfigError(f"seeds is {seeds}, but must be 1 or more.")
    if request.workers > 1:
        raise ConfigError("These trainings run side by side, on one worker each. Leave --workers out.")
    for variant in variants:
        check_name(variant.name)
    _members(request.task, request.config, variants, 1, validate)  # to be refused before Ray starts
    plan = {"variants": [asdict(variant) for variant in variants], "seeds": seeds, "validate": validate}
    with running(request, progress, plan) as job:
        variants = [Variant(**each) for each in job.plan["variants"]]
        members = _members(job.task, job.config, variants, job.plan["seeds"], job.plan["validate"])
        results, trained = _train(job, members)
        comparison = Comparison.of([(name, each) for name, each in results.items() if each])
        lost = [f"Every seed of {name} diverged." for name, each in results.items() if not each]
        comparison = replace(comparison, warnings=[*lost, *comparison.warnings])
        job.tracker.note(params=provenance.as_params(job.config), metrics=_as_metrics(comparison))
        job.tracker.end("FINISHED")
        job.folder.write(lock.DONE, "")
        if all(each.is_registered for each in trained):
            job.clear()
    for warning in comparison.warnings:
        progress.remark(f"Warning: {warning}")
    return Study(comparison, trained)


def _members(
    task: Task, base: TrainingConfig, variants: Sequence[Variant], seeds: int, validate: bool
) -> list[_Member]:
    numbers = [(base.seed + offset) % 2**31 for offset in range(seeds)]
    tasks = {seed: for_validation(task, seed) if validate else task for seed in numbers}
    return [
        _Member(
            variant,
            replace(base, **variant.settings, seed=seed),
            with_takes(whole, variant.takes, seed) if variant.takes else whole,
            whole,
        )
        for variant in variants
        for seed, whole in tasks.items()
    ]


def _train(job: Job, members: Sequence[_Member]) -> tuple[dict[str, list[Result]], list[Trained]]:
    fits = [
        parallel.Fit(
            partial(job.prepare, [e for e in member.task.episodes if e.split == "train"], member.config),
            member.config,
            job.folder / lock.STUDY / f"{number:04}",
        )
        for number, member in enumerate(members)
    ]
    total = sum(member.config.steps for member in members)
    scored: dict[int, tuple[Result, Trained]] = {}
    unregistered: dict[int, Fitted] = {}
    done = 0

    def register(number: int, fitted: Fitted) -> bool:
        _, model = scored[number] = _register(job, number, members[number], fitted)
        return model.is_registered

    def on_steps(steps: int) -> None:
        nonlocal done
        done = steps
        job.tracker.start()
        job.progress.show("Training", steps, total, f"{len(scored)} of {len(members)} models")

    job.wait_for_resources(1, capacity.share_of_a_node(job.device))
    with closing(parallel.fit_all(fits, job.device, on_steps)) as outcomes:
        for number, (member, outcome) in enumerate(zip(members, outcomes, strict=True)):
            if isinstance(outcome, DivergedError):
                job.progress.remark(f"{member.variant.name}, seed {member.config.seed}: {outcome}")
                continue
            if register(number, outcome):  # so MLflow answers, and any that met an outage can have their URIs
                unregistered = {n: fitted for n, fitted in unregistered.items() if not register(n, fitted)}
            else:
                unregistered[number] = outcome
            on_steps(done)
    if not scored:
        lock.clear(job.folder)
        raise DivergedError("Every training diverged. Try a lower learning_rate.")
    on_steps(total)
    results: dict[str, list[Result]] = {member.variant.name: [] for member in members}
    for number, (result, _) in scored.items():
        results[members[number].variant.name].append(result)
    return results, [model for _, model in scored.values()]


def _register(job: Job, number: int, member: _Member, fitted: Fitted) -> tuple[Result, Trained]:
    """Its key follows from the study's, so a study that is carried on registers nothing twice."""
    name, key = member.variant.name, job.tracker.record.key
    record = provenance.begun(f"{key}-{number:04}", f"{name}, seed {member.config.seed}", member.task)
    tags = {GROUP_TAG: key, SEEDS_TAG: str(job.plan["seeds"])}
    tags |= {TAKES_TAG: str(member.variant.takes)} if member.variant.takes else {}
    record, scores = provenance.completed(replace(record, tags=record.tags | tags), member.scored_by, fitted)
    entry = outbox.put(job.folder.parent, name, fitted.bundle, record, {})
    uri, is_registered = outbox.deliver(entry, job.progress.remark)
    trained = Trained(uri, is_registered, fitted.steps, fitted.seconds, scores, [uri])
    return Result(uri, record.params, record.metrics, record.tags), trained


def _as_metrics(comparison: Comparison) -> dict[str, float]:
    """Return the main scores' means and deviations, for the study's own MLflow run."""
    headlines = comparison.headlines
    return {
        f"{row.model}/{split}/{name}/{part}": value
        for row in comparison.rows
        for split, scores in row.scores.items()
        for name in headlines.keys() & scores.keys()
        for part, value in (("mean", scores[name].mean), ("std", scores[name].std))
        if value is not None
    }
