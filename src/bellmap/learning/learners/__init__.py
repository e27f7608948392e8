"""The tabular learners: each is its settings, its defaults and the name of its update rule."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from bellmap._util.arrays import Floats, group_max, owners
from bellmap._util.errors import BellmapError, require_count, require_number
from bellmap.learning import rules
from bellmap.learning.algorithm import Algorithm, Scheme, Setup
from bellmap.learning.defaults import Defaults
from bellmap.learning.schedules import Linear
from bellmap.learning.streams import Stream
from bellmap.learning.tabular import TabularLearner

if TYPE_CHECKING:
    from bellmap.learning.rules.learned_model import LearnedModel
    from bellmap.learning.rules.learner_state import LearnerState

# A learner that values its own exploration finds the optimum only if exploration stops.
ON_POLICY = Defaults(epsilon=Linear(0.3, 0), exploring_share=0)


@dataclass(frozen=True, kw_only=True)
class QLearning(TabularLearner):
    """Q(s, a) moves towards r + gamma x max over a' of Q(s', a') (Watkins, 1989)."""

    name = "q-learning"

    def algorithm(self, setup: Setup) -> Algorithm:
        return Algorithm(rules.one_step.q_learning)


@dataclass(frozen=True, kw_only=True)
class Sarsa(TabularLearner):
    """Q(s, a) moves towards r + gamma x Q(s', a'), for the action a' really taken next."""

    name = "sarsa"
    defaults = ON_POLICY

    def algorithm(self, setup: Setup) -> Algorithm:
        return Algorithm(rules.one_step.sarsa, looks_ahead=True)


@dataclass(frozen=True, kw_only=True)
class ExpectedSarsa(TabularLearner):
    """Q(s, a) moves towards r + gamma x the mean of Q(s', a') under the exploring policy."""

    name = "expected-sarsa"
    defaults = Defaults(epsilon=ON_POLICY.epsilon)

    def algorithm(self, setup: Setup) -> Algorithm:
        if self.strategy in ("epsilon-greedy", "deep"):
            return Algorithm(rules.one_step.expected_sarsa)
        if self.strategy == "softmax":
            return Algorithm(rules.one_step.expected_softmax_sarsa)
        if self.strategy == "count-bonus":
            return Algorithm(rules.one_step.expected_bonus_sarsa)
        # Of a user's scheme only draws are known, and one of them has the right mean.
        return Algorithm(rules.one_step.sarsa, looks_ahead=True)


@dataclass(frozen=True, kw_only=True)
class DoubleQ(TabularLearner):
    """Q-learning with two tables, so that noise is not mistaken for value (van Hasselt, 2010)."""

    name = "double-q"
    defaults = Defaults(step_size_horizon=8)

    def algorithm(self, setup: Setup) -> Algorithm:
        return Algorithm(rules.one_step.double_q, np.stack([setup.q, setup.q]))


@dataclass(frozen=True, kw_only=True)
class DifferentialQ(TabularLearner):
    """Q-learning for average reward, on rewards less a learned gain (Wan et al., 2021)."""

    eta: float = 0.01
    """The gain's step size, as a multiple of alpha."""

    name = "differential-q"
    serves = ("average",)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep("eta", require_number("eta", self.eta, 1e-12, 100))

    def algorithm(self, setup: Setup) -> Algorithm:
        return Algorithm(rules.one_step.differential_q, settings=(self.eta,))


@dataclass(frozen=True, kw_only=True)
class NStepSarsa(TabularLearner):
    """SARSA that waits for `n` rewards before it bootstraps."""

    n: int = 3
    """The number of real rewards in each target."""

    name = "n-step-sarsa"
    defaults = ON_POLICY

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep("n", require_count("n", self.n, 1, 10_000))

    def algorithm(self, setup: Setup) -> Algorithm:
        recent = rules.multi_step.RecentSteps.empty(self.n)
        return Algorithm(rules.multi_step.n_step_sarsa, recent, looks_ahead=True)


@dataclass(frozen=True, kw_only=True)
class _Tracing(TabularLearner):
    lam: float = 0.6
    """Lambda: the share of an error that passes one step further back."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep("lam", require_number("lam", self.lam, 0, 1))


@dataclass(frozen=True, kw_only=True)
class SarsaLambda(_Tracing):
    """SARSA whose error also corrects recent pairs, through replacing eligibility traces."""

    name = "sarsa-lambda"
    defaults = ON_POLICY

    def algorithm(self, setup: Setup) -> Algorithm:
        traces = rules.multi_step.Traces.empty(setup.n_pairs)
        return Algorithm(rules.multi_step.sarsa_lambda, traces, (self.lam,), looks_ahead=True)


@dataclass(frozen=True, kw_only=True)
class QLambda(_Tracing):
    """Watkins' Q(lambda): Q-learning with traces, which an exploring action cuts."""

    name = "q-lambda"

    def algorithm(self, setup: Setup) -> Algorithm:
        traces = rules.multi_step.Traces.empty(setup.n_pairs)
        return Algorithm(rules.multi_step.q_lambda, traces, (self.lam,), looks_ahead=True)


@dataclass(frozen=True, kw_only=True)
class MonteCarlo(TabularLearner):
    """Q(s, a) moves towards the whole return that followed it, once the episode is over."""

    first_visit: bool = True
    """Whether only a pair's first visit in an episode counts."""

    name = "monte-carlo"
    # Whole returns are noisy, so it averages more of them, and must see every state early.
    defaults = Defaults(step_size_horizon=0.2, epsilon=Linear(0.9, 0), exploring_share=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.first_visit not in (True, False):
            raise BellmapError(f"first_visit must be true or false, not {self.first_visit!r}")
        self._keep("first_visit", bool(self.first_visit))

    def algorithm(self, setup: Setup) -> Algorithm:
        memory = rules.multi_step.MonteCarloMemory.empty(setup.episode_limit, setup.visits)
        return Algorithm(rules.multi_step.monte_carlo, memory, (self.first_visit,), True)


@dataclass(frozen=True, kw_only=True)
class ActorCritic(TabularLearner):
    """A softmax policy follows the TD error of learned state values (Barto et al., 1983).

    `alpha` is the critic's step size. The run's policy is the actor's likeliest action.
    """

    actor_alpha: float | None = None
    """The actor's step size. By default it is relative to the size of each state's TD errors."""

    name = "actor-critic"
    lacks = "exploration", "temperature", "bonus"
    defaults = Defaults(step_size_horizon=1, epsilon=0, exploring_share=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.actor_alpha is not None:
            self._keep("actor_alpha", require_number("actor_alpha", self.actor_alpha, 1e-300))

    def algorithm(self, setup: Setup) -> Algorithm:
        ours = rules.actor_critic
        own = ours.ActorAndCritic.empty(setup.n_states, setup.n_pairs)
        if setup.q.any():
            own.values[:] = group_max(setup.q, setup.offsets)
            own.visits[:] = np.add.reduceat(setup.visits, setup.offsets[:-1])
            own.preferences[setup.q < own.values[owners(setup.offsets)]] = -ours.WIDEST_GAP
        actor = self.actor_alpha or f"{ours.RELATIVE_STEP} x alpha / the state's RMS TD error"
        return Algorithm(
            ours.update,
            own,
            (self.actor_alpha or 0.0,),
            scheme=Scheme(ours.choose),
            refresh_q=lambda _: own.preferences,
            reported_settings={"exploration": "the actor's softmax", "actor_alpha": actor},
        )


def _empty_model(setup: Setup) -> "LearnedModel":
    return rules.learned_model.LearnedModel.empty(setup.n_states, setup.n_pairs, setup.max_steps)


@dataclass(frozen=True, kw_only=True)
class _Planning(TabularLearner):
    planning_steps: int = 5
    """The updates made from the learned model after each real step."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep("planning_steps", require_count("planning_steps", self.planning_steps, 0, 10**6))


@dataclass(frozen=True, kw_only=True)
class DynaQ(_Planning):
    """Q-learning that also learns a model, and replays transitions drawn from it (Sutton, 1990)."""

    model: Literal["counts", "last"] | None = None
    """Whether it remembers every outcome of a pair, which suits a random world, or only the last,
    which suits one that changes. By default it counts, unless `kappa` is given."""
    kappa: float | None = None
    """For Dyna-Q+: planning adds kappa x sqrt(steps since the pair was played) to its reward."""

    name = "dyna-q"
    defaults = Defaults(effort=0.25)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.model not in (None, "counts", "last"):
            raise BellmapError(f"model must be counts or last, not {self.model!r}")
        if self.kappa is not None:
            self._keep("kappa", require_number("kappa", self.kappa, 0))
        if self.kappa and self.model == "counts":
            raise BellmapError("kappa is for a world that changes, so it needs the model last")

    def algorithm(self, setup: Setup) -> Algorithm:
        planning = rules.model_based
        if self.model == "last" or self.kappa:
            last, kappa = planning.LastOutcomes.empty(setup.n_pairs), self.kappa or 0.0
            used = {"model": "last", "kappa": kappa}
            return Algorithm(
                planning.dyna_q_plus, last, (self.planning_steps, kappa), reported_settings=used
            )
        seen, settings = _empty_model(setup), (self.planning_steps,)
        return Algorithm(planning.dyna_q, seen, settings, reported_settings={"model": "counts"})


@dataclass(frozen=True, kw_only=True)
class PrioritizedSweeping(_Planning):
    """Plans with a learned model, first where values change most (Moore and Atkeson, 1993)."""

    name = "prioritized-sweeping"
    continues = False
    # Its backups are already averages, so each can replace the old value.
    defaults = Defaults(step_size_horizon=math.inf, fades=False, effort=0.125)

    def algorithm(self, setup: Setup) -> Algorithm:
        queue = rules.heap.Heap.empty(setup.n_pairs)
        memory = rules.model_based.ModelAndQueue(_empty_model(setup), queue)
        return Algorithm(rules.model_based.prioritized_sweeping, memory, (self.planning_steps,))


@dataclass(frozen=True, kw_only=True)
class PSRL(TabularLearner):
    """Posterior sampling: draw a model that fits the experience, and play its best policy.

    It earns the most while it learns (Osband, Russo and Van Roy, 2013). The run's Q-values are
    those of the outcomes that it has counted.
    """

    prior: float = 0.3
    """How many observations each pair's prior counts for."""

    name = "psrl"
    serves = "discounted", "total", "average"
    lacks = "alpha", "epsilon", "exploration", "temperature", "bonus", "initial_value"
    continues = False
    defaults = Defaults(epsilon=0, exploring_share=0, effort=0.125)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep("prior", require_number("prior", self.prior, 1e-6, 1e6))

    def algorithm(self, setup: Setup) -> Algorithm:
        from bellmap._util.jit import compiled

        ours = rules.posterior_sampling
        own = ours.Posterior.empty(_empty_model(setup), Stream.OWN_DRAWS.generator(setup.seed))

        def refresh_q(learner: "LearnerState") -> Floats | None:
            # It works in copies, so that being looked at does not change the run.
            compiled(ours.report)(learner._replace(memory=own.copy_for_report()))
            return None

        used = {"exploration": "posterior sampling"}
        scheme = Scheme(ours.choose)
        return Algorithm(
            ours.update, own, (self.prior,), False, scheme, refresh_q, reported_settings=used
        )


TABULAR_LEARNERS: tuple[type[TabularLearner], ...] = (
    QLearning,
    Sarsa,
    ExpectedSarsa,
    DoubleQ,
    NStepSarsa,
    SarsaLambda,
    QLambda,
    MonteCarlo,
    ActorCritic,
    DynaQ,
    PrioritizedSweeping,
    PSRL,
)
"""Those that serve discounted and total reward."""
