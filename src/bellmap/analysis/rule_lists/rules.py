"""`rules`: a policy as a few lines that a person can follow."""

import numpy as np

from bellmap._util.arrays import Ints
from bellmap._util.errors import BellmapError, require_count
from bellmap._util.keywords import hinting
from bellmap._util.progress import Progress
from bellmap.analysis.rule_lists import wording
from bellmap.analysis.rule_lists.decisions import Decisions
from bellmap.analysis.rule_lists.exact import exact_list
from bellmap.analysis.rule_lists.grading import RuleGrader, RuleList
from bellmap.analysis.rule_lists.limited import limited_list
from bellmap.analysis.rule_lists.search import inside
from bellmap.model.mdp import MDP, require_model
from bellmap.planning.occupancy import occupancy_of
from bellmap.planning.solution import explaining_failures
from bellmap.planning.totals import totals_if_known
from bellmap.results.rules import Rule, Rules
from bellmap.sources.policies.policy import PolicyLike

MAX_CHOICES = 30_000_000


@hinting
def rules(mdp: MDP, policy: PolicyLike = None, *, max_rules: int | None = None) -> Rules:
    """Write a policy as a list of rules over the states' variables. The first that fits is played.

    The list is optimal in every state and stage, or with `policy` it is that policy in all of
    them. Actions that tie are used to shorten it. The search for a short list is heuristic, but the
    loss that the result states is exact.

    Args:
        policy: Any that `evaluate` takes and that plays one action; by default the optimal one.
        max_rules: The most lines to allow. If more would be needed, these give up as little value
            from the start as the search can find, and may be poor in states that they never reach.
    """
    require_model(mdp, "rules")
    limit = None if max_rules is None else require_count("max_rules", max_rules)
    if (size := mdp.space.n_pairs * (mdp.horizon or 1)) > MAX_CHOICES:
        raise BellmapError(f"rules take up to {MAX_CHOICES:,} pairs x stages, not {size:,}")
    with Progress("Finding rules") as progress, explaining_failures(mdp):
        grader = RuleGrader(mdp, policy)
        found = exact_list(grader, progress, everywhere=True)
        if limit and len(found) > limit and not grader.reached(grader.target).all():
            found = exact_list(grader, progress, everywhere=False)
        if limit and len(found) > limit:
            found = limited_list(grader, limit, found, progress)
        return _result(grader, found)


def _result(grader: RuleGrader, found: RuleList) -> Rules:
    every, (choice, rule) = grader.decisions, found.followed(grader.decisions)
    loss, played = grader.audited(choice)
    occupancy = occupancy_of(grader.mdp, grader.policy(choice))
    shares = occupancy.by_state(every.space)[every.state]
    if occupancy.stages is not None:
        shares = occupancy.stages[every.stage, every.state] / occupancy.steps
    texts = [*(wording.runs_of(every, found.runs) if found.runs else ())]
    for box, play in found.clauses:
        condition = wording.condition_of(every, box) or ("otherwise" if texts else "always")
        texts.append((condition, wording.action_of(every, play)))
    totals = np.bincount(rule + 1, shares, len(texts) + 1)[1:].tolist()
    is_unreached_mistake = grader.mistakes(choice) & ~grader.reached(choice)
    poor_states = np.unique(every.state[is_unreached_mistake])
    remarks = [
        *_remarks(every, found, rule),
        *_departures(grader, choice),
        *_unreached(grader, poor_states),
    ]
    return Rules(
        played.table,
        [Rule(text[0], text[1], share) for text, share in zip(texts, totals, strict=True)],
        loss,
        grader.optimal.start_value,
        played.converged and grader.optimal.converged,
        remarks,
        optimal_pairs=grader.optimal.table.is_best,
        poor_unreached=len(poor_states),
        known_occupancy=occupancy,
        known_totals=totals_if_known,
    )


def _departures(grader: RuleGrader, choice: Ints) -> list[str]:
    """Say where a list that had to be short is not the policy that was given."""
    states = np.unique(grader.decisions.state[choice != grader.target])
    if not grader.is_given or not len(states):
        return []
    return [f"the rules differ from the given policy in {grader.mdp.space.some_states(states)}"]


def _unreached(grader: RuleGrader, poor_states: Ints) -> list[str]:
    """Name the mistakes that the loss leaves out, since they never come up from the start."""
    if not len(poor_states):
        return []
    which = grader.mdp.space.some_states(poor_states)
    when = "at stages that" if grader.mdp.horizon else "which"
    return [f"the rules are not optimal in {which}, {when} they never reach from the start"]


def _remarks(every: Decisions, found: RuleList, rule: Ints) -> list[str]:
    remarks, first = [], len(found.runs or ())
    if any(play.sign for _, play in found.clauses):
        remarks.append("an amount is rounded to the nearest that the state allows")
    later = np.where(rule < 0, len(found), rule)
    if any(
        (inside(every, box) & (later > at)).any()
        for at, (box, _) in enumerate(found.clauses, first)
    ):
        remarks.append("a rule is passed over where its action is not available")
    if ((rule < 0) & (np.diff(every.offsets) > 1)).any():
        remarks.append("where no rule applies, the state's first action is played")
    return remarks
