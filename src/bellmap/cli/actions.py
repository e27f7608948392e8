"""What the commands do: read the arguments, call the library, deliver the result."""

import dataclasses
from pathlib import Path

import bellmap
from bellmap.catalog.learners import learner_named
from bellmap.catalog.load import load
from bellmap.catalog.training_ground import TrainingGround
from bellmap.cli import reading
from bellmap.cli.options import BudgetOptions, LearnerOptions, OutputOptions, SourceOptions
from bellmap.cli.output import check_fit, check_outputs, deliver
from bellmap.core.errors import BellmapError

_INTERRUPTED = 130


def solve(
    source: str,
    options: SourceOptions,
    out: OutputOptions,
    method: str,
    tol: float,
    sweeps: int | None,
) -> None:
    check_outputs(out, [source], "solve")
    mdp = load(source, **reading.load_options(options))
    check_fit(out, mdp)
    deliver(out, bellmap.solve(mdp, method, tol, sweeps))


def learn(
    source: str,
    options: SourceOptions,
    out: OutputOptions,
    name: str,
    settings: LearnerOptions,
    budget: BudgetOptions,
    seed: int,
) -> int:
    check_outputs(out, [source], "learn")
    learner = learner_named(name).replace(**reading.learner_settings(settings))
    ground = TrainingGround.of(source, reading.load_options(options), live=budget.live)
    if ground.model:
        check_fit(out, ground.model)
        if ground.model.gamma == 1 and ground.model.horizon is None:
            # A model with no optimum is refused now, not after the training.
            bellmap.solve(ground.model)
    run = bellmap.learn(
        ground.source,
        learner,
        steps=reading.count(budget.steps),
        episodes=reading.count(budget.episodes),
        seed=seed,
        gamma=ground.objective.gamma,
        minimize=ground.objective.minimize,
        bins=reading.bins(budget.bins),
        episode_limit=budget.episode_limit,
    )
    if ground.why_live:
        run = dataclasses.replace(run, note="; ".join(filter(None, [ground.why_live, run.note])))
    deliver(out, run, bellmap.audit(ground.model, run) if ground.model else None)
    return _INTERRUPTED if run.interrupted else 0


def audit(
    source: str,
    options: SourceOptions,
    out: OutputOptions,
    q: Path | None,
    policy: Path | None,
    run: Path | None,
) -> None:
    if sum(path is not None for path in (q, policy, run)) != 1:
        raise BellmapError("audit needs exactly one of --q, --policy and --run")
    check_outputs(out, [source, q, policy, run], "audit")
    mdp = load(source, **reading.load_options(options))
    check_fit(out, mdp)
    if run:
        saved = bellmap.open_result(run)
        grade = bellmap.audit(mdp, saved.played if isinstance(saved, bellmap.Audit) else saved)
    elif q:
        grade = bellmap.audit(mdp, q=bellmap.read_q(mdp, q))
    else:
        grade = bellmap.audit(mdp, policy=policy and bellmap.read_policy(mdp, policy))
    deliver(out, grade)


def show(file: Path, out: OutputOptions) -> None:
    check_outputs(out, [file])
    deliver(out, bellmap.open_result(file))
