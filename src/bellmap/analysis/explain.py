"""`explain`: what happens under a policy."""

import numpy as np

from bellmap._util.errors import BellmapError
from bellmap._util.keywords import with_keyword_hints
from bellmap._util.threads import using_threads
from bellmap.model.mdp import MDP, require_model
from bellmap.model.plain import work_size
from bellmap.planning.evaluate import evaluate
from bellmap.planning.following import follow, totals_if_known
from bellmap.planning.solution import explaining_failures
from bellmap.planning.solve import solve
from bellmap.results.endings import last_reward_chances, last_rewards_can_tell
from bellmap.results.explanation import Explanation
from bellmap.results.occupancy import Occupancy
from bellmap.results.rules import Rules
from bellmap.results.sensitivity import Sensitivity
from bellmap.sources.policies.policy import PolicyLike, policy_of


@with_keyword_hints
def explain(
    mdp: MDP,
    policy: PolicyLike = None,
    *,
    rules: Rules | None = None,
    sensitivity: Sensitivity | None = None,
    threads: int | None = None,
) -> Explanation:
    """Say where a policy spends its time, how its episodes end, and how long they last.

    The expected visits solve x = start + x P. Where an episode may never end, the shares are those
    of the long run, which exist for periodic chains and for several closed classes too. Neither a
    discount nor a step limit changes them. If steps take time, the shares are of the time.

    Args:
        mdp: The model, whose start distribution the policy is followed from.
        policy: Any policy that `evaluate` takes. By default it is the optimal one.
        rules: What `rules` returned for this model, to be shown together with the explanation.
        sensitivity: What `sensitivity` returned, to be shown in the same way.
        threads: The most threads to use, as for `solve`.

    Returns:
        An `Explanation`, with the policy's values, each state's share of the time, the chance of
        each ending, and an episode's expected steps and duration.

    Raises:
        BellmapError: If the policy cannot be read, or if `rules` were found for another model,
            objective or start.
        ModelError: If the model's objective has no answer, or the policy has no value.

    Example:
        >>> import bellmap as bm
        >>> rows = [("out", "knock", "out", 0.75, -1), ("out", "knock", "in", 0.25, -1)]
        >>> mdp = bm.from_table(rows, start="out", terminal=["in"], gamma=1)
        >>> explanation = bm.explain(mdp)
        >>> round(explanation.steps, 6), round(explanation.endings["in"], 6)
        (4.0, 1.0)
    """
    require_model(mdp, "explain", may_be_unlisted=True)
    if rules is not None and not _rules_are_for(mdp, rules):
        raise BellmapError(
            "these rules were found for another model, objective or start, so their loss does not "
            "hold here; give them as policy= to see what they do in this model"
        )
    with using_threads(threads, work_size(mdp)):
        if policy is None:
            solution = solve(mdp)
            played = policy_of(mdp, solution)
        else:
            played = policy_of(mdp, policy)
            solution = evaluate(mdp, played)
        with explaining_failures(mdp):
            occupancy = follow(mdp, played)
    return Explanation(
        table=solution.table,
        is_optimal=policy is None and solution.converged,
        step_limit=mdp.step_limit,
        last_rewards=_last_rewards(mdp, occupancy),
        rules=rules,
        sensitivity=sensitivity,
        is_given=policy is not None,
        known_occupancy=occupancy,
        known_totals=totals_if_known,
    )


def _rules_are_for(mdp: MDP, rules: Rules) -> bool:
    table = rules.table
    if table.model is mdp:
        return True
    is_same_model = table.fingerprint == mdp.fingerprint and table.objective == mdp.objective
    return is_same_model and np.allclose(table.start, mdp.start)


def _last_rewards(mdp: MDP, occupancy: Occupancy) -> dict[float, float]:
    """Return the chance of each reward that an episode can end with, if that is any help."""
    if np.isinf(occupancy.steps) or not last_rewards_can_tell(mdp, occupancy.endings):
        return {}
    dynamics = mdp.dynamics
    last_outcomes = np.flatnonzero(dynamics.terminated)
    last_pairs = np.searchsorted(dynamics.offsets, last_outcomes, "right") - 1
    expected_plays = occupancy.steps * occupancy.plays[last_pairs]
    is_played = expected_plays > 0
    chances = expected_plays * dynamics.terminated_probability
    return last_reward_chances(mdp, last_outcomes[is_played], chances[is_played])
