"""What a list of rules leads to: the decisions that it reaches, and the value that it loses."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import BellmapError
from bellmap.analysis.loss import AUDIT_TOLERANCE, loss_of, optimum_of, shortfalls
from bellmap.analysis.loss_parts import gaps_by_stage, loss_parts
from bellmap.analysis.rule_lists.decisions import Decisions
from bellmap.analysis.rule_lists.range_rules import RangeRules
from bellmap.analysis.rule_lists.search import Clause, followed
from bellmap.model.mdp import MDP
from bellmap.planning.evaluate import evaluate
from bellmap.planning.occupancy import Flow, by_stage
from bellmap.planning.problem import Problem
from bellmap.results.solution import Solution
from bellmap.sources.policies.policy import Policy, PolicyLike, policy_of


@dataclass(frozen=True, eq=False)
class RuleList:
    """Some clauses, after any runs."""

    clauses: list[Clause]
    runs: RangeRules | None = None

    def __len__(self) -> int:
        return len(self.clauses) + len(self.runs or ())

    def followed(self, decisions: Decisions) -> tuple[Ints, Ints]:
        """Return each decision's choice, and the position of the rule that makes it, or -1."""
        choice, rule = followed(decisions, self.clauses)
        if not self.runs:
            return choice, rule
        own, run = self.runs.followed(decisions)
        later = np.where(rule < 0, -1, rule + len(self.runs))
        return np.where(run < 0, choice, own), np.where(run < 0, later, run)


class RuleGrader:
    """A model's decisions, and the policy that rules are to describe. Choices are by decision."""

    def __init__(self, mdp: MDP, given: PolicyLike) -> None:
        self.mdp, self.problem, self.optimal = mdp, Problem.of(mdp), optimum_of(mdp)
        self.decisions = every = Decisions.of(mdp.space, mdp.horizon or 1)
        self.is_given = given is not None
        policy = policy_of(mdp, given if self.is_given else self.optimal)
        if policy.mixes or ((policy.weights > 0) & (policy.weights < 1)).any():
            raise BellmapError("a rule plays one action, but this policy draws its own at random")
        chosen = self.problem.greedy(policy.weights)[every.state]
        chosen = chosen if policy.stages is None else policy.stages[every.stage, every.state]
        self.target = every.offsets[:-1] + chosen - mdp.space.pair_offsets[every.state]
        self.is_target = np.zeros(len(every.pair), bool)
        self.is_target[self.target] = True
        self.gaps = self.gaps_in(self.optimal)
        self.is_optimal = self.gaps == 0 if mdp.horizon else self.optimal.table.is_best[every.pair]
        """Per choice: whether it ties for best."""
        if not self.is_given:
            self.is_optimal |= self.is_target
        self.any_start = np.full(mdp.n_states, 1 / mdp.n_states)

    def gaps_in(self, solution: Solution) -> Floats:
        """Return what each choice gives up, by the Q-values of `solution`."""
        every = self.decisions
        return gaps_by_stage(self.problem, solution)[every.stage[every.owner], every.pair]

    def policy(self, choice: Ints) -> Policy:
        """Return the policy that makes these choices."""
        every, mdp = self.decisions, self.mdp
        chosen = np.full((mdp.horizon or 1, mdp.n_states), -1)
        chosen[every.stage, every.state] = every.pair[choice]
        weights = self.problem.playing(chosen[0]).astype(np.float64)
        return Policy(weights, stages=chosen if mdp.horizon else None)

    def reached(self, choice: Ints) -> Flags:
        """Flag the decisions that can come up."""
        every, policy, start = self.decisions, self.policy(choice), self.mdp.start
        if self.mdp.horizon:
            return by_stage(self.problem, policy, start)[0][every.stage, every.state] > 0
        return Flow(self.problem, policy.weights, start).reached[every.state]

    def parts(self, choice: Ints, start: Floats | None = None) -> tuple[Floats, Floats]:
        """Return each decision's part of the loss from `start`, and how much its regret counts."""
        every = self.decisions
        mdp = self.mdp if start is None else dataclasses.replace(self.mdp, start=start)
        regret = None
        if mdp.horizon:
            regret = np.zeros((mdp.horizon, mdp.n_states))
            regret[every.stage, every.state] = self.gaps[choice]
        parts, visits = loss_parts(mdp, self.optimal, self.policy(choice), regret)
        return parts[every.stage, every.state], visits[every.stage, every.state]

    def shortfalls(self, choice: Ints) -> Floats:
        """Return what these choices lose against the optimum, from each state."""
        played = evaluate(self.mdp, self.policy(choice), AUDIT_TOLERANCE)
        return shortfalls(self.optimal, played.worth, played.errors)

    def mistakes(self, choice: Ints) -> Flags:
        """Flag the decisions that are not optimal, or that tie but circle instead of arriving."""
        is_mistaken = ~self.is_optimal[choice]
        if self.mdp.objective.kind == "total":
            is_losing = self.shortfalls(choice)[self.decisions.state] > 0
            is_mistaken |= is_losing & (self.parts(choice, self.any_start)[0] > 0)
        return np.asarray(is_mistaken)

    def audited(self, choice: Ints) -> tuple[float, Solution]:
        """Return the loss as `audit` finds it, and the values."""
        played = evaluate(self.mdp, self.policy(choice), AUDIT_TOLERANCE)
        return loss_of(self.optimal, played.worth, played.errors), played
