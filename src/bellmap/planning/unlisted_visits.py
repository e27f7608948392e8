"""Where a policy spends its time in an unlisted model, and what it earns there.

The definitions are those of `occupancy.py`, which does the work if the policy's chain is
small enough to list. Otherwise, with A = I - P and the chain in factored form, BiCGSTAB solves

    d (I - gamma P) = start        for the discounted visits d,
    y A = start A                  for the long-run shares, which are start - y, and
    v A = start - those shares     for the visits v to the transient states.

A is singular, but a Krylov method stays within its range, where each equation has one solution
(Ipsen and Meyer, 1998). So periodic chains, and those with several closed classes, need no care.
"""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
from scipy import sparse

from bellmap._util.arrays import Flags, Floats, Ints, freeze
from bellmap._util.cancelling import stop_if_cancelled
from bellmap._util.progress import Progress
from bellmap.model.mdp import MDP
from bellmap.planning.factored.bellman import BellmanOperator
from bellmap.planning.factored.policies import sparse_by_stage
from bellmap.planning.occupancy import StateVisits, shares_of
from bellmap.results.occupancy import Occupancy
from bellmap.sources.factored.dynamics import StepDynamics
from bellmap.sources.factored.factoring import Factoring
from bellmap.sources.factored.matrices import Matrix
from bellmap.sources.factored.policy_chain import Arrivals, PolicyChain
from bellmap.sources.factored.runner import ThreadRunner
from bellmap.sources.policies.policy import Policy

ResultT = TypeVar("ResultT")

# A chain with up to this many entries is listed at once. One with up to the second number, which
# takes 0.6 GB, is listed if the iteration fails.
_FEW_ENTRIES = 2_000_000
_MAX_LISTED_ENTRIES = 50_000_000
# The iteration ends when the residuals add up to this share of what they began with.
_RTOL = 1e-9
# Each round takes some half steps, which spread the residual, since BiCGSTAB breaks down on one
# that sits in a few states.
_MAX_ROUNDS = 4
_HALF_STEPS = 8
_MAX_BICGSTAB_ITERATIONS = 150
# A chance of never ending, or of ending, below this is taken for the iteration's error.
_NEGLIGIBLE_CHANCE = 1e-7
# A search over the states gives up once its steps x the states pass this, which takes about 10 s.
_MAX_SEARCH_WORK = 200_000_000
_MAX_SEARCH_STEPS = 10_000


def _run(mdp: MDP, work: Callable[[Factoring], ResultT], stage: int = 0) -> ResultT:
    """Do some work with one stage's blocks."""
    dynamics = mdp.stored_dynamics
    assert isinstance(dynamics, StepDynamics)
    dynamics.source.check_unchanged(stage)
    return dynamics.source.run(work, stage)


def _without_rewards(
    mdp: MDP, work: Callable[[BellmanOperator], ResultT], stage: int = 0
) -> ResultT:
    """Do some work with an operator that has no rewards and no discount."""

    def attempt(factoring: Factoring) -> ResultT:
        with ThreadRunner(factoring) as runner:
            return work(BellmanOperator(runner, {}, 1.0, lambda _: stop_if_cancelled()))

    return _run(mdp, attempt, stage)


def can_end(mdp: MDP) -> bool:
    """Whether any outcome ends the episode, as one that enters a terminal state does."""
    assert mdp.unlisted is not None

    def has_ending(operator: BellmanOperator) -> bool:
        chance_of_entering = operator.backup(mdp.space.terminal.astype(np.float64), 0.0).best
        return operator.facts.can_end or bool(chance_of_entering.any())

    n_stages = 1 if mdp.unlisted.n_stages is None else mdp.horizon or 1
    return any(_without_rewards(mdp, has_ending, stage) for stage in range(n_stages))


def _search_steps(mdp: MDP) -> range:
    return range(min(_MAX_SEARCH_WORK // mdp.n_states, _MAX_SEARCH_STEPS))


def reachable_states(mdp: MDP) -> Flags:
    """Flag the states in which some policy can act. If the search is too long, all are flagged."""
    dynamics = mdp.unlisted
    assert dynamics is not None
    is_acting = ~mdp.space.terminal
    frontier = (mdp.start > 0) & is_acting
    reached = frontier.copy()
    varies = dynamics.n_stages is not None

    def next_states(stage: int, factoring: Factoring) -> Flags:
        def every_action(states: Ints) -> Matrix:
            is_played = np.zeros((len(states), mdp.n_actions))
            is_played[frontier[states]] = dynamics.allowed(states[frontier[states]], stage)
            return sparse.csr_array(is_played)

        chain = PolicyChain(factoring, every_action, is_reused=False)
        return chain.step(frontier.astype(np.float64)).going_on > 0

    for step in _search_steps(mdp):
        is_last_stage = varies and step + 1 == mdp.horizon
        if is_last_stage or not frontier.any() or np.array_equal(reached, is_acting):
            return reached
        stage = step if varies else 0
        frontier = _run(mdp, partial(next_states, stage), stage)
        if not varies:
            frontier &= ~reached
        reached |= frontier
    return is_acting


class UnlistedVisits:
    """Follows a policy from the start."""

    def __init__(self, mdp: MDP, policy: Policy) -> None:
        self._mdp = mdp
        self._policy = policy
        self._policy_at = sparse_by_stage(policy)
        self._start = np.where(mdp.space.terminal, 0.0, mdp.start)
        self._last_chain: tuple[Matrix, PolicyChain] | None = None

    def _with_chain(self, work: Callable[[PolicyChain], ResultT], stage: int = 0) -> ResultT:
        matrix = self._policy_at(stage).matrix

        def attempt(factoring: Factoring) -> ResultT:
            last = self._last_chain
            if last is None or last[0] is not matrix or last[1].factoring is not factoring:
                last = (matrix, PolicyChain(factoring, matrix.__getitem__))
                self._last_chain = last
            return work(last[1])

        return _run(self._mdp, attempt, stage)

    def _step(self, chances: Floats, stage: int = 0) -> Arrivals:
        return self._with_chain(lambda chain: chain.step(chances), stage)

    def steps(self, n_steps: int) -> Iterator[tuple[Floats, Arrivals]]:
        """Yield each stage's chances of acting in each state, with where they lead."""
        chances = self._start
        with Progress("Following the policy") as progress:
            for stage in range(n_steps):
                step = self._step(chances, stage)
                yield chances, step
                chances = step.going_on
                progress.update((stage + 1) / n_steps)

    def _listed(self, max_entries: int) -> StateVisits | None:
        """Return the visits of the listed chain, or None if that is too large."""
        policy = self._policy_at(0)
        chain = _without_rewards(self._mdp, lambda each: each.listed_chain(policy, max_entries))
        if chain is None:
            return None
        return StateVisits(chain, np.ones(chain.n_pairs), self._mdp.start)

    @cached_property
    def _small_chain(self) -> StateVisits | None:
        return self._listed(_FEW_ENTRIES)

    def _find(
        self, iterate: Callable[[], Floats], from_list: Callable[[StateVisits], Floats]
    ) -> Floats:
        listed = self._small_chain
        if listed is None:
            try:
                return iterate()
            except ArithmeticError:
                listed = self._listed(_MAX_LISTED_ENTRIES)
                if listed is None:
                    raise
        return from_list(listed)

    def discounted(self, gamma: float) -> Floats:
        """Return each state's discounted visits, for a gamma below 1."""
        return self._find(
            lambda: _without_noise(self._solve(self._start, gamma)),
            lambda listed: listed.discounted(gamma),
        )

    @cached_property
    def long_run(self) -> Floats:
        """For each state, its share of the steps in the limit. They sum to the chance of that."""

        def iterate() -> Floats:
            change = self._start - self._step(self._start).going_on
            shares = _without_noise(self._start - self._solve(change, 1.0))
            total = shares.sum()
            if total < _NEGLIGIBLE_CHANCE:
                return np.zeros(len(shares))
            return shares / total if total > 1 - _NEGLIGIBLE_CHANCE else shares

        return self._find(iterate, lambda listed: listed.long_run)

    @cached_property
    def _passing(self) -> Floats:
        """The visits to each transient state. What any other state has here means nothing."""
        return self._find(
            lambda: np.maximum(self._solve(self._start - self.long_run, 1.0), 0),
            lambda listed: listed.passing,
        )

    @np.errstate(all="ignore")
    def _solve(self, inflow: Floats, gamma: float) -> Floats:
        """Solve x (I - gamma P) = inflow, or raise an ArithmeticError."""
        from scipy.sparse.linalg import LinearOperator, bicgstab

        progress = Progress("Following the policy")

        def multiply(vector: Floats) -> Floats:
            progress.update(None)
            return vector - gamma * self._step(vector).going_on

        equations = LinearOperator((len(inflow),) * 2, matvec=multiply, dtype=np.float64)
        target = _RTOL * np.abs(inflow).sum()
        visits = np.zeros(len(inflow))
        residual = inflow
        with progress:
            for _ in range(_MAX_ROUNDS):
                for _ in range(_HALF_STEPS):
                    visits += residual / 2
                    residual = residual - multiply(residual) / 2
                size = np.abs(residual).sum()
                if size <= target:
                    return visits
                # SciPy's tests for a breakdown are absolute, so the residual is scaled to 1.
                scale = np.linalg.norm(residual)
                rtol = target / size / 2
                change, _ = bicgstab(
                    equations, residual / scale, rtol=rtol, maxiter=_MAX_BICGSTAB_ITERATIONS
                )
                new_residual = residual - multiply(scale * change)
                if np.abs(new_residual).sum() < size:
                    visits += scale * change
                    residual = new_residual
                if np.abs(residual).sum() <= target:
                    return visits
        raise ArithmeticError("the policy's chain settles too slowly to follow without listing it")

    def endless(self) -> Flags | None:
        """Flag the states from which no episode ends, or give None if the search is too long."""
        is_endless = ~self._mdp.space.terminal
        for _ in _search_steps(self._mdp):
            can_leave = self._with_chain(partial(PolicyChain.can_leave, is_inside=is_endless))
            if not (can_leave & is_endless).any():
                return is_endless
            is_endless = is_endless & ~can_leave
        return None

    def occupancy(self) -> Occupancy:
        """Return the occupancy, over the policy's own pairs."""
        mdp = self._mdp
        space = self._policy.space
        assert space is not None
        endings = mdp.start - self._start
        if mdp.horizon is None:
            unfinished = float(self.long_run.sum())
            if unfinished < self._start.sum() - _NEGLIGIBLE_CHANCE:
                endings += self._step(self._passing).ended
            visits = self.long_run if unfinished else self._passing
            plays = visits[space.pair_state] * self._policy.weights
            steps = np.inf if unfinished else float(plays.sum())
            return Occupancy(shares_of(plays), freeze(endings), steps, min(unfinished, 1.0))

        by_stage = np.empty((mdp.horizon, mdp.n_states))
        plays = np.zeros(space.n_pairs)
        for stage, (chances, step) in enumerate(self.steps(mdp.horizon)):
            by_stage[stage] = chances
            plays += chances[space.pair_state] * self._policy.at(stage)
            endings += step.ended
        return Occupancy(
            plays=shares_of(plays),
            endings=freeze(endings),
            steps=float(plays.sum()),
            unfinished=min(float(step.going_on.sum()), 1.0),
            stages=freeze(by_stage),
            at_horizon=freeze(step.going_on),
        )

    def counted(self) -> Iterator[Floats]:
        """Yield the visits as the objective counts them: once, or under a horizon by stage."""
        mdp = self._mdp
        if mdp.horizon is not None:
            for stage, (chances, _) in enumerate(self.steps(mdp.horizon)):
                yield mdp.gamma**stage * chances
        elif mdp.objective.average:
            yield self.long_run
        else:
            yield self.discounted(mdp.gamma)

    def totals(self) -> dict[str, float]:
        """Return the total of each named reward."""
        dynamics = self._mdp.stored_dynamics
        assert isinstance(dynamics, StepDynamics)
        totals = dict.fromkeys(self._mdp.rewards, 0.0)
        for stage, visits in enumerate(self.counted()):
            for name in totals:
                coefficients = dynamics.coefficients({name: 1.0})
                reward = partial(PolicyChain.reward, visits=visits, coefficients=coefficients)
                totals[name] += self._with_chain(reward, stage)
        return totals


def _without_noise(visits: Floats) -> Floats:
    """Set to 0 what is no larger than the error, whose size the negative entries show."""
    return np.where(visits > -2 * visits.min(initial=0), visits, 0.0)
