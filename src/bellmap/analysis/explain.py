"""`explain`: what happens under a policy."""

import numpy as np

from bellmap._util.errors import BellmapError
from bellmap._util.keywords import hinting
from bellmap.model.mdp import MDP, require_model
from bellmap.planning.evaluate import evaluate
from bellmap.planning.occupancy import occupancy_of
from bellmap.planning.solution import explaining_failures
from bellmap.planning.solve import solve
from bellmap.planning.totals import totals_if_known
from bellmap.results.explanation import Explanation
from bellmap.results.occupancy import Occupancy
from bellmap.results.rules import Rules
from bellmap.results.sensitivity import Sensitivity
from bellmap.sources.policies.policy import PolicyLike, policy_of

_MOST_LAST_REWARDS = 8


@hinting
def explain(
    mdp: MDP,
    policy: PolicyLike = None,
    *,
    rules: Rules | None = None,
    sensitivity: Sensitivity | None = None,
) -> Explanation:
    """Say where a policy spends its time, how its episodes end, and how long they last.

    The expected visits solve x = start + x P. Where an episode may never end, the shares are those
    of the long run, which exist for periodic chains and for several closed classes too.

    Args:
        policy: Any that `evaluate` takes; by default the optimal one.
        rules: What `rules` returned, to be shown together with this.
        sensitivity: What `sensitivity` returned, likewise.
    """
    require_model(mdp, "explain")
    if rules is not None and not _are_for(rules, mdp):
        raise BellmapError(
            "these rules were found for another model, objective or start, so their loss does not "
            "hold here; give them as policy= to see what they do in this model"
        )
    played = None if policy is None else policy_of(mdp, policy)
    values = solve(mdp) if played is None else evaluate(mdp, played)
    with explaining_failures(mdp):
        occupancy = occupancy_of(mdp, played or policy_of(mdp, values))
    return Explanation(
        values.table,
        policy is None and values.converged,
        mdp.step_limit,
        _last_rewards(mdp, occupancy),
        rules,
        sensitivity,
        known_occupancy=occupancy,
        known_totals=totals_if_known,
    )


def _are_for(rules: Rules, mdp: MDP) -> bool:
    table = rules.table
    if table.model is mdp:
        return True
    is_same_model = table.fingerprint == mdp.fingerprint and table.objective == mdp.objective
    return is_same_model and np.allclose(table.start, mdp.start)


def _last_rewards(mdp: MDP, occupancy: Occupancy) -> dict[float, float]:
    """Only an ending in a state that is not terminal needs its reward to tell what happened."""
    dynamics = mdp.dynamics
    if np.isinf(occupancy.steps) or not occupancy.endings[~mdp.space.terminal].any():
        return {}
    last = np.flatnonzero(dynamics.terminated)
    plays = occupancy.steps * occupancy.plays[np.searchsorted(dynamics.offsets, last, "right") - 1]
    rewards, kind = np.unique(dynamics.reward[last][plays > 0], return_inverse=True)
    chances = np.bincount(kind, (plays * dynamics.last_chances)[plays > 0])
    found = dict(zip(rewards.tolist(), chances.tolist(), strict=True))
    return found if len(found) <= _MOST_LAST_REWARDS else {}
