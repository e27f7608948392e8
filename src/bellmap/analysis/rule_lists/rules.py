"""`rules`: a policy as a few lines that a person can follow."""

import math
from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import BellmapError, require_count
from bellmap._util.progress import Progress
from bellmap.analysis.loss import AUDIT_TOLERANCE, loss_of, optimum_of
from bellmap.analysis.loss_parts import LossParts, gaps_by_stage, loss_parts
from bellmap.analysis.rule_lists import wording
from bellmap.analysis.rule_lists.decisions import Decisions
from bellmap.analysis.rule_lists.runs import Runs
from bellmap.analysis.rule_lists.search import Clause, Search, followed
from bellmap.analysis.rule_lists.tidying import tidied
from bellmap.model.mdp import MDP, require_model
from bellmap.planning.evaluate import evaluate
from bellmap.planning.occupancy import Flow, occupancy_of
from bellmap.planning.problem import Problem
from bellmap.planning.solution import explaining_failures
from bellmap.results.rules import Rule, Rules
from bellmap.results.solution import Solution
from bellmap.sources.policies.policy import Policy, PolicyLike, policy_of

MAX_CHOICES = 30_000_000
# The effort of a search for an exact list, counted so that results repeat: a second or two.
_WORK = 200_000_000
_SHORT_LIST, _TIE_ROUNDS, _DEFAULTS_TRIED = 12, 2, 3


def rules(mdp: MDP, policy: PolicyLike = None, *, max_rules: int | None = None) -> Rules:
    """Write a policy as a list of rules over the states' variables. The first that fits is played.

    States that are never reached, and actions that tie, are used to shorten the list. The search
    is heuristic, but the loss that the result states is exact.

    Args:
        policy: Any that `evaluate` takes and that plays one action; by default the optimal one.
        max_rules: The most lines to allow. If more would be needed, these give up as little value
            as the search can find.
    """
    require_model(mdp, "rules")
    limit = math.inf if max_rules is None else require_count("max_rules", max_rules)
    if (size := mdp.space.n_pairs * (mdp.horizon or 1)) > MAX_CHOICES:
        raise BellmapError(
            f"rules are found for up to {MAX_CHOICES:,} pairs x stages, not {size:,}"
        )
    with Progress("Finding rules") as progress, explaining_failures(mdp):
        finder = _Finder(mdp, policy, progress)
        return finder.result(finder.exact(limit) or finder.best_within(int(limit)))


@dataclass(frozen=True, eq=False)
class _List:
    clauses: list[Clause]
    runs: Runs | None = None
    """These come first."""

    def __len__(self) -> int:
        return len(self.clauses) + len(self.runs or ())

    def followed(self, decisions: Decisions) -> tuple[Ints, Ints]:
        choice, rule = followed(decisions, self.clauses)
        if not self.runs:
            return choice, rule
        own, run = self.runs.followed(decisions)
        later = np.where(rule < 0, -1, rule + len(self.runs))
        return np.where(run < 0, choice, own), np.where(run < 0, later, run)


class _Finder:
    def __init__(self, mdp: MDP, given: PolicyLike, progress: Progress) -> None:
        self._mdp, self._problem, self._progress = mdp, Problem.of(mdp), progress
        self._optimal, self._is_given = optimum_of(mdp), given is not None
        self._all = every = Decisions.of(mdp.space, mdp.horizon or 1)
        played = policy_of(mdp, self._optimal if given is None else given)
        if ((played.weights > 0) & (played.weights < 1)).any():
            raise BellmapError(
                "a rule plays one action, but this policy draws its actions at random"
            )
        self._target = evaluate(mdp, played, AUDIT_TOLERANCE) if self._is_given else self._optimal
        table = self._target.table
        chosen = table.chosen[None] if table.stages is None else table.stages.chosen
        first = mdp.space.pair_offsets[every.state]
        self._choice = every.offsets[:-1] + chosen[every.stage, every.state] - first
        self._gaps = gaps_by_stage(self._problem, self._optimal)[
            every.stage[every.owner], every.pair
        ]
        self._is_own = np.zeros(len(every.pair), bool)
        self._is_own[self._choice] = True

    def exact(self, limit: float) -> _List | None:
        """Return a list that is as good as the policy, unless none is found within `limit`."""
        every, matters = self._all, self._reached(self._choice)
        if not self._is_given:
            # An action that ties can lead to other states, or round in a circle.
            is_good, among = (self._gaps == 0) | self._is_own, matters
            for _ in range(_TIE_ROUNDS + 1 if (is_good & ~self._is_own).any() else 0):
                if (found := self._shortest(among, is_good, limit)) is None:
                    return None
                choice = found.followed(every)[0]
                reached = self._reached(choice)
                if (reached & ~is_good[choice]).any():
                    among = (
                        among
                        | reached
                        | self._reached(np.where(is_good[choice], choice, self._choice))
                    )
                elif self._loss(choice)[0] == 0:
                    return found
                else:
                    circling = self._parts(choice).parts[every.stage, every.state] > 0
                    is_good = np.where(circling[every.owner], self._is_own, is_good)
        return self._shortest(matters, self._is_own, limit)

    def _shortest(self, among: Flags, is_good: Flags, limit: float) -> _List | None:
        every, some = self._all, self._all.only(among)
        search, found = Search(some, np.where(is_good[among[every.owner]], 0.0, 1.0)), list[_List]()
        for clauses in search.defaults()[:_DEFAULTS_TRIED]:
            clauses = self._completed(search, clauses, min([limit, *map(len, found)]))
            wrong = np.zeros(len(every), bool)
            wrong[among] = search.costs(clauses) > 0
            if wrong.any():
                choice = followed(every, clauses)[0]
                action = every.action[np.where(wrong, self._choice, choice)]
                found.append(_List(clauses, Runs.covering(every, among, action, wrong)))
            else:
                found.append(_List(tidied(some, self._shortened(search, clauses))))
            if search.work > _WORK / 2 or len(found[-1]) <= 2:
                break
        return best if len(best := min(found, key=len)) <= limit else None

    def _completed(self, search: Search, clauses: list[Clause], limit: float) -> list[Clause]:
        # A list can shrink again, so it may pass its limit a little.
        while (
            len(clauses) < 1.25 * limit + 1 and search.work < _WORK and search.costs(clauses).any()
        ):
            self._progress.update(None, f"{len(clauses):,} rules")
            if (longer := search.grown(clauses)) is None:
                break
            is_due = len(longer) <= _SHORT_LIST or len(longer) % 8 == 0
            clauses = search.adjusted(longer) if is_due else longer
        return search.adjusted(clauses)

    def _shortened(self, search: Search, clauses: list[Clause]) -> list[Clause]:
        """Try to let the others take over each rule's work."""
        for at in range(len(clauses) - 2, -1, -1):
            if at < len(clauses) - 1 and len(clauses) <= 2 * _SHORT_LIST and search.work < _WORK:
                fewer = search.adjusted(search.adjusted([*clauses[:at], *clauses[at + 1 :]]))
                clauses = clauses if search.costs(fewer).any() else fewer
        return clauses

    def best_within(self, limit: int) -> _List:
        """Grow a list rule by rule, weighting each decision by how often it is really made."""
        every, gaps = self._all, self._gaps
        if self._is_given:
            # Stay close to the given policy, even where another action would be better.
            gaps = np.abs(np.nan_to_num(gaps) - np.nan_to_num(gaps)[self._choice][every.owner])
            gaps += 1e-6 * self._problem.reward_unit * ~self._is_own
        finite = gaps[gaps < 1e200]
        gaps = np.minimum(gaps, 1e3 * finite.max(initial=0) + self._problem.reward_unit)
        weights = self._parts(self._choice).visits[every.stage, every.state]
        best: tuple[float, _List] = math.inf, _List([])
        clauses: list[Clause] = []
        for size in (*range(1, limit + 1), limit):
            self._progress.update(size / limit, f"{size:,} rules")
            for again in range(3 if size <= _SHORT_LIST else 1):
                among = weights > 1e-9 * weights.max()
                search = Search(
                    every.only(among), (weights[every.owner] * gaps)[among[every.owner]]
                )
                if not clauses:
                    clauses = search.defaults()[0]
                elif len(clauses) < size:
                    clauses = search.grown(clauses) or clauses
                clauses = search.adjusted(clauses)
                found = _List(tidied(search.decisions, clauses))
                choice = found.followed(every)[0]
                parts, visits = (each[every.stage, every.state] for each in self._parts(choice))
                loss = float(visits @ gaps[choice] if self._is_given else parts.sum())
                best = (loss, found) if loss < best[0] or not best[1] else best
                expected = float(weights @ gaps[choice])
                # Circling among tied actions loses what no gap shows.
                hidden = np.nan_to_num(parts, posinf=0) * (gaps[choice] == 0) * (not self._is_given)
                gaps[choice] += hidden / np.maximum(weights, 1e-9)
                weights = (weights + np.minimum(visits, 10 * weights.max())) / 2
                if loss <= 1.2 * expected or (again and loss == best[0]):
                    break
            if best[0] == 0:
                break
        return best[1]

    def _policy(self, choice: Ints) -> Policy:
        every, space = self._all, self._mdp.space
        chosen = np.full((self._mdp.horizon or 1, len(space.states)), -1)
        chosen[every.stage, every.state] = every.pair[choice]
        weights = self._problem.playing(chosen[0]).astype(np.float64)
        return Policy(weights, stages=chosen if self._mdp.horizon else None)

    def _reached(self, choice: Ints) -> Flags:
        every, policy = self._all, self._policy(choice)
        if (self._mdp.horizon) is not None:
            stages = occupancy_of(self._mdp, policy).stages
            return np.asarray(stages is not None and stages[every.stage, every.state] > 0)
        return Flow(self._problem, policy.weights, self._mdp.start).reached[every.state]

    def _parts(self, choice: Ints) -> LossParts:
        every, regret = self._all, None
        if self._mdp.horizon:
            regret = np.zeros((self._mdp.horizon, self._mdp.n_states))
            regret[every.stage, every.state] = self._gaps[choice]
        return loss_parts(self._mdp, self._optimal, self._policy(choice), regret)

    def _loss(self, choice: Ints) -> tuple[float, Solution]:
        played = evaluate(self._mdp, self._policy(choice), AUDIT_TOLERANCE)
        return loss_of(self._optimal, played.worth, played.errors), played

    def result(self, found: _List) -> Rules:
        every, (choice, rule) = self._all, found.followed(self._all)
        (loss, played), occupancy = (
            self._loss(choice),
            occupancy_of(self._mdp, self._policy(choice)),
        )
        shares: Floats = occupancy.by_state(every.space)[every.state]
        if occupancy.stages is not None:
            shares = occupancy.stages[every.stage, every.state] / occupancy.steps
        texts = [*(wording.runs_of(every, found.runs) if found.runs else ())]
        for box, play in found.clauses:
            condition = wording.condition_of(every, box) or ("otherwise" if texts else "always")
            texts.append((condition, wording.action_of(every, play)))
        totals = np.bincount(rule + 1, shares, len(texts) + 1)[1:].tolist()
        return Rules(
            played.table,
            [Rule(text[0], text[1], share) for text, share in zip(texts, totals, strict=True)],
            loss,
            self._optimal.start_value,
            played.converged and self._optimal.converged,
            self._remarks(found, rule),
            known_occupancy=occupancy,
        )

    def _remarks(self, found: _List, rule: Ints) -> list[str]:
        every, remarks = self._all, []
        if any(play.sign for _, play in found.clauses):
            remarks.append("an amount is rounded to the nearest that the state allows")
        if any((every.picks(play) < 0).any() for _, play in found.clauses):
            remarks.append("a rule is passed over where its action is not available")
        if ((rule < 0) & (np.diff(every.offsets) > 1)).any():
            remarks.append("where no rule applies, the state's first action is played")
        return remarks
