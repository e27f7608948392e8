"""The learners that build a model from their experience, and plan with it.

Their rules are in `rules/model_based.py` and `rules/posterior_sampling.py`. Planning makes a step
slower and teaches more, so an `effort` below 1 shrinks the default budget. Dyna-Q has the whole
budget, because replaying a few noisy outcomes many times would only magnify their luck.
"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from bellmap._util.errors import BellmapError, require_count, require_number
from bellmap.learning import rules
from bellmap.learning.algorithm import Algorithm, Scheme, Setup
from bellmap.learning.defaults import Defaults
from bellmap.learning.streams import Stream
from bellmap.learning.tabular import TabularLearner

if TYPE_CHECKING:
    from bellmap.learning.rules.learned_model import LearnedModel
    from bellmap.learning.rules.learner_state import LearnerState

# Ctrl-C is heard only between real steps, so this round figure bounds the work of one.
_MAX_PLANNING_STEPS = 1_000_000
# A Dirichlet prior needs a weight above 0. Both limits are round figures, far from any useful one.
_MIN_PRIOR = 1e-6
_MAX_PRIOR = 1e6


@dataclass(frozen=True, kw_only=True)
class _PlanningLearner(TabularLearner):
    """The setting that Dyna-Q and prioritized sweeping share."""

    # More planning gets more out of each real step, and makes that step slower.
    planning_steps: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        steps = require_count("planning_steps", self.planning_steps, 0, _MAX_PLANNING_STEPS)
        self._set_attribute("planning_steps", steps)


@dataclass(frozen=True, kw_only=True)
class DynaQ(_PlanningLearner):
    """Dyna-Q: Q-learning that also learns a model, and learns from steps simulated with it.

        Q(s, a) += alpha x (r + gamma x max over a' of Q(s', a') - Q(s, a))

    This update is made for each real step, and then for `planning_steps` random pairs that have
    been tried, with r and s' from the model. It is from Sutton (1990); see Sutton and Barto,
    sections 8.2 and 8.3.

    Args:
        planning_steps: The simulated updates after each real step, from 0 to 1,000,000.
        model: "counts" remembers every outcome of a pair, which suits a random world. "last"
            remembers only the latest, which suits a world that changes. By default it is "counts",
            unless `kappa` is above 0.
        kappa: For Dyna-Q+, in which a simulated step pays r + kappa x sqrt(steps since the pair was
            played), and untried actions are simulated too. It needs the model "last".
        alpha: The step size: a number in (0, 1], a schedule, or "1/n" for sample averages. By
            default it shrinks with a pair's visits, and with the budget that is left.
        epsilon: The chance of a random action, as a number or a schedule.
        exploration: "deep", "epsilon-greedy", "softmax", "count-bonus", or a function marked
            `@extend.exploration`. By default it is deep, unless `alpha` or `epsilon` is given.
        temperature: Explore by softmax instead, in proportion to exp(Q / temperature).
        bonus: Explore by the highest Q + bonus / sqrt(visits) instead.
        initial_value: The value at which Q starts, which is 0 by default.

    Raises:
        BellmapError: If a setting is unknown, out of range, or at odds with another.

    Example:
        >>> import bellmap as bm
        >>> corridor = bm.gridworld("S.G", gamma=0.9)
        >>> run = bm.learn(corridor, bm.DynaQ(planning_steps=10), steps=5000)
        >>> run.action((0, 0)), round(run.start_value, 1)
        ('right', 0.9)
    """

    model: Literal["counts", "last"] | None = None
    kappa: float | None = None

    name = "dyna-q"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.model not in (None, "counts", "last"):
            raise BellmapError(f"model must be counts or last, not {self.model!r}")
        if self.kappa is not None:
            self._set_attribute("kappa", require_number("kappa", self.kappa, 0))
        if self.kappa and self.model == "counts":
            raise BellmapError("kappa is for a world that changes, so it needs the model last")

    def algorithm(self, setup: Setup) -> Algorithm:
        """Return the rule for the kind of model that the settings ask for."""
        kappa = self.kappa or 0.0
        if self.model == "last" or kappa > 0:
            return Algorithm(
                rules.model_based.dyna_q_plus,
                memory=rules.model_based.LastOutcomes.empty(setup.n_pairs),
                settings=(self.planning_steps, kappa),
                reported_settings={"model": "last", "kappa": kappa},
            )
        return Algorithm(
            rules.model_based.dyna_q,
            memory=_empty_model(setup),
            settings=(self.planning_steps,),
            reported_settings={"model": "counts"},
        )


@dataclass(frozen=True, kw_only=True)
class PrioritizedSweeping(_PlanningLearner):
    """Prioritized sweeping, which plans with a learned model, first where values change most.

        target = sum over the outcomes seen of p x (r + gamma x max over a' of Q(s', a'))
        Q(s, a) += alpha x (target - Q(s, a))

    Here p is the share of the pair's trials that had the outcome. When a state's value changes,
    each pair that leads to it is queued, with p x the change as its priority. It is from Moore and
    Atkeson (1993); see Sutton and Barto, section 8.4. It cannot take `start_from`.

    Args:
        planning_steps: The most pairs that are taken from the queue after each real step, from 0
            to 1,000,000.
        alpha: The step size: a number in (0, 1], a schedule, or "1/n" for sample averages. By
            default it is 1, because each target is already an average.
        epsilon: The chance of a random action, as a number or a schedule.
        exploration: "deep", "epsilon-greedy", "softmax", "count-bonus", or a function marked
            `@extend.exploration`. By default it is deep, unless `alpha` or `epsilon` is given.
        temperature: Explore by softmax instead, in proportion to exp(Q / temperature).
        bonus: Explore by the highest Q + bonus / sqrt(visits) instead.
        initial_value: The value at which Q starts, which is 0 by default.

    Raises:
        BellmapError: If a setting is unknown, out of range, or at odds with another.

    Example:
        >>> import bellmap as bm
        >>> corridor = bm.gridworld("S.G", gamma=0.9)
        >>> run = bm.learn(corridor, bm.PrioritizedSweeping(), steps=5000)
        >>> run.action((0, 0)), round(run.start_value, 1)
        ('right', 0.9)
    """

    name = "prioritized-sweeping"
    continues = False
    # These give a step size of 1. Each target is already an average, so it replaces the old value.
    defaults = Defaults(step_size_horizon=math.inf, alpha_fades=False, effort=0.125)

    def algorithm(self, setup: Setup) -> Algorithm:
        queue = rules.heap.Heap.empty(setup.n_pairs)
        return Algorithm(
            rules.model_based.prioritized_sweeping,
            memory=rules.model_based.ModelAndQueue(model=_empty_model(setup), queue=queue),
            settings=(self.planning_steps,),
        )


@dataclass(frozen=True, kw_only=True)
class PSRL(TabularLearner):
    """Posterior sampling: draw a model that fits the experience, and play its best policy.

        p(. | s, a) ~ Dirichlet(the counts of the outcomes seen, and `prior` for an unseen one)
        Q(s, a) = r(s, a) + gamma x sum over s' of p(s' | s, a) x max over a' of Q(s', a')

    The rewards r are drawn too, on the scale of those seen. It is from Osband, Russo and Van Roy
    (2013). In a small world, it loses the least of all the learners while it learns. If it is given
    no budget, it first tries every pair many times, in case one hides a rare reward.

    The run's Q-values are those of the outcomes that it has counted, and not of a drawn model. It
    serves average reward too. It cannot take `start_from`.

    Args:
        prior: How many observations each pair's prior counts for, from 1e-6 to 1e6. A larger one
            explores for longer.

    Raises:
        BellmapError: If `prior` is out of range, or any other setting is given. The learner has no
            step size, and explores only by its draws.

    Example:
        >>> import bellmap as bm
        >>> corridor = bm.gridworld("S.G", gamma=0.9)
        >>> run = bm.learn(corridor, bm.PSRL(), steps=5000)
        >>> run.action((0, 0)), round(run.start_value, 1)
        ('right', 0.9)
    """

    prior: float = 0.3

    name = "psrl"
    serves = ("discounted", "total", "average")
    lacks = ("alpha", "epsilon", "exploration", "temperature", "bonus", "initial_value")
    continues = False
    defaults = Defaults(epsilon=0, exploring_share=0, effort=0.125)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set_attribute("prior", require_number("prior", self.prior, _MIN_PRIOR, _MAX_PRIOR))

    def algorithm(self, setup: Setup) -> Algorithm:
        """Return the rule, with the drawn model's best policy as the way to explore."""
        from bellmap._util.jit import compiled  # This loads Numba.

        sampling = rules.posterior_sampling
        generator = Stream.OWN_DRAWS.generator(setup.seed)
        posterior = sampling.Posterior.empty(_empty_model(setup), generator)
        patient_trials = 0
        if setup.has_default_budget:
            patient_trials = int(sampling.PATIENT_SHARE * setup.max_steps / setup.n_pairs)

        def solve_counted_model(learner: "LearnerState") -> None:
            """Fill in `learner.q`. This works on a copy, so that it does not change the run."""
            with_copy = learner._replace(memory=posterior.copy_for_report())
            compiled(sampling.report)(with_copy)

        return Algorithm(
            sampling.update,
            memory=posterior,
            settings=(self.prior, patient_trials),
            scheme=Scheme(sampling.choose),
            refresh_q=solve_counted_model,
            reported_settings={
                "exploration": "posterior sampling",
                "patient_trials": patient_trials,
            },
        )


def _empty_model(setup: Setup) -> "LearnedModel":
    """Return a model that counts outcomes, and has seen none."""
    return rules.learned_model.LearnedModel.empty(setup.n_states, setup.n_pairs, setup.max_steps)
