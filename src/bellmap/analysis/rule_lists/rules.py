"""`rules`: a policy as a few lines that a person can follow."""

import numpy as np

from bellmap._util.arrays import Flags, Ints
from bellmap._util.errors import BellmapError, require_count
from bellmap._util.keywords import with_keyword_hints
from bellmap._util.progress import Progress
from bellmap._util.threads import using_threads
from bellmap.analysis.loss import loss_of
from bellmap.analysis.rule_lists.clauses import in_box
from bellmap.analysis.rule_lists.decisions import Decisions
from bellmap.analysis.rule_lists.exact import exact_list
from bellmap.analysis.rule_lists.grading import RuleGrader, RuleList
from bellmap.analysis.rule_lists.limited import limited_list
from bellmap.analysis.rule_lists.wording import write_rules
from bellmap.model.mdp import MDP, require_model
from bellmap.planning.following import totals_if_known
from bellmap.planning.occupancy import occupancy_of
from bellmap.planning.solution import explaining_failures
from bellmap.results.occupancy import Occupancy
from bellmap.results.rules import Rule, Rules
from bellmap.results.value_table import ValueTable
from bellmap.sources.policies.policy import PolicyLike

# The search holds several arrays with an entry for each choice. At this size, one takes 240 MB.
MAX_CHOICES = 30_000_000


@with_keyword_hints
def rules(
    mdp: MDP, policy: PolicyLike = None, *, max_rules: int | None = None, threads: int | None = None
) -> Rules:
    """Write a policy as a list of rules over the states' variables. The first that fits is played.

    The list is optimal in every state and stage, or with `policy` it is that policy in all of
    them. Actions that tie are used to shorten it. The search for a short list is heuristic, but the
    loss that the result states is exact.

    Args:
        mdp: The model. Conditions can test the parts of its states, their sums and differences,
            and under a horizon the stage.
        policy: Any policy that `evaluate` takes and that does not play at random. By default it is
            the optimal one.
        max_rules: The most lines to allow. If more would be needed, these give up as little value
            from the start as the search can find, and may be poor in states that they never reach.
        threads: The most threads to use, as for `solve`.

    Returns:
        A `Rules`, with the lines, the exact values of following them, and their loss against the
        optimum. It can be used as a policy.

    Raises:
        BellmapError: If the policy cannot be read or plays at random, if `max_rules` is not a
            positive whole number, or if the model has over 30 million pairs x stages.
        ModelError: If the model's objective has no answer, or the rules have no value.

    Example:
        >>> import bellmap as bm
        >>> rows = [(age, "keep", min(age + 1, 5), 1, 5 - age) for age in range(6)]
        >>> rows += [(age, "replace", 0, 1, 0) for age in range(6)]
        >>> machine = bm.from_table(rows, start=0, gamma=0.9)
        >>> result = bm.rules(machine)
        >>> print(result)
        state >= 3: replace
        otherwise: keep
        >>> round(result.loss, 6)
        0.0
    """
    require_model(mdp, "rules")
    if max_rules is not None:
        max_rules = require_count("max_rules", max_rules)
    n_stages = mdp.horizon or 1
    n_choices = mdp.space.n_pairs * n_stages
    if n_choices > MAX_CHOICES:
        raise BellmapError(f"rules take up to {MAX_CHOICES:,} pairs x stages, not {n_choices:,}")
    with (
        using_threads(threads, mdp.space.n_pairs),
        Progress("Finding rules") as progress,
        explaining_failures(mdp),
    ):
        grader = RuleGrader(mdp, policy)
        rule_list = _find_list(grader, max_rules, progress)
        return _make_result(grader, rule_list, is_given=policy is not None)


def _find_list(grader: RuleGrader, max_rules: int | None, progress: Progress) -> RuleList:
    """Return a list that is short enough, giving up as little as possible to make it so.

    The first thing to go is being right in states that are never reached, and only then value.
    """
    rule_list = exact_list(grader, progress, everywhere=True)
    if max_rules is None or len(rule_list) <= max_rules:
        return rule_list
    if not grader.reached_by(grader.target).all():
        rule_list = exact_list(grader, progress, everywhere=False)
        if len(rule_list) <= max_rules:
            return rule_list
    return limited_list(grader, max_rules, rule_list, progress)


def _make_result(grader: RuleGrader, rule_list: RuleList, is_given: bool) -> Rules:
    """Evaluate a list exactly, and put it into words."""
    decisions = grader.decisions
    choices, deciding_rule = rule_list.follow(decisions)
    played = grader.evaluate(choices)
    loss = loss_of(grader.optimal, played.worth, played.errors)
    occupancy = occupancy_of(grader.original, grader.as_policy(choices))

    texts = write_rules(decisions, rule_list)
    shares = _rule_shares(decisions, occupancy, deciding_rule, len(rule_list))
    lines = [
        Rule(condition, action, share)
        for (condition, action), share in zip(texts, shares, strict=True)
    ]
    is_unreached_mistake = grader.mistakes(choices) & ~grader.reached_by(choices)
    poor_states = np.unique(decisions.state[is_unreached_mistake])
    remarks = [
        *_remarks_on_reading(decisions, rule_list, deciding_rule),
        *_remarks_on_departures(grader, choices),
        *_remarks_on_unreached(grader.mdp, poor_states),
    ]
    return Rules(
        table=played.table,
        rules=lines,
        loss=loss,
        optimal_value=grader.optimal.start_value,
        is_proved=played.converged and grader.optimal.converged,
        remarks=remarks,
        optimal_pairs=_optimal_pairs(grader.optimal.table),
        poor_unreached=len(poor_states),
        is_given=is_given,
        known_occupancy=occupancy,
        known_totals=totals_if_known,
    )


def _optimal_pairs(optimal: ValueTable) -> Flags:
    """Flag the optimal pairs, at every stage if the table has them."""
    if optimal.stages is None or optimal.stages.is_best is None:
        return optimal.is_best
    return optimal.stages.is_best


def _rule_shares(
    decisions: Decisions, occupancy: Occupancy, deciding_rule: Ints, n_rules: int
) -> list[float]:
    """Return the share of the steps, or of the time if they take any, that each rule decides."""
    if occupancy.stages is None:
        shares = occupancy.by_state(decisions.space)[decisions.state]
    else:
        shares = occupancy.stages[decisions.stage, decisions.state] / occupancy.steps
    # The first bin takes the decisions that no rule makes, whose rule is -1.
    totals = np.bincount(deciding_rule + 1, shares, n_rules + 1)
    return list(totals[1:].tolist())


def _remarks_on_reading(
    decisions: Decisions, rule_list: RuleList, deciding_rule: Ints
) -> list[str]:
    """Say how to read the rules where they do not name an available action, if that can happen."""
    remarks = []
    if any(clause.play.follows_feature for clause in rule_list.clauses):
        remarks.append("an amount is rounded to the nearest that the state allows")
    is_undecided = deciding_rule < 0
    last_rule_read = np.where(is_undecided, len(rule_list), deciding_rule)
    for position, clause in enumerate(rule_list.clauses, start=rule_list.n_range_rules):
        is_passed_over = in_box(decisions, clause.box) & (last_rule_read > position)
        if is_passed_over.any():
            remarks.append("a rule is passed over where its action is not available")
            break
    has_several_actions = np.diff(decisions.offsets) > 1
    if (is_undecided & has_several_actions).any():
        remarks.append("where no rule applies, the state's first action is played")
    return remarks


def _remarks_on_departures(grader: RuleGrader, choices: Ints) -> list[str]:
    """Say where a list that had to be short is not the user's policy."""
    states = np.unique(grader.decisions.state[choices != grader.target])
    if not grader.has_user_policy or len(states) == 0:
        return []
    return [f"the rules differ from the given policy in {grader.mdp.space.describe_states(states)}"]


def _remarks_on_unreached(mdp: MDP, poor_states: Ints) -> list[str]:
    """Name the mistakes that the loss leaves out, since they never come up from the start."""
    if len(poor_states) == 0:
        return []
    which = mdp.space.describe_states(poor_states)
    when = "at stages that" if mdp.horizon else "which"
    return [f"the rules are not optimal in {which}, {when} they never reach from the start"]
