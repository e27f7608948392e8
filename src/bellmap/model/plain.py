"""Ordinary models that are cut out of one with stages or with durations.

`MDP.dynamics` refuses such a model, so that no code can take it for an ordinary one by mistake.
"""

import dataclasses

import numpy as np

from bellmap._util.arrays import Flags, Ints, freeze
from bellmap.model.mdp import MDP


def is_ordinary(mdp: MDP) -> bool:
    """Whether a model is the same at every stage, and has no durations or rates."""
    return mdp.staging is None and mdp.timing is None


def pairs_by_stage(mdp: MDP) -> Flags:
    """Flag the pairs that exist, as stages x pairs. Without a horizon there is a single row."""
    shape = (mdp.horizon or 1, mdp.space.n_pairs)
    if mdp.staging is None:
        return np.broadcast_to(True, shape)
    exists = np.zeros(shape, bool)
    for stage, exists_at_stage in enumerate(exists):
        exists_at_stage[pairs_at_stage(mdp, stage)] = True
    return exists


def pairs_at_stage(mdp: MDP, stage: int) -> Ints:
    """Return the model's own number for each pair of `model_at_stage`."""
    if mdp.staging is None:
        return np.arange(mdp.space.n_pairs, dtype=np.int32)
    return mdp.staging.row_pair[mdp.staging.rows_at(stage)]


def model_at_stage(mdp: MDP, stage: int) -> MDP:
    """Return the model of one decision, with the same states and only that stage's pairs.

    It shares the model's arrays. A state that has no actions at this stage looks terminal in it,
    although a step may lead there and go on. A model that does not vary is returned as it is.
    """
    if mdp.staging is None:
        return mdp
    pairs = pairs_at_stage(mdp, stage)
    space = dataclasses.replace(
        mdp.space,
        pair_offsets=freeze(np.searchsorted(pairs, mdp.space.pair_offsets).astype(np.int32)),
        pair_action=freeze(mdp.space.pair_action[pairs]),
    )
    return dataclasses.replace(
        mdp,
        space=space,
        stored_dynamics=mdp.stored_dynamics.cut(mdp.staging.rows_at(stage)),
        objective=dataclasses.replace(mdp.objective, horizon=1),
        final_values=None,
        staging=None,
    )


def model_of_steps(mdp: MDP) -> MDP:
    """Return a model's real steps without their durations, which is its embedded chain.

    It tells where a policy goes, and what it earns in all. Under a discount or average reward, its
    values are not the model's; `sources/timed.py` gives those.
    """
    if mdp.timing is None:
        return mdp
    objective = dataclasses.replace(mdp.objective, timed=False)
    return dataclasses.replace(mdp, objective=objective, timing=None)


def work_size(mdp: MDP) -> int:
    """Return the size that decides whether threads pay: the pairs, or if unlisted, the states."""
    return mdp.space.n_pairs if mdp.unlisted is None else mdp.n_states
