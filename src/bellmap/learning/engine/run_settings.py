"""Settling what a learner left at None, and setting a run up with it."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bellmap._util.sampling import new_stream
from bellmap.learning.algorithm import Scheme, Setup
from bellmap.learning.defaults import (
    FADING_SHARE,
    SHARE_FADES_IN,
    span,
    usual_episode_limit,
)
from bellmap.learning.engine import undiscounted
from bellmap.learning.engine.loop import Plan
from bellmap.learning.engine.start import Start
from bellmap.learning.engine.task import ModelTask, Task
from bellmap.learning.engine.trainer import Trainer
from bellmap.learning.learner import Job, Setting, as_setting
from bellmap.learning.rules import exploration, novelty
from bellmap.learning.rules.learned_model import LearnedModel
from bellmap.learning.rules.learner_state import ENDING_HORIZON, GAIN, RATES, LearnerState
from bellmap.learning.schedules import Linear, Schedule, curve_of
from bellmap.learning.settings import SAMPLE_AVERAGE, Exploration, TabularSettings
from bellmap.learning.streams import Stream

# Values that are given without their visits count for so many that the step size starts here.
_FIRST_STEP_FROM_A_TABLE = 0.1


@dataclass(frozen=True)
class RunSettings:
    """A learner's settings together with its defaults, for one task."""

    learner: TabularSettings
    task: Task
    job: Job
    start: Start
    _used_by_rule: dict[str, Setting] = field(default_factory=dict)

    @property
    def fades_discount(self) -> bool:
        """Whether the policy is found under a discount, although gamma is 1."""
        learner, is_total = self.learner, self.task.objective.kind == "total"
        has_choice = len(self.task.actions) > 1
        return is_total and has_choice and learner.alpha is None and learner.defaults.fades_discount

    @property
    def budget(self) -> int:
        """In the job's unit, or else in steps."""
        effort = self.learner.defaults.effort * (2 if self.fades_discount else 1)
        return self.job.episodes or self.job.steps or round(self.task.default_steps * effort)

    @property
    def _alpha(self) -> Schedule:
        alpha = self.learner.alpha
        if alpha is None:
            return Linear(1, 0) if self.learner.defaults.fades else 1.0
        return 1.0 if isinstance(alpha, str) else alpha

    @property
    def _amount(self) -> Schedule:
        given: Schedule | None = getattr(self.learner, self.learner.amount_name)
        return self.learner.defaults.amount(self.learner.strategy) if given is None else given

    @property
    def _exploring_share(self) -> Schedule:
        learner = self.learner
        if learner.strategy == "deep":
            return learner.defaults.exploring_share or FADING_SHARE
        # A learner that values its own exploration gets a small bonus, which alone finds little.
        is_small = learner.strategy == "count-bonus" and learner.bonus is None
        return FADING_SHARE if is_small and isinstance(learner.defaults.epsilon, Linear) else 0.0

    def step_sizes(self, reach: float = math.inf) -> dict[str, Any]:
        """Return the fields of `LearnerState` that make the step size shrink."""
        alpha = self.learner.alpha
        horizon = 0.0 if isinstance(alpha, str) else math.inf
        if alpha is None:
            steps = span(self.task.objective, reach)
            horizon = self.learner.defaults.step_size_horizon * steps
        trusted = self.start.is_table and alpha is None and horizon < math.inf
        prior = (horizon + 1) * (1 / _FIRST_STEP_FROM_A_TABLE - 1) if trusted else 0.0
        return {"step_size_horizon": horizon, "prior_visits": prior}

    def trainer(self) -> Trainer:
        """Return the run before its first step."""
        task, job, start = self.task, self.job, self.start
        n_states, n_pairs = len(task.offsets) - 1, len(start.q)
        most_steps = self.budget * (task.episode_limit if job.episodes else 1)
        rates = np.zeros(len(RATES))
        rates[GAIN] = start.gain
        state = LearnerState(
            q=start.q,
            visits=start.visits,
            endings=np.zeros(n_pairs, np.int64),
            gamma=task.objective.gamma,
            memory=None,
            scheme_memory=None,
            rates=rates,
            offsets=task.offsets,
            width=task.width,
            legal=task.legal,
            last_greedy=np.zeros(n_states, np.int64),
            stream=new_stream(Stream.LEARNER.sequence(job.seed)),
            **self.step_sizes(),
        )
        share = 1 / self.budget / (undiscounted.SHARE_DISCOUNTED if self.fades_discount else 1)
        plan = Plan(
            alpha=curve_of(self._alpha),
            exploration=curve_of(self._amount),
            exploring_share=curve_of(self._exploring_share)._replace(per_budget=1 / SHARE_FADES_IN),
            share_per_step=0.0 if job.episodes else share,
            share_per_episode=share if job.episodes else 0.0,
            earlier_episodes=start.earlier_episodes,
            episode_limit=task.episode_limit,
        )
        seen = LearnedModel.empty(n_states, n_pairs, most_steps) if self.fades_discount else None
        setup = Setup(
            n_states,
            n_pairs,
            start.q,
            start.visits,
            task.offsets,
            task.legal,
            task.objective,
            task.episode_limit,
            most_steps,
            job.seed,
            task.actions,
            isinstance(task, ModelTask),
            task.label_of,
            task.actions_of,
        )
        trainer, algorithm = Trainer(task, state, plan, seen), self.learner.algorithm(setup)
        trainer.adopt(algorithm, algorithm.scheme or self._scheme())
        self._used_by_rule.update(algorithm.used)
        return trainer

    def _scheme(self) -> Scheme:
        learner, task = self.learner, self.task
        if isinstance(learner.exploration, Exploration):
            return learner.exploration.scheme(self.job.seed)
        if learner.strategy == "epsilon-greedy":
            return Scheme(exploration.epsilon_greedy)
        if learner.strategy == "deep":
            turn = usual_episode_limit(task.states_in_use, task.objective)
            memory = novelty.Novelty.empty(len(self.start.q), turn)
            return Scheme(novelty.choose, novelty.observe, memory)
        choose = exploration.softmax if learner.strategy == "softmax" else exploration.count_bonus
        return Scheme(choose, memory=getattr(learner, learner.amount_name) is None)

    def used(self) -> dict[str, Setting]:
        """Return every setting as the run really had it."""
        learner, amount = self.learner, as_setting(self._amount)
        found: dict[str, Setting] = {"alpha": as_setting(learner.alpha or self._alpha)}
        horizon, prior = self.step_sizes().values()
        if "alpha" in learner.lacks:
            del found["alpha"]
        elif learner.alpha is None and horizon == 0:
            found["alpha"] = SAMPLE_AVERAGE
        elif learner.alpha is None and horizon < math.inf:
            earlier = f"{1 / _FIRST_STEP_FROM_A_TABLE - 1:g}(H+1)+" * bool(prior)
            found["alpha"] = f"{self._alpha} x (H+1)/(H+{earlier}n)"
            factor = learner.defaults.step_size_horizon
            found["H"] = (
                f"{horizon:g}; once an episode has terminated, at most {factor:g} x max(the "
                f"longest episode, steps / endings); at most {ENDING_HORIZON:g}, and no fading, "
                "for a pair that has always terminated"
            )
        if learner.amount_name != "epsilon" and getattr(learner, learner.amount_name) is None:
            amount = f"{amount} x the spread of the state's Q"
        found |= {learner.amount_name: amount, "exploration": learner.strategy}
        if share := self._exploring_share:
            fading = f"{share} over {SHARE_FADES_IN:.0%} of the budget"
            found["exploring_share"] = share if isinstance(share, float) else fading
        if learner.strategy == "deep":
            found |= {"novelty_alpha": novelty.STEP_SIZE, "novelty_gamma": novelty.DISCOUNT}
        found["initial_value"] = learner.initial_value or 0.0
        found = {name: value for name, value in found.items() if name not in learner.lacks}
        own = {name: learner.settings[name] for name in learner.given if name not in found}
        found |= own | self._used_by_rule | {"episode_limit": self.task.episode_limit}
        if self.fades_discount:
            found["discount"] = undiscounted.SCHEDULE
        return found | dict(self.start.settings)
