"""Building a trainer from the settings of a run: its tables, schedules, rule and scheme."""

import dataclasses

import numpy as np

from bellmap.learning import feature_defaults
from bellmap.learning.algorithm import Scheme, Setup
from bellmap.learning.defaults import EXPLORING_FADE_DURATION, default_episode_limit
from bellmap.learning.engine import undiscounted
from bellmap.learning.engine.loop import LoopSettings, observe_nothing
from bellmap.learning.engine.run_settings import RunSettings
from bellmap.learning.engine.task import ModelTask
from bellmap.learning.engine.trainer import Trainer
from bellmap.learning.rules import exploration, novelty
from bellmap.learning.rules.exploring_starts import with_random_first_action
from bellmap.learning.rules.learned_model import LearnedModel
from bellmap.learning.rules.learner_state import LearnerState, NoiseLimit, Rates
from bellmap.learning.schedules import curve_of
from bellmap.learning.settings import Exploration
from bellmap.learning.streams import Stream


def prepare_trainer(settings: RunSettings, loop_settings: LoopSettings | None = None) -> Trainer:
    """Return the run before its first step. Here the learner is asked for its `Algorithm`.

    `loop_settings` may be those of a run that differs only in its seed.
    """
    if loop_settings is None:
        loop_settings = _loop_settings(settings)
    _set_first_weights(settings)
    setup = _setup(settings)
    experience = None
    if settings.fades_discount:
        experience = LearnedModel.empty(setup.n_states, setup.n_pairs, setup.max_steps)
    learner_state = _initial_learner_state(settings, setup)
    trainer = Trainer(settings.task, learner_state, loop_settings, experience, settings.budget)

    algorithm = settings.learner.algorithm(setup)
    scheme = algorithm.scheme
    if scheme is None:
        scheme = _exploration_scheme(settings, setup)
        is_on_policy = settings.learner.defaults.is_on_policy
        if settings.strategy == "deep" and is_on_policy and algorithm.looks_ahead:
            algorithm = dataclasses.replace(algorithm, rule=novelty.on_policy(algorithm.rule))
    if settings.job.exploring_starts:
        observe = scheme.observe or observe_nothing
        choose, observe = with_random_first_action(scheme.choose, observe)
        scheme = Scheme(choose, observe, scheme.memory)
    trainer.set_algorithm(algorithm, scheme)
    return trainer


def _set_first_weights(settings: RunSettings) -> None:
    """Put a learner's `initial_weights` in place, unless they are its actor's."""
    learner = settings.learner
    approximation = settings.task.approximation
    if approximation is not None and learner.first_weights is not None and not learner.has_actor:
        weights = approximation.given_weights(learner.first_weights)
        approximation.weights[:] = settings.task.objective.sign * weights


def _setup(settings: RunSettings) -> Setup:
    """Return all that the learner is told about its task."""
    task = settings.task
    max_steps = settings.budget
    if settings.job.episodes:
        max_steps *= task.episode_limit
    return Setup(
        n_states=len(task.offsets) - 1,
        n_pairs=len(settings.start.q),
        q=settings.start.q,
        visits=settings.start.visits,
        offsets=task.offsets,
        legal=task.legal,
        objective=task.objective,
        episode_limit=task.episode_limit,
        max_steps=max_steps,
        has_default_budget=settings.job.steps is None and settings.job.episodes is None,
        seed=settings.job.seed,
        actions=task.actions,
        is_model=isinstance(task, ModelTask),
        label_of=task.label_of,
        actions_of=task.actions_of,
        approximation=task.approximation,
    )


def _initial_learner_state(settings: RunSettings, setup: Setup) -> LearnerState:
    """Return the learner's state, still without the memories of its rule and its scheme."""
    rates = Rates.zeros()
    rates.gain = settings.start.gain
    horizon = settings.step_size_horizon()
    approximation = setup.approximation
    noise_limit = None
    if settings.limits_noise:
        noise_limit = NoiseLimit(0.0, np.inf, squared_errors=np.zeros(setup.n_pairs))
    return LearnerState(
        q=setup.q,
        visits=setup.visits,
        endings=np.zeros(setup.n_pairs, np.int64),
        gamma=setup.objective.gamma,
        memory=None,
        scheme_memory=None,
        rates=rates,
        step_size_horizon=horizon,
        prior_visits=settings.prior_visits(horizon),
        noise_limit=noise_limit,
        offsets=setup.offsets,
        width=settings.task.width,
        legal=setup.legal,
        last_greedy=np.zeros(setup.n_states, np.int64),
        stream=Stream.LEARNER.compiled(setup.seed),
        features=None if approximation is None else approximation.features,
        weights=setup.q if approximation is None else approximation.weights,
    )


def _loop_settings(settings: RunSettings) -> LoopSettings:
    """Return the schedules in the form that the loop reads."""
    share_per_unit = 1 / settings.budget
    if settings.fades_discount:
        # The schedules must run their course within the discounted part of the budget.
        share_per_unit /= undiscounted.DISCOUNTED_SHARE
    is_budget_in_episodes = bool(settings.job.episodes)
    exploring_share = curve_of(settings.exploring_share)._replace(
        per_budget=1 / EXPLORING_FADE_DURATION
    )
    exploration_amount = curve_of(settings.exploration)
    if settings.has_continuous_epsilon:
        per_budget = 1 / feature_defaults.EPSILON_FADE_DURATION
        exploration_amount = exploration_amount._replace(per_budget=per_budget)
    alpha = curve_of(settings.alpha)
    scale = settings.step_scale
    return LoopSettings(
        alpha=alpha._replace(
            start=scale * alpha.start, end=scale * alpha.end, is_cubic=settings.has_cubic_alpha
        ),
        exploration=exploration_amount,
        exploring_share=exploring_share,
        share_per_step=0.0 if is_budget_in_episodes else share_per_unit,
        share_per_episode=share_per_unit if is_budget_in_episodes else 0.0,
        earlier_episodes=settings.start.earlier_episodes,
        episode_limit=settings.task.episode_limit,
    )


def _exploration_scheme(settings: RunSettings, setup: Setup) -> Scheme:
    """Return the way to explore that the learner's settings name or imply."""
    learner = settings.learner
    if isinstance(learner.exploration, Exploration):
        return learner.exploration.scheme(setup.seed)
    if settings.strategy == "epsilon-greedy":
        return Scheme(exploration.epsilon_greedy)
    if settings.strategy == "deep":
        max_phase_steps = default_episode_limit(settings.task.states_in_use, setup.objective)
        memory = novelty.Novelty.empty(setup.n_pairs, max_phase_steps)
        return Scheme(novelty.choose, novelty.observe, memory)
    # A default temperature or bonus is relative to the spread of each state's Q-values.
    is_relative = settings.has_default_exploration
    if settings.strategy == "softmax":
        return Scheme(exploration.softmax, memory=is_relative)
    return Scheme(exploration.count_bonus, memory=is_relative)
