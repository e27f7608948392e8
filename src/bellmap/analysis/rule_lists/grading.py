"""What a list of rules leads to: the decisions that it reaches, and the value that it loses."""

import dataclasses
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, group_argmax
from bellmap._util.errors import BellmapError
from bellmap.analysis.loss import AUDIT_TOLERANCE, optimum_of, problem_of_steps, shortfalls
from bellmap.analysis.loss_parts import chances_by_stage, gaps_by_stage, loss_parts
from bellmap.analysis.rule_lists.clauses import Clause, follow_clauses
from bellmap.analysis.rule_lists.decisions import Decisions
from bellmap.analysis.rule_lists.range_rules import RangeRules
from bellmap.model.mdp import MDP
from bellmap.planning.evaluate import evaluate
from bellmap.planning.occupancy import StateVisits
from bellmap.results.solution import Solution
from bellmap.results.stages import weights_at
from bellmap.sources.policies.policy import Policy, PolicyLike, policy_of
from bellmap.sources.timed import translate


@dataclass(frozen=True, eq=False)
class RuleList:
    """A whole decision list: first any range rules, and then the clauses."""

    clauses: list[Clause]
    range_rules: RangeRules | None = None

    @property
    def n_range_rules(self) -> int:
        """The number of rules that come before the clauses."""
        return 0 if self.range_rules is None else len(self.range_rules)

    def __len__(self) -> int:
        return self.n_range_rules + len(self.clauses)

    def follow(self, decisions: Decisions) -> tuple[Ints, Ints]:
        """Return each decision's choice, and the position of the rule that makes it, or -1."""
        choices, rules = follow_clauses(decisions, self.clauses)
        if not self.range_rules:
            return choices, rules
        rules = np.where(rules < 0, -1, rules + self.n_range_rules)
        range_choices, range_rules = self.range_rules.follow(decisions)
        in_range = range_rules >= 0
        return np.where(in_range, range_choices, choices), np.where(in_range, range_rules, rules)


class DecisionLosses(NamedTuple):
    """The terms of the performance difference lemma, with an entry for each decision."""

    parts: Floats
    """Its part of the loss."""
    visits: Floats
    """How much its regret counts."""


class RuleGrader:
    """Grades choices on a model. A `choices` argument has a choice for each of `decisions`.

    Attributes:
        original: The user's model.
        mdp: The same, or if its steps take time, the ordinary model with the same values.
        optimal: Its solution.
        decisions: All of its decisions.
        has_user_policy: Whether the rules are to describe a user's policy, and not the optimum.
        target: The choices of the policy that the rules are to describe.
        is_target: Per choice, whether it is one of those.
        gaps: Per choice, V*(s) - Q*(s, a).
        is_optimal: Per choice, whether it ties for best.
        uniform_start: A start distribution under which every state counts.
    """

    def __init__(self, original: MDP, user_policy: PolicyLike) -> None:
        mdp = translate(original).model
        self.original = original
        self.mdp = mdp
        self._problem = problem_of_steps(mdp)
        self.optimal = optimum_of(mdp)
        self.decisions = Decisions.of(mdp)
        self.uniform_start = np.full(mdp.n_states, 1 / mdp.n_states)

        self.has_user_policy = user_policy is not None
        described = user_policy if self.has_user_policy else self.optimal
        self.target = self._choices_of(policy_of(mdp, described))
        self.is_target = np.zeros(len(self.decisions.choice_pair), bool)
        self.is_target[self.target] = True

        self.gaps = self.gaps_in(self.optimal)
        if mdp.horizon:
            self.is_optimal = self.gaps == 0
        else:
            self.is_optimal = self.optimal.table.is_best[self.decisions.choice_pair]
        if not self.has_user_policy:
            self.is_optimal |= self.is_target

    def _choices_of(self, policy: Policy) -> Ints:
        """Return the choices that a policy makes, and refuse one that makes any at random."""
        if policy.mixes or ((policy.weights > 0) & (policy.weights < 1)).any():
            raise BellmapError("a rule plays one action, but this policy draws its own at random")
        decisions = self.decisions
        if policy.stages is None:
            pairs = group_argmax(policy.weights, self.mdp.space.pair_offsets)[decisions.state]
        else:
            pairs = policy.stages[decisions.stage, decisions.state]
        return decisions.choices_of_actions(self.mdp.space.pair_action[pairs])

    def gaps_in(self, solution: Solution) -> Floats:
        """Return what each choice gives up, by the Q-values of `solution`."""
        decisions = self.decisions
        gaps = gaps_by_stage(self._problem, solution)
        return gaps[decisions.stage[decisions.choice_decision], decisions.choice_pair]

    def as_policy(self, choices: Ints) -> Policy:
        """Return the policy that makes these choices."""
        decisions = self.decisions
        pairs = np.full((self.mdp.horizon or 1, self.mdp.n_states), -1)
        pairs[decisions.stage, decisions.state] = decisions.choice_pair[choices]
        weights = weights_at(0, pairs[0], None, self.mdp.space.n_pairs)
        return Policy(weights, stages=pairs if self.mdp.horizon else None)

    def evaluate(self, choices: Ints) -> Solution:
        """Return the values of these choices, as closely as an audit finds them."""
        return evaluate(self.original, self.as_policy(choices), AUDIT_TOLERANCE)

    def reached_by(self, choices: Ints) -> Flags:
        """Flag the decisions that can come up, if these choices are made from the start."""
        decisions = self.decisions
        policy = self.as_policy(choices)
        if self.mdp.horizon:
            chances = chances_by_stage(self.mdp, policy)
            return chances[decisions.stage, decisions.state] > 0
        assert self._problem is not None
        return StateVisits(self._problem, policy.weights, self.mdp.start).reached[decisions.state]

    def split_loss(self, choices: Ints, start: Floats | None = None) -> DecisionLosses:
        """Split the loss of these choices among the decisions. `start` replaces the model's."""
        stage = self.decisions.stage
        state = self.decisions.state
        mdp = self.mdp
        if start is not None:
            mdp = dataclasses.replace(mdp, start=start)
        stage_regret = None
        if mdp.horizon:
            stage_regret = np.zeros((mdp.horizon, mdp.n_states))
            stage_regret[stage, state] = self.gaps[choices]
        parts, visits = loss_parts(mdp, self.optimal, self.as_policy(choices), stage_regret)
        return DecisionLosses(parts[stage, state], visits[stage, state])

    def shortfalls(self, choices: Ints) -> Floats:
        """Return what these choices lose against the optimum, from each state."""
        played = self.evaluate(choices)
        return shortfalls(self.optimal, played.worth, played.errors)

    def mistakes(self, choices: Ints) -> Flags:
        """Flag the decisions that are not optimal, or that tie but go round a loop for ever."""
        is_mistake = ~self.is_optimal[choices]
        if self.original.objective.kind == "total":
            is_losing = self.shortfalls(choices)[self.decisions.state] > 0
            is_to_blame = self.split_loss(choices, self.uniform_start).parts > 0
            is_mistake |= is_losing & is_to_blame
        return np.asarray(is_mistake)
